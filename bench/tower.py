"""SmolVLM's tower, beside llama.cpp at its best over file types and flash attention."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import llama_peer
import results
from efficiency import thread_row
from llama_peer import Speeds, gguf_file, keep_best, settings_to_try
from PIL import Image
from recording import Recording
from results import Row
from running import Finished, Json, Options, count_operations, run_ours, sinew_bench
from table import MARKS, figure
from targets import LEAST_PREFIX_SPEEDUP

MODEL = "smolvlm-256m"
FILE_TYPES = ("F16", "Q8_0")
VIEWS = 5  # of the picture, which are llama.cpp's runs in a turn
VIEW_ONLY = ("--prompt-tokens", 1, "--new-tokens", 1)


def files_of(options: Options, file_type: str) -> list[str]:
    tower = gguf_file(options.work, MODEL, file_type, "--mmproj")
    return [gguf_file(options.work, MODEL, "Q8_0"), "--mmproj", tower]


@contextmanager
def strip_picture() -> Iterator[str]:
    with tempfile.NamedTemporaryFile(suffix=".png") as file:
        Image.frombytes("RGB", (1024, 256), bytes(range(256)) * 3 * 1024).save(file.name)
        yield file.name


def ask(options: Options, *arguments: str, typed: str = "") -> Finished:
    return run_ours(options, "sinew", "ask", *arguments, "--max-tokens", 1, "--json", typed=typed)


def repeated_prefix_note(options: Options, picture: str) -> str:
    """Two conversations, with different questions about one picture."""
    lines = f"/image {picture}\nWhat is it?\n/reset\n/image {picture}\nHow many bands are there?\n"
    output = ask(options, *files_of(options, FILE_TYPES[0]), typed=lines).output
    first, second = (json.loads(line) for line in output.splitlines())
    met = second["views"] == 0 and first["prompt_ms"] >= LEAST_PREFIX_SPEEDUP * second["prompt_ms"]
    return (
        f"The first token after {first['views']} views takes {figure(first['prompt_ms'])} ms, and "
        f"{figure(second['prompt_ms'])} ms when another question repeats the picture "
        f"(at least {LEAST_PREFIX_SPEEDUP}x sooner{MARKS[met]})."
    )


def rows_beside_peer(recording: Recording, picture: str) -> list[Row]:
    options = recording.options
    files = {each: files_of(options, each) for each in FILE_TYPES}
    question = ["--image", picture, "--prompt", "What is it?"]
    turns: dict[str, list[Json]] = {each: [] for each in FILE_TYPES}
    views_a_ms: dict[str, Speeds] = {each: {} for each in FILE_TYPES}
    rival_memory_mb: dict[str, list[float]] = {each: [] for each in FILE_TYPES}
    for _ in recording.rounds(MODEL):
        for each in FILE_TYPES:
            turns[each].append(sinew_bench(options, *files[each], *VIEW_ONLY, runs=VIEWS))
            for flash in settings_to_try([views_a_ms[each]]):
                ms, memory_mb = llama_peer.time_view(options, [*files[each], *question], flash)
                keep_best(views_a_ms[each], flash, 1 / ms)
                rival_memory_mb[each].append(memory_mb)

    theirs = 1 / max(max(speeds.values()) for speeds in views_a_ms.values())
    operations = count_operations(options, *files[FILE_TYPES[0]], *VIEW_ONLY, part="tower")
    rows = []
    for each in FILE_TYPES:
        ours = min(turn["vision"]["min_ms"] for turn in turns[each])
        row = Row(results.TOWER, MODEL, ours, theirs, llama_peer.NAME, each, llama_peer.is_native())
        row.ceiling, row.achieved = "i16", operations / ours * 1000
        row.load_ms = min(turn["load_ms"] for turn in turns[each])
        row.memory_mb = ask(options, *files[each], *question).memory_mb
        row.rival_memory_mb = min(rival_memory_mb[each])
        rows.append(row)

    rows[0].notes.append(repeated_prefix_note(options, picture))
    return rows


def measure(recording: Recording) -> None:
    options = recording.options
    if "peers" in options.parts:
        with strip_picture() as picture:
            recording.rows += rows_beside_peer(recording, picture)
    if "threads" in options.parts:
        files = files_of(options, FILE_TYPES[0])
        recording.rows.append(thread_row(options, MODEL, *files, *VIEW_ONLY, part="vision"))

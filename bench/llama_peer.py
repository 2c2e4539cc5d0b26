"""llama.cpp as a peer, and the GGUF files that both engines read."""

import json
import re
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from running import Options, run

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "oracle"))

import language_full_size
import llama_cpp

NAME = "llama.cpp"
FLASH_ATTENTION = ("0", "1")

# The best speed so far, with flash attention off and on.
Speeds = dict[str, float]


def is_native() -> bool:
    return llama_cpp.own_build() is not None


@cache
def gguf_file(work: Path, *names: str) -> str:
    """Made by another process, because a child's peak memory starts from its parent's."""
    return run(sys.executable, language_full_size.__file__, work, *names).output.splitlines()[-1]


def keep_best(speeds: Speeds, flash: str, speed: float) -> None:
    speeds[flash] = max(speeds.get(flash, 0), speed)


def settings_to_try(measures: Iterable[Speeds]) -> list[str]:
    """Both at first, and then those that lead in some measure."""
    leaders = {max(speeds, key=speeds.__getitem__) for speeds in measures if speeds}
    return sorted(leaders or FLASH_ATTENTION)


def time_tokens(
    options: Options, files: list[str], flash: str, sizes: list[object]
) -> tuple[list[float], float]:
    """The best rate of each of llama-bench's tests, and its peak memory."""
    settings = ["-fa", flash, "-r", options.runs, "-t", options.threads, "-ngl", 0, "--no-warmup"]
    models = [word for file in files for word in ("-m", file)]
    finished = run(llama_cpp.find("llama-bench"), *models, *sizes, *settings, "-o", "json")
    return [max(test["samples_ts"]) for test in json.loads(finished.output)], finished.memory_mb


def time_view(options: Options, question: list[str], flash: str) -> tuple[float, float]:
    """The milliseconds of a picture's quickest view, and the peak memory."""
    settings = ["-fa", flash, "-t", options.threads, "-ngl", 0, "--no-mmproj-offload", "-v"]
    program = llama_cpp.find("llama-mtmd-cli")
    finished = run(program, "-m", *question, "-n", 1, "-c", 1024, *settings)

    # Text parts the views, so each is encoded alone.
    times = re.findall(
        r"(?:slice encoded|encoding done) in (\d+) ms", finished.log + finished.output
    )
    if not times:
        raise SystemExit(f"{program} did not say how long it encoded")
    return min(map(float, times)), finished.memory_mb

"""The options that the benchmarks share, and how they run programs."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Options = argparse.Namespace
Json = dict[str, Any]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected 1 or more, found {text}")
    return int(text)


def make_parser(description: str | None, parts: dict[str, str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("build", type=Path, help="the folder with sinew and ceilings")
    parser.add_argument("work", type=Path, help="a folder for models and results; about 10 GB")
    parser.add_argument("--prepare", action="store_true", help="make the files, and time nothing")
    parser.add_argument("--rounds", type=positive, default=2, help="turns for each engine")
    parser.add_argument("--runs", type=positive, default=2, help="timed runs in a turn")
    parser.add_argument("--threads", type=positive, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--isa", help="sinew's kernels, if not the best")

    meanings = "; ".join(f"{name}: {meaning}" for name, meaning in parts.items())
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts), help=meanings)
    return parser


def progress(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@dataclass
class Finished:
    output: str
    log: str
    memory_mb: float  # the peak resident size, which starts from this process's own


def run(*arguments: object, typed: str = "") -> Finished:
    command = list(map(str, arguments))
    with (
        tempfile.TemporaryFile("w+") as keyboard,
        tempfile.TemporaryFile("w+", errors="replace") as output,
        tempfile.TemporaryFile("w+", errors="replace") as log,
    ):
        keyboard.write(typed)
        keyboard.seek(0)
        try:
            process = subprocess.Popen(command, stdin=keyboard, stdout=output, stderr=log)
        except OSError as error:
            raise SystemExit(f"cannot run {command[0]}: {error.strerror}") from None

        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        log.seek(0)
        if process.returncode != 0:
            ending = f"{' '.join(command)} ended with status {process.returncode}"
            raise SystemExit(f"{log.read()[-2000:]}\n{ending}")
        return Finished(output.read(), log.read(), usage.ru_maxrss * 1024 / 1e6)


def run_ours(options: Options, program: str, *arguments: object, typed: str = "") -> Finished:
    """On the chosen kernels, and on the chosen threads unless the arguments give others."""
    threads = [] if "--threads" in arguments else ["--threads", options.threads]
    isa = ["--isa", options.isa] if options.isa else []
    return run(options.build.resolve() / program, *arguments, *threads, *isa, typed=typed)


def ceilings(options: Options, *arguments: object) -> Json:
    return json.loads(run_ours(options, "ceilings", *arguments).output)


def sinew_bench(options: Options, *arguments: object, runs: int, warm_up: int = 0) -> Json:
    counts = ["--runs", runs, "--warm-up", warm_up]
    return json.loads(run_ours(options, "sinew", "bench", *arguments, *counts, "--json").output)


def part_of(timings: Json, part: str | None) -> Json:
    """A policy's figures are at the top, and a language model's under the name of a part."""
    return timings[part] if part else timings


def count_operations(options: Options, *arguments: object, part: str | None = None) -> float:
    """In billions, for the products of one run. Counting slows it, so its time is not used."""
    rows = sinew_bench(options, *arguments, "--profile", runs=1)["profile"]
    wanted = [row for row in rows if part in (row["part"], row["stage"], None)]
    return 2 * sum(row["multiply_adds"] for row in wanted) / 1e9

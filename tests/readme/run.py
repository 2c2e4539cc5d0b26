"""Runs every fenced block of README.md, in a scratch copy of the checkout.

    python3 tests/readme/run.py BUILD                   (needs NumPy and pip)
    tools/plugin-python tests/readme/run.py BUILD --full

Only --full runs the blocks that need LeRobot. What else differs
from a reader's machine is in `furnish`, `run_server` and prelude.sh.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import site
import subprocess
import sys
import sysconfig
import tempfile
import urllib.request
import venv
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from threading import Timer

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]

FENCE = re.compile(r" *(?:```|~~~)(.*)")
NEEDS_LEROBOT = re.compile(r"lerobot-eval|tools/record\.py")

# Any other program might change this machine, so it first needs a thought here.
KNOWN_COMMAND = re.compile(r"(\w+=\S+ +)*(make|build/sinew|sinew|pip|python|lerobot-eval)( |$)")
SERVER = re.compile(r"(build/)?sinew serve ")

# Only there to end a hang.
PATIENCE_SECONDS = 1800


class Failure(Exception):
    pass


@dataclass
class Block:
    line: int
    language: str
    text: str = ""


def blocks_in(page: Path) -> Iterator[Block]:
    block = None
    for number, line in enumerate(page.read_text().splitlines(), 1):
        fence = FENCE.match(line)
        if block and fence:
            yield block
            block = None
        elif block:
            block.text += line + "\n"
        elif fence:
            block = Block(number, fence[1].strip())
    if block:
        raise Failure(f"line {block.line}: the block never ends")


def furnish(scratch: Path, build: Path) -> None:
    """Makes the reader's checkout and machine in the scratch folder, and goes there."""
    checkout = scratch / "sinew"
    checkout.mkdir()
    for entry in ROOT.iterdir():
        if entry.is_file():
            shutil.copy(entry, checkout)
        elif not re.match(r"\.|build|tests", entry.name) and not build.is_relative_to(entry):
            shutil.copytree(entry, checkout / entry.name)
    (checkout / "build").symlink_to(build)
    shutil.copytree(ROOT / "examples/tabletop/policy", checkout / "my_smolvla")
    os.chdir(checkout)

    # A tiny SmolVLM with random weights stands in for half a gigabyte.
    repository = scratch / "hub/models--HuggingFaceTB--SmolVLM-256M-Instruct"
    snapshot = repository / "snapshots" / ("0" * 40)
    snapshot.mkdir(parents=True)
    for name in ("model.gguf", "mmproj.gguf"):
        shutil.copy(ROOT / "tests/fixtures/language/smolvlm" / name, snapshot)
    (repository / "refs").mkdir()
    (repository / "refs/main").write_text(snapshot.name)

    # The reader's Python sees this one's packages, and installs into a folder of its own.
    python = scratch / "python"
    venv.create(python, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": python}))
    outer = [*os.environ.get("PYTHONPATH", "").split(":"), *site.getsitepackages()]
    (packages / "outer.pth").write_text("\n".join(outer) + "\n")

    installed = scratch / "root/usr/local"
    for name in ("PYTHONPATH", "SINEW_BUILD", "SINEW_API_KEY", "PREFIX"):
        os.environ.pop(name, None)
    os.environ.update(
        PATH=f"{python}/bin:{installed}/bin:{os.environ['PATH']}",
        README_DESTDIR=str(scratch / "root"),
        LD_LIBRARY_PATH=str(installed / "lib"),
        PKG_CONFIG_PATH=str(installed / "lib/pkgconfig"),
        HF_HUB_CACHE=str(scratch / "hub"),
        HF_HUB_OFFLINE="1",
        BASH_ENV=str(HERE / "prelude.sh"),
        README_ROOT=str(ROOT),
        README_BUILD=str(build),
        README_SCRIPTS=sysconfig.get_path("scripts"),
    )


def run(command: str) -> None:
    print(f"$ {command}", flush=True)
    result = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=PATIENCE_SECONDS,
    )
    if result.returncode:
        output = result.stdout.decode(errors="replace")
        raise Failure(f"`{command}` exited with {result.returncode}:\n{output}")


def run_server(command: str) -> None:
    """On a free port, as the usual one may be taken. It must say that it is healthy, and stop."""
    print(f"$ {command}", flush=True)
    words = [*shlex.split(command, comments=True), "--port", "0", "--json"]
    with subprocess.Popen(words, stdout=subprocess.PIPE) as server:
        watchdog = Timer(PATIENCE_SECONDS, server.kill)
        watchdog.start()
        try:
            if ready := server.stdout and server.stdout.readline():
                health = f"http://127.0.0.1:{json.loads(ready)['monitor_port']}/health"
                urllib.request.build_opener(urllib.request.ProxyHandler({})).open(health).close()
        finally:
            server.terminate()
            server.wait()
            watchdog.cancel()
    if not ready or server.returncode:
        raise Failure(f"`{command}` exited with {server.returncode}")


def run_shell(text: str) -> None:
    for line in re.sub(r"\\\n *", "", text).splitlines():
        command = line.strip()
        if SERVER.match(command):
            run_server(command)
        elif KNOWN_COMMAND.match(command):
            run(command)
        elif command and not command.startswith("#"):
            raise Failure(f"{Path(__file__).name} does not know how to run `{command}`")


def run_c(text: str) -> None:
    """The block is the body of a function in robot.c, and links what `make install` installed."""
    Path("snippet.inc").write_text(text)
    source = shlex.quote(str(HERE / "robot.c"))
    flags = "-Wall -Wextra -Werror -DHAS_SNIPPET -I. $(pkg-config --cflags --libs sinew)"
    run(f"cc {source} {flags} -o robot && ./robot")


def run_python(text: str) -> None:
    Path("snippet.py").write_text(text)
    run("python snippet.py")


RUNNERS = {"sh": run_shell, "c": run_c, "python": run_python}


def run_block(block: Block, is_full: bool) -> None:
    try:
        if block.language not in RUNNERS:
            raise Failure(f"a block must be one of {', '.join(RUNNERS)}, not {block.language!r}")
        if NEEDS_LEROBOT.search(block.text) and not is_full:
            print(f"The block at line {block.line} needs LeRobot, and is left to --full.")
        else:
            RUNNERS[block.language](block.text)
    except Failure as failure:
        raise Failure(f"line {block.line}: {failure}") from None


def main() -> int:
    parser = argparse.ArgumentParser(description="Runs the README's snippets.")
    parser.add_argument("build", type=Path)
    parser.add_argument("--full", action="store_true", help="with LeRobot")
    parser.add_argument("--page", type=Path, default=ROOT / "README.md")
    arguments = parser.parse_args()

    try:
        blocks = list(blocks_in(arguments.page))
        if not blocks:
            raise Failure("it has no block")
        with tempfile.TemporaryDirectory() as scratch:
            furnish(Path(scratch), arguments.build.resolve())
            for block in blocks:
                run_block(block, arguments.full)
    except Failure as failure:
        print(f"{arguments.page}: {failure}", file=sys.stderr)
        return 1
    print("The snippets ran.")
    return 0


if __name__ == "__main__":
    sys.exit(main())

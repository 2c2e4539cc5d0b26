"""Models the NEON kernels' cycles with llvm-mca (`make bench-arm`). Nothing here is a measurement.

QEMU traces calls of each kernel, as the board's build compiled it. llvm-mca then runs a trace's
hottest loop, and the whole trace. It assumes that every load hits the first-level cache and that
every branch is predicted. A core's peak is that of a loop of the multiply instruction alone.
"""

import argparse
import re
import subprocess
import tempfile
from collections import Counter
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[1]
TARGET, AIM = 0.85, 0.95
COLUMNS = 64
FEATURES = "+dotprod,+i8mm"
LOOP_TURNS = 50
SAMPLE_ROWS = 12  # whole tiles in every tier
WITH_I8MM = "max,sve=off,pauth=off"


class Multiply(NamedTuple):
    pattern: str  # the instructions that count as one
    sample: str
    products: float  # of the precision's own numbers, in one instruction


FMLA = Multiply("fmla", "fmla v{}.4s, v30.4s, v31.s[1]", 4)
SMLAL = Multiply("smlal", "smlal v{}.4s, v30.4h, v31.4h", 4)
SMLAL_BYTES = Multiply("smlal|smull", "smlal v{}.8h, v30.8b, v31.8b", 8)
SDOT = Multiply("sdot", "sdot v{}.4s, v30.16b, v31.4b[1]", 16)
SMMLA = Multiply("smmla", "smmla v{}.4s, v30.16b, v31.16b", 32)


def in_three_passes(multiply: Multiply) -> Multiply:
    return multiply._replace(products=multiply.products / 3)


class Core(NamedTuple):
    emulated: str
    i16: Multiply
    i8: Multiply
    i8_row: Multiply


# By llvm-mca's name. LLVM 19 models cortex-a76 as a Cortex-A57, so its twin neoverse-n1 stands in.
CORES = {
    "cortex-a53": Core("cortex-a53", SMLAL, SMLAL_BYTES, SMLAL_BYTES),
    "neoverse-n1": Core("cortex-a76", in_three_passes(SDOT), SDOT, SDOT),
    "neoverse-n2": Core(WITH_I8MM, in_three_passes(SMMLA), SMMLA, SDOT),
    "neoverse-v2": Core(WITH_I8MM, in_three_passes(SMMLA), SMMLA, SDOT),
}


class Call(NamedTuple):
    kernel: str
    rows: int
    depth: int


CALLS = {
    "f32 GEMM": Call("f32", 96, 128),
    "i16 GEMM": Call("i16", 96, 256),
    "i16 scores": Call("i16", 54, 64),
    "i16 values": Call("i16", 54, 256),
    "softmax": Call("softmax", 54, 256),
    "quantise": Call("quantise", 54, 256),
    **{f"{name} GEMM": Call(name, 96, 256) for name in ("Q8_0", "Q4_0", "Q4_K", "Q6_K")},
    **{f"{name} row": Call(name, 1, 256) for name in ("Q8_0", "Q4_0", "Q4_K", "Q6_K")},
}


def run(*command: object, text: str | None = None) -> str:
    return subprocess.check_output([str(word) for word in command], input=text, text=True)


@cache
def disassemble(program: Path) -> dict[int, str]:
    """Calls and returns become plain jumps, as llvm-mca would invent a latency for them."""
    listing = run("llvm-objdump-19", "-d", "--no-show-raw-insn", f"--mattr={FEATURES}", program)
    instructions = {}
    for address, text in re.findall(r"^ +([0-9a-f]+):\s+(.*)$", listing, re.MULTILINE):
        text = re.sub(r"0x[0-9a-f]+ <.*", "0", text).replace("\t", " ")
        text = "br x30" if text == "ret" else re.sub(r"^bl(r?) ", r"b\1 ", text)
        instructions[int(address, 16)] = text
    return instructions


@cache
def trace(program: Path, processor: str, call: Call) -> list[int]:
    log = program.with_suffix(".log")
    run(
        "qemu-aarch64",
        "-cpu",
        processor,
        "-singlestep",
        "-d",
        "exec,nochain",
        "-D",
        log,
        program,
        *call,
    )
    between_marks = max(log.read_text().split("] mark\n")[1:-1], key=len)
    return [int(found, 16) for found in re.findall(r"\[\w+/(\w+)/", between_marks)]


def hottest_loop(addresses: list[int]) -> list[int]:
    """The loop without inner ones in which the most instructions ran."""
    jumps_back = [i for i in range(1, len(addresses)) if addresses[i] <= addresses[i - 1]]
    turns = Counter(
        tuple(addresses[start:end])
        for start, end in pairwise(jumps_back)
        if addresses[start] == addresses[end]
    )
    return list(max(turns, key=lambda loop: len(loop) * turns[loop]))


def cycles(core: str, instructions: list[str], turns: int) -> int:
    views = ("--instruction-info=0", "--resource-pressure=0")
    options = ("-mtriple=aarch64", f"-mcpu={core}", f"-mattr={FEATURES}", f"-iterations={turns}")
    report = run("llvm-mca-19", *options, *views, text="\n".join(instructions))
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0])


def steady_cycles(core: str, loop: list[str]) -> float:
    """The difference leaves out the filling and draining of the pipeline."""
    return (cycles(core, loop, 2 * LOOP_TURNS) - cycles(core, loop, LOOP_TURNS)) / LOOP_TURNS


@cache
def peak_cycles(core: str, sample: str) -> float:
    return steady_cycles(core, [sample.format(register) for register in range(24)]) / 24


def multiply_for(core: Core, call: Call) -> Multiply | None:
    if call.kernel.startswith("Q"):
        return core.i8_row if call.rows == 1 else core.i8
    return {"f32": FMLA, "i16": core.i16}.get(call.kernel)


def describe_loop(core: str, loop: list[str], multiply: Multiply) -> list[str]:
    spent = steady_cycles(core, loop)
    count = sum(bool(re.match(multiply.pattern, line)) for line in loop)
    share = count * peak_cycles(core, multiply.sample) / spent
    spills = sum(bool(re.match(r"(ld|st)\w+ [qds]\d.*\[sp", line)) for line in loop)
    verdict = "aim" if share >= AIM else "met" if share >= TARGET else "missed"
    return [
        f"{count} {multiply.sample.split()[0]}",
        f"{spent:.1f}",
        f"{share:.0%}",
        str(spills),
        verdict,
    ]


@cache
def call_cycles(program: Path, core: str, call: Call) -> int:
    """A call is a fixed cost and a cost for each row, which two short calls give."""
    if call.rows <= 2 * SAMPLE_ROWS:
        addresses = trace(program, CORES[core].emulated, call)
        return cycles(core, [disassemble(program)[address] for address in addresses], 1)

    short, long = (call_cycles(program, core, call._replace(rows=n * SAMPLE_ROWS)) for n in (1, 2))
    return short + (long - short) * (call.rows - SAMPLE_ROWS) // SAMPLE_ROWS


def model(program: Path, core: str, call: Call, options: argparse.Namespace) -> list[str]:
    sample = call._replace(rows=min(call.rows, 2 * SAMPLE_ROWS))
    addresses = hottest_loop(trace(program, CORES[core].emulated, sample))
    loop = [disassemble(program)[address] for address in addresses]
    if options.listing:
        print("\n".join(loop))

    multiply = multiply_for(CORES[core], call)
    cells = describe_loop(core, loop, multiply) if multiply else [""] * 5
    if options.loops_only:
        return cells

    spent = call_cycles(program, core, call)
    rate = call.rows * call.depth * (COLUMNS if multiply else 1) / spent
    cells += [str(spent), f"{rate:.2f}"]
    if multiply:
        cells.append(f"{rate / multiply.products * peak_cycles(core, multiply.sample):.0%}")
    return cells


def print_row(core: str, name: str, cells: list[str]) -> None:
    print(f"{core:12} {name:11}", *(f"{cell:>10}" for cell in cells), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder of the aarch64 build")
    parser.add_argument("--cores", nargs="+", choices=CORES, default=list(CORES))
    parser.add_argument("--calls", nargs="+", choices=CALLS, default=list(CALLS))
    parser.add_argument("--loops-only", action="store_true", help="skips the slow whole calls")
    parser.add_argument("--listing", action="store_true", help="prints each loop")
    options = parser.parse_args()

    print(
        f"Modelled, not measured. A loop's target is {TARGET:.0%} of peak, and its aim {AIM:.0%}."
    )
    print("A whole call's rate is multiply-adds a cycle, or elements for softmax and quantise.")
    loop_titles = ["loop", "cycles", "of peak", "spills", "target"]
    print_row("core", "call", [*loop_titles, "call", "rate", "of peak"])
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder) / "arm_call"
        inputs = (ROOT / "bench" / "arm_call.c", options.build / "libinternals.a", "-lm")
        includes = (f"-I{ROOT / 'include'}", f"-I{ROOT / 'src'}")
        run("aarch64-linux-gnu-gcc", "-O2", "-static", *includes, *inputs, "-o", program)
        for core in options.cores:
            for name in options.calls:
                print_row(core, name, model(program, core, CALLS[name], options))


if __name__ == "__main__":
    main()

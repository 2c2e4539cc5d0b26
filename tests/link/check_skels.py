"""Checks that the DSP's programs have the shape that a chip's loader takes, import only what
firmware is known to export, and hold no instruction that QEMU cannot verify.

    python3 tests/link/check_skels.py build/dsp
"""

import re
import subprocess
import sys
from pathlib import Path

ENTRY = "sinew_skel_handle_invoke"
RELOCATIONS = {"R_HEX_RELATIVE", "R_HEX_GLOB_DAT", "R_HEX_JMP_SLOT"}
PAGE = 4096

IMPORTS = {
    *("malloc", "free", "HAP_mmap", "HAP_munmap", "qurt_mem_cache_clean"),
    *(f"qurt_thread_{verb}" for verb in ("create", "join", "exit")),
    *(f"qurt_signal_{verb}" for verb in ("init", "destroy", "set", "clear", "wait")),
}
WEAK_IMPORTS = {
    *("HAP_mmap2", "HAP_munmap2", "HAP_power_set", "HAP_power_destroy", "HAP_perf_get_time_us"),
    *("qurt_thread_get_id", "qurt_thread_get_priority", "qurt_sysenv_get_max_hw_threads"),
    *("qurt_hvx_lock", "qurt_hvx_unlock", "sinew_count_packets"),
}

FORBIDDEN = {
    "an unknown instruction": r"<unknown>",
    "a vector instruction that QEMU 7.2 lacks": (
        r"v6mpy|vmpy\(.*\):>>16|vasr\(v\d+:\d+|\.tmp = v(\d|combine)"
    ),
    "vector floating point": r"\.(sf|hf|bf|qf16|qf32)\b",
    "a gather or a scatter": r"\bv(gather|scatter)\b",
    "an acquire or a release": r"\bmem[wd]_(aq|rl)\b|\brelease\(",
    "DMA": r"\bdm(start|link|poll|wait|pause|resume)\b",
    "a counter": r"\b(u?pcycle|utimer|pktcount)(lo|hi)?\b|= c(1[4589]|2\d|3[01])\b",
}


def output_of(*words: str | Path) -> str:
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def table(skel: Path, option: str) -> list[list[str]]:
    return [
        line.split() for line in output_of("llvm-readelf-19", option, skel).splitlines() if line
    ]


def layout_faults(skel: Path) -> list[str]:
    loads = [row for row in table(skel, "--segments") if row[:1] == ["LOAD"]]
    faults = [] if len(loads) == 2 else [f"{len(loads)} LOAD segments, not 2"]
    for _, offset, address, *_, alignment in loads:
        if int(offset, 16) % PAGE or int(address, 16) % PAGE or int(alignment, 16) != PAGE:
            faults.append(f"the segment at {address} is not aligned to 4 KiB")

    kinds = set(re.findall(r"R_HEX_\w+", output_of("llvm-readelf-19", "--relocs", skel)))
    return faults + [f"a relocation of type {kind}" for kind in sorted(kinds - RELOCATIONS)]


def symbol_faults(skel: Path) -> list[str]:
    rows = [row for row in table(skel, "--dyn-syms") if len(row) == 8 and row[0][0].isdigit()]
    exports = sorted(name for *_, section, name in rows if section != "UND")
    faults = [] if exports == [ENTRY] else [f"it exports {exports}, not only {ENTRY}"]
    for *_, binding, _, section, name in rows:
        if section == "UND" and name not in (WEAK_IMPORTS if binding == "WEAK" else IMPORTS):
            faults.append(f"it imports {name}")
    return faults


def instruction_faults(skel: Path) -> list[str]:
    options = ("--mcpu=hexagonv69", "--mattr=+hvxv69,+hvx-length128b")
    listing = output_of("llvm-objdump-19", "--disassemble", *options, skel)

    # Each line has an address, four bytes and their word. The linker pads with words of zero.
    lines = re.findall(r"^ +\w+:\s+(?:\w\w\s){4}\s*(?!0{8} )\w{8} (.+)$", listing, re.MULTILINE)
    faults = [] if lines else ["it has no instructions"]
    for what, pattern in FORBIDDEN.items():
        found = [line for line in lines if re.search(pattern, line)]
        if found:
            faults.append(f"{what}: {' '.join(found[0].split())}")
    return faults


def faults_in(skel: Path) -> list[str]:
    return layout_faults(skel) + symbol_faults(skel) + instruction_faults(skel)


def main() -> int:
    skels = [Path(sys.argv[1]) / f"libsinew_v{version}_skel.so" for version in (68, 69)]
    faults = [f"{skel.name}: {fault}" for skel in skels for fault in faults_in(skel)]
    print("\n".join(faults) or "Both of the DSP's programs are sound.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())

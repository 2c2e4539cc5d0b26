"""Shows that check_skels.py passes a sound file, and finds each fault in one that has it."""

import sys
import tempfile
from pathlib import Path

from check_skels import ENTRY, faults_in, output_of

COMPILER = "clang-19 --target=hexagon -mv69 -mhvx -mhvx-length=128b -mhvx-ieee-fp -O2 -G0 -fPIC -c"
LINKER = "ld.lld-19 -shared -z max-page-size=4096 -z norelro"
TWO_SEGMENTS = "--no-rosegment -z separate-loadable-segments"

# The entry point's body, and what the fault must mention.
BODIES = [
    ('__asm__("v0.qf32 = vadd(v1.sf, v2.sf)");', "floating point"),
    ('__asm__("v0.hf = v1.qf16");', "floating point"),
    ('__asm__("v0.uh = vmpy(v1.uh, v2.uh):>>16");', "QEMU 7.2 lacks"),
    ('__asm__("v0.uh = vasr(v3:2.w, v4.uh):sat");', "QEMU 7.2 lacks"),
    ('__asm__("{ v0.tmp = v1; v2.w = vadd(v0.w, v3.w) }");', "QEMU 7.2 lacks"),
    ('__asm__(".word 0xa6e0c013");', "unknown"),
    ('__asm__("vscatter(r0, m0, v0.w).w = v1");', "scatter"),
    ('__asm__("{ vtmp.w = vgather(r0, m0, v0.w).w; vmem(r1) = vtmp.new }");', "gather"),
    ('__asm__("r0 = memw_aq(r1)");', "acquire"),
    ('__asm__("memw_rl(r1):at = r0");', "release"),
    ('__asm__("dmstart(r0)");', "DMA"),
    ('__asm__("r1:0 = upcycle");', "counter"),
    ('__asm__("r0 = utimerlo");', "counter"),
    ('__asm__(".word 0x6a14c000");', "counter|unknown"),
    ('int puts(const char *); puts("text");', "imports puts"),
    ("int qurt_hvx_lock(int); qurt_hvx_lock(1);", "imports qurt_hvx_lock"),
    ("} void another(void) {", "another"),
    ("void free(void *); static void (*volatile table)(void *) = free; table(0);", "R_HEX_32"),
]
LAYOUTS = [("", "LOAD segments"), ("--no-rosegment", "not aligned")]


def faults_of(folder: Path, body: str, layout: str) -> str:
    source, part, skel = folder / "skel.c", folder / "skel.o", folder / "skel.so"
    source.write_text(f"void {ENTRY}(void) {{ {body} }}\n")
    output_of(*COMPILER.split(), source, "-o", part)
    output_of(*LINKER.split(), *layout.split(), part, "-o", skel)
    return "; ".join(faults_in(skel))


def main() -> int:
    cases = [(body, TWO_SEGMENTS, wanted) for body, wanted in BODIES]
    cases += [("", layout, wanted) for layout, wanted in LAYOUTS]
    with tempfile.TemporaryDirectory() as name:
        false_alarm = faults_of(Path(name), "", TWO_SEGMENTS)
        misses = [f"a sound file fails: {false_alarm}"] if false_alarm else []
        for body, layout, wanted in cases:
            found = faults_of(Path(name), body, layout)
            if not any(word in found for word in wanted.split("|")):
                misses.append(f"no '{wanted}' for {body or layout}: {found}")

    print("\n".join(misses) or f"The check finds all {len(cases)} faults.")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())

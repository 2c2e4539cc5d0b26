"""Checks that each folder includes only the layers that docs/architecture.md allows it."""

import re
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
READERS = {"format", "text", "template", "image"}

# Beyond its own folder and sinew.h.
ALLOWED = {
    "src/base": set(),
    "src/kernels": {"base"},
    "src/format": {"base"},
    "src/text": {"base", "format"},
    "src/template": {"base", "format"},
    "src/answer": {"base", "format", "text"},
    "src/image": {"base"},
    "src/graph": {"base"},
    "src/backend": {"base", "kernels", "graph", "wire"},
    "src/runtime": {"base", "graph", "backend"},
    "src/nn": {"base", "graph"},
    "src/models": {"base", "graph", "runtime", "nn", *READERS},
    "src/api": {"base", "graph", "runtime", "models", "answer", *READERS},
    "dsp/wire": set(),
    "dsp/kernels": {"wire"},
    "dsp/ops": {"wire", "kernels", "skel"},
    "dsp/skel": {"wire", "ops"},
    "apps/server": {"base", "format", "image", "text", "answer"},
    "apps/cli": {"base", "format", "image", "server"},
    "examples/minimal": set(),
    "examples/tabletop": set(),
}
PORTABLE = ("src/nn", "src/models")
MACHINE_WORDS = re.compile(r"\b(avx\w*|neon|hexagon|is_integer)\b", re.IGNORECASE)

# The DSP has no C library, only the headers that come with the compiler.
FREESTANDING = re.compile(r"(std(bool|def|int|align)|float|limits|(hvx_)?hexagon_\w+)\.h")


def faults_in(path: Path) -> list[str]:
    name = path.relative_to(ROOT)
    layer = "/".join(name.parts[:2])
    if layer not in ALLOWED:
        return [f"{name}: {layer} is not a known layer"]

    text = path.read_text()
    included = set(re.findall(r'#include "(\w+)/', text)) - {name.parts[1]}
    faults = [f"{name}: may not include {other}/" for other in sorted(included - ALLOWED[layer])]
    if layer in PORTABLE:
        faults += [f"{name}: may not know of {word}" for word in MACHINE_WORDS.findall(text)]
    if '#include "models/policies/' in text and not name.is_relative_to("src/models/policies"):
        faults.append(f"{name}: only a policy may include models/policies/")
    if name.parts[0] == "dsp":
        headers = re.findall(r"#include <(.+?)>", text)
        hosted = [header for header in headers if not FREESTANDING.fullmatch(header)]
        faults += [f"{name}: the DSP has no {header}" for header in hosted]
    return faults


def main() -> int:
    tops = ("src", "apps", "examples", "dsp")
    paths = [path for top in tops for path in (ROOT / top).rglob("*.[ch]")]
    faults = [fault for path in sorted(paths) for fault in faults_in(path)]
    print("\n".join(faults) or "The layers hold.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())

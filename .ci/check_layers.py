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
    "src/image": {"base"},
    "src/graph": {"base"},
    "src/backend": {"base", "kernels", "graph", "wire"},
    "src/runtime": {"base", "graph", "backend"},
    "src/nn": {"base", "graph"},
    "src/models": {"base", "graph", "runtime", "nn", *READERS},
    "src/api": {"base", "graph", "runtime", "models", *READERS},
    "apps/cli": {"base", "format", "image"},
    "examples/tabletop": set(),
}
PORTABLE = ("src/nn", "src/models")
MACHINE_WORDS = re.compile(r"\b(avx\w*|neon|hexagon|is_integer)\b", re.IGNORECASE)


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
    return faults


def main() -> int:
    paths = [path for top in ("src", "apps", "examples") for path in (ROOT / top).rglob("*.[ch]")]
    faults = [fault for path in sorted(paths) for fault in faults_in(path)]
    print("\n".join(faults) or "The layers hold.")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())

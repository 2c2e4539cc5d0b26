"""Running sinew on a stand-in for the NPU."""

import os
from pathlib import Path
from typing import Any

# One operation of a full-size model can take minutes under QEMU.
ON_NPU = ("--device", "hexagon", "--npu-timeout", "3600")


def use_stand_in(folder: Path) -> None:
    """For every program that this process starts from now on."""
    if not (folder / "libcdsprpc.so").is_file():
        raise SystemExit(f"{folder} holds no libcdsprpc.so; see docs/stand-in.md")
    folders = [str(folder.resolve()), os.environ.get("LD_LIBRARY_PATH")]
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))


def npu_claims(verdict: dict[str, Any]) -> list[tuple[bool, str]]:
    """What the JSON of `sinew check` must show besides small errors, and whether it does."""
    if "phases" not in verdict:
        raise SystemExit(f"the NPU did not finish: {verdict.get('error')}")
    phases = verdict["phases"]
    work = f"{phases['npu_operations']:.0f} operations in {phases['calls']:.0f} calls"
    return [
        (phases["cpu_operations"] == 0, f"nothing on the CPU: {work}"),
        (verdict["repeats"], "a second run gives the same bytes"),
    ]

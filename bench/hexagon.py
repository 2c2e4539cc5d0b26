"""Counts the packets that the v69 skel executes for whole models (`make bench-hexagon`).

The counts come from QEMU, on one DSP thread, and repeat exactly. They leave out stalls and memory,
so they are no measure of time. The models are made in the work folder, unless they are there.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "oracle"))

from full_size import checkpoint_folder
from language_full_size import RANDOM_MODEL
from stand_in import ON_NPU, use_stand_in

ROOT = Path(__file__).resolve().parents[1]
LEAST_RATES = {"act": 70, "smolvla": 70, "Q4_0": 90, "Q8_0": 90}
POLICIES = ("act", "smolvla")
PROMPT_TOKENS = 192


def model_path(work: Path, name: str) -> str:
    if name in POLICIES:
        return str(checkpoint_folder(work, name))

    # The converter needs the other environment.
    script = ROOT / "tests" / "oracle" / "language_full_size.py"
    command = [ROOT / "tools" / "language-python", script, work, RANDOM_MODEL, name]
    return subprocess.check_output([str(word) for word in command], text=True).splitlines()[-1]


def count(sinew: Path, work: Path, name: str) -> dict[str, Any]:
    command = [str(sinew), "bench", model_path(work, name), *ON_NPU, "--npu-threads", "1"]
    command += ["--runs", "1", "--warm-up", "0", "--profile", "--json"]
    if name not in POLICIES:
        command += ["--prompt-tokens", str(PROMPT_TOKENS), "--new-tokens", "1"]
    result: dict[str, Any] = json.loads(subprocess.check_output(command))
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sinew", type=Path, help="the sinew program")
    parser.add_argument("work", type=Path, help="the folder that parity.py uses")
    parser.add_argument("stand_in", type=Path, help="the folder that `make hexagon-sim` fills")
    parser.add_argument("--models", nargs="+", choices=LEAST_RATES, default=list(LEAST_RATES))
    parser.add_argument("--version", choices=("68", "69"), default="69", help="of the skel")
    options = parser.parse_args()

    use_stand_in(options.stand_in)
    os.environ["SINEW_STAND_IN_VERSION"] = options.version
    missed = []
    print(f"{'work':<18} {'G multiply-adds':>16} {'M packets':>10} {'ratio':>6}")
    for name in options.models:
        result = count(options.sinew.resolve(), options.work, name)
        parts = {name: result}
        if name not in POLICIES:
            parts = {f"{name} {part}": result[part] for part in ("prefill", "decode")}

        for title, part in parts.items():
            rate = part["multiply_adds_per_packet"]
            figures = f"{part['multiply_adds'] / 1e9:16.2f} {part['packets'] / 1e6:10.1f}"
            print(f"{title:<18} {figures} {rate:6.1f}", flush=True)
            if options.version == "69" and "decode" not in title and rate < LEAST_RATES[name]:
                missed.append(f"{title} is below {LEAST_RATES[name]} multiply-adds a packet")
    sys.exit("\n".join(missed) or 0)


if __name__ == "__main__":
    main()

"""Compares the NPU's stand-in with LeRobot on full-size checkpoints (`make parity-hexagon`)."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

from full_size import POLICIES
from parity import Scenario, prepare, report
from stand_in import ON_NPU, npu_claims, use_stand_in


def check_scenario(sinew: Path, scenario: Scenario) -> list[bool]:
    print(f"\n== {scenario.folder.name} on the NPU", flush=True)
    command = [str(sinew), "check", str(scenario.folder), "--reference", str(scenario.recording)]
    finished = subprocess.run([*command, *ON_NPU, "--json"], stdout=subprocess.PIPE, check=False)
    verdict = json.loads(finished.stdout or "{}")

    claims = npu_claims(verdict)
    claims.append((verdict["phases"]["calls"] == 1, "one call for the prediction"))
    for stage in verdict["stages"]:
        errors = f"relative L2 {stage['relative_l2']}, largest error {stage['largest_error']}"
        claims.append((stage["passed"], f"{stage['name']}: {errors}"))
    claims.append((verdict["passed"] and verdict["precision"] == "i16", "the check passes in i16"))
    return [report(*claim) for claim in claims]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sinew", type=Path, help="the sinew program")
    parser.add_argument("work", type=Path, help="the folder that parity.py uses")
    parser.add_argument("stand_in", type=Path, help="the folder with libcdsprpc.so")
    parser.add_argument("--policies", nargs="+", choices=POLICIES, default=("act", "smolvla"))
    parser.add_argument("--cameras", type=int, choices=(1, 2, 3), default=2)
    options = parser.parse_args()

    use_stand_in(options.stand_in)
    results = []
    for policy in options.policies:
        scenario = prepare(options.work, policy, options.cameras)
        results += check_scenario(options.sinew.resolve(), scenario)

    print(f"\n{sum(results)} of {len(results)} checks passed")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()

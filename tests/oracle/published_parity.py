"""Compares sinew with LeRobot on policies of published size (`make parity-published`).

Checkpoints and recordings are made in the work folder, and reused if they are there.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from published_policies import POLICIES, saved_folder, saved_recording

PRECISIONS = ("f32", "i16")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sinew", type=Path, help="the sinew program")
    parser.add_argument("work", type=Path, help="a folder for about 35 GB of checkpoints")
    parser.add_argument("--policies", nargs="+", choices=POLICIES, default=POLICIES)
    parser.add_argument("--precisions", nargs="+", choices=PRECISIONS, default=PRECISIONS)
    options = parser.parse_args()

    failures = []
    for policy in options.policies:
        check = [options.sinew.resolve(), "check", saved_folder(options.work, policy)]
        check += ["--reference", saved_recording(options.work, policy)]
        for precision in options.precisions:
            print(f"\n== {policy}, {precision}", flush=True)
            if subprocess.run([*check, "--precision", precision], check=False).returncode != 0:
                failures.append(f"{policy} in {precision}")

    if failures:
        sys.exit(f"FAILED: {', '.join(failures)}")
    print("\nEvery stage of every policy is within its tolerance")


if __name__ == "__main__":
    main()

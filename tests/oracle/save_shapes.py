"""Writes a policy of published size with random weights, from one of the modules in `shapes`.

tools/oracle-python tests/oracle/save_shapes.py POLICY FOLDER
"""

import argparse
import importlib
from pathlib import Path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("policy", help="such as openvla_oft")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()

    options.folder.mkdir(parents=True, exist_ok=True)
    importlib.import_module(f"shapes.{options.policy}").save(options.folder)


if __name__ == "__main__":
    main()

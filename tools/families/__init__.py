"""How record.py runs each kind of policy: a module for each, whose FAMILY is a Checkpoint class."""

import importlib
import importlib.util
import json
from pathlib import Path

from families.checkpoint import Checkpoint, Choices, lerobot_version

NVIDIA_MODELS = {"gr00t_n1_5": "groot_n15", "Gr00tN1d7": "groot_n17"}
RECORDABLE = (
    "only LeRobot's folders of the policies that sinew runs, and NVIDIA's of GR00T N1.5 and N1.7, "
    "can be recorded"
)


def family_name(folder: Path) -> str:
    path = folder / "config.json"
    if not path.is_file():
        raise SystemExit(f"{folder} has no config.json; {RECORDABLE}")

    config = json.loads(path.read_text())
    if config.get("type") == "groot":
        return "groot_n17" if lerobot_version() >= (0, 6) else "groot_n15"
    return config.get("type") or NVIDIA_MODELS.get(config.get("model_type"), "unnamed")


def open_checkpoint(folder: Path, choices: Choices | None = None) -> Checkpoint:
    name = family_name(folder)
    if not name.isidentifier() or not importlib.util.find_spec(f"families.{name}"):
        raise SystemExit(f"{folder}: the policy is '{name}'; {RECORDABLE}")
    return importlib.import_module(f"families.{name}").FAMILY(folder, choices or Choices())

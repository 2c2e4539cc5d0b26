"""How record.py runs each kind of policy: a module for each, whose FAMILY is a Checkpoint class."""

import importlib
import importlib.util
import json
from pathlib import Path

from families.checkpoint import Checkpoint, Choices, lerobot_version

NVIDIA_MODELS = {"gr00t_n1_5": "groot_n15", "Gr00tN1d7": "groot_n17"}


def family_name(folder: Path) -> str:
    config = json.loads((folder / "config.json").read_text())
    if config.get("type") == "groot":
        return "groot_n17" if lerobot_version() >= (0, 6) else "groot_n15"
    return config.get("type") or NVIDIA_MODELS.get(config.get("model_type"), "unnamed")


def open_checkpoint(folder: Path, choices: Choices | None = None) -> Checkpoint:
    name = family_name(folder)
    if not name.isidentifier() or not importlib.util.find_spec(f"families.{name}"):
        raise SystemExit(f"{folder}: the policy is '{name}', which sinew does not run")
    return importlib.import_module(f"families.{name}").FAMILY(folder, choices or Choices())

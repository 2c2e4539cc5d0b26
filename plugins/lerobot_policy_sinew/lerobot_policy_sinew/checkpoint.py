"""Finding and loading what --policy.pretrained_path names."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import sinew
from huggingface_hub import try_to_load_from_cache

from .configuration_sinew import EngineOptions, SinewConfig
from .processor_sinew import PROCESSORS


def checkpoint_name(config: SinewConfig) -> str:
    if config.checkpoint and Path(config.pretrained_path or "") == PROCESSORS:
        return config.checkpoint
    if not config.pretrained_path:
        raise ValueError("sinew needs a checkpoint: add --policy.pretrained_path=FOLDER_OR_NAME")

    # A link that has passed through a Path has lost a slash.
    name = str(Path(config.pretrained_path).expanduser()).replace("https:/h", "https://h", 1)
    if config.pretrained_revision and not Path(name).exists():
        return f"{name}@{config.pretrained_revision}"
    return name


def load(name: str, config: SinewConfig, **changes: Any) -> sinew.Policy:
    options = {field.name: getattr(config, field.name) for field in fields(EngineOptions)}
    # As with any policy, LeRobot's --rename_map takes the place of the saved one.
    options |= {"device": config.engine_device, "rename": "{}"}
    return sinew.Policy(name, **(options | changes))


def saved_action_names(name: str) -> list[str] | None:
    """The joints that a loaded checkpoint lists. All steps of a training run list the same."""
    folder = Path(name)
    if folder.exists():
        levels = ("", "pretrained_model/", "*/pretrained_model/", "checkpoints/*/pretrained_model/")
        found: Any = next((x for level in levels for x in folder.glob(f"{level}config.json")), None)
    else:
        repository, _, revision = name.partition("@")
        found = try_to_load_from_cache(repository, "config.json", revision=revision or None)

    if not isinstance(found, str | Path):
        return None
    return json.loads(Path(found).read_text()).get("action_feature_names")

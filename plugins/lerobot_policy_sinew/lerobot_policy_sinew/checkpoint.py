"""Finding and loading what --policy.pretrained_path names."""

import json
from dataclasses import fields
from pathlib import Path
from typing import Any

import sinew

from .configuration_sinew import EngineOptions, SinewConfig
from .processor_sinew import PROCESSORS, RENAME_STEP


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


def engine_options(config: SinewConfig) -> dict[str, Any]:
    return {field.name: getattr(config, field.name) for field in fields(EngineOptions)}


def locate(name: str, config: SinewConfig) -> Path:
    options = engine_options(config)
    chosen = options.keys() & sinew.CheckpointOptions.__annotations__.keys()
    return sinew.download(name, **{key: options[key] for key in chosen})


def load(path: Path, config: SinewConfig, **changes: Any) -> sinew.Policy:
    options: dict[str, Any] = engine_options(config) | {"device": config.engine_device}
    # LeRobot's own step does the renaming. A lone GGUF file has no map, and would take an empty
    # one for the list of its cameras.
    if path.suffix != ".gguf" or config.base:
        options["rename"] = "{}"
    return sinew.Policy(path, **(options | changes))


def read_saved(folder: Path, file: str) -> dict[str, Any]:
    """Empty if there is no such file. All steps of a training run have the same settings."""
    levels = ("", "pretrained_model/", "*/pretrained_model/", "checkpoints/*/pretrained_model/")
    found = next((x for level in levels for x in folder.glob(level + file)), None)
    return json.loads(found.read_bytes()) if found else {}


def saved_rename_map(folder: Path) -> dict[str, str]:
    steps = read_saved(folder, "policy_preprocessor.json").get("steps", [])
    maps = (x["config"].get("rename_map") for x in steps if x.get("registry_name") == RENAME_STEP)
    return next(maps, None) or {}

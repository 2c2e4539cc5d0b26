"""Records what LeRobot computes for one observation, stage by stage, for `sinew check`.

Copy it and the folder `families` to where LeRobot is installed, run it, and take the recording to
the robot's computer:

    python record.py my_policy --image front=a.jpg --state 1,2,3 --task "pick up the cube" \\
        --output recording.safetensors
    sinew check my_policy --reference recording.safetensors

Inputs that are left out are drawn from the seed. A policy that can do without a camera sees only
those given, if any are.
"""

import argparse
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from families import open_checkpoint
from families.checkpoint import ENVIRONMENT_STATE, STATE, Checkpoint, Choices, Observation
from PIL import Image
from safetensors.numpy import save_file

DEFAULT_TASK = "pick up the cube and put it in the box"


def synthetic_frame(random: np.random.Generator, height: int, width: int) -> np.ndarray:
    """Smooth patches of colour with fine grain, so that a resize matters at both scales."""
    patches = Image.fromarray(random.integers(0, 224, (5, 7, 3), np.uint8))
    smooth = np.array(patches.resize((width, height), Image.Resampling.BILINEAR))
    return smooth + random.integers(0, 33, smooth.shape, np.uint8)


def synthetic_vector(random: np.random.Generator, statistics: Any, size: int) -> np.ndarray:
    low, high = -1.0, 1.0
    if "mean" in statistics and "std" in statistics:
        low, high = statistics["mean"] - statistics["std"], statistics["mean"] + statistics["std"]
    for least, most in (("min", "max"), ("q01", "q99"), ("q10", "q90")):
        if least in statistics and most in statistics:
            low, high = statistics[least], statistics[most]
    return random.uniform(low, high, size).astype(np.float32)


def complete(checkpoint: Checkpoint, given: Observation, seed: int) -> Observation:
    """Draws what the policy needs and was not given, and drops what it does not read."""
    random = np.random.default_rng(seed)
    config = checkpoint.config
    result = Observation(frames=dict(given.frames))

    for name, feature in config.image_features.items():
        key = checkpoint.robot_key(name)
        optional = not checkpoint.needs_every_camera and (given.frames or ".empty_camera_" in name)
        if key not in result.frames and not optional:
            sides = feature.shape[1:] if feature.shape[0] == 3 else feature.shape[:2]
            result.frames[key] = synthetic_frame(random, *sides)

    def vector(name: str, feature: Any, values: np.ndarray | None) -> np.ndarray | None:
        if feature is None:
            return None
        size = checkpoint.vector_size(name, feature)
        if values is None:
            return synthetic_vector(random, checkpoint.statistics(name), size)
        if len(values) != size:
            raise SystemExit(f"{name} has {len(values)} values; expected {size}")
        return values

    result.state = vector(STATE, config.robot_state_feature, given.state)
    if checkpoint.reads_environment:
        result.environment_state = vector(
            ENVIRONMENT_STATE, config.env_state_feature, given.environment_state
        )
    if checkpoint.reads_text:
        result.task = DEFAULT_TASK if given.task is None else given.task
    result.noise = checkpoint.draw_noise(random)
    return result


def record(checkpoint: Checkpoint, observation: Observation, path: Path) -> None:
    tensors = {f"frame.{key}": frame for key, frame in observation.frames.items()}
    for name in ("state", "environment_state", "noise"):
        if getattr(observation, name) is not None:
            tensors[name] = getattr(observation, name)
    for name, parts in checkpoint.trace(observation).items():
        tensors[f"stage.{name}"] = torch.cat(parts).numpy()

    metadata = {
        "format": "sinew-recording-1",
        "framework": f"lerobot {version('lerobot')}, torch {version('torch')}",
    }
    if observation.task is not None:
        metadata["task"] = observation.task
    save_file({name: np.ascontiguousarray(x) for name, x in tensors.items()}, path, metadata)


def read_frame(path: Path) -> np.ndarray:
    with Image.open(path) as image:
        return np.array(image.convert("RGB"))


def numbers(text: str) -> np.ndarray:
    return np.array([float(part) for part in text.split(",")], np.float32)


def camera_image(text: str) -> tuple[str, np.ndarray]:
    name, separator, path = text.partition("=")
    if not separator:
        raise argparse.ArgumentTypeError(f"expected NAME=FILE, found '{text}'")
    try:
        return name, read_frame(Path(path))
    except OSError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, help="the folder that LeRobot saved")
    parser.add_argument(
        "--image", type=camera_image, action="append", default=[], metavar="NAME=FILE"
    )
    parser.add_argument("--state", type=numbers, help="write --state=-1,2 if it starts with -")
    parser.add_argument("--environment-state", type=numbers)
    parser.add_argument("--task")
    parser.add_argument("--seed", type=int, default=0, help="for the noise and absent inputs")
    parser.add_argument("--steps", type=int, help="of the solver, in place of the config's")
    parser.add_argument("--base", help="what a LoRA adapter or a GR00T fine-tune started from")
    parser.add_argument("--embodiment")
    parser.add_argument("--output", type=Path, required=True)
    options = parser.parse_args()
    if not (options.folder / "config.json").is_file():
        parser.error(f"{options.folder} has no config.json")
    if options.steps is not None and options.steps < 1:
        parser.error("--steps must be at least 1")

    choices = Choices(options.steps, options.base, options.embodiment)
    checkpoint = open_checkpoint(options.folder, choices)
    frames = {checkpoint.camera_key(name): frame for name, frame in options.image}
    given = Observation(frames, options.state, options.environment_state, options.task)
    record(checkpoint, complete(checkpoint, given, options.seed), options.output)
    print(f"Wrote {options.output}")


if __name__ == "__main__":
    main()

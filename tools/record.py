"""Records what LeRobot computes for one observation, stage by stage, for `sinew check`.

Run it where LeRobot 0.6.1 is installed, then copy the recording to the robot's computer:

    python record.py my_policy --image front=a.jpg --state 1,2,3 --task "pick up the cube" \\
        --output recording.safetensors
    sinew check my_policy --reference recording.safetensors

Inputs that are left out are drawn from the seed. A SmolVLA given some cameras sees only those.
"""

import argparse
import json
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from lerobot.configs import PreTrainedConfig
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.policies.utils import prepare_observation_for_inference
from PIL import Image
from safetensors.numpy import save_file
from safetensors.torch import load_model

STATE = "observation.state"
ENVIRONMENT_STATE = "observation.environment_state"
TOKENS = "observation.language.tokens"
TOKEN_MASK = "observation.language.attention_mask"
DEFAULT_TASK = "pick up the cube and put it in the box"

Stages = dict[str, list[torch.Tensor]]


@dataclass
class Observation:
    """Raw inputs. Frames are RGB bytes, by the key that the robot gives."""

    frames: dict[str, np.ndarray] = field(default_factory=dict)
    state: np.ndarray | None = None
    environment_state: np.ndarray | None = None
    task: str | None = None
    noise: np.ndarray | None = None


def locate(folder: Path, name: str) -> str:
    """A backbone or tokenizer inside the folder comes before a Hugging Face name."""
    return str(folder / name) if (folder / name).is_dir() else name


def load_policy(folder: Path, steps: int | None = None) -> Any:
    config = PreTrainedConfig.from_pretrained(folder)
    config.device = "cpu"
    if config.type == "act":
        config.pretrained_backbone_weights = None
    elif config.type == "smolvla":
        config.load_vlm_weights = False
        config.compile_model = False
        config.vlm_model_name = locate(folder, config.vlm_model_name)
    else:
        raise SystemExit(f"{folder}: the policy is '{config.type}'; expected act or smolvla")

    if steps is not None:
        if not hasattr(config, "num_steps"):
            raise SystemExit(f"--steps is for flow policies, but {config.type} has no solver")
        config.num_steps = steps

    # Loading copies into the parameters' own type, so they must be float32 before it.
    policy = get_policy_class(config.type)(config).float().eval()
    missing, _ = load_model(policy, folder / "model.safetensors", strict=False)
    if missing:
        raise SystemExit(f"{folder}: model.safetensors lacks {min(missing)}")
    return policy


def step_overrides(folder: Path, pipeline: str) -> dict[str, dict[str, Any]]:
    overrides: dict[str, dict[str, Any]] = {}
    for step in json.loads((folder / f"policy_{pipeline}.json").read_text())["steps"]:
        name = step.get("registry_name")
        if name == "device_processor":
            overrides[name] = {"device": "cpu", "float_dtype": None}
        elif name == "tokenizer_processor":
            overrides[name] = {"tokenizer_name": locate(folder, step["config"]["tokenizer_name"])}
    return overrides


class Checkpoint:
    """A folder's policy and processors, in float32 on the CPU."""

    def __init__(self, folder: Path, steps: int | None = None) -> None:
        self.policy = load_policy(folder, steps)
        self.config = self.policy.config
        self.preprocessor, self.postprocessor = make_pre_post_processors(
            self.config,
            str(folder),
            preprocessor_overrides=step_overrides(folder, "preprocessor"),
            postprocessor_overrides=step_overrides(folder, "postprocessor"),
        )

    def step_attribute(self, name: str) -> dict[str, Any]:
        steps = self.preprocessor.steps
        return next((getattr(step, name) for step in steps if hasattr(step, name)), {})

    def robot_key(self, feature: str) -> str:
        renamed = self.step_attribute("rename_map").items()
        return next((source for source, target in renamed if target == feature), feature)

    def camera_key(self, name: str) -> str:
        """The robot's key for a camera's name or alias, whole or its last part."""
        for feature in self.config.image_features:
            key = self.robot_key(feature)
            if name in (key, feature, key.rpartition(".")[2], feature.rpartition(".")[2]):
                return key
        expected = ", ".join(map(self.robot_key, self.config.image_features))
        raise SystemExit(f"unknown camera '{name}'; expected {expected}")

    def preprocess(self, observation: Observation) -> dict[str, Any]:
        # ACT reads the state's device even when it has no state, so it gets an empty one.
        state = np.zeros(0, np.float32) if observation.state is None else observation.state
        raw = {**observation.frames, self.robot_key(STATE): state.copy()}
        if observation.environment_state is not None:
            raw[self.robot_key(ENVIRONMENT_STATE)] = observation.environment_state
        batch = prepare_observation_for_inference(raw, torch.device("cpu"), observation.task)
        return self.preprocessor(batch)

    def predict(self, observation: Observation) -> torch.Tensor:
        """The normalised chunk."""
        batch = self.preprocess(observation)
        return self.policy.predict_action_chunk(batch, **noise_argument(observation))


def noise_argument(observation: Observation) -> dict[str, torch.Tensor]:
    return {} if observation.noise is None else {"noise": torch.tensor(observation.noise)[None]}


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
    reads_text = config.type == "smolvla"
    result = Observation(frames=dict(given.frames))

    for name, feature in config.image_features.items():
        key = checkpoint.robot_key(name)
        optional = reads_text and (given.frames or ".empty_camera_" in name)
        if key not in result.frames and not optional:
            sides = feature.shape[1:] if feature.shape[0] == 3 else feature.shape[:2]
            result.frames[key] = synthetic_frame(random, *sides)

    def vector(name: str, feature: Any, values: np.ndarray | None) -> np.ndarray | None:
        if feature is None:
            return None
        statistics = checkpoint.step_attribute("stats").get(name, {})
        # A fine-tune declares its base's size, so the statistics know better.
        size = len(np.atleast_1d(statistics["mean"])) if "mean" in statistics else feature.shape[0]
        if values is None:
            return synthetic_vector(random, statistics, size)
        if len(values) != size:
            raise SystemExit(f"{name} has {len(values)} values; expected {size}")
        return values

    result.state = vector(STATE, config.robot_state_feature, given.state)
    if reads_text:
        result.task = DEFAULT_TASK if given.task is None else given.task
        shape = (config.chunk_size, config.max_action_dim)
        result.noise = random.standard_normal(shape, np.float32)
    else:
        result.environment_state = vector(
            ENVIRONMENT_STATE, config.env_state_feature, given.environment_state
        )
    return result


def pixel_rows(planes: torch.Tensor) -> torch.Tensor:
    return planes[0].flatten(1).T


@contextmanager
def watching(owner: Any, method: str, observer: Callable[..., None]) -> Iterator[None]:
    """Calls `observer` with the result and the arguments of each call of a method."""
    original = getattr(owner, method)

    def wrapper(*arguments: Any, **keywords: Any) -> Any:
        result = original(*arguments, **keywords)
        observer(result, *arguments, **keywords)
        return result

    with patch.object(owner, method, wrapper):
        yield


def watch_act(stack: ExitStack, model: Any, stages: Stages) -> None:
    def backbone(result: Any, image: torch.Tensor) -> None:
        stages["pixels"].append(pixel_rows(image))
        stages["tower"].append(pixel_rows(result["feature_map"]))

    def sequence(name: str) -> Callable[..., None]:
        return lambda result, *_, **__: stages[name].append(result[:, 0])

    if hasattr(model, "backbone"):
        stack.enter_context(watching(model.backbone, "forward", backbone))
    stack.enter_context(watching(model.encoder, "forward", sequence("encoder")))
    stack.enter_context(watching(model.decoder, "forward", sequence("decoder")))


def watch_smolvla(stack: ExitStack, model: Any, stages: Stages, cameras: int) -> None:
    def tower(result: Any, pixel_values: torch.Tensor, **_: Any) -> None:
        # Empty cameras come after the real ones.
        if len(stages["tower"]) < cameras:
            stages["pixels"].append(pixel_rows(pixel_values))
            stages["tower"].append(result.last_hidden_state[0])

    def prefix(result: Any, *_: Any, **__: Any) -> None:
        embeddings, present = result[:2]
        stages["prefix"].append(embeddings[present])

    def step(result: Any, prefix_pad_masks: torch.Tensor, past_key_values: Any, **_: Any) -> None:
        last = past_key_values.layers[-1]
        stages["prefix_keys"] = [last.keys.transpose(1, 2)[prefix_pad_masks].flatten(1)]
        stages["prefix_values"] = [last.values.transpose(1, 2)[prefix_pad_masks].flatten(1)]
        stages["velocity"].append(result[0])

    vision_model = model.vlm_with_expert.get_vlm_model().vision_model
    stack.enter_context(watching(vision_model, "forward", tower))
    stack.enter_context(watching(model, "embed_prefix", prefix))
    stack.enter_context(watching(model, "denoise_step", step))


@torch.inference_mode()
def trace(checkpoint: Checkpoint, observation: Observation) -> Stages:
    stages: Stages = defaultdict(list)
    batch = checkpoint.preprocess(observation)
    if observation.state is not None:
        stages["state"].append(batch[STATE].clone())  # Aloha's adaptation works in place.

    with ExitStack() as stack:
        if checkpoint.config.type == "act":
            watch_act(stack, checkpoint.policy.model, stages)
        else:
            stages["tokens"].append(batch[TOKENS][batch[TOKEN_MASK]][:, None].float())
            watch_smolvla(stack, checkpoint.policy.model, stages, len(observation.frames))
        chunk = checkpoint.policy.predict_action_chunk(batch, **noise_argument(observation))

    stages["normalised_actions"].append(chunk[0])
    stages["actions"].append(checkpoint.postprocessor(chunk)[0])
    return stages


def record(checkpoint: Checkpoint, observation: Observation, path: Path) -> None:
    tensors = {f"frame.{key}": frame for key, frame in observation.frames.items()}
    for name in ("state", "environment_state", "noise"):
        if getattr(observation, name) is not None:
            tensors[name] = getattr(observation, name)
    for name, parts in trace(checkpoint, observation).items():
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
    parser.add_argument("--steps", type=int, help="of the solver, in place of num_steps")
    parser.add_argument("--output", type=Path, required=True)
    options = parser.parse_args()
    if not (options.folder / "config.json").is_file():
        parser.error(f"{options.folder} has no config.json")
    if options.steps is not None and options.steps < 1:
        parser.error("--steps must be at least 1")

    checkpoint = Checkpoint(options.folder, options.steps)
    frames = {checkpoint.camera_key(name): frame for name, frame in options.image}
    given = Observation(frames, options.state, options.environment_state, options.task)
    record(checkpoint, complete(checkpoint, given, options.seed), options.output)
    print(f"Wrote {options.output}")


if __name__ == "__main__":
    main()

"""The tiny fixtures with their weights, and observations for them."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pi_cases
import record
import torch
from families import open_checkpoint
from families.checkpoint import ENVIRONMENT_STATE, STATE, Checkpoint, Observation
from lerobot.policies import make_pre_post_processors
from lerobot.policies.utils import prepare_observation_for_inference
from lerobot_policy_sinew import SinewPolicy
from seeded_weights import MANIFEST, Recipe, write_weights

ROOT = Path(__file__).resolve().parents[2]
DEMO = ROOT / "examples/tabletop/policy"
TASKS = ("pick up the cube", "open a drawer")

# The fixtures' joints swing by at least 8, so this is within 1e-4 in normalised actions.
TOLERANCE = 8e-4

scratch = tempfile.TemporaryDirectory()


def read_recipe(line: str) -> Recipe:
    name, kind, centre, spread, period, _, *sides = line.split()
    return Recipe(name, kind, list(map(int, sides)), float(centre), float(spread), int(period))


def fixture(name: str, **changes: Any) -> Path:
    """A copy that has its weights, and these changes to its config."""
    folder = Path(tempfile.mkdtemp(dir=scratch.name)) / name
    shutil.copytree(ROOT / "tests/fixtures/policies" / name, folder)
    for manifest in folder.rglob(MANIFEST):
        prefix = "adapter_" if manifest.with_name("adapter_config.json").exists() else ""
        recipes = list(map(read_recipe, manifest.read_text().splitlines()))
        write_weights(manifest.with_name(f"{prefix}model.safetensors"), recipes)
    if changes:
        config = folder / "config.json"
        config.write_text(json.dumps(json.loads(config.read_text()) | changes))
    return folder


def reference(name: str, **changes: Any) -> Checkpoint:
    # LeRobot builds pi0 and pi0.5 at their full size, unless their case shrinks them.
    case = next((case for case in pi_cases.CASES if case.name == name), None)
    return (case.open if case else open_checkpoint)(fixture(name, **changes))


def observe(checkpoint: Checkpoint, seed: int) -> Observation:
    observation = record.complete(checkpoint, Observation(task=TASKS[seed % 2]), seed)
    if checkpoint.config.type == "groot":
        # It stacks its frames, whatever sizes it declares.
        random = np.random.default_rng(seed)
        observation.frames = {x: record.synthetic_frame(random, 36, 48) for x in observation.frames}
    return observation


def as_batch(observations: list[Observation]) -> dict[str, Any]:
    """What lerobot-eval makes of one observation from each environment."""
    rows = []
    for x in observations:
        raw = {**x.frames, STATE: x.state, ENVIRONMENT_STATE: x.environment_state}
        arrays = {key: array for key, array in raw.items() if array is not None}
        rows.append(prepare_observation_for_inference(arrays, torch.device("cpu"), x.task))

    keys = [key for key, value in rows[0].items() if torch.is_tensor(value)]
    batch = {key: torch.cat([row[key] for row in rows]) for key in keys}
    return batch | {"task": [row["task"] for row in rows]}


class Plugin:
    """The policy between its processors, made as LeRobot's commands make them."""

    def __init__(self, path: Path | str, rename_map: Any = None, **options: Any) -> None:
        self.policy = SinewPolicy.from_pretrained(path, precision="f32", threads=1, **options)
        renaming = {"rename_observations_processor": {"rename_map": rename_map or {}}}
        self.before, self.after = make_pre_post_processors(
            self.policy.config, self.policy.config.pretrained_path, preprocessor_overrides=renaming
        )

    def call(self, method: str, observations: list[Observation], **options: Any) -> torch.Tensor:
        noises = [x.noise for x in observations if x.noise is not None]
        noise = torch.tensor(np.array(noises)) if noises else None
        batch = self.before(as_batch(observations))
        with torch.inference_mode():
            return self.after(getattr(self.policy, method)(batch, noise=noise, **options))

    def act(self, *observations: Observation) -> torch.Tensor:
        return self.call("select_action", list(observations))

    def predict(self, *observations: Observation, **options: Any) -> torch.Tensor:
        return self.call("predict_action_chunk", list(observations), **options)


def assert_close(found: torch.Tensor, expected: torch.Tensor) -> None:
    torch.testing.assert_close(found, expected, rtol=0, atol=TOLERANCE)

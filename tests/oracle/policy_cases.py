"""A tiny policy, and how LeRobot saves it. Each family's NAME_cases.py overrides what differs."""

import contextlib
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from families import open_checkpoint
from families.checkpoint import STATE, Checkpoint, Choices, Observation
from lerobot.configs.types import NormalizationMode
from lerobot.policies.factory import get_policy_class, make_policy_config
from policy_folders import (
    CAMERA_PREFIX,
    QUANTILES,
    Statistics,
    draw_statistics,
    features,
    make_processors,
    save_parts,
)
from seeded_weights import distribution, read_recipes, write_weights

SEED = 1
PUBLISHED_CAMERAS = {"wrist": (480, 640), "front": (480, 640)}


@dataclass
class Case:
    name: str  # starts with the policy's type
    cameras: dict[str, tuple[int, int]]  # declared height and width
    options: dict[str, Any] = field(default_factory=dict)
    modes: dict[str, str] = field(default_factory=dict)
    state: int = 6
    action: int = 6
    environment: int = 0
    chunk: int = 7

    types: dict[str, str] = field(default_factory=dict)  # by a part of the name; otherwise F32
    outlier_period: int = 0

    renamed: dict[str, str] = field(default_factory=dict)  # the robot's camera to the policy's
    without_statistics: tuple[str, ...] = ()  # cameras that the dataset did not have by that name
    action_names: list[str] | None = None  # if given, actions are relative, except a gripper's
    stuck_joint: int | None = None  # it never moved in training, so its range is zero

    given: dict[str, tuple[int, int]] | None = None  # the recorded frames, if not as declared
    task: str = "pick up the cube"
    ticks: int = 0  # calls of select_action to record
    other_steps: int = 0  # a second recording takes this many solver steps
    lerobot: str = "0.6.1"  # the version that saves and runs it

    # Every case of the folder `policies` runs in many tests.
    group: ClassVar[str] = "policies"

    @property
    def policy(self) -> str:
        return self.name.partition("_")[0]

    def shared_options(self) -> dict[str, Any]:
        """Those that the case's own options are laid over."""
        return {"chunk_size": self.chunk, "n_action_steps": self.chunk}

    def save_companions(self, folder: Path) -> None:
        """Saves what stands for other repositories, such as a backbone, inside the folder."""

    def patches(self, stack: ExitStack) -> None:
        """Enters the changes to upstream that hold while it makes and saves the policy."""

    def make_config(self) -> Any:
        options = self.shared_options() | self.options
        options |= features(self.cameras, self.state, self.action, self.environment)
        config = make_policy_config(self.policy, device="cpu", **options)
        for kind, mode in self.modes.items():
            config.normalization_mapping[kind] = NormalizationMode(mode)
        return config

    def make_policy(self, config: Any) -> Any:
        return get_policy_class(self.policy)(config)

    def make_statistics(self, config: Any) -> Statistics:
        statistics = draw_statistics(config, SEED)
        for camera in self.without_statistics:
            del statistics[CAMERA_PREFIX + camera]
        if self.stuck_joint is not None:
            for joints in (statistics[STATE], statistics["action"]):
                for name in QUANTILES:
                    joints[name][self.stuck_joint] = joints["min"][self.stuck_joint]
        return statistics

    def make_processors(self, config: Any) -> Any:
        before, after = make_processors(config, self.make_statistics(config))
        before.steps[0].rename_map = {
            CAMERA_PREFIX + source: CAMERA_PREFIX + target
            for source, target in self.renamed.items()
        }
        if self.action_names is not None:
            # Older versions of LeRobot lack these.
            from lerobot.processor import AbsoluteActionsProcessorStep, RelativeActionsProcessorStep

            # Where pi0 has them: just outside the normaliser and its inverse.
            relative = RelativeActionsProcessorStep(True, ["gripper"], self.action_names)
            before.steps.insert(-1, relative)
            after.steps.insert(1, AbsoluteActionsProcessorStep(True, relative))
        return before, after

    def distribution(self, name: str, shape: list[int]) -> tuple[float, float]:
        """The centre and spread of a tensor's values."""
        return distribution(name, shape)

    def stored_type(self, name: str) -> str:
        return next((stored for part, stored in self.types.items() if part in name), "F32")

    def seed_weights(self, weights: Path) -> None:
        recipes = read_recipes(weights, self.stored_type, self.distribution, self.outlier_period)
        write_weights(weights, recipes)

    def save(self, folder: Path) -> None:
        self.save_companions(folder)
        with contextlib.chdir(folder), ExitStack() as stack:
            self.patches(stack)
            config = self.make_config()
            save_parts(folder, self.make_policy(config), *self.make_processors(config))
        self.seed_weights(folder / "model.safetensors")

    def open(self, folder: Path, steps: int | None = None) -> Checkpoint:
        return open_checkpoint(folder, Choices(steps))

    def record_more(self, folder: Path, checkpoint: Checkpoint, observation: Observation) -> None:
        """Saves any other results that the family's own tests need."""

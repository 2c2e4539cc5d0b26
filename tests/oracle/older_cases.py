"""Folders that earlier versions of LeRobot save and run, for tests/fixtures/older_policies.

for version in 0.3.3 0.4.4 0.5.1; do
    tools/lerobot-python $version tests/oracle/make_policy_fixtures.py older
done
"""

import contextlib
from pathlib import Path

import torch
from act_cases import ActCase
from diffusion_cases import DiffusionCase
from families.built_in_processors import Preprocessor
from families.checkpoint import Checkpoint, Observation
from policy_cases import Case
from smolvla_cases import SmolVlaCase
from tiny_backbone import Backbone

# Centres and spreads, for colours and for joints. Each module's copy is drawn anew, so that one
# cannot stand for another.
STATISTICS = {
    "mean": ((0.45, 0.1), (0, 40)),
    "std": ((0.22, 0.05), (20, 10)),
    "min": ((0.05, 0.05), (-50, 20)),
    "max": ((0.95, 0.05), (50, 20)),
}


class Older(Case):
    group = "older_policies"

    def distribution(self, name: str, shape: list[int]) -> tuple[float, float]:
        if ".buffer_" not in name:
            return super().distribution(name, shape)
        colours, joints = STATISTICS[name.rpartition(".")[2]]
        return colours if len(shape) == 3 else joints

    def save(self, folder: Path) -> None:
        if self.lerobot != "0.3.3":
            super().save(folder)
            return

        self.save_companions(folder)
        with contextlib.chdir(folder), contextlib.ExitStack() as stack:
            self.patches(stack)
            self.make_policy(self.make_config()).save_pretrained(folder)
        self.seed_weights(folder / "model.safetensors")

    def record_more(self, folder: Path, checkpoint: Checkpoint, observation: Observation) -> None:
        if self.lerobot != "0.3.3":
            return

        # The recorder takes the policy apart, which must change nothing.
        expected = checkpoint.postprocess(checkpoint.predict(observation))
        assert isinstance(checkpoint.preprocessor, Preprocessor)
        checkpoint.preprocessor.normalise = torch.nn.Identity()
        checkpoint.policy = checkpoint.load_policy()
        assert torch.equal(checkpoint.predict(observation), expected)


class OlderAct(Older, ActCase):
    pass


class OlderDiffusion(Older, DiffusionCase):
    pass


class OlderSmolVla(Older, SmolVlaCase):
    pass


CAMERAS = {"wrist_left": (21, 35), "front": (33, 19)}
JOINTS = ["pan", "lift", "elbow", "flex", "roll", "gripper"]
RENAMED = {"left": "wrist_left"}

CASES = [
    OlderAct(
        "act_0_3",
        CAMERAS,
        {"use_vae": True},
        {"STATE": "MIN_MAX", "ENV": "MEAN_STD"},
        environment=3,
        types={"backbone": "BF16"},
        lerobot="0.3.3",
    ),
    OlderSmolVla(
        "smolvla_0_3",
        CAMERAS,
        {"tokenizer_max_length": 5},
        {"ACTION": "MIN_MAX"},
        backbone=Backbone(text_layers=2, isolates_digits=True),
        task="pick up the cube  12",
        lerobot="0.3.3",
    ),
    OlderDiffusion(
        "diffusion_0_3",
        {"top": (38, 70)},
        {"down_dims": (24, 33), "crop_shape": (33, 35)},
        types={"backbone": "BF16"},
        lerobot="0.3.3",
    ),
    OlderAct("act_0_4", CAMERAS, types={"backbone": "BF16"}, renamed=RENAMED, lerobot="0.4.4"),
    # In float32, and so not as LeRobot trains, transformers 4.57 gives a patch whose corner is on
    # the edge of a position the one before. With 4 patches across 5 positions none is.
    OlderSmolVla(
        "smolvla_0_4",
        CAMERAS,
        backbone=Backbone(image_size=40, text_layers=2, isolates_digits=True),
        renamed=RENAMED,
        task="pick up the cube  12",
        lerobot="0.4.4",
    ),
    OlderAct("act_0_5", CAMERAS, types={"backbone": "BF16"}, action_names=JOINTS, lerobot="0.5.1"),
    OlderSmolVla(
        "smolvla_0_5",
        CAMERAS,
        modes={"STATE": "QUANTILES"},
        backbone=Backbone(text_layers=2),
        action_names=JOINTS,
        lerobot="0.5.1",
    ),
]

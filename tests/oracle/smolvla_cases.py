"""The tiny SmolVLA policies. Between them they use every inference option that LeRobot can run.

LeRobot 0.6.1 fails on `use_cache` false; on a null `resize_imgs_with_padding`, or one whose patches
do not count to a square; and on fewer expert than VLM layers where the expert would self-attend in
a missing one.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from policy_cases import Case
from seeded_weights import distribution
from tiny_backbone import Backbone, save_backbone


@dataclass
class SmolVlaCase(Case):
    backbone: Backbone = field(default_factory=Backbone)

    def shared_options(self) -> dict[str, Any]:
        return super().shared_options() | {
            "vlm_model_name": "backbone",
            "resize_imgs_with_padding": (32, 32),
            "num_vlm_layers": 0,
            "max_state_dim": 9,
            "max_action_dim": 11,
            "num_steps": 3,
        }

    def save_companions(self, folder: Path) -> None:
        save_backbone(folder / "backbone", self.backbone)

    def distribution(self, name: str, shape: list[int]) -> tuple[float, float]:
        return distribution(name, shape, self.backbone.text_width)


CASES = [
    SmolVlaCase(
        "smolvla_basic",
        {"wrist": (37, 53), "front": (61, 45), "top": (19, 27)},
        {"num_vlm_layers": 4, "num_steps": 10, "n_action_steps": 3},
        backbone=Backbone(text_layers=5),
        types={"vlm.": "BF16", "lm_expert": "BF16"},
        other_steps=3,
        ticks=8,
    ),
    SmolVlaCase(
        "smolvla_self_attention",
        {"top": (75, 41)},
        {
            "attention_mode": "self_attn",
            "num_vlm_layers": -1,
            "expert_width_multiplier": 0.5,
            "pad_language_to": "max_length",
            "prefix_length": 70,
            "min_period": 0.01,
            "max_period": 2.5,
        },
        {"VISUAL": "MEAN_STD", "STATE": "MIN_MAX", "ACTION": "QUANTILES"},
        backbone=Backbone(text_layers=3, key_heads=6),
        types={"": "F16"},
        task="  Déplace le cube n°12\n",
    ),
    SmolVlaCase(
        "smolvla_empty_cameras",
        {"wrist": (29, 47), "side": (33, 35), "front": (51, 23)},
        {
            "add_image_special_tokens": True,
            "empty_cameras": 2,
            "self_attn_every_n_layers": 3,
            "tokenizer_max_length": 9,
        },
        backbone=Backbone(truncation_side="left"),
        given={"wrist": (29, 47), "front": (32, 32)},
        task="put the cube in the tray, then wait",
    ),
    SmolVlaCase(
        "smolvla_aloha",
        {"low": (21, 21), "high": (43, 57), "left": (25, 31)},
        {"adapt_to_pi_aloha": True, "max_state_dim": 14, "max_action_dim": 17, "num_steps": 1},
        state=14,
        action=14,
        backbone=Backbone(text_layers=2, key_heads=1),
        without_statistics=("low",),
        given={"high": (43, 57), "left": (25, 31)},
    ),
    SmolVlaCase(
        "smolvla_few_expert_layers",
        {"camera2": (31, 39), "camera1": (27, 21)},
        {"num_expert_layers": 2, "self_attn_every_n_layers": -1, "expert_width_multiplier": 1.0},
        renamed={"front": "camera1"},
        action_names=["pan", "lift", "elbow", "flex", "roll", "gripper"],
        without_statistics=("camera1", "camera2"),
        given={"camera1": (55, 71)},
    ),
    SmolVlaCase(
        "smolvla_other_resize",
        {"wrist": (71, 95), "front": (33, 21)},
        {"resize_imgs_with_padding": (53, 50)},
        backbone=Backbone(image_size=40, scale_factor=3, text_layers=2),
    ),
    SmolVlaCase(
        "smolvla_wide",
        {"front": (83, 101)},
        {
            "resize_imgs_with_padding": (72, 72),
            "tokenizer_max_length": 180,
            "expert_width_multiplier": 0.978,
            "num_steps": 2,
        },
        backbone=Backbone(
            image_size=72,
            patch_size=4,
            tower_width=516,
            tower_heads=6,
            tower_hidden=523,
            tower_layers=1,
            text_width=534,
            heads=3,
            key_heads=1,
            head_size=70,
            text_hidden=517,
            text_layers=2,
        ),
        types={"": "BF16"},
        outlier_period=173,
        task="Sort every part by colour, largest first, and stop if a hand comes near. " * 3,
    ),
]

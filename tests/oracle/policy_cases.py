"""The tiny policies. Between them they use every inference option that LeRobot can run.

These have no case, because LeRobot 0.6.1 fails on them:

- ACT: the `glu` activation, and dilation in resnet18 or resnet34.
- SmolVLA: `use_cache` false; a null `resize_imgs_with_padding`, or one whose patches do not count
  to a square; fewer expert than VLM layers where the expert would self-attend in a missing one.
"""

from dataclasses import dataclass, field
from typing import Any

from tiny_backbone import Backbone

SHARED_OPTIONS: dict[str, dict[str, Any]] = {
    "act": {
        "pretrained_backbone_weights": None,
        "dim_model": 36,
        "n_heads": 3,
        "dim_feedforward": 51,
        "n_encoder_layers": 2,
        "use_vae": False,
        "latent_dim": 5,
        "n_vae_encoder_layers": 1,
    },
    "smolvla": {
        "vlm_model_name": "backbone",
        "resize_imgs_with_padding": (32, 32),
        "num_vlm_layers": 0,
        "max_state_dim": 9,
        "max_action_dim": 11,
        "num_steps": 3,
    },
}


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

    backbone: Backbone = field(default_factory=Backbone)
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

    @property
    def policy(self) -> str:
        return self.name.partition("_")[0]


ACT_CASES = [
    Case(
        "act_basic",
        {"wrist": (37, 67), "front": (45, 33)},
        {"use_vae": True, "n_action_steps": 3},
        ticks=8,
    ),
    Case(
        "act_resnet34_pre_norm",
        {"top": (35, 29)},
        {
            "vision_backbone": "resnet34",
            "pre_norm": True,
            "feedforward_activation": "gelu",
            "n_decoder_layers": 3,
        },
        {"VISUAL": "MIN_MAX", "STATE": "MIN_MAX", "ENV": "MEAN_STD", "ACTION": "MIN_MAX"},
        state=5,
        action=7,
        environment=3,
        types={"": "F16"},
        stuck_joint=2,
    ),
    Case(
        "act_resnet50_dilated",
        {"side": (19, 41)},
        {"vision_backbone": "resnet50", "replace_final_stride_with_dilation": True},
        {"VISUAL": "IDENTITY", "ACTION": "QUANTILE10"},
        state=0,
        types={"": "BF16"},
    ),
    Case(
        "act_renamed_relative",
        {"camera3": (17, 35), "camera1": (33, 9), "camera2": (21, 23)},
        {"n_decoder_layers": 2},
        {"STATE": "QUANTILE10", "ACTION": "QUANTILES"},
        state=7,
        action=5,
        types={"backbone": "BF16"},
        renamed={"left": "camera3", "right": "camera1"},
        action_names=["pan", "lift", "Left_Gripper.pos", "flex", "roll"],
    ),
    Case(
        "act_ensemble_no_images",
        {},
        {"temporal_ensemble_coeff": 0.3, "n_action_steps": 1},
        {"STATE": "QUANTILES", "ACTION": "IDENTITY"},
        environment=11,
        chunk=5,
        ticks=12,
    ),
    Case(
        "act_wide",
        {"front": (33, 65)},
        {
            "dim_model": 520,
            "n_heads": 5,
            "dim_feedforward": 531,
            "n_encoder_layers": 1,
            "n_decoder_layers": 2,
        },
        chunk=259,
        types={"backbone": "F16"},
        outlier_period=173,
    ),
]

SMOLVLA_CASES = [
    Case(
        "smolvla_basic",
        {"wrist": (37, 53), "front": (61, 45), "top": (19, 27)},
        {"num_vlm_layers": 4, "num_steps": 10, "n_action_steps": 3},
        backbone=Backbone(text_layers=5),
        types={"vlm.": "BF16", "lm_expert": "BF16"},
        other_steps=3,
        ticks=8,
    ),
    Case(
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
    Case(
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
    Case(
        "smolvla_aloha",
        {"low": (21, 21), "high": (43, 57), "left": (25, 31)},
        {"adapt_to_pi_aloha": True, "max_state_dim": 14, "max_action_dim": 17, "num_steps": 1},
        state=14,
        action=14,
        backbone=Backbone(text_layers=2, key_heads=1),
        without_statistics=("low",),
        given={"high": (43, 57), "left": (25, 31)},
    ),
    Case(
        "smolvla_few_expert_layers",
        {"camera2": (31, 39), "camera1": (27, 21)},
        {"num_expert_layers": 2, "self_attn_every_n_layers": -1, "expert_width_multiplier": 1.0},
        renamed={"front": "camera1"},
        action_names=["pan", "lift", "elbow", "flex", "roll", "gripper"],
        without_statistics=("camera1", "camera2"),
        given={"camera1": (55, 71)},
    ),
    Case(
        "smolvla_other_resize",
        {"wrist": (71, 95), "front": (33, 21)},
        {"resize_imgs_with_padding": (53, 50)},
        backbone=Backbone(image_size=40, scale_factor=3, text_layers=2),
    ),
    Case(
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

CASES = ACT_CASES + SMOLVLA_CASES

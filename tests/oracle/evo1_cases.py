"""Tiny Evo-1 policies, each over an InternVL folder without weights."""

import math
import re
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import record
from families import open_checkpoint
from families.checkpoint import Checkpoint, Choices, Observation
from families.evo1 import build_backbone_without_weights
from policy_cases import PUBLISHED_CAMERAS, Case
from tiny_backbone import make_tokenizer
from transformers import InternVLConfig

PICTURE_TOKEN = "<IMG_CONTEXT>"

TOWER = {
    "image_size": 30,
    "patch_size": 7,
    "hidden_size": 36,
    "num_attention_heads": 3,
    "intermediate_size": 53,
    "num_hidden_layers": 2,
    "attention_bias": True,
}
TEXT = {
    "model_type": "qwen2",
    "hidden_size": 60,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "intermediate_size": 77,
    "num_hidden_layers": 3,
    # InternVL3's own kind.
    "rope_parameters": {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e6},
}


@dataclass
class Evo1Case(Case):
    tower: dict[str, Any] = field(default_factory=dict)
    text: dict[str, Any] = field(default_factory=dict)
    backbone: dict[str, Any] = field(default_factory=dict)
    other_embodiment: str | None = None  # a second recording is of this one

    def shared_options(self) -> dict[str, Any]:
        return super().shared_options() | {
            "vlm_model_name": "backbone",
            "image_resolution": ((TOWER | self.tower)["image_size"],) * 2,
            "embed_dim": (TEXT | self.text)["hidden_size"],
            "vlm_num_layers": 2,
            "max_text_length": 96,
            "hidden_dim": 45,
            "state_hidden_dim": 29,
            "num_heads": 3,
            "num_layers": 2,
            "num_inference_timesteps": 4,
        }

    def save_companions(self, folder: Path) -> None:
        tokenizer = make_tokenizer("right")
        tokenizer.add_tokens(["<img>", "</img>", PICTURE_TOKEN], special_tokens=True)
        tokenizer.save_pretrained(folder / "backbone")
        InternVLConfig(
            vision_config=TOWER | self.tower,
            text_config=TEXT | {"vocab_size": len(tokenizer)} | self.text,
            image_token_id=tokenizer.convert_tokens_to_ids(PICTURE_TOKEN),
            **{"image_seq_length": 4} | self.backbone,
        ).save_pretrained(folder / "backbone")

    def patches(self, stack: ExitStack) -> None:
        build_backbone_without_weights(stack)

    def distribution(self, name: str, shape: list[int]) -> tuple[float, float]:
        if re.search(r"\.pe$|cls_token", name):
            return 0, 1.2
        if "lambda_" in name:
            return 0.6, 0.4
        if "action_head" not in name or "bias" in name or len(shape) == 1:
            return super().distribution(name, shape)

        # The state gives one key of many, which would hardly count at their size.
        gain = 3.5 if "state_encoder" in name else 1
        return 0, float(f"{gain * math.sqrt(3 / shape[1]):.3g}")

    def record_more(self, folder: Path, checkpoint: Checkpoint, observation: Observation) -> None:
        if self.other_embodiment:
            other = open_checkpoint(folder, Choices(embodiment=self.other_embodiment))
            record.record(other, observation, folder / "other_embodiment.safetensors")


CASES = [
    # As published: LeRobot's defaults, its mix of types, and the third view empty.
    Evo1Case(
        "evo1_basic",
        {"wrist": (37, 51), "front": (24, 19)},
        options={"n_action_steps": 3},
        state=8,
        action=7,
        types={"embedder": "BF16"},
        task=" \u2003pick up the cube\n",
        ticks=5,
        other_steps=3,
    ),
    Evo1Case(
        "evo1_options",
        {"top": (33, 45), "side": (40, 30)},
        options={
            "max_views": 4,
            "empty_cameras": 1,
            "max_text_length": 76,
            "max_state_dim": 11,
            "max_action_dim": 9,
            "postprocess_action_dim": 5,
            "binarize_gripper": True,
            "gripper_index": 3,
            "gripper_threshold": 0.25,
            "gripper_below_threshold_value": 0.5,
            "gripper_above_threshold_value": -2.0,
            "num_categories": 3,
            "default_embodiment_id": 1,
            "vlm_num_layers": None,
        },
        modes={"STATE": "MEAN_STD", "ACTION": "QUANTILES"},
        action=7,
        tower={"num_hidden_layers": 3, "use_mean_pooling": False, "use_mask_token": True},
        text={"model_type": "qwen3", "head_dim": 14, "num_hidden_layers": 2},
        backbone={"vision_feature_layer": -2, "projector_hidden_act": "silu"},
        renamed={"left": "side"},
        task="put the cube in the box that is left of the other one",
        other_embodiment="2",
    ),
    # One action from one token.
    Evo1Case(
        "evo1_single",
        {"top": (21, 34)},
        options={"max_views": 1, "return_cls_only": True, "num_inference_timesteps": 3},
        chunk=1,
        tower={"use_absolute_position_embeddings": False, "use_mean_pooling": False},
        backbone={"downsample_ratio": 1.0, "image_seq_length": 16},
    ),
    # The tower of the large InternVLs, on 257 rows with a ragged width and outlier channels.
    Evo1Case(
        "evo1_wide",
        {"top": (40, 52)},
        options={"max_views": 2, "num_layers": 1, "num_inference_timesteps": 2},
        chunk=3,
        tower={
            "image_size": 32,
            "patch_size": 2,
            "hidden_size": 516,
            "num_attention_heads": 6,
            "num_hidden_layers": 1,
            "attention_bias": False,
            "use_qk_norm": True,
            "norm_type": "rms_norm",
        },
        backbone={"downsample_ratio": 0.25, "image_seq_length": 16},
        outlier_period=97,
    ),
]


class PublishedCase(Evo1Case):
    def shared_options(self) -> dict[str, Any]:
        return {"vlm_model_name": "backbone"}


# Over InternVL3-1B.
PUBLISHED = [
    PublishedCase(
        "evo1",
        PUBLISHED_CAMERAS,
        types={"": "BF16"},
        tower={"image_size": 448, "patch_size": 14, "hidden_size": 1024}
        | {"num_attention_heads": 16, "intermediate_size": 4096, "num_hidden_layers": 24},
        text={"vocab_size": 151674, "hidden_size": 896, "num_attention_heads": 14}
        | {"intermediate_size": 4864, "num_hidden_layers": 24},
        backbone={"image_seq_length": 256},
    )
]

"""Tiny GR00T N1.7s: LeRobot's folders with flat and with grouped statistics, and NVIDIA's."""

import json
import math
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from families.groot_n17 import skip_base_weights
from lerobot.policies.groot import processor_groot
from lerobot.policies.groot.groot_n1_7 import GR00TN17, GR00TN17Config
from policy_cases import PUBLISHED_CAMERAS, SEED, Case
from safetensors.torch import save_file
from seeded_weights import distribution, split_weights
from tiny_qwen import QWEN_2B, TinyQwen, save_tiny_qwen

BLOCKS = {"positional_embeddings": None, "dropout": 0.2, "final_dropout": True}
MODEL = {
    "model_name": "backbone",
    "select_layer": 3,
    "max_state_dim": 17,
    "max_action_dim": 19,
    "action_horizon": 7,
    "max_seq_len": 9,
    "max_num_embodiments": 11,
    "hidden_size": 29,
    "input_embedding_dim": 30,
    "num_inference_timesteps": 2,
    "vl_self_attention_cfg": BLOCKS
    | {"num_layers": 1, "num_attention_heads": 4, "attention_head_dim": 11},
    "diffusion_model_cfg": BLOCKS
    | {"num_layers": 4, "num_attention_heads": 3, "attention_head_dim": 10, "output_dim": 29}
    | {"norm_type": "ada_norm", "interleave_self_attention": True},
}

ABSOLUTE = {"rep": "ABSOLUTE", "type": "NON_EEF", "format": "DEFAULT", "state_key": None}
RELATIVE = ABSOLUTE | {"rep": "RELATIVE"}
POSE = RELATIVE | {"type": "EEF", "format": "XYZ_ROT6D"}


@dataclass
class Embodiment:
    tag: str
    video: list[str]
    state: dict[str, int]
    action: dict[str, tuple[int, dict[str, Any]]]
    horizon: int
    video_history: tuple[int, ...] = (0,)

    def modalities(self) -> dict[str, Any]:
        action = {
            "delta_indices": list(range(self.horizon)),
            "modality_keys": list(self.action),
            "action_configs": [config for _, config in self.action.values()],
        }
        return {
            "video": {"delta_indices": list(self.video_history), "modality_keys": self.video},
            "state": {"delta_indices": [0], "modality_keys": list(self.state)},
            "action": action,
        }

    def statistics(self) -> dict[str, Any]:
        """Groups are saved in another order than the modalities'."""
        random = np.random.default_rng(SEED)

        def draw(key: str, *shape: int) -> dict[str, Any]:
            centre = np.full(shape, 0.5) if key == "gripper" else random.uniform(-1, 1, shape)
            swing = random.uniform(0.5, 1.5, shape)
            places = {"min": -1, "max": 1, "q01": -0.7, "q99": 0.8, "mean": 0.1}
            values = {name: centre + place * swing for name, place in places.items()}
            return {name: x.round(3).tolist() for name, x in (values | {"std": swing / 3}).items()}

        actions = sorted(self.action.items())
        return {
            "state": {key: draw(key, width) for key, width in sorted(self.state.items())},
            "action": {key: draw(key, width) for key, (width, _) in actions},
            "relative_action": {
                key: draw(key, self.horizon, width)
                for key, (width, config) in actions
                if config["rep"] == "RELATIVE"
            },
        }


def write_json(path: Path, value: Any) -> None:
    path.write_text(json.dumps(value) + "\n")


@dataclass
class GrootCase(Case):
    backbone: TinyQwen = field(default_factory=lambda: TinyQwen(text_layers=4, tower_layers=2))
    model: dict[str, Any] = field(default_factory=dict)  # laid over MODEL
    processor: dict[str, Any] = field(default_factory=dict)  # NVIDIA's processor_kwargs
    embodiment: Embodiment | None = None

    def shared_options(self) -> dict[str, Any]:
        sizes = {name: MODEL[name] for name in ("max_state_dim", "max_action_dim")}
        return super().shared_options() | sizes | {"base_model_path": "base"}

    def save_base(self, folder: Path) -> None:
        width = {"backbone_embedding_dim": self.backbone.text_width}
        GR00TN17Config(**MODEL | width | self.model).save_pretrained(folder)
        settings = dict(self.processor)
        if self.embodiment:
            settings["modality_configs"] = {self.embodiment.tag: self.embodiment.modalities()}
            write_json(
                folder / "statistics.json", {self.embodiment.tag: self.embodiment.statistics()}
            )
        processor = {"processor_class": "Gr00tN1d7Processor", "processor_kwargs": settings}
        write_json(folder / "processor_config.json", processor)

    def save_companions(self, folder: Path) -> None:
        save_tiny_qwen(folder / "backbone", self.backbone)
        self.save_base(folder / "base")

    def patches(self, stack: ExitStack) -> None:
        skip_base_weights(stack, Path.cwd())
        stack.enter_context(patch.object(processor_groot, "GROOT_N1_7_BACKBONE_MODEL", "backbone"))

    def distribution(self, name: str, shape: list[int]) -> tuple[float, float]:
        if name.endswith(".b"):
            return 0, 0.2
        if name.endswith(".W"):
            return 0, float(f"{math.sqrt((3 if 'decoder' in name else 5) / shape[1]):.3g}")

        # The shared rules would take these for parts of a ResNet and of ACT.
        name = name.replace("backbone.", "").replace("action_head.", "")
        name = name.replace("lm_head", "embed_tokens").replace("to_q", "q_proj")
        return distribution(name.replace("to_k", "k_proj"), shape)


class NvidiaCase(GrootCase):
    def save(self, folder: Path) -> None:
        assert self.embodiment
        save_tiny_qwen(folder / "backbone", self.backbone)
        self.save_base(folder)
        write_json(folder / "embodiment_id.json", {"libero_sim": 2, self.embodiment.tag: 7})
        with ExitStack() as stack:
            skip_base_weights(stack, folder)
            tensors = GR00TN17.from_pretrained(str(folder)).state_dict()

        # NVIDIA's files hold the embedding table and the head both.
        save_file({name: x.clone() for name, x in tensors.items()}, folder / "model.safetensors")
        self.seed_weights(folder / "model.safetensors")
        split_weights(folder)


CASES = [
    GrootCase(
        "groot_n17_flat",
        {"wrist": (37, 53), "front": (61, 45), "top": (19, 27)},
        {"n_action_steps": 5, "action_decode_transform": "libero"},
        action=7,
        processor={"image_target_size": [20, 27], "image_crop_size": [17, 17]}
        | {"shortest_image_edge": 25, "letter_box_transform": True},
        given={"wrist": (37, 53), "front": (37, 53), "top": (37, 53)},
        stuck_joint=2,
        task="ΟΔΟΣ İş_2: Move ½ (Café)!",
        other_steps=3,
        ticks=7,
    ),
    GrootCase(
        "groot_n17_grouped",
        {"image2": (41, 59), "zenith": (41, 59)},
        {"embodiment_tag": "libero_sim", "num_inference_timesteps": 3},
        state=14,
        action=13,
        processor={"image_target_size": [16, 16], "crop_fraction": 0.9, "use_albumentations": True}
        | {"use_percentiles": True, "use_relative_action": True},
        embodiment=Embodiment(
            "libero_sim",
            ["zenith", "wrist_image"],
            {"joints": 3, "hand": 9, "gripper": 2},
            {"tool": (9, POSE | {"state_key": "hand"}), "gripper": (1, ABSOLUTE)}
            | {"joints": (3, RELATIVE)},
            horizon=5,
            video_history=(-15, 0),
        ),
        types={"backbone": "BF16"},
        task="?!",
    ),
    NvidiaCase(
        "groot_n17_nvidia",
        {"wrist": (47, 35), "front": (47, 35)},
        model={"select_layer": 2, "use_vlln": False, "vl_self_attention_cfg": None}
        | {"add_pos_embed": False, "attend_text_every_n_blocks": 1},
        processor={"image_target_size": [32, 32], "shortest_image_edge": 24, "crop_fraction": 0.95}
        | {"use_albumentations": True, "letter_box_transform": True}
        | {"formalize_language": False, "clip_outliers": False},
        embodiment=Embodiment(
            "new_embodiment",
            ["wrist", "front"],
            {"single_arm": 5, "gripper": 1},
            {"single_arm": (5, RELATIVE), "gripper": (1, ABSOLUTE)},
            horizon=6,
        ),
        types={"": "BF16"},
        task="Pick up the Cube, please.",
    ),
]


class PublishedCase(GrootCase):
    def shared_options(self) -> dict[str, Any]:
        return {"base_model_path": "base"}

    def save_base(self, folder: Path) -> None:
        GR00TN17Config(model_name="backbone").save_pretrained(folder)


PUBLISHED = [PublishedCase("groot_n17", PUBLISHED_CAMERAS, types={"": "BF16"}, backbone=QWEN_2B)]

"""Tiny GR00T N1.5 policies: two as LeRobot 0.5 and 0.4 save them, and one in NVIDIA's layout."""

import math
import re
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from families.checkpoint import Batch, Checkpoint, Choices, Observation, Stages
from families.groot_n15 import GrootN15, NvidiaN15, make_model, patch_loading
from policy_cases import PUBLISHED_CAMERAS, SEED, Case
from policy_folders import summarise
from safetensors.torch import save_file
from seeded_weights import distribution, read_recipes, split_weights, write_weights
from tiny_eagle import TinyEagle, save_json

ASSETS = "eagle"
STATE_WIDTH, ACTION_WIDTH = 19, 11

# Over 1 / sqrt(inputs). Flat attention would hide which key is which, and the state is one token.
GAINS = (("[qk]_proj|to_[qk]", 1.25), ("state_encoder", 2.5), ("", 1.0))


def blocks(layers: int, heads: int, head_size: int, **more: Any) -> dict[str, Any]:
    sizes = {"num_layers": layers, "num_attention_heads": heads, "attention_head_dim": head_size}
    return sizes | {"positional_embeddings": None} | more


@dataclass
class GrootCase(Case):
    lerobot: str = "0.5.1"
    eagle: TinyEagle = field(default_factory=TinyEagle)
    dit: dict[str, Any] = field(default_factory=lambda: blocks(4, 3, 14))
    head: dict[str, Any] = field(default_factory=dict)  # these three are laid over the usual
    backbone: dict[str, Any] = field(default_factory=dict)
    packing: dict[str, Any] = field(default_factory=dict)

    def model_config(self) -> dict[str, Any]:
        backbone = {"select_layer": 2, "project_to_dim": None, "tokenizer_assets_repo": ASSETS}
        backbone |= self.backbone
        features = self.backbone.get("project_to_dim") or self.eagle.width
        sizes = {"action_dim": ACTION_WIDTH, "action_horizon": self.chunk}
        dit = {"cross_attention_dim": features, "output_dim": 23, "interleave_self_attention": True}
        head = {
            "max_state_dim": STATE_WIDTH,
            "hidden_size": 23,
            "backbone_embedding_dim": features,
            "input_embedding_dim": self.dit["num_attention_heads"] * self.dit["attention_head_dim"],
            "max_seq_len": 13,
            "num_target_vision_tokens": 3,
            "num_inference_timesteps": 4,
            "diffusion_model_cfg": dit | self.dit,
            "vl_self_attention_cfg": blocks(2, 2, features // 2),
        }
        parts = {"backbone_cfg": backbone, "action_head_cfg": sizes | head | self.head}
        return {"model_type": "gr00t_n1_5"} | sizes | parts

    def shared_options(self) -> dict[str, Any]:
        # The chunk keeps LeRobot's default of 50 rows, which the base overrules.
        return {
            "base_model_path": "base",
            "tokenizer_assets_repo": ASSETS,
            "max_state_dim": STATE_WIDTH,
            "max_action_dim": ACTION_WIDTH,
        }

    def save_companions(self, folder: Path) -> None:
        self.eagle.save(folder / ASSETS)
        save_json(folder / "base" / "config.json", self.model_config())

    def patches(self, stack: ExitStack) -> None:
        patch_loading(stack, Path())

    def make_processors(self, config: Any) -> Any:
        before, after = super().make_processors(config)
        before.steps[2] = replace(before.steps[2], **self.packing)
        return before, after

    def distribution(self, name: str, shape: list[int]) -> tuple[float, float]:
        if name.endswith(".b"):
            return 0, 0.2
        if re.search(r"future_tokens|lm_head|embed_tokens|\.pe$", name):
            return 0, 1.5
        if len(shape) == 1 or "position_embedding" in name:
            return distribution(name, shape)

        gain = next(gain for pattern, gain in GAINS if re.search(pattern, name))
        inputs = shape[1] if name.endswith(".W") else math.prod(shape[1:])
        return 0, float(f"{gain * math.sqrt(3 / inputs):.3g}")

    def seed_weights(self, weights: Path) -> None:
        """The DiT's norms have no weights, so its outliers come from biases and learned tokens."""
        recipes = read_recipes(weights, self.stored_type, self.distribution, self.outlier_period)
        for recipe in recipes:
            if re.search(r"norm1\.linear\.bias|future_tokens|head\.position_emb", recipe.name):
                recipe.outlier_period = self.outlier_period
        write_weights(weights, recipes)


def save_variants(folder: Path, variants: dict[str, tuple[Checkpoint, Observation]]) -> None:
    actions = {
        name: checkpoint.trace(observation)["actions"][0].contiguous()
        for name, (checkpoint, observation) in variants.items()
    }
    save_file(actions, folder / "variants.safetensors")


class BasicCase(GrootCase):
    def record_more(self, folder: Path, checkpoint: Checkpoint, observation: Observation) -> None:
        hand = {key: frame for key, frame in observation.frames.items() if key.endswith("hand")}
        variants = {
            "no_task": (checkpoint, replace(observation, task=None)),
            "hand_only": (checkpoint, replace(observation, frames=hand)),
            "three_steps": (self.open(folder, 3), observation),
        }
        for tag in ("gr1", "my_arm"):
            variants[tag] = (GrootN15(folder, Choices(embodiment=tag)), observation)
        save_variants(folder, variants)


class Gr1ArmsOnly(NvidiaN15):
    """NVIDIA's fourier_gr1_arms_only, which has its own order and gives angles by their sines."""

    def groups(self, modality: str) -> list[dict[str, list[float]]]:
        order = ("left_arm", "right_arm", "left_hand", "right_hand")
        return [self.metadata["statistics"][modality][name] for name in order]

    def prepare_state(self, state: torch.Tensor) -> torch.Tensor:
        parts = state.split([len(group["min"]) for group in self.groups("state")])
        return torch.cat([wave for part in parts for wave in (part.sin(), part.cos())])

    def watch(
        self, stack: ExitStack, stages: Stages, batch: Batch, observation: Observation
    ) -> None:
        super().watch(stack, stages, batch, observation)
        stages["state"] = [torch.tensor(observation.state)[None]]


@dataclass
class NvidiaCase(GrootCase):
    tag: str = "new_embodiment"
    groups: dict[str, int] = field(default_factory=dict)  # their sizes, in the file's order
    data_config: type[NvidiaN15] = NvidiaN15

    def metadata(self) -> dict[str, Any]:
        random = np.random.default_rng(SEED)

        def statistics(size: int) -> dict[str, list[float]]:
            summary = summarise(random.normal(random.uniform(-1, 1, size), 0.5, (200, size)))
            names = ("max", "min", "mean", "std", "q01", "q99")
            return {name: summary[name].tolist() for name in names}

        video = {
            name: {"resolution": size[::-1], "channels": 3, "fps": 20.0}
            for name, size in self.cameras.items()
        }
        groups = {
            name: {"absolute": True, "rotation_type": None, "shape": [size], "continuous": True}
            for name, size in self.groups.items()
        }
        return {
            "statistics": {
                modality: {name: statistics(size) for name, size in self.groups.items()}
                for modality in ("state", "action")
            },
            "modalities": {"video": video, "state": groups, "action": groups},
            "embodiment_tag": self.tag,
        }

    def save(self, folder: Path) -> None:
        self.eagle.save(folder / ASSETS)
        save_json(folder / "config.json", self.model_config())
        save_json(folder / "experiment_cfg" / "metadata.json", {self.tag: self.metadata()})

        # Of the two tied tables, transformers keeps the embeddings.
        tensors = make_model(folder, folder).state_dict()
        tensors = {name: tensor for name, tensor in tensors.items() if "lm_head" not in name}
        save_file(tensors, folder / "model.safetensors")
        self.seed_weights(folder / "model.safetensors")
        split_weights(folder)

    def open(self, folder: Path, steps: int | None = None) -> Checkpoint:
        return self.data_config(folder, Choices(steps))

    def record_more(self, folder: Path, checkpoint: Checkpoint, observation: Observation) -> None:
        save_variants(folder, {"min_max": (NvidiaN15(folder, Choices()), observation)})


CASES = [
    BasicCase(
        "groot_n15_basic",
        {"wrist": (31, 45), "front": (31, 45)},
        renamed={"hand": "wrist"},
        action=5,
        stuck_joint=2,
        types={"backbone": "BF16", "action_encoder": "BF16", "action_decoder": "F16"},
        task='Put Zoë\'s 12 "cubes"\tin\\the\u200bbox\n',
        ticks=9,
    ),
    GrootCase(
        "groot_n15_wide",
        {"top": (26, 37), "side": (26, 37)},
        options={"embodiment_tag": "so100"},
        lerobot="0.4.4",
        eagle=TinyEagle(20, 2, width=20, processor={"resample": 2, "image_mean": [0.4, 0.5, 0.6]}),
        dit=blocks(2, 11, 50),
        head={"max_num_embodiments": 3, "num_inference_timesteps": 2},
        backbone={"select_layer": 1},
        packing={"formalize_language": True},
        chunk=5,
        outlier_period=97,
        task="Don't drop_the ΚΎΒΟΣ, please!\n",
    ),
    NvidiaCase(
        "groot_n15_nvidia",
        {"ego_view": (41, 63)},
        tag="gr1",
        groups={"left_arm": 3, "left_hand": 1, "right_arm": 2, "right_hand": 2},
        data_config=Gr1ArmsOnly,
        eagle=TinyEagle(20, 5, shuffles=True),
        dit=blocks(
            3,
            3,
            10,
            activation_fn="geglu",
            attention_bias=False,
            norm_type="layer_norm",
            norm_elementwise_affine=True,
            norm_eps=0.01,
            positional_embeddings="sinusoidal",
            max_num_positional_embeddings=12,
        ),
        head={
            "use_vlln": False,
            "add_pos_embed": False,
            "num_inference_timesteps": 3,
            "num_timestep_buckets": 700,
        },
    ),
]


class PublishedCase(GrootCase):
    def model_config(self) -> dict[str, Any]:
        config = super().model_config()
        config["action_dim"] = config["action_head_cfg"]["action_dim"] = 32
        return config

    def shared_options(self) -> dict[str, Any]:
        return {"base_model_path": "base", "tokenizer_assets_repo": ASSETS}


PUBLISHED = [
    PublishedCase(
        "groot_n15",
        PUBLISHED_CAMERAS,
        chunk=16,
        types={"": "BF16"},
        eagle=TinyEagle(
            224,
            14,
            width=2048,
            tower={"hidden_size": 1152, "num_attention_heads": 16}
            | {"intermediate_size": 4304, "num_hidden_layers": 27},
            text={"vocab_size": 151680, "num_attention_heads": 16, "num_key_value_heads": 8}
            | {"head_dim": 128, "intermediate_size": 6144, "num_hidden_layers": 12},
        ),
        dit=blocks(16, 32, 48, output_dim=1024),
        head={"max_state_dim": 64, "hidden_size": 1024, "max_seq_len": 1024}
        | {"num_target_vision_tokens": 32, "vl_self_attention_cfg": blocks(4, 32, 64)},
        backbone={"select_layer": 12},
    )
]

"""The tiny pi0 and pi0.5 policies."""

import importlib
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

import numpy as np
from families.checkpoint import STATE, TOKEN_MASK, TOKENS, Checkpoint, Observation
from policy_cases import PUBLISHED_CAMERAS, Case
from safetensors.numpy import save_file
from safetensors.torch import load_file
from safetensors.torch import save_file as save_tensors
from seeded_weights import distribution
from tiny_paligemma import Sizes, save_tokenizer, shrink_networks

TOKENIZER = "backbone"
BACKBONE_TABLE = "paligemma_with_expert.paligemma.model.language_model.embed_tokens.weight"


def as_from_openpi(weights: Path, width: int) -> None:
    """Gives pi0.5's tensors the names and the leftovers that LeRobot allows a conversion."""
    tensors = {
        name.removeprefix("model.").replace("time_mlp_", "action_time_mlp_"): tensor
        for name, tensor in load_file(weights).items()
    }
    del tensors[BACKBONE_TABLE]
    spare = tensors["action_in_proj.bias"].new_zeros(width)
    tensors["state_proj.bias"] = spare
    for norm in ("norm", "layers.0.input_layernorm", "layers.1.post_attention_layernorm"):
        tensors[f"paligemma_with_expert.gemma_expert.model.{norm}.weight"] = spare.clone()
    save_tensors({name: tensor.clone() for name, tensor in tensors.items()}, weights)


def edge_states(checkpoint: Checkpoint) -> np.ndarray:
    """States on the edges of bins and a float to either side, outside all bins, and far outside."""
    statistics = checkpoint.statistics(STATE)
    low, high = (np.array(statistics[name], np.float32) for name in ("q01", "q99"))
    edges = np.array([-1, 0, 1, 37, 127, 128, 129, 200, 255, 256, 257], np.float32)
    states = low + (high - low) * edges[:, None] / np.float32(256)
    far = np.array([[-3e38], [3e38]], np.float32).repeat(len(low), 1)
    return np.concatenate(
        [states, np.nextafter(states, -np.inf), np.nextafter(states, np.inf), far]
    )


@dataclass
class PiCase(Case):
    sizes: Sizes = field(default_factory=Sizes)
    is_from_openpi: bool = False
    records_prompts: bool = False

    def shared_options(self) -> dict[str, Any]:
        own = {"image_resolution": (28, 28), "max_action_dim": 11, "num_inference_steps": 3}
        return super().shared_options() | own

    def save_companions(self, folder: Path) -> None:
        save_tokenizer(folder / TOKENIZER, self.sizes)

    def replace_networks(self, stack: ExitStack, model: ModuleType) -> None:
        names = "PaliGemmaForConditionalGenerationWithPiGemma", "PiGemmaForCausalLM"
        shrink_networks(stack, model, self.sizes, *names)

    def upstream(self, part: str) -> Any:
        return importlib.import_module(f"lerobot.policies.{self.policy}.{part}_{self.policy}")

    def shrink(self, stack: ExitStack) -> None:
        model = self.upstream("modeling")
        self.replace_networks(stack, model)

        # The model takes the widths of its own projections from here.
        usual = model.get_gemma_config

        def variant(name: str) -> Any:
            config = usual(name)
            config.width = self.sizes.expert_width
            return config

        stack.enter_context(patch.object(model, "get_gemma_config", variant))

    def patches(self, stack: ExitStack) -> None:
        self.shrink(stack)
        steps = self.upstream("processor")
        tokenize = steps.TokenizerProcessorStep

        def tokenize_here(**options: Any) -> Any:
            return tokenize(**options | {"tokenizer_name": TOKENIZER})

        stack.enter_context(patch.object(steps, "TokenizerProcessorStep", tokenize_here))

    def distribution(self, name: str, shape: list[int]) -> tuple[float, float]:
        if "norm.weight" in name and "vision_tower" not in name:
            return 0, 0.4  # Gemma adds 1.
        name = name.replace("lm_head", "embed_tokens") if ".paligemma." in name else name
        centre, spread = distribution(name, shape, self.sizes.text_width)
        # Gates near 0 would cut the actions off from the prefix.
        return (0.6 if name.endswith("dense.bias") else centre), spread

    def seed_weights(self, weights: Path) -> None:
        if self.is_from_openpi:
            as_from_openpi(weights, self.sizes.expert_width)
        super().seed_weights(weights)

    def open(self, folder: Path, steps: int | None = None) -> Checkpoint:
        with ExitStack() as stack:
            self.patches(stack)
            return super().open(folder, steps)

    def record_more(self, folder: Path, checkpoint: Checkpoint, observation: Observation) -> None:
        """The tokens of each state's prompt, end to end."""
        if not self.records_prompts:
            return
        states = edge_states(checkpoint)
        batches = [
            checkpoint.preprocess(Observation(state=state, task=observation.task))
            for state in states
        ]
        tokens = np.concatenate([batch[TOKENS][batch[TOKEN_MASK]] for batch in batches])
        tensors = {"states": states, "tokens": tokens.astype(np.float32)}
        save_file(tensors, folder / "prompts.safetensors")


CASES = [
    PiCase(
        "pi0_basic",
        {"wrist": (37, 53), "camera2": (61, 44), "top": (19, 27)},
        {
            "max_state_dim": 9,
            "n_action_steps": 3,
            "empty_cameras": 1,
            "tokenizer_max_length": 21,
            "min_period": 0.01,
            "max_period": 2.5,
            "use_relative_actions": True,
            "action_feature_names": ["pan", "lift", "elbow", "flex", "Gripper.pos"],
        },
        {"VISUAL": "MEAN_STD"},
        state=7,
        action=5,
        sizes=Sizes(tower_width=36, tower_heads=3),
        types={"gemma_expert": "F16"},
        given={"wrist": (37, 53), "camera2": (61, 44), "top": (28, 28)},
        task=" pick_up the cube",
    ),
    PiCase(
        "pi05_openpi",
        {"wrist": (45, 33), "base": (31, 67), "absent": (21, 21)},
        {"image_resolution": (31, 31), "max_state_dim": 4, "use_relative_actions": True},
        state=7,
        types={"norm": "F32", "vision_tower": "F32", "paligemma_with_expert": "BF16"},
        renamed={"front": "base"},
        without_statistics=("absent",),
        given={"wrist": (45, 33), "base": (31, 67)},
        task="\u3000\t_Déplace the_cube,\nthen stop \x1f\n",
        other_steps=2,
        is_from_openpi=True,
        records_prompts=True,
    ),
    PiCase(
        "pi05_wide",
        {"front": (41, 30)},
        {"tokenizer_max_length": 243, "num_inference_steps": 2},
        chunk=5,
        sizes=Sizes(
            tower_width=144,
            tower_heads=2,
            tower_layers=1,
            text_width=38,
            text_hidden=51,
            expert_width=522,
            expert_hidden=37,
            heads=2,
            head_size=256,
            layers=2,
        ),
        types={"": "BF16"},
        outlier_period=173,
        task="Sort every part by colour, largest first, and stop if a hand comes near. " * 3,
    ),
]


class PublishedCase(PiCase):
    def shared_options(self) -> dict[str, Any]:
        return {"empty_cameras": 1}

    def shrink(self, stack: ExitStack) -> None:
        """Upstream's own sizes stay."""

    def distribution(self, name: str, shape: list[int]) -> tuple[float, float]:
        # The tiny cases' adaptive scales sharpen attention, and through 18 layers that would
        # magnify rounding 200 times, in f32 as in i16.
        return (0, 0.5) if name.endswith("dense.bias") else super().distribution(name, shape)


PUBLISHED = [
    PublishedCase(name, PUBLISHED_CAMERAS, types={"": "BF16"}, sizes=Sizes(text_width=2048))
    for name in ("pi0", "pi05")
]

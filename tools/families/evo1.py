from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from transformers import AutoConfig, AutoModel

from families.checkpoint import Batch, Checkpoint, Observation, Stages, pixel_rows, watching

PADDING = {"std": 1, "min": -1, "max": 1}


def build_backbone_without_weights(stack: ExitStack) -> None:
    """The policy's own file has all of them."""

    def from_config(name: str, attn_implementation: str, **_: Any) -> Any:
        config = AutoConfig.from_pretrained(name)
        return AutoModel.from_config(
            config, attn_implementation=attn_implementation, dtype=torch.float32
        )

    stack.enter_context(patch.object(AutoModel, "from_pretrained", from_config))


class Evo1(Checkpoint):
    reads_text = True
    needs_every_camera = False  # but for the empty ones, LeRobot itself insists
    steps_option = "num_inference_timesteps"

    def configure(self, config: Any) -> None:
        config.vlm_model_name = self.locate(config.vlm_model_name)
        config.vlm_dtype = "float32"
        config.use_flash_attn = False
        if self.choices.embodiment is not None:
            config.default_embodiment_id = int(self.choices.embodiment)

    def patches(self, stack: ExitStack) -> None:
        build_backbone_without_weights(stack)

    def statistics(self, feature: str) -> dict[str, Any]:
        """Without the columns that pad them."""
        padded = super().statistics(feature)
        if not PADDING.keys() <= padded.keys():
            return padded
        is_real = np.any([np.asarray(padded[name]) != value for name, value in PADDING.items()], 0)
        size = len(np.trim_zeros(is_real, "b")) or len(is_real)
        return {name: values[:size] for name, values in padded.items()}

    def draw_noise(self, random: np.random.Generator) -> np.ndarray:
        shape = (self.config.chunk_size, self.config.max_action_dim)
        return random.random(shape, np.float32) * 2 - 1

    def run(self, method: str, batch: Batch, observation: Observation) -> torch.Tensor:
        draw = (torch.tensor(observation.noise).reshape(1, -1) + 1) / 2
        with patch.object(torch, "rand", lambda *_, **__: draw):
            return getattr(self.policy, method)(batch)

    def watch(
        self, stack: ExitStack, stages: Stages, batch: Batch, observation: Observation
    ) -> None:
        def tower(result: Any, pixel_values: torch.Tensor, **_: Any) -> None:
            layer = vlm.config.vision_feature_layer
            rows = result.last_hidden_state if layer == -1 else result.hidden_states[layer]
            # Empty views come after the real ones.
            for view in range(len(observation.frames)):
                stages["pixels"].append(pixel_rows(pixel_values[view:]))
                stages["tower"].append(rows[view])

        def prompt(_: Any, input_ids: torch.Tensor, **__: Any) -> None:
            stages["tokens"].append(input_ids.T.float())

        def prefix(_: Any, inputs_embeds: Any, attention_mask: Any, **__: Any) -> None:
            stages["prefix"].append(inputs_embeds[attention_mask.bool()])

        def backbone(result: Any, **_: Any) -> None:
            rows, present = result
            stages["backbone"].append(rows if present is None else rows[present])

        def state_token(result: torch.Tensor, *_: Any) -> None:
            stages["state_token"].append(result)

        def velocity(result: torch.Tensor, *_: Any) -> None:
            mask = self.policy._prepare_inference_action_mask(1)
            stages["velocity"].append(result.view(self.config.chunk_size, -1) * mask)

        model = self.policy.model
        vlm = model.embedder.model
        stack.enter_context(watching(vlm.vision_tower, "forward", tower))
        stack.enter_context(watching(vlm, "forward", prompt))
        stack.enter_context(watching(vlm.language_model, "forward", prefix))
        stack.enter_context(watching(model, "get_vl_embeddings", backbone))
        stack.enter_context(watching(model.action_head.state_encoder, "forward", state_token))
        stack.enter_context(watching(model.action_head.mlp_head, "forward", velocity))


FAMILY = Evo1

from contextlib import ExitStack
from typing import Any

import numpy as np
import torch

from families.checkpoint import (
    Batch,
    Checkpoint,
    Observation,
    Stages,
    pixel_rows,
    watching,
)


def last_layer(cache: Any) -> tuple[torch.Tensor, torch.Tensor]:
    """Keys and values, by token and then by head. Before LeRobot 0.6 the cache was a dict."""
    if isinstance(cache, dict):
        return cache[max(cache)]["key_states"], cache[max(cache)]["value_states"]
    return cache.layers[-1].keys.transpose(1, 2), cache.layers[-1].values.transpose(1, 2)


class SmolVla(Checkpoint):
    reads_text = True
    needs_every_camera = False
    steps_option = "num_steps"

    def configure(self, config: Any) -> None:
        config.load_vlm_weights = False
        config.compile_model = False
        config.vlm_model_name = self.locate(config.vlm_model_name)

    def draw_noise(self, random: np.random.Generator) -> np.ndarray:
        shape = (self.config.chunk_size, self.config.max_action_dim)
        return random.standard_normal(shape, np.float32)

    def tower(self) -> Any:
        return self.policy.model.vlm_with_expert.get_vlm_model().vision_model

    def watch(
        self, stack: ExitStack, stages: Stages, batch: Batch, observation: Observation
    ) -> None:
        def tower(result: Any, pixel_values: torch.Tensor, **_: Any) -> None:
            # Empty cameras come after the real ones.
            if len(stages["tower"]) < len(observation.frames):
                stages["pixels"].append(pixel_rows(pixel_values))
                stages["tower"].append(result.last_hidden_state[0])

        def prefix(result: Any, *arguments: Any, **_: Any) -> None:
            tokens, is_token = arguments[2:4]
            stages["tokens"].append(tokens[is_token][:, None].float())
            embeddings, present = result[:2]
            stages["prefix"].append(embeddings[present])

        def step(
            result: Any, prefix_pad_masks: Any, past_key_values: Any, *_: Any, **__: Any
        ) -> None:
            keys, values = last_layer(past_key_values)
            stages["prefix_keys"] = [keys[prefix_pad_masks].flatten(1)]
            stages["prefix_values"] = [values[prefix_pad_masks].flatten(1)]
            stages["velocity"].append(result[0])

        model = self.policy.model
        stack.enter_context(watching(self.tower(), "forward", tower))
        stack.enter_context(watching(model, "embed_prefix", prefix))
        stack.enter_context(watching(model, "denoise_step", step))


FAMILY = SmolVla

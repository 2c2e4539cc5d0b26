from contextlib import ExitStack
from typing import Any

import numpy as np
import torch

from families.checkpoint import (
    TOKEN_MASK,
    TOKENS,
    Batch,
    Checkpoint,
    Observation,
    Stages,
    pixel_rows,
    watching,
)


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

        def prefix(result: Any, *_: Any, **__: Any) -> None:
            embeddings, present = result[:2]
            stages["prefix"].append(embeddings[present])

        def step(result: Any, prefix_pad_masks: Any, past_key_values: Any, **_: Any) -> None:
            last = past_key_values.layers[-1]
            stages["prefix_keys"] = [last.keys.transpose(1, 2)[prefix_pad_masks].flatten(1)]
            stages["prefix_values"] = [last.values.transpose(1, 2)[prefix_pad_masks].flatten(1)]
            stages["velocity"].append(result[0])

        stages["tokens"].append(batch[TOKENS][batch[TOKEN_MASK]][:, None].float())
        model = self.policy.model
        stack.enter_context(watching(self.tower(), "forward", tower))
        stack.enter_context(watching(model, "embed_prefix", prefix))
        stack.enter_context(watching(model, "denoise_step", step))


FAMILY = SmolVla

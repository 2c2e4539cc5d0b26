from contextlib import ExitStack
from typing import Any
from unittest.mock import patch

import numpy as np
import torch

from families.checkpoint import Batch, Checkpoint, Observation, Stages, pixel_rows, watching


class Diffusion(Checkpoint):
    reads_environment = True
    steps_option = "num_inference_steps"

    def configure(self, config: Any) -> None:
        config.pretrained_backbone_weights = None
        config.compile_model = False

    def draw_noise(self, random: np.random.Generator) -> np.ndarray:
        """The starting point's rows, and for DDPM those of each later step."""
        is_ddpm = self.config.noise_scheduler_type == "DDPM"
        draws = self.policy.diffusion.num_inference_steps if is_ddpm else 1
        shape = (draws * self.config.horizon, self.config.action_feature.shape[0])
        return random.standard_normal(shape, np.float32)

    def select(self, batch: Batch, observation: Observation) -> torch.Tensor:
        """The start and each of DDPM's steps draw from torch.randn, in every version of LeRobot."""
        draws = iter(torch.tensor(observation.noise)[None].split(self.config.horizon, dim=1))
        with patch("torch.randn", lambda *_, **__: next(draws)):
            return self.policy.select_action(dict(batch))

    def next_chunk(self, batch: Batch, observation: Observation) -> torch.Tensor:
        """Adds the observation to the history. With no action queued, select_action predicts."""
        rows = [self.select(batch, observation), *self.policy._queues["action"]]
        self.policy._queues["action"].clear()
        return torch.stack(rows, dim=1)

    def run(self, method: str, batch: Batch, observation: Observation) -> torch.Tensor:
        if method == "select_action":
            return self.select(batch, observation)
        self.policy.reset()
        return self.next_chunk(batch, observation)

    def watch(
        self, stack: ExitStack, stages: Stages, batch: Batch, observation: Observation
    ) -> None:
        model = self.policy.diffusion
        cameras = len(self.config.image_features)
        is_separate = self.config.use_separate_rgb_encoder_per_camera

        # An encoder takes every observation at once, and these are all the same.
        def first(rows: torch.Tensor) -> tuple[torch.Tensor, ...]:
            return rows[: 1 if is_separate else cameras].split(1)

        def backbone(result: torch.Tensor, images: torch.Tensor) -> None:
            stages["pixels"].extend(map(pixel_rows, first(images)))
            stages["tower"].extend(map(pixel_rows, first(result)))

        def pool(result: torch.Tensor, _: torch.Tensor) -> None:
            stages["keypoints"].extend(first(result.flatten(1)))

        def features(result: torch.Tensor, _: torch.Tensor) -> None:
            stages["features"].extend(first(result))

        def denoiser(result: torch.Tensor, *_: Any, **__: Any) -> None:
            stages["denoiser"].append(result[0])

        stack.enter_context(watching(model.unet, "forward", denoiser))
        if cameras:
            for encoder in model.rgb_encoder if is_separate else [model.rgb_encoder]:
                stack.enter_context(watching(encoder.backbone, "forward", backbone))
                stack.enter_context(watching(encoder.pool, "forward", pool))
                stack.enter_context(watching(encoder, "forward", features))


FAMILY = Diffusion

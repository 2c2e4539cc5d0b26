from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch

from families.checkpoint import Batch, Checkpoint, Observation, Stages, pixel_rows, watching


class Act(Checkpoint):
    reads_environment = True

    def configure(self, config: Any) -> None:
        config.pretrained_backbone_weights = None

    def watch(
        self, stack: ExitStack, stages: Stages, batch: Batch, observation: Observation
    ) -> None:
        def backbone(result: Any, image: torch.Tensor) -> None:
            stages["pixels"].append(pixel_rows(image))
            stages["tower"].append(pixel_rows(result["feature_map"]))

        def sequence(name: str) -> Callable[..., None]:
            return lambda result, *_, **__: stages[name].append(result[:, 0])

        model = self.policy.model
        if hasattr(model, "backbone"):
            stack.enter_context(watching(model.backbone, "forward", backbone))
        stack.enter_context(watching(model.encoder, "forward", sequence("encoder")))
        stack.enter_context(watching(model.decoder, "forward", sequence("decoder")))


FAMILY = Act

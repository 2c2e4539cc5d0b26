"""Before LeRobot 0.4 a policy normalised for itself. Here those modules become its processors."""

from collections.abc import Callable
from typing import Any

import torch


class Preprocessor:
    def __init__(self, normalise: Any) -> None:
        self.normalise = normalise
        self.steps = [self]
        self.stats = {
            feature: {name: values.numpy() for name, values in getattr(normalise, buffer).items()}
            for feature in normalise.features
            if hasattr(normalise, buffer := "buffer_" + feature.replace(".", "_"))
        }

    def __call__(self, raw: dict[str, Any]) -> dict[str, Any]:
        batch = {"task": raw.pop("task")}
        for key, array in raw.items():
            values = torch.from_numpy(array)
            is_frame = values.dtype == torch.uint8
            batch[key] = (values.permute(2, 0, 1) / 255 if is_frame else values)[None]
        return self.normalise(batch)


def take_processors(policy: Any) -> tuple[Preprocessor, Callable[[torch.Tensor], torch.Tensor]]:
    if getattr(policy.config, "adapt_to_pi_aloha", False):
        raise SystemExit("sinew does not run adapt_to_pi_aloha from before LeRobot 0.4")

    normalise, unnormalise = policy.normalize_inputs, policy.unnormalize_outputs
    policy.normalize_inputs = policy.unnormalize_outputs = torch.nn.Identity()
    return Preprocessor(normalise), lambda actions: unnormalise({"action": actions})["action"]

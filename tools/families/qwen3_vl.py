"""The Qwen3-VL backbone of VLA-JEPA and GR00T N1.7."""

from contextlib import ExitStack
from typing import Any

import torch

from families.checkpoint import Stages, watching


def watch_qwen(stack: ExitStack, model: Any, stages: Stages, last_token: int | None = None) -> None:
    """`model` is a Qwen3VLModel. With `last_token`, only that token's rows are the result, and the
    prompt ends at the last of them."""
    vision = model.config.vision_config
    prompt: list[torch.Tensor] = []

    def take_prompt(_: Any, __: Any, keywords: dict[str, Any]) -> None:
        ids = keywords["input_ids"][0]
        if last_token is not None:
            ids = ids[: int((ids == last_token).nonzero().max()) + 1]
        prompt.append(ids)

        # sinew's prompt has one token for each picture.
        repeats = (ids == model.config.image_token_id) & (ids == ids.roll(1))
        stages["tokens"].append(ids[~repeats][:, None].float())

    def tower(result: Any, patches: torch.Tensor, **_: Any) -> None:
        frames = patches.unflatten(1, (3, vision.temporal_patch_size, -1))
        stages["patches"].append(frames[:, :, 0].flatten(1))
        stages["tower"].append(result.last_hidden_state)

    def decoder(_: Any, inputs_embeds: torch.Tensor, **__: Any) -> None:
        stages["prefix"].append(inputs_embeds[0, : len(prompt[0])])

    def last_layer(result: torch.Tensor, *_: Any, **__: Any) -> None:
        rows = result[0, : len(prompt[0])]
        stages["backbone"].append(rows if last_token is None else rows[prompt[0] == last_token])

    stack.callback(model.register_forward_pre_hook(take_prompt, with_kwargs=True).remove)
    stack.enter_context(watching(model.visual, "forward", tower))
    stack.enter_context(watching(model.language_model, "forward", decoder))
    stack.enter_context(watching(model.language_model.layers[-1], "forward", last_layer))

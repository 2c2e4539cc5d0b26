"""What the checkpoints of this package are made of."""

import json
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from random_weights import write_random_weights
from seeded_weights import TORCH_TYPES, Recipe, distribution

Shapes = dict[str, list[int]]
Distribution = Callable[[str, list[int]], tuple[float, float]]

SHARD_VALUES = 2_500_000_000


def linear(name: str, inputs: int, outputs: int, has_bias: bool = True) -> Shapes:
    bias = {f"{name}.bias": [outputs]} if has_bias else {}
    return {f"{name}.weight": [outputs, inputs]} | bias


def norm(name: str, width: int, has_bias: bool = True) -> Shapes:
    return {f"{name}.weight": [width]} | ({f"{name}.bias": [width]} if has_bias else {})


def within(prefix: str, shapes: Shapes) -> Shapes:
    return {f"{prefix}.{name}": shape for name, shape in shapes.items()}


def layers(prefix: str, count: int, layer: Shapes) -> Shapes:
    return {
        f"{prefix}.{index}.{name}": shape for index in range(count) for name, shape in layer.items()
    }


def save_json(path: Path, content: Any) -> None:
    path.write_text(json.dumps(content, indent=2) + "\n")


def save_shards(
    folder: Path, shapes: Shapes, type_name: str, distribution_of: Distribution = distribution
) -> None:
    """model.safetensors, or shards and their index if it would be large."""
    shards: list[list[Recipe]] = [[]]
    values = 0
    for name, shape in shapes.items():
        if values > SHARD_VALUES:
            shards.append([])
            values = 0
        shards[-1].append(Recipe(name, type_name, shape, *distribution_of(name, shape)))
        values += math.prod(shape)

    if len(shards) == 1:
        write_random_weights(folder / "model.safetensors", shards[0], seed=0)
        return

    files: dict[str, str] = {}
    for number, recipes in enumerate(shards, 1):
        file = f"model-{number:05}-of-{len(shards):05}.safetensors"
        write_random_weights(folder / file, recipes, seed=number)
        files |= {recipe.name: file for recipe in recipes}
    save_json(folder / "model.safetensors.index.json", {"metadata": {}, "weight_map": files})


def random_tensors(
    shapes: Shapes, type_name: str, distribution_of: Distribution = distribution
) -> dict[str, torch.Tensor]:
    """A state dictionary, for torch.save."""
    torch.manual_seed(0)
    tensors = {}
    for name, shape in shapes.items():
        centre, spread = distribution_of(name, shape)
        values = torch.empty(shape).uniform_(centre - spread, centre + spread)
        tensors[name] = values.to(TORCH_TYPES[type_name])
    return tensors

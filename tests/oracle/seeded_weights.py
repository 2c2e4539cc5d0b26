"""Weights that follow from a manifest, so that none are committed.

tests/support/fixture_weights.c derives the same bits. A manifest has one line for each tensor:

    name type centre spread outlier_period checksum side...

It is weights.txt for model.safetensors, and NAME.txt for a file of another NAME.
Values are uniform in centre +- spread, and seeded by the line's number.
"""

import json
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file

MANIFEST = "weights.txt"
OUTLIER_GAIN = 8
TORCH_TYPES = {"F32": torch.float32, "F16": torch.float16, "BF16": torch.bfloat16}

# Gains over 1 / sqrt(inputs). The first match wins.
MATRIX_GAINS = (
    (r"backbone\.", math.sqrt(2)),  # A ReLU halves the variance.
    (r"[qk]_proj", 1.25),  # Flat attention would hide which key is which.
    (r"action_head|action_out_proj", 0.8),
    (r"", 1.0),
)


@dataclass
class Recipe:
    name: str
    type: str
    shape: list[int]
    centre: float
    spread: float
    outlier_period: int = 0


def mix(numbers: np.ndarray) -> np.ndarray:
    for multiplier in (0x9E3779B1, 0x85EBCA77):
        numbers = (numbers ^ (numbers >> 15)) * np.uint32(multiplier)
    return numbers ^ (numbers >> 15)


def truncate(values: np.ndarray, type_name: str) -> np.ndarray:
    """The stored bits of float32 values, rounded towards zero and without subnormals."""
    bits = values.view(np.uint32)
    if type_name == "F32":
        return bits
    if type_name == "BF16":
        return (bits >> 16).astype(np.uint16)
    half = ((bits >> 16) & 0x8000) | (((bits & 0x7FFFFFFF) >> 13) - (112 << 10))
    return np.where(np.abs(values) < 2.0**-14, 0, half).astype(np.uint16)


def derive_bits(recipe: Recipe, line: int) -> np.ndarray:
    start = mix(np.array([line + 1], np.uint32))
    draws = mix(start + np.arange(math.prod(recipe.shape), dtype=np.uint32))
    values = recipe.centre + recipe.spread * (draws / 2.0**31 - 1)
    if recipe.outlier_period:
        values[line % recipe.outlier_period :: recipe.outlier_period] *= OUTLIER_GAIN
    return truncate(values.astype(np.float32), recipe.type)


def checksum(bits: np.ndarray) -> int:
    return int((bits * (2 * np.arange(bits.size, dtype=np.uint32) + 1)).sum(dtype=np.uint32))


def distribution(name: str, shape: list[int], text_width: int = 1) -> tuple[float, float]:
    """A centre and spread that keep activations near 1."""
    if name.endswith("running_var"):
        return 1, 0.5
    if name.endswith(("bias", "running_mean")):
        return 0, 0.2
    if len(shape) == 1:
        # A ResNet adds up to 16 branches with no norm after the sum.
        return (0.4, 0.2) if re.search(r"layer\d\.\d+\.bn2|downsample", name) else (1, 0.4)
    if re.search("pos_embed|position_embedding|pos_enc|cls_embed", name):
        return 0, 1.5

    # SmolVLA multiplies text and image embeddings by the root of their width.
    scale = text_width**-0.5 if re.search("embed_tokens|connector", name) else 1
    inputs = 1 if "embed_tokens" in name else math.prod(shape[1:])
    gain = next(gain for pattern, gain in MATRIX_GAINS if re.search(pattern, name))
    return 0, float(f"{scale * gain * math.sqrt(3 / inputs):.3g}")


def outlier_period_of(name: str, period: int) -> int:
    return period if re.search(r"norm(\d|_before|_after)?\.weight", name) else 0


def manifest_line(recipe: Recipe, bits: np.ndarray) -> str:
    fields = [recipe.name, recipe.type, recipe.centre, recipe.spread, recipe.outlier_period]
    return " ".join(map(str, [*fields, checksum(bits), *recipe.shape])) + "\n"


def read_recipes(
    weights: Path,
    type_of: Callable[[str], str],
    distribution_of: Callable[[str, list[int]], tuple[float, float]],
    outlier_period: int,
) -> list[Recipe]:
    """Takes the names and shapes from a file that LeRobot saved."""
    with safe_open(weights, "pt") as file:
        shapes = {name: file.get_slice(name).get_shape() for name in file.offset_keys()}

    recipes = []
    for name, shape in sorted(shapes.items()):
        centre, spread = distribution_of(name, shape)
        period = outlier_period_of(name, outlier_period)
        recipes.append(Recipe(name, type_of(name), shape, centre, spread, period))
    return recipes


def write_weights(weights: Path, recipes: list[Recipe]) -> None:
    """Writes the safetensors file, and the manifest beside it."""
    tensors, lines = {}, []
    for line, recipe in enumerate(recipes):
        bits = derive_bits(recipe, line)
        stored = torch.from_numpy(bits.view(np.uint8)).view(TORCH_TYPES[recipe.type])
        tensors[recipe.name] = stored.reshape(recipe.shape)
        lines.append(manifest_line(recipe, bits))
    save_file(tensors, weights)
    is_usual = weights.name in ("model.safetensors", "adapter_model.safetensors")
    weights.with_name(MANIFEST if is_usual else f"{weights.name}.txt").write_text("".join(lines))


def split_weights(folder: Path) -> None:
    whole = folder / "model.safetensors"
    tensors = load_file(whole)
    shards = {
        name: f"model-0000{1 + 2 * place // len(tensors)}-of-00002.safetensors"
        for place, name in enumerate(sorted(tensors))
    }
    for shard in set(shards.values()):
        save_file({name: x for name, x in tensors.items() if shards[name] == shard}, folder / shard)
    index = json.dumps({"metadata": {}, "weight_map": shards})
    (folder / "model.safetensors.index.json").write_text(index + "\n")
    whole.unlink()

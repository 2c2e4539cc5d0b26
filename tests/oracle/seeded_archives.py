"""Gives a file of torch.save's seeded values, so that a fixture need keep only its pickle.

NAME.pkl is the archive's own pickle, and NAME.txt a manifest as in seeded_weights.py, whose names
are the keys of the storages. tests/support/fixture_weights.c makes NAME again from the two.
"""

import io
import pickle
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from seeded_weights import Recipe, derive_bits, distribution, manifest_line, outlier_period_of

STORAGE_TYPES = {torch.FloatStorage: "F32", torch.HalfStorage: "F16", torch.BFloat16Storage: "BF16"}


@dataclass
class View:
    key: str
    type: str
    stored: int
    shape: list[int]


class ViewReader(pickle.Unpickler):
    """Reads each tensor as its place in the archive."""

    def persistent_load(self, storage: Any) -> Any:
        return storage

    def find_class(self, module: str, name: str) -> Any:
        if name == "_rebuild_tensor_v2":
            return lambda storage, _offset, shape, *_: View(
                storage[2], STORAGE_TYPES[storage[1]], storage[4], list(shape)
            )
        if name == "_rebuild_parameter":
            return lambda view, *_: view
        return super().find_class(module, name)


def named_views(value: Any, name: str = "") -> Iterator[tuple[str, View]]:
    if isinstance(value, View):
        yield name, value
    elif isinstance(value, dict | list | tuple):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from named_views(item, f"{name}.{key}" if name else str(key))


def seed_archive(
    path: Path,
    distribution_of: Callable[[str, list[int]], tuple[float, float]] = distribution,
    outlier_period: int = 0,
) -> None:
    """Rewrites the archive, which must hold only tensors of floats, and writes the two files."""
    with zipfile.ZipFile(path) as archive:
        entries = {name: archive.read(name) for name in archive.namelist()}
    root = next(iter(entries)).partition("/")[0]
    structure = entries[f"{root}/data.pkl"]

    lines: dict[str, str] = {}
    for name, view in named_views(ViewReader(io.BytesIO(structure)).load()):
        if view.key not in lines:
            centre, spread = distribution_of(name, view.shape)
            period = outlier_period_of(name, outlier_period)
            recipe = Recipe(view.key, view.type, [view.stored], centre, spread, period)
            bits = derive_bits(recipe, len(lines))
            entries[f"{root}/data/{view.key}"] = bits.tobytes()
            lines[view.key] = manifest_line(recipe, bits)

    with zipfile.ZipFile(path, "w") as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    path.with_name(f"{path.name}.pkl").write_bytes(structure)
    path.with_name(f"{path.name}.txt").write_text("".join(lines.values()))

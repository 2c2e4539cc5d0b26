"""Keeps a converted GGUF file as a fixture, without the numbers that its source case can supply.

    tools/oracle-python tests/oracle/thin_gguf.py SOURCE FILE CASE [--name mmproj.gguf]

SOURCE is the case's folder with its weights, as the converter read it. Values are found by
comparing them, so nothing here knows a converter's names. tests/fixtures/vla_cpp/README.md
describes the result, and tests/support/thin_file.c puts it together again.
"""

import argparse
import hashlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import llama_cpp
import numpy as np
import torch
from safetensors.torch import load_file

CASES = Path(__file__).resolve().parents[1] / "fixtures" / "vla_cpp"
PROBE = 8  # values by which the start of a run is looked up
SHORTEST_RUN = 64  # a line costs more than fewer values do
BATCH_NORM_EPSILON = 1e-5

Weights = dict[tuple[str, str], np.ndarray]  # by file and name, as rows
Starts = dict[bytes, tuple[tuple[str, str], int]]


@dataclass
class Run:
    count: int
    origin: str  # the rest of its line


def named_tensors(value: Any, name: str = "") -> Iterator[tuple[str, torch.Tensor]]:
    if isinstance(value, torch.Tensor):
        yield name, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from named_tensors(item, f"{name}.{key}" if name else str(key))


def read_weights(source: Path) -> Weights:
    weights = {}
    for path in sorted(source.rglob("*")):
        if path.suffix in (".pt", ".pth"):
            contents = torch.load(path, weights_only=True)
        elif path.suffix == ".safetensors" and path.stem != "recording":
            contents = load_file(path)
        else:
            continue
        for name, tensor in named_tensors(contents):
            if tensor.is_floating_point() and tensor.dim() > 0 and tensor.numel() > 0:
                rows = tensor.float().reshape(len(tensor) if tensor.dim() > 1 else 1, -1)
                weights[str(path.relative_to(source)), name] = rows.numpy()
    return weights


def index_starts(weights: Weights) -> Starts:
    return {
        rows.ravel()[first : first + PROBE].tobytes(): (key, first)
        for key, rows in weights.items()
        for first in range(0, rows.size, rows.shape[1])
    }


def copied_run(values: np.ndarray, weights: Weights, starts: Starts) -> Run | None:
    if values[:PROBE].tobytes() not in starts:
        return None
    key, first = starts[values[:PROBE].tobytes()]
    stored = weights[key].ravel()[first : first + len(values)]
    is_same = stored.view(np.uint32) == values[: len(stored)].view(np.uint32)
    return Run(len(stored) if is_same.all() else int(is_same.argmin()), f"{first} {' '.join(key)}")


def row_factors(weights: Weights, file: str, count: int) -> Iterator[tuple[str, np.ndarray]]:
    """Each gain that a converter might fold into so many rows, with a batch norm's variance."""
    for (other, name), gains in weights.items():
        if other != file or gains.shape != (1, count):
            continue
        factors = gains.T.astype(np.float64)
        variance = name.removesuffix("weight") + "running_var"
        if (file, variance) in weights:
            factors *= 1 / np.sqrt(weights[file, variance].T.astype(float) + BATCH_NORM_EPSILON)
            name += f" {variance}"
        yield name, factors


def folded_run(values: np.ndarray, weights: Weights) -> Run | None:
    for (file, name), rows in weights.items():
        if rows.size != len(values) or len(rows) == 1:
            continue
        for names, factors in row_factors(weights, file, len(rows)):
            starts_alike = np.float32(rows[0, 0] * factors[0, 0]) == values[0]
            if starts_alike and (rows * factors).astype(np.float32).tobytes() == values.tobytes():
                return Run(len(values), f"0 {file} {name} {names}")
    return None


def find_runs(values: np.ndarray, weights: Weights, starts: Starts) -> Iterator[Run]:
    """They follow each other from the start, as a converter may stack several tensors."""
    while len(values) >= SHORTEST_RUN:
        run = copied_run(values, weights, starts) or folded_run(values, weights)
        if run is None or run.count < SHORTEST_RUN:
            return
        yield run
        values = values[run.count :]


def thin(path: Path, weights: Weights, target: Path) -> None:
    gguf = llama_cpp.source_module("gguf")
    whole, starts = path.read_bytes(), index_starts(weights)
    lines, rest, done = [hashlib.sha256(whole).hexdigest()], bytearray(), 0
    for tensor in sorted(gguf.GGUFReader(path).tensors, key=lambda tensor: tensor.data_offset):
        if tensor.tensor_type.name not in ("F32", "BF16"):
            continue
        place = tensor.data_offset
        values = gguf.dequantize(tensor.data, tensor.tensor_type).ravel()
        for run in find_runs(values, weights, starts):
            lines.append(f"{place - done} {tensor.tensor_type.name} {run.count} {run.origin}")
            rest += whole[done:place]
            done = place = place + run.count * tensor.n_bytes // tensor.n_elements

    rest += whole[done:]
    target.parent.mkdir(exist_ok=True)
    Path(f"{target}.cuts").write_text("\n".join(lines) + "\n")
    Path(f"{target}.rest").write_bytes(rest)
    print(f"{target}: {len(lines) - 1} cuts leave {len(rest):,} of {len(whole):,} bytes")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("file", type=Path)
    parser.add_argument("case", help=f"a folder of {CASES}")
    parser.add_argument("--name", default="model.gguf", help="of the file in the case")
    options = parser.parse_args()
    thin(options.file, read_weights(options.source), CASES / options.case / options.name)


if __name__ == "__main__":
    main()

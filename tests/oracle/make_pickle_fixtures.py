"""Writes tests/fixtures/pickle with Python's and PyTorch's own writers.

tools/oracle-python tests/oracle/make_pickle_fixtures.py
"""

import argparse
import io
import os
import pickle
import zipfile
from collections import OrderedDict, deque
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import torch
from make_image_fixtures import clear
from make_text_fixtures import check_versions

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures" / "pickle"


class Point:
    def __init__(self) -> None:
        self.x = 1.5
        self.y = [2]


class Keyworded:
    def __getnewargs_ex__(self) -> tuple[tuple[()], dict[str, int]]:
        return (), {"size": 1}


def values() -> dict[str, Any]:
    """Over 256 places of the memo, and a list that takes two batches."""
    words = [f"w{i}" for i in range(300)]
    shared = [1, 2]
    return {
        "plain": [None, True, False, -0.25, "", "é\0z"],
        "integers": [0, 255, 65535, -1, 2**31 - 1, -(2**31), 2**31, -(2**40), -(2**63), 2**63],
        "tuples": [(), (1,), (1, 2), (1, 2, 3), (1, 2, 3, 4)],
        "bytes": [b"ab", bytearray(b"c")],
        "sets": [{1}, frozenset({2})],
        "objects": [Point(), OrderedDict(a=1, b={3: 4}), deque([5]), Point],
        "words": words,
        "shared": [shared, shared, words[-1]],
        "long": ["x" * 256, 2**2048, [None] * 1001],
    }


def refused() -> dict[str, bytes]:
    own_list: list[Any] = []
    own_list.append(own_list)
    own_tuple: tuple[list[Any]] = ([],)
    own_tuple[0].append(own_tuple)
    own_object = Point()
    own_object.y = [own_object]  # type: ignore[list-item]

    deep: list[Any] = []
    doubled: list[Any] = []
    for _ in range(40):
        deep = [deep]
    for _ in range(30):
        doubled = [doubled, doubled]

    buffer = pickle.PickleBuffer(bytearray(4))
    return {
        "own_list": pickle.dumps(own_list, 4),
        "own_tuple": pickle.dumps(own_tuple, 4),
        "own_object": pickle.dumps(own_object, 4),
        "deep": pickle.dumps(deep, 4),
        "doubled": pickle.dumps(doubled, 4),
        "unlisted_2": pickle.dumps(Fraction(1, 3), 2),
        "unlisted_4": pickle.dumps(Fraction(1, 3), 4),
        "keywords": pickle.dumps(Keyworded(), 4),
        "out_of_band": pickle.dumps(buffer, 5, buffer_callback=lambda _: False),
        "protocol_1": pickle.dumps([1], 1),
    }


def state_dictionary() -> bytes:
    layer = torch.nn.Linear(3, 2)
    archive = io.BytesIO()
    torch.save(layer.state_dict(), archive)
    return zipfile.ZipFile(archive).read("archive/data.pkl")


class Command:
    """What torch.load would run, unless it is told to take weights only."""

    def __reduce__(self) -> tuple[Any, tuple[str]]:
        return os.mkdir, ("the_pickle_ran",)


def archives() -> dict[str, Any]:
    counting = torch.arange(24.0).reshape(2, 3, 4)
    training = {
        "module": OrderedDict(weight=torch.nn.Parameter(counting), tied=counting),
        "views": [counting[1, 1:], counting.permute(2, 0, 1), counting[0, :, 1].expand(2, 3)],
        "types": {
            str(kind): torch.tensor([1, 2, 3]).to(kind)
            for kind in (torch.bfloat16, torch.float16, torch.float64, torch.int64, torch.bool)
        },
        "optimizer": {7: {"step": torch.tensor(5.0)}, "empty": torch.zeros(0, 3)},
        "args": argparse.Namespace(rate=0.5, name="é", sides=torch.Size([2, 3]), on=True, tags={1}),
        "others": [np.float64(1), np.zeros(2), Path("/data"), torch.device("cpu"), torch.float32],
    }
    return {
        "training": training,
        "command": {"weight": counting, "hook": Command()},
        "whole_module": torch.nn.Linear(3, 2),
        "lone_tensor": counting,
        "repeated": {"weight": torch.ones(1).expand(1 << 20, 1 << 20)},
        "twice": {"a.b": counting, "a": {"b": counting}},
    }


def save_archives() -> None:
    for name, content in archives().items():
        torch.save(content, FIXTURES / f"{name}.pt")
    torch.save({"a": torch.ones(2)}, FIXTURES / "legacy.pt", _use_new_zipfile_serialization=False)
    with (
        zipfile.ZipFile(FIXTURES / "twice.pt") as stored,
        zipfile.ZipFile(FIXTURES / "compressed.pt", "w", zipfile.ZIP_DEFLATED) as compressed,
    ):
        for name in stored.namelist():
            compressed.writestr(name, stored.read(name))


def main() -> None:
    check_versions({"torch": "2.10.0"})
    clear(FIXTURES)
    files = {f"values_{protocol}": pickle.dumps(values(), protocol) for protocol in range(2, 6)}
    for name, data in (files | refused() | {"state_dictionary": state_dictionary()}).items():
        (FIXTURES / f"{name}.pkl").write_bytes(data)
    save_archives()


if __name__ == "__main__":
    main()

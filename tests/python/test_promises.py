"""The package's names, parameters, fields and options are those of tests/promises/python.txt."""

import dataclasses
import enum
import inspect
import subprocess
import typing
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sinew
from package_support import ROOT

PROMISES = ROOT / "tests/promises"
MADE_BY_USERS = {"Policy", "Stream", "LanguageModel", "Tokenizer", "Overlap", "Guidance"}


def parameters(name: str, function: Any) -> Iterator[str]:
    yield name
    listed = [x for x in inspect.signature(function).parameters.values() if x.name != "self"]
    for index, each in enumerate(listed):
        place = each.kind.description if each.kind >= each.VAR_POSITIONAL else f"at {index}"
        default = "" if each.default is each.empty else f" = {each.default!r}"
        yield f"{name}({each.name}{default}) {place}"


def members(name: str, kind: type) -> Iterator[str]:
    if typing.is_typeddict(kind):
        yield from (f"{name}[{key}]" for key in kind.__annotations__)
    elif issubclass(kind, enum.Enum):
        yield from (f"{name}.{each.name} = {each.value}" for each in kind)
    elif issubclass(kind, Exception):
        bases = [base for base in kind.__mro__[1:] if base not in (BaseException, object)]
        yield from (f"{name} is {base.__name__}" for base in bases)
    else:
        if dataclasses.is_dataclass(kind):
            yield from (f"{name}.{field.name}" for field in dataclasses.fields(kind))
        for key, value in inspect.getmembers(kind):
            is_public = not key.startswith("_") or (key == "__init__" and name in MADE_BY_USERS)
            if is_public and inspect.isfunction(value):
                yield from parameters(f"{name}.{key}", value)
            elif is_public and isinstance(value, property):
                yield f"{name}.{key}"


def public_names() -> Iterator[str]:
    for name in sinew.__all__:
        value = getattr(sinew, name)
        yield from members(name, value) if inspect.isclass(value) else parameters(name, value)


def test_every_name_is_kept(tmp_path: Path) -> None:
    actual = tmp_path / "python.txt"
    actual.write_text("".join(f"{line}\n" for line in public_names()))
    subprocess.run([PROMISES / "compare", PROMISES / "python.txt", actual], check=True)


def test_the_manual_names_every_class_and_method() -> None:
    manual = (ROOT / "docs/python.md").read_text()
    methods = {
        key
        for name in sinew.__all__
        for key, value in inspect.getmembers(getattr(sinew, name))
        if not key.startswith("_") and (inspect.isfunction(value) or isinstance(value, property))
    }
    assert [word for word in sorted({*sinew.__all__, *methods}) if word not in manual] == []

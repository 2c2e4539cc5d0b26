"""The options of loading and of a session, under the names of their fields in sinew.h."""

import json
import os
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeAlias, TypedDict

from . import _structs as c
from ._arrays import Floats, copy_from
from ._calls import Job, relay
from ._values import encode, make, wrong_type

Source: TypeAlias = str | os.PathLike[str]

PATHS = ("tokenizer", "backbone", "base", "mmproj", "chat_template", "npu_program_folder")


class CheckpointOptions(TypedDict, total=False):
    """Those that choose a checkpoint's files."""

    tokenizer: Source | None
    backbone: Source | None
    base: Source | None
    mmproj: Source | None
    embodiment: str | None
    statistics: str | None
    trained_with: str | None


class LoadOptions(CheckpointOptions, total=False):
    precision: Literal["default", "f32", "i16", "i8"] | None
    device: Literal["auto", "cpu", "hexagon"] | None
    isa: Literal["best", "portable", "avx2", "avx512", "neon"] | None
    solver_steps: int | None
    action_rows: int | None
    rename: str | Mapping[str, str] | None
    chat_template: Source | None
    progress: Callable[[float], object] | None
    npu_flush_everything: bool | None
    npu_threads: int | None
    npu_pool_bytes: int | None
    npu_timeout_seconds: float | None
    npu_program_folder: Source | None


class SessionOptions(TypedDict, total=False):
    threads: int | None
    max_frame_width: int | None
    max_frame_height: int | None
    allow_missing_cameras: bool | None
    context_length: int | None
    prefill_chunk: int | None
    on_tap: Callable[[str, Floats], object] | None


class Options(LoadOptions, SessionOptions, total=False):
    """None stands for the default."""


def anchored(name: str, source: object) -> str:
    """A path that exists, so that it holds in any working folder. A hub name stays as it is."""
    text = os.fsdecode(encode(name, source))
    is_path = text.startswith((".", "/", "~", "-")) or os.path.exists(text)  # noqa: PTH110
    return str(Path(os.path.expanduser(text)).absolute()) if is_path else text  # noqa: PTH111


def check_callable(name: str, value: object) -> None:
    if not callable(value):
        raise wrong_type(name, "callable", value)


def settle(options: Mapping[str, Any]) -> dict[str, Any]:
    """The options as they are kept and pickled."""
    settled = {name: value for name, value in options.items() if value is not None}
    for name, value in settled.items():
        if name in PATHS:
            settled[name] = anchored(name, value)
        elif name == "rename" and isinstance(value, Mapping):
            settled[name] = json.dumps(dict(value))
        elif name in ("progress", "clock") or name.startswith("on_"):
            check_callable(name, value)
    return settled


def pick(options: Mapping[str, Any], table: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in table.__optional_keys__}


def session_options(options: Mapping[str, Any], run: Callable[[Job], object]) -> c.SessionOptions:
    """`run` gets each call of the observer. Its arrays are copies, which it may keep."""

    def on_tap(_: int, pointer: Any) -> None:
        tap = pointer[0]
        values = copy_from(tap.values, (tap.rows, tap.width))
        run(partial(options["on_tap"], tap.name.decode(), values))

    chosen = pick(options, SessionOptions)
    if "on_tap" in chosen:
        chosen["on_tap"] = c.OnTap(on_tap)
    return make(c.SessionOptions, **chosen)


def calls_back(options: Mapping[str, Any]) -> bool:
    """Whether the library will call Python once the model is loaded."""
    return any(name == "clock" or name.startswith("on_") for name in options)


def load_options(options: Mapping[str, Any], has_cancelled: Callable[[], bool]) -> c.LoadOptions:
    values = pick(options, LoadOptions)
    progress = values.get("progress")

    def report(_: int, fraction: float) -> bool:
        return not has_cancelled() and (progress is None or relay(partial(progress, fraction)))

    values["progress"] = c.OnProgress(report)
    session = session_options(options, relay)
    return make(c.LoadOptions, threads=options.get("threads"), npu_session=session, **values)

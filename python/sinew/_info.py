"""What the library says of a model or a session. sinew.h explains each field."""

import dataclasses
from dataclasses import dataclass
from typing import Any, TypeVar

from . import _structs as c
from ._arrays import Floats, copy_from

T = TypeVar("T")


@dataclass(frozen=True)
class CameraInfo:
    name: str
    alias: str | None
    width: int
    height: int
    is_optional: bool


@dataclass(frozen=True)
class StageInfo:
    name: str
    device: str
    operations: int
    weight_bytes: int
    reason: str


@dataclass(frozen=True)
class NpuInfo:
    version: int
    program_version: int
    hardware_threads: int
    vector_units: int
    threads: int
    has_power_vote: bool
    has_latency_vote: bool
    flushes_everything: bool
    emulator: str | None
    pool_bytes: int
    weight_bytes: int


@dataclass(frozen=True)
class LanguageInfo:
    context_length: int
    vocabulary: int
    has_chat_template: bool
    view_tokens: int
    view_side: int
    picture_token: int
    stop_tokens: tuple[int, ...]
    temperature: float
    top_p: float
    min_p: float
    repetition_penalty: float
    top_k: int
    max_tokens: int
    takes_tools: bool
    switches_thinking: bool


@dataclass(frozen=True)
class Group:
    """Neighbouring values of a state or an action."""

    name: str
    size: int


@dataclass(frozen=True, eq=False)
class Range:
    """What the training data spanned, in the robot's units. An unknown end is infinite."""

    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class ModelInfo:
    architecture: str
    device: str
    isa: str
    precision: str
    weight_bytes: int
    stages: tuple[StageInfo, ...]
    warnings: tuple[str, ...]
    language: LanguageInfo | None
    npu: NpuInfo | None
    npu_passed_test: bool

    cameras: tuple[CameraInfo, ...]
    needs_every_camera: bool
    spare_camera_count: int
    resizes_frames: bool
    needs_task: bool
    default_task: str | None
    task_key: str | None
    observation_steps: int

    state_size: int
    environment_state_size: int
    typical_state: Floats
    typical_environment_state: Floats
    state_groups: tuple[Group, ...]
    state_range: Range | None

    chunk_size: int
    action_size: int
    action_steps: int
    action_names: tuple[str, ...]
    action_groups: tuple[Group, ...]
    action_range: Range | None
    has_relative_actions: bool
    takes_overlap: bool
    ensembles: bool

    noise_rows: int
    noise_width: int
    noise_steps: int
    solver_steps: int
    trained_chunk_size: int
    trained_solver_steps: int


@dataclass(frozen=True)
class SessionInfo:
    threads: int
    arena_bytes: int
    missing_cameras: int
    task_tokens: int
    dropped_tokens: int
    context_length: int
    token_bytes: int
    cpu_operations: int
    npu_operations: int
    npu_calls: int
    npu_submit_seconds: float
    npu_cache_seconds: float
    npu_compute_seconds: float
    snapshot_count: int
    snapshot_bytes: int


def read(kind: type[T], struct: c.Struct, **others: Any) -> T:
    """Fills a dataclass from the struct's fields of the same names, except for `others`."""
    for field in dataclasses.fields(kind):  # type: ignore[arg-type]
        if field.name not in others:
            value = getattr(struct, field.name)
            is_text = isinstance(value, bytes)
            others[field.name] = value.decode(errors="replace") if is_text else value
    return kind(**others)


def constant(address: int, size: int) -> Floats:
    array = copy_from(address, (size,))
    array.flags.writeable = False
    return array


def read_range(pointer: Any, size: int) -> Range | None:
    return (
        Range(constant(pointer[0].low, size), constant(pointer[0].high, size)) if pointer else None
    )


def read_texts(pointer: Any, count: int) -> tuple[str, ...]:
    return tuple(each.decode(errors="replace") for each in pointer[:count]) if pointer else ()


def read_language(info: c.LanguageInfo) -> LanguageInfo:
    return read(LanguageInfo, info, stop_tokens=tuple(info.stop_tokens[: info.stop_token_count]))


def read_model(info: c.ModelInfo) -> ModelInfo:
    return read(
        ModelInfo,
        info,
        stages=tuple(read(StageInfo, each[0]) for each in info.stages[: info.stage_count]),
        warnings=read_texts(info.warnings, info.warning_count),
        action_names=read_texts(info.action_names, info.action_size),
        language=read_language(info.language[0]) if info.language else None,
        npu=read(NpuInfo, info.npu[0]) if info.npu else None,
        cameras=tuple(read(CameraInfo, each[0]) for each in info.cameras[: info.camera_count]),
        typical_state=constant(info.typical_state, info.state_size),
        typical_environment_state=constant(
            info.typical_environment_state, info.environment_state_size
        ),
        state_groups=tuple(read(Group, x) for x in info.state_groups[: info.state_group_count]),
        action_groups=tuple(read(Group, x) for x in info.action_groups[: info.action_group_count]),
        state_range=read_range(info.state_range, info.state_size),
        action_range=read_range(info.action_range, info.action_size),
    )

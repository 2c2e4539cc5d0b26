"""The types of sinew.h, field for field. tests/python/test_headers.py holds them to the headers."""

from ctypes import CFUNCTYPE, POINTER, Structure
from ctypes import c_bool as boolean
from ctypes import c_char as char
from ctypes import c_char_p as text
from ctypes import c_double as double
from ctypes import c_float as single
from ctypes import c_int32 as int32
from ctypes import c_size_t as count
from ctypes import c_uint as unsigned
from ctypes import c_uint64 as uint64
from ctypes import c_void_p as address
from typing import Any

# Each enum's names, in the order of their values.
ENUMS = {
    "precision": ("default", "f32", "i16", "i8"),
    "isa": ("best", "portable", "avx2", "avx512", "neon"),
    "device": ("auto", "cpu", "hexagon"),
    "pixel_format": ("rgb", "bgr", "rgbx", "bgrx", "rgb_floats"),
    "schedule": ("default", "linear", "exponential", "zeros", "ones"),
    "seam": ("default", "guided", "ensemble", "blend", "cut"),
    "thinking": ("default", "on", "off"),
    "ending": ("stop_token", "stop_text", "max_tokens", "full_context", "cancelled", "tool_calls"),
}
enum = unsigned

Clock = CFUNCTYPE(double, address)
OnProgress = CFUNCTYPE(boolean, address, double)
OnSpan = CFUNCTYPE(boolean, address, address, count)
OnToken = CFUNCTYPE(boolean, address, int32, address, count)


def fields(*runs: tuple[Any, str]) -> list[tuple[str, Any]]:
    return [(name, kind) for kind, names in runs for name in names.split()]


def span(values: str, length: str) -> tuple[tuple[Any, str], tuple[Any, str]]:
    return (address, values), (count, length)


class Struct(Structure):
    kept: object  # whatever its pointers lead to


class Error(Struct):
    _fields_ = fields((enum, "status"), (char * 1020, "message"))


class Tap(Struct):
    _fields_ = fields((text, "name"), (address, "values"), (count, "rows width"))


OnTap = CFUNCTYPE(None, address, POINTER(Tap))


class SessionOptions(Struct):
    _fields_ = fields(
        (count, "size threads"),
        (OnTap, "on_tap"),
        (address, "observer_context"),
        (count, "max_frame_width max_frame_height"),
        (boolean, "allow_missing_cameras"),
        (count, "context_length prefill_chunk"),
        (address, "diagnostics"),
    )


class LoadOptions(Struct):
    _fields_ = fields(
        (count, "size"),
        (enum, "precision device isa"),
        (count, "threads"),
        (OnProgress, "progress"),
        (address, "progress_context"),
        (text, "tokenizer backbone base mmproj chat_template"),
        (count, "solver_steps action_rows"),
        (text, "embodiment statistics trained_with rename"),
        (count, "npu_threads npu_pool_bytes"),
        (POINTER(SessionOptions), "npu_session"),
        (double, "npu_timeout_seconds"),
        (boolean, "npu_flush_everything"),
        (text, "npu_program_folder"),
        (address, "diagnostics"),
    )


class CameraInfo(Struct):
    _fields_ = fields((text, "name alias"), (count, "width height"), (boolean, "is_optional"))


class StageInfo(Struct):
    _fields_ = fields((text, "name device"), (count, "operations weight_bytes"), (text, "reason"))


class NpuInfo(Struct):
    _fields_ = fields(
        (unsigned, "version program_version"),
        (count, "hardware_threads vector_units threads"),
        (boolean, "has_power_vote has_latency_vote flushes_everything"),
        (text, "emulator"),
        (count, "pool_bytes weight_bytes"),
    )


class LanguageInfo(Struct):
    _fields_ = fields(
        (count, "context_length vocabulary"),
        (boolean, "has_chat_template"),
        (count, "view_tokens view_side"),
        (int32, "picture_token"),
        (POINTER(int32), "stop_tokens"),
        (count, "stop_token_count"),
        (single, "temperature top_p min_p repetition_penalty"),
        (count, "top_k max_tokens"),
        (boolean, "takes_tools switches_thinking"),
    )


class Group(Struct):
    _fields_ = fields((text, "name"), (count, "size"))


class Range(Struct):
    _fields_ = fields((address, "low high"))


class ModelInfo(Struct):
    _fields_ = fields(
        (text, "architecture device isa precision"),
        (count, "weight_bytes"),
        (POINTER(POINTER(StageInfo)), "stages"),
        (count, "stage_count"),
        (POINTER(text), "warnings"),
        (count, "warning_count"),
        (POINTER(LanguageInfo), "language"),
        (POINTER(NpuInfo), "npu"),
        (boolean, "npu_passed_test"),
        (POINTER(POINTER(CameraInfo)), "cameras"),
        (count, "camera_count"),
        (boolean, "needs_every_camera resizes_frames"),
        (count, "spare_camera_count"),
        (boolean, "needs_task"),
        (text, "default_task task_key"),
        (count, "state_size environment_state_size observation_steps"),
        (address, "typical_state typical_environment_state"),
        (count, "chunk_size action_size action_steps"),
        (boolean, "has_relative_actions takes_overlap ensembles"),
        (POINTER(text), "action_names"),
        (POINTER(Range), "state_range action_range"),
        (POINTER(Group), "state_groups action_groups"),
        (count, "state_group_count action_group_count"),
        (count, "solver_steps noise_rows noise_width noise_steps"),
        (count, "trained_chunk_size trained_solver_steps"),
    )


class SessionInfo(Struct):
    _fields_ = fields(
        (count, "threads arena_bytes missing_cameras task_tokens dropped_tokens"),
        (address, "normalised_actions"),
        (count, "context_length token_bytes snapshot_count snapshot_bytes"),
        (uint64, "cpu_operations npu_operations npu_calls"),
        (double, "npu_submit_seconds npu_cache_seconds npu_compute_seconds"),
    )


class Frame(Struct):
    _fields_ = fields(
        (text, "camera"), (address, "pixels"), (count, "width height stride"), (enum, "format")
    )


# ---- sinew/policy.h ----


class Guidance(Struct):
    _fields_ = fields((count, "horizon"), (enum, "schedule"), (single, "max_weight"))


class Overlap(Struct):
    _fields_ = fields(
        (count, "size"),
        (address, "normalised_actions"),
        (count, "rows delay"),
        (Guidance, "guidance"),
        (address, "state"),
    )


class Observation(Struct):
    _fields_ = fields(
        (count, "size"),
        (POINTER(Frame), "frames"),
        (count, "frame_count"),
        *span("state", "state_size"),
        *span("environment_state", "environment_state_size"),
        (text, "task"),
        *span("noise", "noise_size"),
        (uint64, "seed"),
        (POINTER(Overlap), "overlap"),
        (boolean, "has_resized_frames has_normalised_state"),
        (boolean, "wants_normalised_actions wants_continuous_gripper"),
        *span("tokens", "token_count"),
    )


class Planes(Struct):
    _fields_ = fields((text, "camera"), (address, "values"), (count, "width height"))


class Prepared(Struct):
    _fields_ = fields(
        (count, "size"),
        (POINTER(Planes), "images"),
        (count, "image_count"),
        *span("state", "state_size"),
        *span("environment_state", "environment_state_size"),
        *span("tokens", "token_count"),
        *span("noise", "noise_size"),
        (uint64, "seed"),
        (POINTER(Overlap), "overlap"),
    )


# ---- sinew/stream.h ----


class StreamOptions(Struct):
    _fields_ = fields(
        (count, "size"),
        (double, "fps"),
        (POINTER(SessionOptions), "session"),
        (count, "interval"),
        (enum, "seam"),
        (Guidance, "guidance"),
        (count, "blend_rows"),
        (POINTER(double), "ensemble_coefficient"),
        (count, "joint_count"),
        (address, "low high max_step start_position is_motion"),
        (Clock, "clock"),
        (address, "clock_context"),
        (double, "min_latency"),
    )


class StreamStatus(Struct):
    _fields_ = fields(
        (count, "size"),
        (enum, "seam"),
        (count, "queued_rows skipped_rows"),
        (boolean, "is_predicting"),
        (double, "warm_up_latency latency peak_latency"),
        (uint64, "predictions failures observations dropped_observations"),
        (uint64, "moving_ticks holding_ticks limited_ticks"),
    )


# ---- sinew/language.h ----


class Part(Struct):
    _fields_ = fields((text, "text"), (POINTER(Frame), "picture"))


class ToolCall(Struct):
    _fields_ = fields((text, "id name arguments"))


OnToolCall = CFUNCTYPE(boolean, address, POINTER(ToolCall))


class Message(Struct):
    _fields_ = fields(
        (count, "size"),
        (text, "role"),
        (POINTER(Part), "parts"),
        (count, "part_count"),
        (text, "text reasoning"),
        (POINTER(ToolCall), "tool_calls"),
        (count, "tool_call_count"),
        (text, "tool_call_id"),
    )


class Request(Struct):
    _fields_ = fields(
        (count, "size"),
        (POINTER(Message), "messages"),
        (count, "message_count"),
        (text, "template_variables tools"),
        (enum, "thinking"),
        (text, "text"),
        *span("tokens", "token_count"),
        (POINTER(Frame), "pictures"),
        (count, "picture_count max_picture_tokens"),
        (single, "repetition_penalty presence_penalty frequency_penalty temperature"),
        (count, "top_k"),
        (single, "top_p min_p"),
        (uint64, "seed"),
        (count, "max_tokens"),
        (POINTER(text), "stop_texts"),
        (count, "stop_text_count"),
        *span("stop_tokens", "stop_token_count"),
        *span("forced_tokens", "forced_token_count"),
        (OnProgress, "on_progress"),
        (OnSpan, "on_logits"),
        (OnToken, "on_token"),
        (OnSpan, "on_text on_reasoning"),
        (OnToolCall, "on_tool_call"),
        (address, "context"),
    )


class Answer(Struct):
    _fields_ = fields(
        (address, "text reasoning"),
        (count, "length reasoning_length"),
        (POINTER(ToolCall), "tool_calls"),
        (count, "tool_call_count"),
        (enum, "ending"),
        (POINTER(int32), "tokens prompt_tokens"),
        (count, "token_count prompt_token_count"),
        (count, "cached_token_count view_count reduced_picture_count"),
        (double, "prompt_seconds vision_seconds answer_seconds"),
    )

"""Robot policies and language models from untouched checkpoints, on a CPU or an NPU.

with sinew.Policy("my_smolvla") as policy:
    actions = policy.predict({"front": image}, state, "pick up the cube")
"""

from ._answer import Answer, AnswerStream, ToolCall
from ._errors import (
    BadFileError,
    BadInputError,
    CancelledError,
    DeviceFailedError,
    Error,
    NotFiniteError,
    OutOfMemoryError,
    SinewWarning,
    UnsupportedError,
)
from ._info import (
    CameraInfo,
    Group,
    LanguageInfo,
    ModelInfo,
    NpuInfo,
    Range,
    SessionInfo,
    StageInfo,
)
from ._language import ChatOptions, Generation, LanguageModel
from ._library import library as _native
from ._observation import Guidance, Inputs, Overlap
from ._options import CheckpointOptions, Options
from ._policy import Policy
from ._program import download
from ._stream import Stream, StreamOptions, StreamStatus, Tick
from ._tokenizer import Tokenizer

__version__: str = _native.sinew_version().decode()

__all__ = [
    "Answer",
    "AnswerStream",
    "BadFileError",
    "BadInputError",
    "CameraInfo",
    "CancelledError",
    "ChatOptions",
    "CheckpointOptions",
    "DeviceFailedError",
    "Error",
    "Generation",
    "Group",
    "Guidance",
    "Inputs",
    "LanguageInfo",
    "LanguageModel",
    "ModelInfo",
    "NotFiniteError",
    "NpuInfo",
    "Options",
    "OutOfMemoryError",
    "Overlap",
    "Policy",
    "Range",
    "SessionInfo",
    "SinewWarning",
    "StageInfo",
    "Stream",
    "StreamOptions",
    "StreamStatus",
    "Tick",
    "Tokenizer",
    "ToolCall",
    "UnsupportedError",
    "download",
]

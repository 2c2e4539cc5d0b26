"""Finds libsinew and declares its functions. ctypes releases the GIL in each."""

import os
import sys
from ctypes import CDLL, POINTER, c_char_p, c_int32, c_size_t, c_void_p
from pathlib import Path
from typing import Any

from . import _structs as c
from ._errors import BY_STATUS, Error

LIBRARY = "libsinew.so"

STATUS, HANDLE, ERROR = c.enum, c_void_p, POINTER(c.Error)
NEW_HANDLE = POINTER(HANDLE)
BUFFER = (c_void_p, c_size_t)

# The result, and then the arguments.
PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "version": (c_char_p,),
    "model_load": (STATUS, c_char_p, POINTER(c.LoadOptions), NEW_HANDLE, ERROR),
    "model_free": (None, HANDLE),
    "model_describe": (POINTER(c.ModelInfo), HANDLE),
    "session_create": (STATUS, HANDLE, POINTER(c.SessionOptions), NEW_HANDLE, ERROR),
    "session_free": (None, HANDLE),
    "session_describe": (POINTER(c.SessionInfo), HANDLE),
    "session_cancel": (None, HANDLE),
    "session_reset": (None, HANDLE),
    "find_camera": (POINTER(c.CameraInfo), HANDLE, c_char_p),
    "predict": (STATUS, HANDLE, POINTER(c.Observation), *BUFFER, ERROR),
    "next_action": (STATUS, HANDLE, POINTER(c.Observation), *BUFFER, ERROR),
    "predict_prepared": (STATUS, HANDLE, POINTER(c.Prepared), *BUFFER, ERROR),
    "view_create": (STATUS, HANDLE, POINTER(c.Observation), c_size_t, NEW_HANDLE, ERROR),
    "view_free": (None, HANDLE),
    "stream_create": (STATUS, HANDLE, POINTER(c.StreamOptions), NEW_HANDLE, ERROR),
    "stream_free": (None, HANDLE),
    "stream_observe": (STATUS, HANDLE, POINTER(c.Observation), ERROR),
    "stream_take": (STATUS, HANDLE, *BUFFER, POINTER(c.enum), ERROR),
    "stream_wait": (STATUS, HANDLE, ERROR),
    "stream_reset": (STATUS, HANDLE, *BUFFER, ERROR),
    "stream_describe": (STATUS, HANDLE, POINTER(c.StreamStatus), ERROR),
    "generate": (STATUS, HANDLE, POINTER(c.Request), POINTER(POINTER(c.Answer)), ERROR),
    "tokenizer_load": (STATUS, c_char_p, POINTER(c.LoadOptions), NEW_HANDLE, ERROR),
    "tokenizer_free": (None, HANDLE),
    "tokenize": (STATUS, HANDLE, c_char_p, c_size_t, *BUFFER, POINTER(c_size_t), ERROR),
    "token_bytes": (c_void_p, HANDLE, c_int32, POINTER(c_size_t)),
}


def find_folder() -> Path:
    """That of the library and the program. An editable install has two to choose from."""
    folders = [*sys.modules["sinew"].__path__, os.environ.get("SINEW_BUILD")]
    for folder in folders:
        if folder and Path(folder, LIBRARY).is_file():
            return Path(folder).absolute()
    raise ImportError(
        f"{LIBRARY} is not in {folders[0]}; install the package with pip, or run `make` and set "
        "SINEW_BUILD to the build folder"
    )


FOLDER = find_folder()
library = CDLL(str(FOLDER / LIBRARY))
for _name, (_result, *_arguments) in PROTOTYPES.items():
    _function = getattr(library, f"sinew_{_name}")
    _function.restype, _function.argtypes = _result, _arguments


def call(function: Any, *arguments: Any) -> None:
    """Calls a function that ends in a sinew_error, and raises what that holds."""
    error = c.Error()
    status = function(*arguments, error)

    # A traceback would keep the handles among them from being freed.
    del arguments
    if status:
        raise BY_STATUS.get(status, Error)(error.message.decode(errors="replace"))

"""An exception for each sinew_status, and the package's warnings."""

import sys
import warnings
from types import FrameType
from typing import ClassVar


class Error(Exception):
    """A call failed. The message is one line that names the cause."""

    status: ClassVar[int]


class BadInputError(Error, ValueError):
    """An argument or an observation is wrong."""

    status = 1


class BadFileError(Error):
    """A file is missing, damaged or at odds with the others."""

    status = 2


class UnsupportedError(Error):
    """The request is valid, but this build or machine cannot do it right."""

    status = 3


class OutOfMemoryError(Error, MemoryError):
    """The system refused memory or threads."""

    status = 4


class NotFiniteError(Error):
    """The model produced NaN or infinity."""

    status = 5


class CancelledError(Error):
    """The call was ended by `cancel`, `close` or a callback."""

    status = 6


class DeviceFailedError(Error):
    """The NPU died or hung. The next request starts it again."""

    status = 7


class SinewWarning(UserWarning):
    """A doubt about a checkpoint or an input that did not stop the call."""


BY_STATUS = {kind.status: kind for kind in Error.__subclasses__()}

# Tracebacks and pickles then use the public names.
for _kind in (Error, SinewWarning, *BY_STATUS.values()):
    _kind.__module__ = "sinew"


def warn(message: str) -> None:
    """Warns in the name of the nearest caller outside the package."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
        level += 1
    warnings.warn(message, SinewWarning, stacklevel=level)

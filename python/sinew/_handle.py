"""Ownership of the library's objects."""

import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from ctypes import c_void_p
from typing import Any

from ._calls import is_main_thread
from ._library import call

# The collector finalises a cycle in any order, so a model is held from here until its users go.
_held: dict[int, object] = {}


class Handle:
    """Frees its object with the last reference to it.

    A call holds one for as long as it runs. So closing only drops a reference, needs no lock, and
    cannot free what another thread is using.
    """

    _process = 0  # until it is whole, as Ctrl-C may cut __init__ short

    def __init__(
        self,
        free: Callable[[c_void_p], object],
        model: "Handle | None" = None,
        options: object = None,
        has_python_thread: bool = False,
    ) -> None:
        """`options` holds the callbacks. With `has_python_thread`, its own thread runs some."""
        self._as_parameter_ = c_void_p()
        self._free = free
        self._has_python_thread = has_python_thread
        self.options = options
        _held[id(self)] = model
        self._process = os.getpid()

    def create(self, function: Any, *arguments: Any) -> None:
        call(function, *arguments, self._as_parameter_)

    def _release(self) -> None:
        self._free(self._as_parameter_)
        del _held[id(self)]

    # The defaults outlast the module's names when the interpreter exits.
    def __del__(self, is_finalizing: Any = sys.is_finalizing, getpid: Any = os.getpid) -> None:
        # A forked child has none of the threads that freeing would join.
        if is_finalizing() or getpid() != self._process:
            return
        if not self._has_python_thread or is_main_thread():
            self._release()
            return

        # This may be the object's own thread, which cannot join itself.
        _held[id(self)] = (_held[id(self)], self)
        with suppress(RuntimeError):
            threading.Thread(target=self._release, name="sinew", daemon=False).start()

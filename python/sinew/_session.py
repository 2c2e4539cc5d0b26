"""A sinew_session, which serves one call at a time."""

import threading
import time
from collections.abc import Callable
from typing import TypeVar

from ._calls import Call, relay
from ._errors import BadInputError
from ._handle import Handle
from ._info import SessionInfo, read
from ._library import library
from ._options import calls_back, session_options
from ._resource import ModelUser

T = TypeVar("T")

# Ctrl-C can wait for a call that is this short, which then needs no helper thread.
BRIEF_SECONDS = 0.1


class Session(ModelUser):
    _longest_call: float | None = None

    @property
    def session_info(self) -> SessionInfo:
        """Its threads and memory, and counts from the last call."""
        return self._inspect(lambda info: read(SessionInfo, info))

    def reset(self) -> None:
        """Forgets a policy's history and queued actions, or a language model's prefix cache."""
        self._run(lambda: library.sinew_session_reset(self._native()), is_brief=True)

    def cancel(self) -> None:
        """Ends the call that is running. Any thread, callback or signal handler may call it."""
        library.sinew_session_cancel(self._handle)

    def close(self) -> None:
        """Cancels any call that is running, and frees the memory and threads once it has ended."""
        self.cancel()
        super().close()

    def _make_locks(self) -> None:
        super()._make_locks()
        self._turn = threading.RLock()
        self._caller: int | None = None

        # A second Ctrl-C ends a caller's turn while its helper thread is still in the library.
        self._in_library = threading.Lock()

    def _start(self, model: Handle) -> Handle:
        options = session_options(self._options, relay)
        handle = Handle(library.sinew_session_free, model, options)
        handle.create(library.sinew_session_create, model, options)
        return handle

    def _inspect(self, look: Callable[..., T]) -> T:
        def work() -> T:
            handle = self._native()
            return look(library.sinew_session_describe(handle)[0])

        return self._run(work, is_brief=True)

    def _check_not_nested(self) -> None:
        if self._caller == threading.get_ident():
            raise BadInputError(
                f"this {type(self).__name__} is in a call, so a callback or signal handler may "
                "only cancel or close it"
            )

    def _run(self, work: Callable[[], T], is_brief: bool) -> T:
        """Threads take turns. Work that is not brief may call back, and Ctrl-C cancels it."""

        def work_alone() -> T:
            with self._in_library:
                return work()

        with self._turn:
            self._check_not_nested()
            try:
                self._caller = threading.get_ident()
                self._native()
                return work_alone() if is_brief else Call(work_alone, self.cancel).run()
            finally:
                self._caller = None

    def _run_predictable(self, work: Callable[[], T]) -> T:
        """For work that takes about as long as it ever did."""
        longest = self._longest_call
        is_brief = longest is not None and longest < BRIEF_SECONDS

        def timed() -> T:
            start = time.perf_counter()
            result = work()
            self._longest_call = max(self._longest_call or 0, time.perf_counter() - start)
            return result

        return self._run(timed, is_brief and not calls_back(self._options))

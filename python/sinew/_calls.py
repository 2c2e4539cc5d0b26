"""Calls that take long or call back, made so that Ctrl-C and exceptions get through.

Python runs a signal's handler only on the main thread, and only between bytecodes. In a C call it
would be late, and at the entry of a callback ctypes would drop its exception. So the main thread
leaves such a call to a helper thread, and runs the callbacks for it.
"""

import _thread
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Generic, TypeVar

import numpy as np

T = TypeVar("T")
Job = Callable[[], object]

# A signal that another thread receives does not wake the main one.
POLL_SECONDS = 0.05

_this_thread = threading.local()


def is_main_thread() -> bool:
    return threading.get_ident() == threading.main_thread().ident


def start_thread(job: Job) -> bool:
    """False if the interpreter is exiting, or has run out of threads.

    Ctrl-C in the middle of threading.Thread.start can come out as another exception, or hang it.
    """
    try:
        _thread.start_new_thread(job, ())
    except RuntimeError as problem:
        if "new thread" not in str(problem):
            raise
        return False
    return True


def goes_on(reply: object) -> bool:
    """A callback that returns nothing, or a count as `write` does, cancels nothing."""
    return reply is not False and reply is not np.False_


class Call(Generic[T]):
    """`cancel` hastens the end of `work`. Without one, Ctrl-C leaves the work to end alone."""

    def __init__(self, work: Callable[[], T], cancel: Job | None) -> None:
        self._work = work
        self._cancel = cancel
        self._result: T
        self._failures: list[BaseException] = []
        self._is_stopped = False
        self._is_relayed = False
        self._running = threading.Lock()
        self._jobs: SimpleQueue[Job | None] = SimpleQueue()
        self._replies: SimpleQueue[bool] = SimpleQueue()

    def run(self) -> T:
        if not (is_main_thread() and self._run_on_helper()):
            self._perform()
        if not self._failures:
            return self._result

        # The traceback holds this object, so it must not hold the traceback.
        try:
            raise self._failures[0]
        finally:
            self._failures.clear()

    def ask(self, job: Job) -> bool:
        """From inside the work. Runs the job on the caller's thread, and says whether to go on."""
        if self._is_relayed:
            self._jobs.put(job)
            while not self._is_stopped:
                with suppress(Empty):
                    return self._replies.get(timeout=POLL_SECONDS)
        elif not self._failures:
            try:
                return goes_on(job())
            except BaseException as failure:
                self._failures.append(failure)

        if self._cancel:
            self._cancel()
        return False

    def _perform(self) -> None:
        outer = getattr(_this_thread, "call", None)
        _this_thread.call = self
        try:
            with self._running:
                if not self._is_stopped:
                    self._result = self._work()
        except BaseException as failure:
            self._failures.append(failure)
        finally:
            _this_thread.call = outer
            self._jobs.put(None)

    def _run_on_helper(self) -> bool:
        try:
            self._is_relayed = True
            if not start_thread(self._perform):
                self._is_relayed = False
                return False
            self._serve()
            return True
        except BaseException:
            self._is_stopped = True
            self._replies.put(False)
            self._await_end()
            raise

    def _serve(self) -> None:
        while True:
            try:
                job = self._jobs.get(timeout=POLL_SECONDS)
            except Empty:
                continue
            if job is None:
                return
            self._replies.put(goes_on(job()))

    def _await_end(self) -> None:
        """The library forgets a cancellation that comes before its call starts, so it repeats."""
        while self._cancel:
            self._cancel()
            if self._running.acquire(timeout=POLL_SECONDS):
                self._running.release()
                return


def relay(job: Job) -> bool:
    """For a C callback inside a Call."""
    current: Call[object] = _this_thread.call
    return current.ask(job)

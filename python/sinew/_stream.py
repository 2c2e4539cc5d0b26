"""A policy in a control loop. docs/stream.md has the rules."""

from __future__ import annotations

import atexit
import copy
import ctypes
import enum
import math
import threading
import weakref
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _arrays as arrays
from . import _structs as c
from ._arrays import Floats
from ._calls import Call, Job
from ._errors import BadInputError, Error
from ._handle import Handle
from ._info import read
from ._library import call, library
from ._observation import Guidance, Images, Inputs, guidance_struct, observation
from ._options import Options, Source, calls_back, pick, session_options
from ._policy import Policy
from ._resource import ModelUser
from ._values import check_names, convert, make

if TYPE_CHECKING:
    from typing_extensions import Unpack

LIMITS = ("low", "high", "max_step")
JOINTS = (*LIMITS, "start_position", "is_motion")


class Tick(enum.Enum):
    WAITING = 0  # for the first chunk
    MOVING = 1
    HOLDING = 2  # starved of rows, so the action keeps the robot where it is


@dataclass(frozen=True)
class StreamStatus:
    seam: str
    queued_rows: int
    skipped_rows: int
    is_predicting: bool
    warm_up_latency: float
    latency: float
    peak_latency: float
    predictions: int
    failures: int
    observations: int
    dropped_observations: int
    moving_ticks: int
    holding_ticks: int
    limited_ticks: int


class StreamOptions(Options, total=False):
    """sinew_stream_options explains each. A limit may also be one number for every joint."""

    fps: float | None
    interval: int | None
    seam: Literal["default", "guided", "ensemble", "blend", "cut"] | None
    guidance: Guidance | None
    blend_rows: int | None
    ensemble_coefficient: float | None
    low: ArrayLike | None
    high: ArrayLike | None
    max_step: ArrayLike | None
    start_position: ArrayLike | None
    is_motion: ArrayLike | None
    clock: Callable[[], float] | None
    min_latency: float | None


class Callbacks:
    """Runs the clock and the observers on the library's threads, and keeps what they raise."""

    def __init__(self, clock: Callable[[], float] | None) -> None:
        self.failures: deque[BaseException] = deque(maxlen=1)
        self.is_muted = False
        self.threads: set[int] = set()  # those that are in one now
        self._clock = clock
        self._time = 0.0

    def run(self, job: Job) -> None:
        if self.is_muted:
            return
        self.threads.add(threading.get_ident())
        try:
            job()
        except BaseException as failure:
            self.failures.append(failure)
        finally:
            self.threads.discard(threading.get_ident())

    def read_clock(self, _: int) -> float:
        """Time stands still for a clock that fails."""
        self.run(self._advance)
        return self._time

    def raise_failure(self) -> None:
        try:
            failure = self.failures.pop()
        except IndexError:
            return
        try:
            raise failure
        finally:
            del failure

    def free(self, stream: ctypes.c_void_p) -> None:
        self.is_muted = True
        library.sinew_stream_free(stream)

    def _advance(self) -> None:
        assert self._clock
        seconds = convert("the clock's time", ctypes.c_double, self._clock())
        if not math.isfinite(seconds):
            raise BadInputError(f"the clock's time is {seconds}")
        self._time = seconds


def joint_values(name: str, value: ArrayLike, size: int) -> NDArray[Any] | None:
    array = arrays.as_array(name, value, 1)
    if name in LIMITS and array.ndim == 0:
        array = np.full(size, array)
    if name == "is_motion" and array.dtype != np.bool_:
        raise BadInputError(f"is_motion must hold True or False for each joint, not {array.dtype}")

    values = arrays.vector(name, array, size)
    return np.array(values, np.bool_) if name == "is_motion" else values


_calling_back: weakref.WeakSet[Stream] = weakref.WeakSet()


class Stream(ModelUser):
    """Predicts in the background, so that neither `observe` nor `take` waits for a chunk.

    `model` is a checkpoint's path, a hub name, or a Policy whose weights and options are to be
    shared. One thread may observe while another takes.
    """

    def __init__(self, model: Source | Policy, **options: Unpack[StreamOptions]) -> None:
        check_names("Stream", options, StreamOptions)
        given: dict[str, Any] = dict(options)
        super().__init__(model, given | {x: copy.deepcopy(given.get(x)) for x in JOINTS})

    def observe(
        self,
        images: Images | None = None,
        state: ArrayLike | None = None,
        task: str | None = None,
        **inputs: Unpack[Inputs],
    ) -> None:
        """Hands in a copy of the observation. It raises the error of a prediction that failed."""
        struct = observation(self.info, images, state, task, inputs)

        def work() -> None:
            with self._observing:
                call(library.sinew_stream_observe, self._native(), struct)

        self._run(work)

    def take(self, out: Floats | None = None) -> tuple[Floats | None, Tick]:
        """This tick's action and its kind. While WAITING, it is the start position or None."""
        action = arrays.output(out, (self.info.action_size,))
        tick = c.enum()
        function = library.sinew_stream_take
        self._run(lambda: call(function, self._native(), action.ctypes.data, action.size, tick))
        kind = Tick(tick.value)
        return None if kind is Tick.WAITING and not self._has_position else action, kind

    def wait(self) -> None:
        """Blocks for the running prediction, and the next if it is due. Raises if one failed."""
        self._run(lambda: call(library.sinew_stream_wait, self._native()), is_brief=False)

    def reset(self, position: ArrayLike | None = None) -> None:
        """Forgets every observation and row. `position` is where the next episode starts.

        With `max_step` it is needed.
        """
        values = arrays.vector("the position", position, self.info.action_size)
        function, size = library.sinew_stream_reset, arrays.size_of(values)
        self._run(lambda: call(function, self._native(), arrays.address_of(values), size))
        self._has_position = values is not None

        # A pickled or forked copy must not send the robot back to an earlier start.
        start = {} if values is None else {"start_position": values.copy()}
        self._options = {x: y for x, y in self._options.items() if x != "start_position"} | start

    @property
    def status(self) -> StreamStatus:
        """The queue, the latency and the totals, as in sinew_stream_status."""
        status = make(c.StreamStatus)
        self._run(lambda: call(library.sinew_stream_describe, self._native(), status))
        return read(StreamStatus, status, seam=c.ENUMS["seam"][status.seam])

    def close(self) -> None:
        """Cancels any prediction, and frees the memory and threads."""
        if callbacks := getattr(self, "_callbacks", None):
            callbacks.is_muted = True
        super().close()

    def _make_locks(self) -> None:
        super()._make_locks()
        self._observing = threading.RLock()

    def _start(self, model: Handle) -> Handle:
        values = pick(self._options, StreamOptions)
        values = {name: values[name] for name in values if name not in Options.__optional_keys__}
        callbacks = Callbacks(values.get("clock"))

        for name in values.keys() & JOINTS:
            values[name] = joint_values(name, values[name], self.info.action_size)
            values["joint_count"] = self.info.action_size
        if "clock" in values:
            values["clock"] = c.Clock(callbacks.read_clock)
        if (name := "ensemble_coefficient") in values:
            coefficient = convert(name, ctypes.c_double, values[name])
            values[name] = ctypes.pointer(ctypes.c_double(coefficient))
        values["guidance"] = guidance_struct(values.get("guidance"))
        session = session_options(self._options, callbacks.run)
        options = make(c.StreamOptions, session=session, **values)

        self._callbacks = callbacks
        self._has_position = "start_position" in values
        if calls_back(self._options):
            _calling_back.add(self)
        handle = Handle(callbacks.free, model, options, calls_back(self._options))
        Call(lambda: handle.create(library.sinew_stream_create, model, options), None).run()
        return handle

    def _run(self, work: Job, is_brief: bool = True) -> None:
        self._native()
        callbacks = self._callbacks
        if threading.get_ident() in callbacks.threads:
            raise BadInputError("a stream's clock and observers may not call the stream")

        # If Ctrl-C leaves the work to end alone, the next call reports its failure.
        def work_alone() -> None:
            try:
                work()
            except Error as failure:
                callbacks.failures.append(failure.with_traceback(None))

        if is_brief and "clock" not in self._options:
            work()
        else:
            Call(work_alone, None).run()
        callbacks.raise_failure()


@atexit.register
def _close_streams() -> None:
    """Their threads may not call into an interpreter that is being taken apart."""
    for stream in list(_calling_back):
        stream.close()

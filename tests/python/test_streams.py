"""The stream's options, clock and life. The library's own tests cover its rules."""

import itertools
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pytest
import sinew
from package_support import DEMO, IMAGE, SEEN, STATE, TASK, TIMEOUT, run_python, same_bytes
from sinew import Tick

START = [30, 30, 0]


def episode(policy: sinew.Policy, **options: Any) -> tuple[Any, sinew.StreamStatus]:
    """Ten ticks of simulated time, in which each chunk comes a tick late."""
    now = 0.0
    actions = np.zeros((10, 3), np.float32)
    usual: Any = {"fps": 8, "min_latency": 1 / 8, "start_position": START}
    with sinew.Stream(policy, clock=lambda: now, **usual | options) as stream:
        for action in actions:
            stream.observe(*SEEN)
            stream.wait()
            assert stream.take(out=action)[0] is action
            now += 1 / 8
        return actions, stream.status


def test_it_waits_moves_and_holds(policy: sinew.Policy) -> None:
    chunk = policy.predict(*SEEN, seed=7)
    with sinew.Stream(DEMO, threads=1) as stream:
        assert stream.take() == (None, Tick.WAITING)
        stream.observe(*SEEN, seed=7)
        stream.wait()
        actions, ticks = zip(*(stream.take() for _ in range(5)), strict=True)
        assert ticks == (*[Tick.MOVING] * 4, Tick.HOLDING)
        assert same_bytes(np.array(actions), chunk[[0, 1, 2, 3, 3]])

        status = stream.status
        assert (status.seam, status.moving_ticks, status.holding_ticks) == ("guided", 4, 1)
        stream.reset(START)
        np.testing.assert_equal(stream.take()[0], START)
        stream.reset()
        assert stream.take() == (None, Tick.WAITING)


def test_an_injected_clock_repeats_a_run(policy: sinew.Policy) -> None:
    actions, status = episode(policy)
    assert same_bytes(episode(policy)[0], actions)
    assert (status.latency, status.moving_ticks, status.holding_ticks) == (1 / 8, 9, 0)
    assert np.array_equal(actions[0], START)


def test_each_option_changes_the_run(policy: sinew.Policy) -> None:
    variants: list[Any] = [
        {},
        {"fps": 16},
        {"min_latency": 0, "interval": 1},
        {"min_latency": 0, "interval": 3},
        {"min_latency": 2 / 8},
        {"guidance": sinew.Guidance(max_weight=1)},
        {"seam": "cut"},
        {"seam": "blend", "interval": 1},
        {"seam": "blend", "interval": 1, "blend_rows": 1},
        {"seam": "ensemble"},
        {"seam": "ensemble", "ensemble_coefficient": 0},
    ]
    runs = {episode(policy, **options)[0].tobytes() for options in variants}
    assert len(runs) == len(variants)


def test_limits(policy: sinew.Policy) -> None:
    actions, status = episode(policy, low=[29, 29, -np.inf], high=31, max_step=0.25)
    assert actions[:, :2].min() >= 29 and actions.max() <= 31 and status.limited_ticks > 0
    assert np.abs(np.diff(actions, axis=0)).max() == 0.25

    with sinew.Stream(policy, start_position=START, is_motion=[True, False, False]) as stream:
        np.testing.assert_equal(stream.take()[0], [0, 30, 0])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"low": [1, 2]}, r"low has shape \[2\], but must be \[3\]"),
        ({"start_position": 1}, "start_position has shape"),
        ({"is_motion": [0, 1, 2]}, "True or False"),
        ({"max_step": 1}, "needs a start_position"),
        ({"seam": "smooth"}, "seam must be one of"),
        ({"fps": -1}, "fps is -1"),
        ({"solver_steps": 2}, "solver_steps cannot be chosen"),
    ],
)
def test_refused_options(policy: sinew.Policy, options: Any, message: str) -> None:
    with pytest.raises(sinew.BadInputError, match=message):
        sinew.Stream(policy, **options)


def test_a_failed_prediction_is_raised(policy: sinew.Policy) -> None:
    with sinew.Stream(policy) as stream:
        stream.observe({"top": IMAGE}, STATE)
        with pytest.raises(sinew.BadInputError, match="missing task"):
            stream.wait()
        stream.observe(*SEEN)
        stream.wait()
        assert stream.take()[1] is Tick.MOVING
    with pytest.raises(sinew.BadInputError, match="this Stream is closed"):
        stream.take()


@pytest.mark.parametrize(
    ("callback", "kind"),
    [
        (lambda _: 1 / 0, ZeroDivisionError),
        (lambda _: None, TypeError),
        (lambda _: np.nan, sinew.BadInputError),
        (lambda stream: stream.take(), sinew.BadInputError),
        (lambda stream: stream.observe(*SEEN), sinew.BadInputError),
    ],
)
def test_a_clock_that_fails(policy: sinew.Policy, callback: Any, kind: Any) -> None:
    stream: sinew.Stream = sinew.Stream(policy, clock=lambda: callback(stream))
    with stream, pytest.raises(kind):
        stream.observe(*SEEN)


def test_nothing_waits_for_a_prediction(policy: sinew.Policy) -> None:
    inside, released = threading.Event(), threading.Event()

    def pause(*_: object) -> None:
        inside.set()
        released.wait(TIMEOUT)
        raise LookupError

    with sinew.Stream(policy, on_tap=pause) as stream:
        stream.observe(*SEEN)
        assert inside.wait(TIMEOUT)
        stream.observe(*SEEN)
        assert stream.take() == (None, Tick.WAITING) and stream.status.is_predicting
        released.set()
        with pytest.raises(LookupError):
            stream.wait()


def test_threads_may_call_until_it_is_closed(policy: sinew.Policy) -> None:
    stream = sinew.Stream(policy)
    large = {"top": np.zeros((480, 640, 3), np.uint8)}
    calls: list[Any] = [lambda: stream.observe(large, STATE, TASK)] * 2
    calls += [stream.take, stream.take, stream.wait, stream.reset]
    warm = threading.Barrier(len(calls) + 1)

    def repeat(call: Any) -> None:
        for count in itertools.count():
            call()
            if count == 50:
                warm.wait(TIMEOUT)

    with ThreadPoolExecutor(len(calls)) as pool:
        futures = [pool.submit(repeat, call) for call in calls]
        warm.wait(TIMEOUT)
        stream.close()
    assert {str(future.exception()) for future in futures} == {"this Stream is closed"}


def test_it_pickles_with_the_limits_that_it_was_given(policy: sinew.Policy) -> None:
    start = np.array(START, np.float32)
    stream = sinew.Stream(policy, start_position=start)
    start[:] = 0
    assert np.array_equal(pickle.loads(pickle.dumps(stream)).take()[0], START)

    stream.reset([50, 50, 1])
    assert np.array_equal(pickle.loads(pickle.dumps(stream)).take()[0], [50, 50, 1])
    stream.reset()
    assert pickle.loads(pickle.dumps(stream)).take()[0] is None


def test_it_refuses_what_would_be_misread(policy: sinew.Policy) -> None:
    with pytest.raises(sinew.BadInputError, match="above 0"):
        sinew.Stream(policy, guidance=sinew.Guidance(max_weight=0))
    with pytest.raises(sinew.BadInputError, match="masked values"):
        sinew.Stream(policy).observe({"top": IMAGE}, np.ma.masked_less([1, 2, 3, -999], 0), TASK)


def test_its_own_thread_may_close_or_collect_it() -> None:
    run_python("""
        import gc, threading, time

        gc.disable()
        before = thread_count()
        for end in (lambda: streams.pop().close(), lambda: (streams.clear(), gc.collect())):
            handed_over = threading.Event()

            def on_tap(*_):
                handed_over.wait()
                streams and end()

            streams = [sinew.Stream(DEMO, threads=1, on_tap=on_tap)]
            streams[0].cycle = streams[0]
            streams[0].observe(*SEEN)
            handed_over.set()
            while streams or thread_count() != before:
                time.sleep(0.001)
    """)


def test_ctrl_c_fork_and_exit_while_it_predicts() -> None:
    run_python("""
        import signal, threading, time, warnings

        warnings.simplefilter("ignore", DeprecationWarning)
        inside, released = threading.Event(), threading.Event()
        pause = lambda *_: (inside.set(), released.wait())
        stream = sinew.Stream(DEMO, threads=2, clock=time.monotonic, on_tap=pause)
        stream.observe(*SEEN)
        inside.wait()  # A thread that is just entering Python holds a lock that a child needs.

        signal.signal(signal.SIGALRM, signal.default_int_handler)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.05)
            stream.wait()
            sys.exit("the signal was lost")
        except KeyboardInterrupt:
            pass

        child = os.fork()
        if not child:
            released = threading.Event()  # The old one's lock may have been held.
        released.set()
        if child:
            assert os.waitpid(child, 0)[1] == 0
        stream.observe(*SEEN)
        stream.wait()
        assert stream.take()[1] is sinew.Tick.MOVING
        stream.observe(*SEEN)
    """)

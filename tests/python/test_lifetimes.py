"""Signals, exceptions, threads, the collector, exit, pickles and fork."""

import gc
import multiprocessing
import os
import pickle
import shutil
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import sinew
from package_support import (
    CALLER,
    DEMO,
    SEEN,
    TIMEOUT,
    made_up,
    predict_in_worker,
    run_python,
    same_bytes,
)
from sinew._library import library

Checkpoint = Callable[[str], Path]


def interrupt(*_: object) -> None:
    os.kill(os.getpid(), signal.SIGINT)
    time.sleep(TIMEOUT if threading.current_thread() is threading.main_thread() else 0)


@pytest.mark.parametrize(
    ("end", "kind"),
    [
        (interrupt, KeyboardInterrupt),
        (sinew.Policy.cancel, sinew.CancelledError),
        (sinew.Policy.close, sinew.CancelledError),
    ],
)
def test_a_long_prediction_can_be_ended(checkpoint: Checkpoint, end: Any, kind: Any) -> None:
    """The other thread sees it start, so the GIL is free. Left alone, it would take seconds."""
    folder = checkpoint("policies/act_basic")
    policy = sinew.Policy(
        folder, threads=1, isa="portable", max_frame_width=640, max_frame_height=640
    )
    images, state, _ = made_up(policy.info)
    large = dict.fromkeys(images, np.zeros((640, 640, 3), np.uint8))
    out = np.zeros((policy.info.chunk_size, policy.info.action_size), np.float32)

    def end_once_started() -> None:
        while not library.sinew_session_describe(policy._handle)[0].cpu_operations:
            time.sleep(0.001)
        end(policy)

    other = threading.Thread(target=end_once_started)
    other.start()
    with pytest.raises(kind):
        policy.predict(large, state, out=out)
    other.join()

    assert not out.any()
    if end is not sinew.Policy.close:
        assert policy.predict(images, state).any()


@pytest.mark.parametrize("is_on_main_thread", [True, False])
def test_an_exception_in_a_callback_comes_out_of_the_call(is_on_main_thread: bool) -> None:
    threads = []

    def fail(*_: object) -> None:
        threads.append(threading.get_ident())
        raise LookupError

    def calls() -> None:
        policy = sinew.Policy(DEMO, threads=1, on_tap=fail)
        model = sinew.LanguageModel(CALLER, threads=1)
        for call in (
            partial(sinew.Policy, DEMO, progress=fail),
            partial(policy.predict, *SEEN),
            partial(model.chat, "hi", on_text=fail),
        ):
            with pytest.raises(LookupError):
                call()
        assert threads == [threading.get_ident()] * 3
        assert model.chat("hi").text == "I have no tools."

    with ThreadPoolExecutor() as pool:
        calls() if is_on_main_thread else pool.submit(calls).result()


def test_ctrl_c_in_a_callback() -> None:
    with pytest.raises(KeyboardInterrupt):
        sinew.Policy(DEMO, progress=interrupt)
    model = sinew.LanguageModel(CALLER, threads=1)
    with pytest.raises(KeyboardInterrupt):
        model.chat("hi", on_text=interrupt)
    assert model.chat("hi").text == "I have no tools."


def test_a_callback_may_only_cancel_or_close() -> None:
    model = sinew.LanguageModel(CALLER, threads=1)
    with pytest.raises(sinew.BadInputError, match="is in a call"):
        model.chat("hi", on_text=model.chat)
    with pytest.raises(sinew.BadInputError, match="is in a call"):
        model.chat("hi", on_text=lambda _: list(model.chat_stream("hi")))
    assert model.chat("hi", on_text=lambda _: model.cancel()).text == "I"
    assert model.chat("hi", on_text=lambda _: model.close()).text == "I"


def test_use_after_close(policy: sinew.Policy) -> None:
    model, tokenizer = sinew.LanguageModel(CALLER), sinew.Tokenizer(CALLER)
    for each in (policy, model, tokenizer) * 2:
        each.close()
    policy.cancel()

    calls: list[Callable[[], object]] = [
        partial(policy.predict, *SEEN),
        partial(policy.view, "top", SEEN[0]["top"]),
        partial(policy.find_camera, "top"),
        partial(sinew.Policy, policy),
        policy.reset,
        lambda: policy.normalised_actions,
        partial(model.chat, "hi"),
        partial(model.chat_stream, "hi"),
        partial(tokenizer.encode, "hi"),
    ]
    for call in calls:
        with pytest.raises(sinew.BadInputError, match="is closed"):
            call()


def test_threads_take_turns(policy: sinew.Policy) -> None:
    expected = [policy.predict(*SEEN, seed=seed) for seed in range(12)]
    with ThreadPoolExecutor(4) as pool:
        chunks = pool.map(partial(predict_in_worker, policy), range(12))
        assert all(map(same_bytes, chunks, expected))


def test_close_and_the_collector_free_the_threads() -> None:
    run_python("""
        import gc, time

        def settles_at(count):
            while thread_count() != count:
                time.sleep(0.001)

        gc.disable()
        before = thread_count()
        with sinew.Policy(DEMO, threads=3) as policy:
            settles_at(before + 2)
            try:
                policy.predict()
            except sinew.BadInputError as error:
                kept = error
        settles_at(before)

        first = sinew.Policy(DEMO, threads=3)
        second = sinew.Policy(first, on_tap=lambda *_, first=first: None)
        first.other = second
        second.predict(*SEEN)
        del first, second
        gc.collect()
        settles_at(before)
    """)


def test_a_model_outlives_the_policy_that_loaded_it(policy: sinew.Policy) -> None:
    sharer = sinew.Policy(sinew.Policy(DEMO, threads=1))
    gc.collect()
    assert same_bytes(sharer.predict(*SEEN), policy.predict(*SEEN))


def test_exit_while_everything_runs() -> None:
    assert (
        run_python("""
        import atexit, threading

        policy = sinew.Policy(DEMO, threads=2)
        late = sinew.Policy(policy)
        started = threading.Event()

        def predict_for_ever():
            while True:
                policy.predict(*SEEN)
                started.set()

        threading.Thread(target=predict_for_ever, daemon=True).start()
        started.wait()
        answer = sinew.LanguageModel(CALLER).chat_stream("hi", forced_tokens=[40] * 100)
        next(answer)
        atexit.register(lambda: late.predict(*SEEN).any() and print("done"))
    """)
        == "done"
    )


def test_a_pickle_survives_another_working_folder(
    monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    monkeypatch.chdir(DEMO.parent)
    options: Any = {"tokenizer": "policy/backbone", "solver_steps": 2, "progress": lambda _: None}
    policy = sinew.Policy("policy", threads=1, **options)
    data = pickle.dumps(policy)
    monkeypatch.chdir(tmp_path)
    assert len(data) < 1000 and same_bytes(pickle.loads(data).predict(*SEEN), policy.predict(*SEEN))


def test_spawned_workers_give_results_and_errors(policy: sinew.Policy, tmp_path: Path) -> None:
    gone = sinew.Policy(shutil.copytree(DEMO, tmp_path / "gone"))
    shutil.rmtree(tmp_path / "gone")
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        chunk = pool.apply_async(predict_in_worker, (policy, 3)).get(TIMEOUT)
        with pytest.raises(sinew.BadFileError, match="gone"):
            pool.apply_async(predict_in_worker, (gone, 3)).get(TIMEOUT)
    assert same_bytes(chunk, policy.predict(*SEEN, seed=3))


def test_fork_in_the_middle_of_a_call() -> None:
    run_python("""
        import threading, warnings

        warnings.simplefilter("ignore", DeprecationWarning)
        inside, forked = threading.Event(), threading.Event()

        def pause(*_):
            inside.set()
            forked.wait()

        idle = sinew.Policy(DEMO, threads=2, solver_steps=1)
        busy = sinew.Policy(idle, on_tap=pause)
        expected = idle.predict(*SEEN)
        threading.Thread(target=busy.predict, args=SEEN).start()
        inside.wait()

        child = os.fork()
        if not child:
            forked = threading.Event()  # The old one's lock may have been held.
        forked.set()
        if child:
            assert os.waitpid(child, 0)[1] == 0
        for policy in (idle, busy):
            assert same_bytes(policy.predict(*SEEN), expected)
            policy.close()
    """)

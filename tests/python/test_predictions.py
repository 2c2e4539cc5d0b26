"""A policy gives the program's bytes, through each of its calls and options."""

import pickle
import re
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import sinew
from package_support import (
    CALLER,
    DEMO,
    IMAGE,
    SEEN,
    STATE,
    TASK,
    act,
    edit_json,
    made_up,
    program,
    run_program,
    same_bytes,
)

Checkpoint = Callable[[str], Path]


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, ""),
        ({"precision": "f32", "isa": "portable"}, "--precision f32"),
        ({"precision": "i8", "device": "cpu"}, "--precision i8"),
        ({"solver_steps": 3, "action_rows": 2}, "--steps 3 --actions 2"),
        ({"tokenizer": DEMO / "backbone", "backbone": str(DEMO / "backbone"), "base": None}, ""),
    ],
)
def test_options_give_the_programs_bytes(options: Any, flags: str, tmp_path: Path) -> None:
    chunk = sinew.Policy(DEMO, threads=1, **options).predict(*SEEN, seed=2**64 - 1)
    assert same_bytes(chunk, act(DEMO, SEEN, tmp_path, "--seed", 2**64 - 1, *flags.split()))


@pytest.mark.parametrize("name", ["act_basic", "diffusion_no_images", "act_ensemble_no_images"])
def test_other_policies_give_the_programs_bytes(
    name: str, checkpoint: Checkpoint, tmp_path: Path
) -> None:
    folder = checkpoint(f"policies/{name}")
    policy = sinew.Policy(folder, threads=1)
    seen = made_up(policy.info)
    environment = np.arange(policy.info.environment_state_size) / 8
    flags = ["--environment-state", ",".join(map(str, environment))] if environment.size else []
    chunk = policy.predict(*seen, environment_state=environment)
    assert same_bytes(chunk, act(folder, seen, tmp_path, *flags))


def test_noise(policy: sinew.Policy, tmp_path: Path) -> None:
    noise = np.random.default_rng(1).standard_normal((1, 4, 3), np.float32)
    np.save(tmp_path / "noise.npy", noise)
    expected = act(DEMO, SEEN, tmp_path, "--noise", tmp_path / "noise.npy")
    assert same_bytes(policy.predict(*SEEN, noise=noise), expected)
    assert same_bytes(policy.predict(*SEEN, noise=np.asfortranarray(noise, np.float64)), expected)
    with pytest.raises(sinew.BadInputError, match=r"shape \[3, 4\], but must be \[rows, 3\]"):
        policy.predict(*SEEN, noise=noise[0].T)


def test_next_action_queues_until_reset(policy: sinew.Policy) -> None:
    chunk = policy.predict(*SEEN, seed=1)
    assert same_bytes(np.stack([policy.next_action(*SEEN, seed=x) for x in (1, 2, 3)]), chunk[:3])
    policy.reset()
    assert same_bytes(policy.next_action(*SEEN, seed=1), chunk[0])


def test_steps_done_by_the_caller() -> None:
    taps: dict[str, Any] = {}
    policy = sinew.Policy(DEMO, threads=1, on_tap=taps.__setitem__)
    chunk = policy.predict(*SEEN)
    state, normalised = taps["state"], taps["normalised_actions"]
    assert same_bytes(policy.normalised_actions, normalised)
    assert same_bytes(policy.predict(*SEEN, wants_normalised_actions=True), normalised)

    tokens = sinew.Tokenizer(DEMO).encode(TASK + "\n")
    own = policy.predict({"top": IMAGE}, state, tokens=tokens, has_normalised_state=True)
    assert same_bytes(own, chunk)

    planes = (IMAGE / np.float32(255)).transpose(2, 0, 1)[None]
    assert same_bytes(policy.predict_prepared({"top": planes}, state, [tokens]), normalised)


def test_an_overlap_pulls_the_chunk_towards_the_last(policy: sinew.Policy) -> None:
    assert policy.info.takes_overlap
    free = policy.predict(*SEEN, wants_normalised_actions=True)
    old = free[1:] + np.float32(0.5)

    def guided(delay: int = 1, **guidance: Any) -> Any:
        overlap = sinew.Overlap(old, delay, sinew.Guidance(**guidance))
        return policy.predict(*SEEN, overlap=overlap, wants_normalised_actions=True)

    assert np.abs(guided()[0] - old[0]).max() < np.abs(free[0] - old[0]).max() / 4
    variants = [
        guided(),
        guided(2),
        guided(horizon=2),
        guided(schedule="ones"),
        guided(max_weight=1),
    ]
    assert len({each.tobytes() for each in variants}) == len(variants)

    for wrong in (sinew.Overlap(old.T[:, :2]), sinew.Overlap(old, state=[1, 2])):
        with pytest.raises(sinew.BadInputError, match=r"the overlap.* has shape"):
            policy.predict(*SEEN, overlap=wrong)


def test_info_is_the_programs(policy: sinew.Policy) -> None:
    shown = program("info", DEMO, "--threads=1")
    for name in ("architecture", "isa", "precision", "chunk_size", "noise_width", "weight_bytes"):
        assert getattr(policy.info, name) == shown[name]
    assert [vars(stage) for stage in policy.info.stages] == shown["stages"]
    assert policy.info.cameras == (policy.find_camera("top"),)
    assert policy.find_camera("side") is None
    assert policy.session_info.threads == 1

    policy.close()
    span = policy.info.state_range
    assert span and np.all(span.low < policy.info.typical_state)
    assert np.all(policy.info.typical_state < span.high)


def test_view(policy: sinew.Policy) -> None:
    assert same_bytes(policy.view("top", IMAGE), IMAGE)
    view = policy.view("top", np.full((32, 128, 3), (1, 2, 3), np.uint8), bgr=True)
    assert not view[:48].any() and np.all(view[48:] == (3, 2, 1))


def test_rename_takes_a_dictionary(policy: sinew.Policy) -> None:
    rename = {"observation.images.head": "observation.images.top"}
    renamed = sinew.Policy(DEMO, threads=1, rename=rename).predict({"head": IMAGE}, STATE, TASK)
    assert same_bytes(renamed, policy.predict(*SEEN))


def test_a_session_has_room_for_the_frames_that_it_is_told(checkpoint: Checkpoint) -> None:
    small = sinew.Policy(checkpoint("policies/act_basic"), threads=1)
    images, state, _ = made_up(small.info)
    images = dict.fromkeys(images, np.zeros((128, 128, 3), np.uint8))
    with pytest.raises(sinew.BadInputError, match="128"):
        small.predict(images, state)

    large = sinew.Policy(small, max_frame_width=128, max_frame_height=128)
    small.close()
    assert np.isfinite(large.predict(images, state)).all()
    with pytest.raises(sinew.BadInputError, match="precision cannot be chosen"):
        sinew.Policy(large, precision="f32")


def test_progress_rises_to_one() -> None:
    fractions: list[float] = []
    sinew.Policy(DEMO, threads=1, progress=fractions.append)
    assert fractions == sorted(fractions) and fractions[-1] == 1


def test_warnings_point_at_the_caller(checkpoint: Checkpoint, tmp_path: Path) -> None:
    folder = Path(shutil.copytree(checkpoint("policies/smolvla_basic"), tmp_path / "policy"))
    edit_json(folder / "config.json", made_up_key=1)
    with pytest.warns(sinew.SinewWarning, match="made_up_key") as caught:
        policy = sinew.Policy(folder, threads=1, allow_missing_cameras=True)
    assert [(str(x.message), x.filename) for x in caught] == [(policy.info.warnings[0], __file__)]

    images, state, task = made_up(policy.info)
    with pytest.warns(sinew.SinewWarning, match="the task was cut"):
        policy.predict(images, state, task * 20)
    images.popitem()
    with pytest.warns(sinew.SinewWarning, match="without 1 of the policy's cameras"):
        policy.predict(images, state, "pick")


def test_errors_have_the_programs_message_and_pickle(tmp_path: Path) -> None:
    with pytest.raises(sinew.BadFileError) as caught:
        sinew.Policy(tmp_path)
    assert f"sinew: {caught.value}\n" == run_program("info", tmp_path).stderr

    for kind in sinew.Error.__subclasses__():
        copy = pickle.loads(pickle.dumps(kind("why")))
        assert (type(copy), str(copy)) == (kind, "why")


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"precison": "f32"}, TypeError, "no option 'precison'"),
        ({"precision": "f16"}, sinew.BadInputError, "one of default, f32, i16, i8, not 'f16'"),
        ({"threads": -1}, sinew.BadInputError, "threads must be from 0"),
        ({"threads": 2**64 + 1}, sinew.BadInputError, "threads must be from 0"),
        ({"threads": 1.5}, TypeError, "a whole number, not float"),
        ({"npu_flush_everything": "false"}, TypeError, "True or False, not str"),
        ({"embodiment": "a\0b"}, sinew.BadInputError, "zero character"),
        ({"on_tap": 1}, TypeError, "on_tap must be callable"),
        ({"context_length": 9}, sinew.BadInputError, "no effect on a Policy"),
        ({"solver_steps": 201}, sinew.BadInputError, "200"),
        ({"device": "hexagon"}, sinew.UnsupportedError, "NPU"),
        ({"progress": lambda _: False}, sinew.CancelledError, "loading was cancelled"),
    ],
)
def test_wrong_options(options: Any, kind: type[Exception], message: str) -> None:
    with pytest.raises(kind, match=re.escape(message)):
        sinew.Policy(DEMO, **options)


def test_the_wrong_kind_of_model() -> None:
    with pytest.raises(sinew.BadInputError, match=r"use sinew\.LanguageModel"):
        sinew.Policy(CALLER)
    with pytest.raises(sinew.BadInputError, match=r"use sinew\.Policy"):
        sinew.LanguageModel(DEMO)

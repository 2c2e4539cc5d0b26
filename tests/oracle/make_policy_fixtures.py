"""Saves tiny policies with LeRobot, and records it running them, into tests/fixtures/policies.

    tools/oracle-python tests/oracle/make_policy_fixtures.py FAMILY [CASE...] [--keep FOLDER]

FAMILY_cases.py lists the cases. Those of an older LeRobot need tools/lerobot-python VERSION.

Each folder is as LeRobot wrote it, with three differences: weights.txt stands for
model.safetensors (or an adapter's file), recording.safetensors comes from tools/record.py, and some
have ticks.safetensors, with the states given to `select_action` and the actions that it returned,
or other_steps.safetensors, a recording with other solver steps.
"""

import argparse
import importlib
import shutil
import sys
import tempfile
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools"))

import numpy as np
import record
import torch
from families.checkpoint import Checkpoint, Observation
from policy_cases import SEED, Case
from safetensors.numpy import save_file

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"

# Ten times the loosest tolerance: an engine that ignored an input could not pass.
LEAST_EFFECT = 2.9e-2
LARGEST_ACTIVATION = 100


def observe(case: Case, checkpoint: Checkpoint, seed: int) -> Observation:
    random = np.random.default_rng(seed)
    frames = {
        checkpoint.camera_key(name): record.synthetic_frame(random, *size)
        for name, size in (case.given or case.cameras).items()
    }
    return record.complete(checkpoint, Observation(frames, task=case.task), seed)


def check_inputs_matter(checkpoint: Checkpoint, first: Observation, second: Observation) -> str:
    changes = {
        key: replace(first, frames=first.frames | {key: 255 - frame})
        for key, frame in first.frames.items()
    }
    for name in ("state", "environment_state"):
        if getattr(first, name) is not None:
            changes[name] = replace(first, **{name: getattr(second, name)})
    if first.task is not None:
        changes["task"] = replace(first, task="open a drawer")

    actions = checkpoint.predict(first)
    effects = {
        name: float((checkpoint.predict(changed) - actions).abs().max())
        for name, changed in changes.items()
    }
    assert min(effects.values()) > LEAST_EFFECT, f"an input hardly matters: {effects}"
    return ", ".join(f"{name.rpartition('.')[2]} {effect:.2f}" for name, effect in effects.items())


def check_scales(checkpoint: Checkpoint, observation: Observation) -> None:
    for name, parts in checkpoint.trace(observation).items():
        largest = float(torch.cat(parts).abs().max())
        if name not in ("tokens", "actions"):
            assert 0.1 < largest < LARGEST_ACTIVATION, f"{name} reaches {largest}"


def record_ticks(case: Case, checkpoint: Checkpoint, first: Observation, path: Path) -> None:
    """Only the state changes from tick to tick."""
    states, actions = [], []
    checkpoint.policy.reset()
    for tick in range(case.ticks):
        observation = replace(first, state=observe(case, checkpoint, SEED + tick).state)
        states.append(observation.state)
        actions.append(checkpoint.next_action(observation).numpy().copy())
    save_file({"states": np.array(states), "actions": np.array(actions)}, path)


def make_case(case: Case, folder: Path) -> None:
    folder.mkdir()
    case.save(folder)
    checkpoint = case.open(folder)
    observation = observe(case, checkpoint, SEED)

    check_scales(checkpoint, observation)
    effects = check_inputs_matter(checkpoint, observation, observe(case, checkpoint, SEED + 1))
    print(f"{case.name}: the actions move by {effects}")

    record.record(checkpoint, observation, folder / "recording.safetensors")
    if case.other_steps:
        other = case.open(folder, case.other_steps)
        record.record(other, observation, folder / "other_steps.safetensors")
    if case.ticks:
        record_ticks(case, checkpoint, observation, folder / "ticks.safetensors")
    case.record_more(folder, checkpoint, observation)


def replace_folder(source: Path, target: Path, *left_out: str) -> None:
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target, ignore=shutil.ignore_patterns(*left_out))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("family", help="such as act")
    parser.add_argument("cases", nargs="*", help="all of this version of LeRobot by default")
    parser.add_argument("--keep", type=Path, help="also leave the folders here, with weights")
    options = parser.parse_args()

    family = importlib.import_module(f"{options.family}_cases")
    cases = {case.name: case for case in family.CASES if case.lerobot == version("lerobot")}
    for name in set(options.cases) - set(cases):
        parser.error(f"LeRobot {version('lerobot')} has no case '{name}', only {list(cases)}")
    if not cases:
        parser.error(f"LeRobot {version('lerobot')} has no cases of {options.family}")

    torch.set_num_threads(1)
    for name in options.cases or cases:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary) / name
            make_case(cases[name], folder)
            target = FIXTURES / cases[name].group / name
            replace_folder(folder, target, "*model.safetensors", "model-*.safetensors")
            if options.keep:
                replace_folder(folder, options.keep / name)


if __name__ == "__main__":
    main()

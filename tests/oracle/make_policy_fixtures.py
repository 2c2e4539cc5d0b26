"""Saves tiny policies with LeRobot, and records it running them, into tests/fixtures/policies.

    tools/oracle-python tests/oracle/make_policy_fixtures.py [CASE...] [--keep FOLDER]

Each folder is as LeRobot wrote it, with three differences: weights.txt stands for
model.safetensors, recording.safetensors comes from tools/record.py, and some have
ticks.safetensors, with the states given to `select_action` and the actions that it returned, or
other_steps.safetensors, a recording with another num_steps.
"""

import argparse
import contextlib
import shutil
import sys
import tempfile
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "tools"))

import numpy as np
import record
import torch
from lerobot.configs import NormalizationMode
from lerobot.policies.factory import get_policy_class, make_policy_config
from lerobot.processor import AbsoluteActionsProcessorStep, RelativeActionsProcessorStep
from policy_cases import CASES, SHARED_OPTIONS, Case
from policy_folders import (
    CAMERA_PREFIX,
    QUANTILES,
    draw_statistics,
    features,
    make_processors,
    save_parts,
)
from safetensors.numpy import save_file
from seeded_weights import read_recipes, write_weights
from tiny_backbone import save_backbone

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures" / "policies"
VERSIONS = {"lerobot": "0.6.1", "transformers": "5.5.4", "torch": "2.10"}
SEED = 1

# Ten times the loosest tolerance: an engine that ignored an input could not pass.
LEAST_EFFECT = 2.9e-2
LARGEST_ACTIVATION = 100


def make_config(case: Case) -> Any:
    options = {"chunk_size": case.chunk, "n_action_steps": case.chunk}
    options |= SHARED_OPTIONS[case.policy] | case.options
    options |= features(case.cameras, case.state, case.action, case.environment)
    config = make_policy_config(case.policy, device="cpu", **options)
    for kind, mode in case.modes.items():
        config.normalization_mapping[kind] = NormalizationMode(mode)
    return config


def case_processors(case: Case, config: Any) -> Any:
    statistics = draw_statistics(config, SEED)
    for camera in case.without_statistics:
        del statistics[CAMERA_PREFIX + camera]
    if case.stuck_joint is not None:
        for joints in (statistics[record.STATE], statistics["action"]):
            for name in QUANTILES:
                joints[name][case.stuck_joint] = joints["min"][case.stuck_joint]
    before, after = make_processors(config, statistics)

    before.steps[0].rename_map = {
        CAMERA_PREFIX + source: CAMERA_PREFIX + target for source, target in case.renamed.items()
    }
    if case.action_names is not None:
        # Where pi0 has them: just outside the normaliser and its inverse.
        relative = RelativeActionsProcessorStep(True, ["gripper"], case.action_names)
        before.steps.insert(-1, relative)
        after.steps.insert(1, AbsoluteActionsProcessorStep(True, relative))
    return before, after


def save_case(case: Case, folder: Path) -> None:
    folder.mkdir(parents=True)
    if case.policy == "smolvla":
        save_backbone(folder / "backbone", case.backbone)
    with contextlib.chdir(folder):
        config = make_config(case)
        policy = get_policy_class(case.policy)(config)
        save_parts(folder, policy, *case_processors(case, config))

    def type_of(name: str) -> str:
        return next((stored for part, stored in case.types.items() if part in name), "F32")

    weights = folder / "model.safetensors"
    write_weights(weights, read_recipes(weights, type_of, case.outlier_period))


def observe(case: Case, checkpoint: record.Checkpoint, seed: int) -> record.Observation:
    random = np.random.default_rng(seed)
    frames = {
        checkpoint.camera_key(name): record.synthetic_frame(random, *size)
        for name, size in (case.given or case.cameras).items()
    }
    return record.complete(checkpoint, record.Observation(frames, task=case.task), seed)


def check_inputs_matter(
    checkpoint: record.Checkpoint, first: record.Observation, second: record.Observation
) -> str:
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


def check_scales(checkpoint: record.Checkpoint, observation: record.Observation) -> None:
    for name, parts in record.trace(checkpoint, observation).items():
        largest = float(torch.cat(parts).abs().max())
        if name not in ("tokens", "actions"):
            assert 0.1 < largest < LARGEST_ACTIVATION, f"{name} reaches {largest}"


def record_ticks(
    case: Case, checkpoint: record.Checkpoint, first: record.Observation, path: Path
) -> None:
    """Only the state changes from tick to tick."""
    states, actions = [], []
    checkpoint.policy.reset()
    for tick in range(case.ticks):
        observation = replace(first, state=observe(case, checkpoint, SEED + tick).state)
        batch = checkpoint.preprocess(observation)
        action = checkpoint.policy.select_action(batch, **record.noise_argument(observation))
        states.append(observation.state)
        actions.append(checkpoint.postprocessor(action)[0].numpy().copy())
    save_file({"states": np.array(states), "actions": np.array(actions)}, path)


def make_case(case: Case, folder: Path) -> None:
    save_case(case, folder)
    checkpoint = record.Checkpoint(folder)
    observation = observe(case, checkpoint, SEED)

    check_scales(checkpoint, observation)
    effects = check_inputs_matter(checkpoint, observation, observe(case, checkpoint, SEED + 1))
    print(f"{case.name}: the actions move by {effects}")

    record.record(checkpoint, observation, folder / "recording.safetensors")
    if case.other_steps:
        other = record.Checkpoint(folder, case.other_steps)
        record.record(other, observation, folder / "other_steps.safetensors")
    if case.ticks:
        record_ticks(case, checkpoint, observation, folder / "ticks.safetensors")


def replace_folder(source: Path, target: Path, *left_out: str) -> None:
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target, ignore=shutil.ignore_patterns(*left_out))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="all by default")
    parser.add_argument("--keep", type=Path, help="also leave the folders here, with weights")
    options = parser.parse_args()

    cases = {case.name: case for case in CASES}
    for name in set(options.cases) - set(cases):
        parser.error(f"unknown case '{name}'; expected {', '.join(cases)}")
    for package, wanted in VERSIONS.items():
        if not version(package).startswith(wanted):
            parser.error(f"{package} is {version(package)}; the fixtures need {wanted}")

    torch.set_num_threads(1)
    for name in options.cases or cases:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary) / name
            make_case(cases[name], folder)
            replace_folder(folder, FIXTURES / name, "model.safetensors")
            if options.keep:
                replace_folder(folder, options.keep / name)


if __name__ == "__main__":
    main()

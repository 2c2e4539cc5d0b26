"""Records LeRobot's real-time chunking on the tiny policies, into tests/fixtures/overlaps.

    tools/oracle-python tests/oracle/make_overlap_fixtures.py [CASE...]

The observation is that of the policy's own recording. The last chunk comes from another state,
`last_state`, and other noise. Each row of `trials` holds a delay, a horizon, a sinew_schedule and
a weight, and trial N has these tensors:

    N.left_over            the rows of the last chunk that are not yet executed, normalised
    N.anchored             the same, as LeRobot hands them to the policy
    N.normalised_actions   the new chunk, and N.actions in the robot's units
"""

import argparse
import importlib
import json
import tempfile
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import draccus
import numpy as np
import torch
from fixture_folders import FIXTURES, copy_with_weights
from lerobot.configs import RTCAttentionSchedule
from lerobot.policies.rtc import RTCConfig, reanchor_relative_rtc_prefix
from lerobot.processor import NormalizerProcessorStep, RelativeActionsProcessorStep
from make_policy_fixtures import observe  # It puts tools on the path.

# isort: split
from families.checkpoint import Checkpoint, Observation
from policy_cases import SEED
from safetensors.numpy import load_file, save_file

SCHEDULES = ["LINEAR", "EXP", "ZEROS", "ONES"]  # in the order of sinew_schedule, from 1


@dataclass
class Trial:
    rows: int  # that are left of the last chunk
    delay: int
    horizon: int
    schedule: str = "LINEAR"
    weight: float = 10

    def config(self) -> RTCConfig:
        return RTCConfig(True, RTCAttentionSchedule(self.schedule), self.weight, self.horizon)

    def numbers(self) -> list[float]:
        return [self.delay, self.horizon, SCHEDULES.index(self.schedule) + 1, self.weight]


# No setting of the first is a default, so that it can stand for a checkpoint's rtc_config.
GUIDED = [
    Trial(rows=6, delay=1, horizon=5, schedule="EXP", weight=2.5),
    Trial(rows=6, delay=2, horizon=5, weight=3),
    Trial(rows=6, delay=2, horizon=5, schedule="ZEROS", weight=4),
    Trial(rows=6, delay=2, horizon=5, schedule="ONES", weight=1),
    Trial(rows=5, delay=0, horizon=4, weight=5),
    Trial(rows=5, delay=0, horizon=4, schedule="EXP", weight=0.75),
    Trial(rows=6, delay=3, horizon=3, weight=2),
    Trial(rows=6, delay=5, horizon=3, schedule="EXP", weight=3),
    Trial(rows=3, delay=1, horizon=6, weight=3),
    Trial(rows=2, delay=4, horizon=6, schedule="ONES", weight=3),
    Trial(rows=1, delay=0, horizon=1, weight=3),
    Trial(rows=7, delay=2, horizon=10),
]

RAMPED = [
    Trial(rows=5, delay=1, horizon=4),
    Trial(rows=4, delay=0, horizon=3),
    Trial(rows=4, delay=3, horizon=3),
    Trial(rows=5, delay=4, horizon=2),
    Trial(rows=3, delay=1, horizon=6),
    Trial(rows=5, delay=2, horizon=10),
]


@dataclass
class Recording:
    family: str
    case: str
    trials: list[Trial]
    steps: int | None = None
    ramp_rate: float | None = None  # written into the checkpoint's config

    @property
    def name(self) -> str:
        return self.case + ("_ramp" if self.ramp_rate else "")


RECORDINGS = [
    Recording("smolvla", "smolvla_basic", GUIDED),
    Recording("smolvla", "smolvla_few_expert_layers", GUIDED[:3]),
    Recording("pi", "pi0_basic", GUIDED, steps=10),
    Recording("pi", "pi05_openpi", GUIDED),
    Recording("evo1", "evo1_basic", GUIDED),
    Recording("groot_n17", "groot_n17_flat", RAMPED),
    Recording("groot_n17", "groot_n17_flat", RAMPED[:2], ramp_rate=1.5),
    Recording("groot_n17", "groot_n17_nvidia", RAMPED),
]


def find_step(checkpoint: Checkpoint, kind: type) -> Any:
    steps = checkpoint.preprocessor.steps
    return next((s for s in steps if isinstance(s, kind) and getattr(s, "enabled", True)), None)


@dataclass
class Rollout:
    """The steps of LeRobot's RTCInferenceEngine, but for its zeros after a short leftover."""

    checkpoint: Checkpoint
    last: torch.Tensor
    last_in_units: torch.Tensor

    def anchor(self, trial: Trial, observation: Observation) -> torch.Tensor:
        relative = find_step(self.checkpoint, RelativeActionsProcessorStep)
        if relative is None:
            return self.last[-trial.rows :]
        normaliser = find_step(self.checkpoint, NormalizerProcessorStep)
        state = torch.tensor(observation.state)
        rows = self.last_in_units[-trial.rows :]
        return reanchor_relative_rtc_prefix(rows, state, relative, normaliser, "cpu")

    def run(self, trial: Trial, observation: Observation) -> dict[str, torch.Tensor]:
        policy = self.checkpoint.policy
        policy.config.rtc_config = trial.config()
        given = anchored = self.anchor(trial, observation)
        if hasattr(policy, "init_rtc_processor"):
            policy.init_rtc_processor()
        else:
            # GR00T starts from the last rows that it is given.
            given = anchored[: trial.horizon]

        guided = partial(
            policy.predict_action_chunk, prev_chunk_left_over=given, inference_delay=trial.delay
        )
        with patch.object(policy, "predict_action_chunk", guided):
            chunk = self.checkpoint.predict(observation)

        actions = self.checkpoint.postprocess(chunk.clone())[0]
        width = actions.shape[1]
        return {
            "left_over": self.last[-trial.rows :, :width],
            "anchored": anchored[:, :width],
            "normalised_actions": chunk[0, : len(actions), :width],
            "actions": actions,
        }


def record(recording: Recording, parent: Path) -> None:
    cases = importlib.import_module(f"{recording.family}_cases").CASES
    (case,) = (case for case in cases if case.name == recording.case)
    folder = copy_with_weights(case.name, parent)
    if recording.ramp_rate:
        config = json.loads((folder / "config.json").read_text())
        config["rtc_ramp_rate"] = recording.ramp_rate
        (folder / "config.json").write_text(json.dumps(config))

    checkpoint = case.open(folder, recording.steps)
    observation = observe(case, checkpoint, SEED)
    assert np.array_equal(observation.noise, load_file(folder / "recording.safetensors")["noise"])
    other = observe(case, checkpoint, SEED + 1)
    last = checkpoint.predict(replace(observation, state=other.state, noise=other.noise))
    rollout = Rollout(checkpoint, last[0], checkpoint.postprocess(last.clone())[0])

    tensors = {
        "trials": np.array([trial.numbers() for trial in recording.trials], np.float32),
        "solver_steps": np.array([recording.steps or 0], np.float32),
        "last_state": other.state,
    }
    for number, trial in enumerate(recording.trials):
        for name, rows in rollout.run(trial, observation).items():
            tensors[f"{number}.{name}"] = np.ascontiguousarray(rows.numpy())

    metadata = {"rtc_config": json.dumps(draccus.encode(recording.trials[0].config()))}
    save_file(tensors, FIXTURES / "overlaps" / f"{recording.name}.safetensors", metadata)
    print(f"{recording.name}: {len(recording.trials)} trials")


def main() -> None:
    recordings = {recording.name: recording for recording in RECORDINGS}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"of {', '.join(recordings)}; all by default")
    torch.set_num_threads(1)
    for name in parser.parse_args().cases or recordings:
        with tempfile.TemporaryDirectory() as temporary:
            record(recordings[name], Path(temporary))


if __name__ == "__main__":
    main()

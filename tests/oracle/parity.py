"""Compares sinew with LeRobot on full-size checkpoints and real photographs (`make parity`).

Checkpoints and recordings are made in the work folder, and reused if they are there.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
import skimage.data
from full_size import CAMERAS, POLICIES, checkpoint_folder
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.numpy import load_file

RECORDER = Path(__file__).resolve().parents[2] / "tools" / "record.py"
BACKBONE = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"
ACTION_TOLERANCES = {"f32": 1e-4, "i16": 2.9e-3}
THREAD_COUNTS = (1, 2, 5, 16)
FEWER_STEPS = (5, 3, 2, 1)
FIRST_ROWS = 10
STATE = "1.5,-20,33,8,0,12"
TASK = "Pick up the red cube, then drop it in bin 12"

# For each camera: one of scikit-image's photographs, its cropped height and width, and a format.
PHOTOGRAPHS = {
    "wrist": ("rocket", 427, 639, "jpg"),
    "front": ("chelsea", 299, 451, "png"),
    "top": ("astronaut", 509, 383, "webp"),
}


@dataclass
class Scenario:
    policy: str
    folder: Path
    recording: Path
    inputs: list[str]  # the arguments that record.py and `sinew act` share


def photograph(work: Path, camera: str) -> Path:
    name, height, width, suffix = PHOTOGRAPHS[camera]
    path = work / f"{name}.{suffix}"
    if not path.is_file():
        Image.fromarray(getattr(skimage.data, name)()[:height, :width]).save(path)
    return path


def prepare(work: Path, policy: str, cameras: int) -> Scenario:
    folder = checkpoint_folder(work, policy, cameras)
    inputs = ["--state", STATE] + (["--task", TASK] if policy == "smolvla" else [])
    for camera in CAMERAS[:cameras]:
        inputs += ["--image", f"{camera}={photograph(work, camera)}"]

    recording = work / f"{folder.name}.recording.safetensors"
    if not recording.is_file():
        command = [sys.executable, str(RECORDER), str(folder), *inputs, "--output", str(recording)]
        subprocess.run(command, check=True)
    return Scenario(policy, folder, recording, inputs)


def act(sinew: Path, scenario: Scenario, *options: str) -> np.ndarray:
    command = [str(sinew), "act", str(scenario.folder), *scenario.inputs, "--json", *options]
    noise = load_file(scenario.recording).get("noise")
    if noise is not None:
        path = scenario.recording.with_suffix(".npy")
        np.save(path, noise)
        command += ["--noise", str(path)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    return np.array(json.loads(output)["actions"], np.float32)


def report(passed: bool, what: str) -> bool:
    print(f"{'ok    ' if passed else 'FAILED'} {what}", flush=True)
    return passed


def check_stages(sinew: Path, scenario: Scenario, precision: str) -> bool:
    command = [str(sinew), "check", str(scenario.folder), "--reference", str(scenario.recording)]
    status = subprocess.run([*command, "--precision", precision], check=False).returncode
    return report(status == 0, "every stage is within its tolerance")


def normalised_errors(scenario: Scenario, actions: np.ndarray) -> np.ndarray:
    statistics = load_file(next(scenario.folder.glob("policy_postprocessor_step_*.safetensors")))
    expected = load_file(scenario.recording)["stage.actions"]
    return np.abs(actions - expected) / statistics["action.std"]


def check_actions(scenario: Scenario, precision: str, actions: np.ndarray) -> bool:
    error = normalised_errors(scenario, actions).max()
    tolerance = ACTION_TOLERANCES[precision]
    return report(error <= tolerance, f"actions from image files: {error:.1e} (limit {tolerance})")


def variations(sinew: Path, scenario: Scenario, precision: str) -> list[tuple[str, ...]]:
    """Options that must not change a byte. Portable f32 is too slow for the larger two."""
    options: list[tuple[str, ...]] = [("--threads", str(count)) for count in THREAD_COUNTS]
    options.append(("--no-fusion",))
    portable = ["portable"] if precision == "i16" or scenario.policy == "act" else []
    for isa in ["avx2", "avx512", *portable]:
        probe = [str(sinew), "info", str(scenario.folder), "--isa", isa]
        answer = subprocess.run(probe, capture_output=True, text=True, check=False)
        if answer.returncode == 0:
            options.append(("--isa", isa))
        else:
            print(f"skipped --isa {isa}: {answer.stderr.strip()}")
    return options


def check_lone_tokenizer(sinew: Path, scenario: Scenario) -> bool:
    """Without the backbone's two configs, sinew's own knowledge of them must give the same."""
    long_task = ("--task", "then box  2, " * 20 + TASK)
    expected = act(sinew, scenario, *long_task)
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(hf_hub_download(BACKBONE, "tokenizer.json"), folder)
        with patch.dict(os.environ, HF_HUB_CACHE=folder):
            actions = act(sinew, scenario, *long_task, "--tokenizer", folder)
    return report(actions.tobytes() == expected.tobytes(), "same bytes from tokenizer.json alone")


def check_first_rows(sinew: Path, scenario: Scenario, precision: str) -> bool:
    whole = act(sinew, scenario, "--precision", precision)
    first = act(sinew, scenario, "--precision", precision, "--actions", str(FIRST_ROWS))
    is_same = first.tobytes() == whole[:FIRST_ROWS].tobytes()
    return report(is_same, f"same bytes with --actions {FIRST_ROWS} in {precision}")


def print_step_costs(sinew: Path, scenario: Scenario) -> None:
    for steps in FEWER_STEPS:
        errors = normalised_errors(scenario, act(sinew, scenario, "--steps", str(steps)))
        typical = np.sqrt(np.mean(errors**2))
        print(f"--steps {steps} costs {errors.max():.3f} at most, and {typical:.3f} typically")


def check_scenario(sinew: Path, scenario: Scenario, vary: bool) -> list[bool]:
    results = []
    for precision in ACTION_TOLERANCES:
        print(f"\n== {scenario.folder.name}, {precision}", flush=True)
        actions = act(sinew, scenario, "--precision", precision)
        results.append(check_stages(sinew, scenario, precision))
        results.append(check_actions(scenario, precision, actions))
        for option in variations(sinew, scenario, precision) if vary else []:
            same = act(sinew, scenario, "--precision", precision, *option).tobytes()
            results.append(report(same == actions.tobytes(), f"same bytes with {' '.join(option)}"))
    if vary:
        results += [check_first_rows(sinew, scenario, name) for name in ("f32", "i16", "i8")]
    if vary and scenario.policy == "smolvla":
        print_step_costs(sinew, scenario)
        results.append(check_lone_tokenizer(sinew, scenario))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sinew", type=Path, help="the sinew program")
    parser.add_argument("work", type=Path, help="a folder for about 1.5 GB of checkpoints")
    parser.add_argument("--policies", nargs="+", choices=POLICIES, default=POLICIES)
    parser.add_argument("--cameras", nargs="+", type=int, choices=(1, 2, 3), default=(2, 1, 3))
    parser.add_argument("--prepare-only", action="store_true", help="do not run sinew")
    options = parser.parse_args()

    results = []
    for policy in options.policies:
        for cameras in options.cameras:
            scenario = prepare(options.work, policy, cameras)
            if not options.prepare_only:
                vary = cameras == options.cameras[0]
                results += check_scenario(options.sinew.resolve(), scenario, vary)

    if results:
        print(f"\n{sum(results)} of {len(results)} checks passed")
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()

"""Compares the T5 encoder with transformers', on trained weights, whose outliers are large.

    tools/oracle-python tests/oracle/real_t5.py BUILD_FOLDER [--stand-in FOLDER]

Each encoder goes inside an Octo of random weights, of which only the task's stages are judged.
"""

import argparse
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.numpy import save_file as save_arrays
from safetensors.torch import save_file
from shapes import octo
from shapes.writing import random_tensors
from stand_in import ON_NPU, use_stand_in
from transformers import AutoTokenizer, T5EncoderModel

SHORT = "Put the carrot on the plate."
LONG = " ".join(f"Then move block {n} to the {n + 1}th drawer, slowly." for n in range(10))

# Octo's own length, padded and cut, and one that reaches every bucket of distances.
CASES = [
    ("google-t5/t5-small", 16, [SHORT, LONG]),
    ("google-t5/t5-small", 160, [LONG]),
    ("google/flan-t5-small", 16, [SHORT]),
]
STAGES = ("tokens", "text_encoder")


def save_policy(folder: Path, name: str, encoder: T5EncoderModel, length: int) -> None:
    octo.save_settings(folder, octo.config(encoder.config.to_dict(), length, layer_count=1))
    for file in ("tokenizer.json", "tokenizer_config.json"):
        shutil.copyfile(hf_hub_download(name, file), folder / file)
    tensors = random_tensors(octo.shapes_around_t5(encoder.config.d_model, length, 1), "F32")
    tensors |= {f"{octo.TEXT_ENCODER}.{key}": x.data for key, x in encoder.named_parameters()}
    save_file(tensors, folder / "model.safetensors")


@torch.inference_mode()
def record(path: Path, name: str, encoder: T5EncoderModel, length: int, task: str) -> None:
    inputs = AutoTokenizer.from_pretrained(name)(
        task, max_length=length, padding="max_length", truncation=True, return_tensors="pt"
    )
    unjudged = np.ones((octo.CHUNK, octo.ACTIONS), np.float32)
    tensors = {
        "frame.image_primary": np.zeros((8, 8, 3), np.uint8),
        "stage.tokens": inputs["input_ids"].reshape(-1, 1).float().numpy(),
        "stage.text_encoder": encoder(**inputs).last_hidden_state[0].numpy(),
        "stage.normalised_actions": unjudged,
        "stage.actions": unjudged,
    }
    save_arrays(tensors, path, {"format": "sinew-recording-1", "task": task})


def passes(command: list[str | Path], label: str) -> bool:
    report = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
    if "stages" not in report:
        raise SystemExit(f"{label}: {report['error']}")
    stages = {stage["name"]: stage for stage in report["stages"]}
    is_passed = all(stages[name]["passed"] for name in STAGES)
    error = stages["text_encoder"]["relative_l2"]
    print(f"{label}: relative L2 {error:.1e}", "ok" if is_passed else "FAILED")
    return is_passed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--stand-in", type=Path, help="also run on the NPU's stand-in there")
    options = parser.parse_args()
    ways = {
        precision: ["--device", "cpu", "--precision", precision] for precision in ("f32", "i16")
    }
    if options.stand_in:
        use_stand_in(options.stand_in)
        ways["the NPU"] = list(ON_NPU)

    results = []
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        recording = folder / "recording.safetensors"
        check = [options.build / "sinew", "check", folder, "--reference", recording, "--json"]
        for name, length, tasks in CASES:
            encoder = T5EncoderModel.from_pretrained(name, dtype=torch.float32).eval()
            save_policy(folder, name, encoder, length)
            for task in tasks:
                record(recording, name, encoder, length, task)
                label = f"{name}, {len(task.split())} words in {length} tokens"
                results += [passes([*check, *ways[way]], f"{label}, {way}") for way in ways]
    if not all(results):
        raise SystemExit("the encoder is outside its tolerance")


if __name__ == "__main__":
    main()

"""Compares sinew's BERT with that of transformers, on the trained weights of bert-base-uncased.

    tools/oracle-python tests/oracle/real_bert.py BUILD_FOLDER

BERT is the text encoder of a TurboVLA whose last layer is zero, so that its actions are known. Each
task goes from its text through the real tokenizer, with Grounding DINO's sub-sentences or without.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import snapshot_download
from safetensors.numpy import save_file
from shapes import turbovla
from shapes.writing import random_tensors

MODEL = "google-bert/bert-base-uncased"
FILES = ["config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"]
TOLERANCES = {"f32": 1e-4, "i16": 3e-3}
SIDE = 16

STORY = (
    "Pick up the black bowl next to the ramekin, and place it on the plate. Is the café's top "
    "drawer still open? If so, put the alphabet soup inside and close it! "
)

# A task, the rows that it is padded to, and whether BERT sees sub-sentences.
CASES = [
    ("pick up the alphabet soup and place it in the basket", 21, True),
    ("Open the drawer. Is the ketchup there? Hand it over", None, True),
    ("open the top drawer and put the bowl inside", 11, True),
    (STORY * 7, 320, False),
]


def sub_sentences(ids: list[int], marks: list[int]) -> tuple[torch.Tensor, torch.Tensor]:
    """Which keys each token sees, and its position."""
    visible = torch.eye(len(ids), dtype=torch.bool)
    positions = torch.zeros(len(ids), dtype=torch.long)
    ends = [row for row in range(1, len(ids) - 1) if ids[row] in marks]
    for before, end in zip([0, *ends], ends, strict=False):
        rows = slice(before + 1, end + 1)
        visible[rows, rows] = True
        positions[rows] = torch.arange(end - before)
    return visible, positions


def record(bert: Any, tokenizer: Any, case: tuple[str, int | None, bool], path: Path) -> None:
    task, length, splits = case
    inputs = tokenizer(
        task, padding="max_length" if length else False, max_length=length, return_tensors="pt"
    )
    if splits:
        marks = tokenizer.convert_tokens_to_ids(["[CLS]", "[SEP]", ".", "?"])
        visible, positions = sub_sentences(inputs["input_ids"][0].tolist(), marks)
        inputs["attention_mask"] = torch.where(visible, 0.0, -torch.inf)[None, None]
        inputs["position_ids"] = positions[None]

    frame = np.zeros((SIDE, SIDE, 3), np.uint8)
    still = np.zeros((turbovla.HORIZON, turbovla.ACTION), np.float32)
    tensors = {
        "frame.primary_image": frame,
        "frame.wrist_image": frame,
        "state": np.zeros(turbovla.STATE, np.float32),
        "stage.tokens": inputs["input_ids"].reshape(-1, 1).float().numpy(),
        "stage.text": bert(**inputs).last_hidden_state[0].numpy(),
        "stage.normalised_actions": still,
        "stage.actions": still + np.eye(turbovla.ACTION, dtype=np.float32)[-1],
    }
    framework = f"transformers {transformers.__version__}"
    save_file(tensors, path, {"format": "sinew-recording-1", "framework": framework, "task": task})


def text_error(program: Path, folder: Path, recording: Path, precision: str) -> float:
    options = ["--reference", str(recording), "--precision", precision, "--json"]
    result = subprocess.run(
        [program, "check", folder, *options], stdout=subprocess.PIPE, text=True, check=False
    )
    stages = {stage["name"]: stage for stage in json.loads(result.stdout)["stages"]}
    if stages["tokens"]["relative_l2"] != 0:
        sys.exit("FAILED: the tokens differ")
    return float(stages["text"]["relative_l2"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    program = parser.parse_args().build / "sinew"

    torch.set_grad_enabled(False)
    source = snapshot_download(MODEL, allow_patterns=FILES)
    bert = transformers.AutoModel.from_pretrained(source).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(source)
    tensors = random_tensors(turbovla.all_but_bert(tower_width=384), "BF16")
    tensors |= {f"{turbovla.BERT}.{name}": x for name, x in bert.state_dict().items()}
    for name in ("weight", "bias"):
        tensors[f"action_head.decoder.action_projection.layers.2.{name}"].zero_()

    failures = 0
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        recording = folder / "recording"
        for case in CASES:
            task, length, splits = case
            text = {"max_length": 512, "padding_length": length, "sub_sentence_present": splits}
            turbovla.save_checkpoint(
                folder, tensors, {"text": text, "vision": {"image_size": SIDE}}
            )
            record(bert, tokenizer, case, recording)
            for precision, tolerance in TOLERANCES.items():
                error = text_error(program, folder, recording, precision)
                failures += not error <= tolerance
                print(f"{task[:40]:40} {precision}: {error:.1e}, at most {tolerance:g}")
    if failures:
        sys.exit(f"FAILED: {failures} results are outside their tolerance")


if __name__ == "__main__":
    main()

"""Compares sinew's DINOv2 with transformers', on trained weights and a photograph.

    tools/oracle-python tests/oracle/real_dino.py BUILD_FOLDER

The weights become the only tower of an OpenVLA-OFT whose other parts are tiny, and whose actions
are constant. `sinew check` then compares what all twelve layers make of each patch.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import skimage.data
import torch
from PIL import Image
from safetensors.numpy import save_file as save_arrays
from safetensors.torch import save_file
from shapes.openvla_oft import TEXT, save_tokenizer
from shapes.prismatic import ACTION, PATCH, SIDE, decoder, save_parts
from shapes.writing import linear, random_tensors, save_json, within
from transformers import Dinov2Model

MODEL = "facebook/dinov2-small"
MEAN, DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
TEXT_WIDTH, CHUNK = 64, 8
CONSTANT_ACTION = 0.5

TIMM_NAMES = {
    "embeddings.patch_embeddings.projection": "patch_embed.proj",
    "embeddings.cls_token": "cls_token",
    "encoder.layer": "blocks",
    "attention.output.dense": "attn.proj",
    "layer_scale1.lambda1": "ls1.scale_factor",
    "layer_scale2.lambda1": "ls2.scale_factor",
}


def as_timm(model: Dinov2Model) -> dict[str, torch.Tensor]:
    """The table of positions is resized once, as timm does when it loads one."""
    tokens = torch.zeros(1, 1 + (SIDE // PATCH) ** 2, model.config.hidden_size)
    tensors = {"pos_embed": model.embeddings.interpolate_pos_encoding(tokens, SIDE, SIDE)}

    stored = model.state_dict()
    for name, tensor in stored.items():
        if "attention.attention.query" in name:
            parts = [stored[name.replace("query", kind)] for kind in ("query", "key", "value")]
            name, tensor = name.replace("attention.attention.query", "attn.qkv"), torch.cat(parts)
        for theirs, ours in TIMM_NAMES.items():
            name = name.replace(theirs, ours)
        if not name.startswith(("embeddings", "layernorm")) and "attention" not in name:
            tensors[name] = tensor
    return {f"vision_backbone.featurizer.{name}": x.contiguous() for name, x in tensors.items()}


def save_policy(folder: Path, model: Dinov2Model) -> None:
    text = TEXT | {"hidden_size": TEXT_WIDTH, "intermediate_size": 1, "num_hidden_layers": 1}
    config = {
        "model_type": "openvla",
        "image_sizes": [SIDE],
        "timm_model_ids": ["vit_small_patch14_dinov2.lvd142m"],
        "tower_layers": [model.config.num_hidden_layers],
        "text_config": text,
    }
    save_json(folder / "config.json", config)
    save_json(folder / "preprocessor_config.json", {"means": [MEAN], "stds": [DEVIATION]})
    save_tokenizer(folder)

    rest = within("language_model", decoder(text))
    rest |= linear("projector.fc1", model.config.hidden_size, TEXT_WIDTH)
    rest |= linear("projector.fc2", TEXT_WIDTH, TEXT_WIDTH)
    save_file(as_timm(model) | random_tensors(rest, "F32"), folder / "model.safetensors")

    save_parts(folder, TEXT_WIDTH, 0, {}, lambda *_: (0, 0))
    (folder / "proprio_projector--checkpoint.pt").unlink()
    path = folder / "action_head--checkpoint.pt"
    bias = torch.full([ACTION], CONSTANT_ACTION)
    torch.save(torch.load(path) | {"module.model.fc2.bias": bias}, path)
    action = {"q01": [-1] * ACTION, "q99": [1] * ACTION}
    save_json(folder / "dataset_statistics.json", {"photograph": {"action": action}})


def record(path: Path, model: Dinov2Model) -> None:
    frame = np.array(Image.fromarray(skimage.data.astronaut()).resize((SIDE, SIDE)))
    pixels = torch.tensor((frame / 255 - MEAN) / DEVIATION, dtype=torch.float32)
    last = model.encoder(model.embeddings(pixels.permute(2, 0, 1)[None])).last_hidden_state

    actions = np.full((CHUNK, ACTION), CONSTANT_ACTION, np.float32)
    tensors = {
        "frame.full_image": frame,
        "stage.tower": last[0, 1:].contiguous().numpy(),
        "stage.normalised_actions": actions,
        "stage.actions": actions.copy(),
    }
    metadata = {"format": "sinew-recording-1", "framework": MODEL, "task": "pick up the cube"}
    save_arrays(tensors, path, metadata)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="the folder that holds the sinew program")
    sinew = parser.parse_args().build.resolve() / "sinew"

    torch.set_grad_enabled(False)
    model = Dinov2Model.from_pretrained(MODEL).eval()
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        recording = folder / "recording.safetensors"
        save_policy(folder, model)
        record(recording, model)

        for precision in ("f32", "i16"):
            options = ["--embodiment", "libero,cameras=1,crop=no", "--precision", precision]
            command = [str(sinew), "check", temporary, "--reference", str(recording), *options]
            if subprocess.run(command, check=False).returncode != 0:
                sys.exit(f"FAILED: {MODEL} in {precision}")


if __name__ == "__main__":
    main()

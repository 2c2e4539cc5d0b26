"""GR00T N1.6 at the size of nvidia/GR00T-N1.6-3B, set up for LIBERO's two cameras."""

import json
import math
from pathlib import Path

from seeded_weights import distribution
from tiny_eagle import SPECIAL_TOKENS, TinyEagle

from shapes.writing import Shapes, layers, linear, norm, save_json, save_shards, within

TOWER, TEXT, DIT, HIDDEN = 1152, 2048, 1536, 1024
EMBODIMENTS, PADDED, HORIZON = 32, 128, 50
VOCABULARY, PICTURE_TOKEN = 151680, 151669
GROUPS = ("x", "y", "z", "roll", "pitch", "yaw", "gripper")


def tower() -> Shapes:
    layer = norm("layer_norm1", TOWER) | norm("layer_norm2", TOWER)
    for name in ("q", "k", "v", "out"):
        layer |= linear(f"self_attn.{name}_proj", TOWER, TOWER)
    layer |= linear("mlp.fc1", TOWER, 4304) | linear("mlp.fc2", 4304, TOWER)
    shapes = linear("embeddings.patch_embedding", 3 * 14 * 14, TOWER)
    shapes |= {"embeddings.position_embedding.weight": [256, TOWER]}
    return shapes | layers("encoder.layers", 27, layer) | norm("post_layernorm", TOWER)


def decoder(vocabulary: int) -> Shapes:
    layer: Shapes = {}
    for name, inputs, outputs in (
        ("self_attn.q_proj", TEXT, TEXT),
        ("self_attn.k_proj", TEXT, 1024),
        ("self_attn.v_proj", TEXT, 1024),
        ("self_attn.o_proj", TEXT, TEXT),
        ("mlp.gate_proj", TEXT, 6144),
        ("mlp.up_proj", TEXT, 6144),
        ("mlp.down_proj", 6144, TEXT),
    ):
        layer |= linear(name, inputs, outputs, has_bias=False)
    layer |= {f"self_attn.{name}_norm.weight": [128] for name in "qk"}
    layer |= {f"{name}_layernorm.weight": [TEXT] for name in ("input", "post_attention")}
    ends = {"embed_tokens.weight": [vocabulary, TEXT], "norm.weight": [TEXT]}
    return ends | layers("layers", 16, layer)


def block(width: int, context: int) -> Shapes:
    shapes = linear("attn1.to_q", width, width) | linear("attn1.to_out.0", width, width)
    shapes |= linear("attn1.to_k", context, width) | linear("attn1.to_v", context, width)
    return shapes | linear("ff.net.0.proj", width, 4 * width) | linear("ff.net.2", 4 * width, width)


def head(padded: int) -> Shapes:
    shapes = norm("vlln", TEXT) | {"position_embedding.weight": [1024, DIT]}
    for name, inputs, outputs in (
        ("state_encoder.layer1", padded, HIDDEN),
        ("state_encoder.layer2", HIDDEN, DIT),
        ("action_encoder.W1", padded, DIT),
        ("action_encoder.W2", 2 * DIT, DIT),
        ("action_encoder.W3", DIT, DIT),
        ("action_decoder.layer1", HIDDEN, HIDDEN),
        ("action_decoder.layer2", HIDDEN, padded),
    ):
        shapes |= {f"{name}.W": [EMBODIMENTS, inputs, outputs], f"{name}.b": [EMBODIMENTS, outputs]}

    times = linear("linear_1", 256, DIT) | linear("linear_2", DIT, DIT)
    dit = within("timestep_encoder.timestep_embedder", times)
    for index in range(32):
        own = block(DIT, DIT if index % 2 else TEXT) | linear("norm1.linear", DIT, 2 * DIT)
        dit |= within(f"transformer_blocks.{index}", own)
    dit |= linear("proj_out_1", DIT, 2 * DIT) | linear("proj_out_2", DIT, HIDDEN)
    return shapes | within("model", dit)


def spread_of(name: str, shape: list[int]) -> tuple[float, float]:
    if name.endswith(".b"):
        return 0, 0.2
    if name.endswith(".W"):
        return 0, math.sqrt(3 / shape[1])
    return distribution(name.replace("backbone.", "").replace("action_head.", ""), shape)


def save_processor(folder: Path, tag: str, settings: dict[str, object]) -> None:
    def ranges(gripper: int) -> dict[str, dict[str, list[float]]]:
        ends = {"min": -1.0, "max": 1.0, "q01": -0.9, "q99": 0.9, "mean": 0.0, "std": 0.3}
        sizes = dict.fromkeys(GROUPS, 1) | {"gripper": gripper}
        return {key: {name: [x] * size for name, x in ends.items()} for key, size in sizes.items()}

    modalities = {
        "video": {"delta_indices": [0], "modality_keys": ["image", "wrist_image"]},
        "state": {"delta_indices": [0], "modality_keys": GROUPS},
        "action": {"delta_indices": list(range(16)), "modality_keys": GROUPS},
    }
    views = {"use_albumentations": True, "shortest_image_edge": 256, "crop_fraction": 0.95}
    settings = {"modality_configs": {tag: modalities}} | views | settings
    save_json(folder / "processor_config.json", {"processor_kwargs": settings})
    save_json(folder / "statistics.json", {tag: {"state": ranges(2), "action": ranges(1)}})
    save_json(folder / "embodiment_id.json", {tag: 2})


def save_tokenizer(folder: Path) -> None:
    """A small one, with spare pieces up to the place of the published picture token."""
    folder.mkdir()
    TinyEagle().save_tokenizer(folder)
    first = PICTURE_TOKEN - SPECIAL_TOKENS.index("<IMG_CONTEXT>")
    pieces = json.loads((folder / "vocab.json").read_text())
    pieces |= {f"spare{index}": index for index in range(len(pieces), first)}
    save_json(folder / "vocab.json", pieces)

    settings = json.loads((folder / "tokenizer_config.json").read_text())
    added = settings["added_tokens_decoder"].values()
    settings["added_tokens_decoder"] = dict(enumerate(added, first))
    save_json(folder / "tokenizer_config.json", settings)


def save(folder: Path) -> None:
    sizes = {"max_state_dim": PADDED, "max_action_dim": PADDED, "action_horizon": HORIZON}
    save_json(folder / "config.json", {"model_type": "Gr00tN1d6"} | sizes)
    save_processor(folder, "libero_panda", {"letter_box_transform": False})
    save_tokenizer(folder / "tokenizer")

    connector = norm("0", 4 * TOWER) | linear("1", 4 * TOWER, TEXT) | linear("3", TEXT, TEXT)
    eagle = within("vision_model.vision_model", tower()) | within("mlp1", connector)
    eagle |= within("language_model.model", decoder(VOCABULARY))
    shapes = within("backbone.model", eagle) | within("action_head", head(PADDED))
    save_shards(folder, shapes, "BF16", spread_of)

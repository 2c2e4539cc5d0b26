"""Evo-1 as its authors save it, over InternVL3-1B, for LIBERO."""

from pathlib import Path

import torch
from tokenizers import ByteLevelBPETokenizer

from shapes.writing import Shapes, layers, linear, norm, random_tensors, save_json, within

TOWER, WIDTH, HIDDEN, VOCABULARY = 1024, 896, 1024, 151674
HORIZON, PADDED = 50, 24

# Each word becomes one token, so that a prompt is about as long as in Qwen's vocabulary.
WORDS = "Image-1: \nImage-2: \nImage-3: \npick up the cube and put it in the box"

VISION = {
    **{"hidden_size": TOWER, "intermediate_size": 4096, "num_attention_heads": 16},
    **{"num_hidden_layers": 24, "image_size": 448, "patch_size": 14},
    **{"norm_type": "layer_norm", "qkv_bias": True, "qk_normalization": False},
}
TEXT = {
    **{"model_type": "qwen2", "hidden_size": WIDTH, "intermediate_size": 4864},
    **{"num_attention_heads": 14, "num_key_value_heads": 2, "num_hidden_layers": 24},
    **{"vocab_size": VOCABULARY, "rope_theta": 1e6},
}


def tower() -> Shapes:
    layer = norm("norm1", TOWER) | norm("norm2", TOWER) | {"ls1": [TOWER], "ls2": [TOWER]}
    layer |= linear("attn.qkv", TOWER, 3 * TOWER) | linear("attn.proj", TOWER, TOWER)
    layer |= linear("mlp.fc1", TOWER, 4096) | linear("mlp.fc2", 4096, TOWER)
    embeddings = {"class_embedding": [1, 1, TOWER], "position_embedding": [1, 1025, TOWER]}
    embeddings |= {"patch_embedding.weight": [TOWER, 3, 14, 14], "patch_embedding.bias": [TOWER]}
    return within("embeddings", embeddings) | layers("encoder.layers", 24, layer)


def decoder() -> Shapes:
    layer = norm("input_layernorm", WIDTH, False) | norm("post_attention_layernorm", WIDTH, False)
    for name, outputs in (("q", WIDTH), ("k", 128), ("v", 128), ("o", WIDTH)):
        layer |= linear(f"self_attn.{name}_proj", WIDTH, outputs, name != "o")
    for name, sides in (("gate", (WIDTH, 4864)), ("up", (WIDTH, 4864)), ("down", (4864, WIDTH))):
        layer |= linear(f"mlp.{name}_proj", *sides, False)
    table = {"embed_tokens.weight": [VOCABULARY, WIDTH]}
    return table | layers("layers", 14, layer) | norm("norm", WIDTH, False)


def head() -> Shapes:
    block = norm("norm1", WIDTH) | norm("norm2", WIDTH) | linear("attn.out_proj", WIDTH, WIDTH)
    block |= {"attn.in_proj_weight": [3 * WIDTH, WIDTH], "attn.in_proj_bias": [3 * WIDTH]}
    block |= linear("ff.0", WIDTH, 4 * WIDTH) | linear("ff.2", 4 * WIDTH, WIDTH)

    shapes = layers("transformer_blocks", 8, block) | norm("norm_out", WIDTH)
    shapes |= linear("seq_pool_proj", HORIZON * WIDTH, WIDTH)
    shapes |= {"time_pos_enc.pe": [1, 1000, WIDTH]}
    shapes |= {"action_encoder.pos_encoding.pe": [1, HORIZON, WIDTH]}
    for name, inputs, outputs in (
        ("action_encoder.W1", PADDED, WIDTH),
        ("action_encoder.W2", WIDTH, WIDTH),
        ("action_encoder.W3", WIDTH, WIDTH),
        ("state_encoder.fc1", PADDED, HIDDEN),
        ("state_encoder.fc2", HIDDEN, WIDTH),
        ("mlp_head.fc1", WIDTH, HIDDEN),
        ("mlp_head.fc2", HIDDEN, HORIZON * PADDED),
    ):
        shapes |= linear(f"{name}.linear", inputs, outputs)
    return shapes


def save_backbone(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    tokenizer = ByteLevelBPETokenizer(unicode_normalizer="nfc")
    tokenizer.train_from_iterator([WORDS], min_frequency=1, show_progress=False)
    tokenizer.add_special_tokens(["<|endoftext|>", "<img>", "</img>", "<IMG_CONTEXT>"])
    tokenizer.save(str(folder / "tokenizer.json"))
    save_json(folder / "tokenizer_config.json", {"pad_token": "<|endoftext|>"})

    parts = {"vision_config": VISION, "llm_config": TEXT}
    save_json(folder / "config.json", {"model_type": "internvl_chat", "ps_version": "v2"} | parts)


def save(folder: Path) -> None:
    save_backbone(folder / "backbone")
    config = {"vlm_name": "backbone", "action_head": "flowmatching", "horizon": HORIZON}
    sizes = {"per_action_dim": PADDED, "state_dim": PADDED, "action_dim": HORIZON * PADDED}
    save_json(folder / "config.json", config | sizes)

    vectors = {"observation.state": 8, "action": 7}
    ranges = {name: {"min": [-1] * size, "max": [1] * size} for name, size in vectors.items()}
    save_json(folder / "norm_stats.json", {"franka": ranges})

    projector = norm("0", 4 * TOWER) | linear("1", 4 * TOWER, WIDTH) | linear("3", WIDTH, WIDTH)
    backbone = within("vision_model", tower()) | within("mlp1", projector)
    backbone |= within("language_model.model", decoder())
    shapes = within("embedder.model", backbone) | within("action_head", head())
    torch.save({"module": random_tensors(shapes, "BF16")}, folder / "mp_rank_00_model_states.pt")

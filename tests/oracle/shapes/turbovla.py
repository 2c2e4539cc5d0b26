"""TurboVLA as it is published for LIBERO: DINOv3 ViT-B/16 and BERT base, in one archive."""

import string
from pathlib import Path
from typing import Any

import torch

from shapes.writing import Shapes, layers, linear, norm, random_tensors, save_json, within

BERT = "text_encoder.bert"
VOCABULARY = 30522
WIDTH, INNER, VIEWS, STATE, HORIZON, ACTION = 256, 1024, 2, 8, 12, 7
SPECIAL_IDS = {"[PAD]": 0, "[UNK]": 100, "[CLS]": 101, "[SEP]": 102, ".": 1012, "?": 1029}
WORDS = "pick up the cube and put it in box"


def tower(width: int, depth: int) -> Shapes:
    layer = norm("norm1", width) | norm("norm2", width)
    for name in "qkvo":
        layer |= linear(f"attention.{name}_proj", width, width, has_bias=name != "k")
    layer |= linear("mlp.up_proj", width, 4 * width) | linear("mlp.down_proj", 4 * width, width)
    layer |= {"layer_scale1.lambda1": [width], "layer_scale2.lambda1": [width]}
    embeddings = {
        "cls_token": [1, 1, width],
        "mask_token": [1, 1, width],
        "register_tokens": [1, 4, width],
        "patch_embeddings.weight": [width, 3, 16, 16],
        "patch_embeddings.bias": [width],
    }
    return within("embeddings", embeddings) | layers("layer", depth, layer) | norm("norm", width)


def bert(width: int = 768) -> Shapes:
    layer = norm("attention.output.LayerNorm", width) | norm("output.LayerNorm", width)
    for name in ("self.query", "self.key", "self.value", "output.dense"):
        layer |= linear(f"attention.{name}", width, width)
    layer |= linear("intermediate.dense", width, 4 * width)
    layer |= linear("output.dense", 4 * width, width)

    tables = {"word": VOCABULARY, "position": 512, "token_type": 2}
    shapes = {f"embeddings.{name}_embeddings.weight": [n, width] for name, n in tables.items()}
    shapes |= norm("embeddings.LayerNorm", width) | linear("pooler.dense", width, width)
    return shapes | layers("encoder.layer", 12, layer)


def transformer_layer(attentions: list[str], hidden: int) -> Shapes:
    shapes = linear("linear1", WIDTH, hidden) | linear("linear2", hidden, WIDTH)
    for name in attentions:
        stacked = {"in_proj_weight": [3 * WIDTH, WIDTH], "in_proj_bias": [3 * WIDTH]}
        shapes |= within(name, stacked | linear("out_proj", WIDTH, WIDTH))
    for number in range(1, len(attentions) + 2):
        shapes |= norm(f"norm{number}", WIDTH)
    return shapes


def interaction() -> Shapes:
    fusion: Shapes = {}
    for side in "vl":
        fusion |= norm(f"layer_norm_{side}", WIDTH) | {f"gamma_{side}": [WIDTH]}
        fusion |= linear(f"attn.{side}_proj", WIDTH, INNER)
        fusion |= linear(f"attn.values_{side}_proj", WIDTH, INNER)
        fusion |= linear(f"attn.out_{side}_proj", INNER, WIDTH)
    text = transformer_layer(["self_attn"], INNER)
    return layers("fusion_layers", 6, fusion) | layers("text_layers", 6, text)


def action_head() -> Shapes:
    state = norm("net.0", STATE) | linear("net.1", STATE, 256) | linear("net.4", 256, 2 * WIDTH)
    state |= {"position": [1, 2, WIDTH]} | norm("output_norm", WIDTH)

    decoder = layers("decoder.layers", 3, transformer_layer(["self_attn", "multihead_attn"], 2048))
    decoder |= {"action_queries.weight": [HORIZON, WIDTH]}
    for index, sizes in enumerate([(WIDTH, 512), (512, 512), (512, ACTION)]):
        decoder |= linear(f"action_projection.layers.{index}", *sizes)
    return within("state_projection", state) | within("decoder", decoder)


def all_but_bert(tower_width: int = 768) -> Shapes:
    projection = norm("input_norm", tower_width) | norm("output_norm", WIDTH)
    projection |= linear("mlp.0", tower_width, 4 * WIDTH) | linear("mlp.3", 4 * WIDTH, WIDTH)
    projection |= linear("skip", tower_width, WIDTH, has_bias=False)
    return (
        within("vision_encoder.backbone", tower(tower_width, 12))
        | within("vision_projection", projection)
        | {"view_embedding": [1, VIEWS, WIDTH]}
        | linear("text_encoder.text_projection", 768, WIDTH)
        | within("vision_language_interaction", interaction())
        | within("action_head", action_head())
    )


def save_checkpoint(folder: Path, tensors: dict[str, torch.Tensor], config: Any) -> None:
    archive = folder / "checkpoints" / "libero" / "turbovla_libero.pth"
    archive.parent.mkdir(parents=True, exist_ok=True)
    torch.save({"model_state_dict": tensors, "model_config": config}, archive)

    state = {"mean": [0.1] * STATE, "std": [0.5] * STATE}
    action = {"min": [-0.9] * ACTION, "max": [0.9] * ACTION}
    statistics = {"libero_all4_no_noops": {"proprio": state, "action": action}}
    save_json(folder / "libero_all4_stats.json", statistics)


def save_tokenizer(folder: Path) -> None:
    tokens = [f"[unused{index}]" for index in range(VOCABULARY)]
    letters = [start + letter for start in ("", "##") for letter in string.ascii_lowercase]
    pieces = [*letters, *WORDS.split(), "[MASK]"]
    tokens[2000 : 2000 + len(pieces)] = pieces
    for token, index in SPECIAL_IDS.items():
        tokens[index] = token

    folder.mkdir(exist_ok=True)
    (folder / "vocab.txt").write_text("\n".join(tokens) + "\n")
    settings = {"tokenizer_class": "BertTokenizer", "do_lower_case": True}
    save_json(folder / "tokenizer_config.json", settings)


def save(folder: Path) -> None:
    tensors = random_tensors(all_but_bert() | within(BERT, bert()), "F32")
    text = {"model_name_or_path": "tokenizer", "padding_length": 21}
    save_checkpoint(folder, tensors, {"name": "TurboVLA", "text": text})
    save_tokenizer(folder / "tokenizer")

"""What the folders of OpenVLA-OFT and of the policies that grew from its code share."""

from pathlib import Path
from typing import Any

import torch
from seeded_weights import distribution

from shapes.writing import (
    Distribution,
    Shapes,
    layers,
    linear,
    norm,
    random_tensors,
    save_json,
    save_shards,
    within,
)

DINO, SIGLIP = 1024, 1152
SIDE, PATCH = 224, 14
ACTION, STATE = 7, 8  # LIBERO's


def mlp(width: int, hidden: int) -> Shapes:
    return linear("mlp.fc1", width, hidden) | linear("mlp.fc2", hidden, width)


def tower(width: int, hidden: int, depth: int, more_of_a_block: Shapes) -> Shapes:
    block = norm("norm1", width) | norm("norm2", width) | mlp(width, hidden)
    block |= linear("attn.qkv", width, 3 * width) | linear("attn.proj", width, width)
    start = {
        "patch_embed.proj.weight": [width, 3, PATCH, PATCH],
        "patch_embed.proj.bias": [width],
        "pos_embed": [1, (SIDE // PATCH) ** 2, width],
    }
    return start | layers("blocks", depth, block | more_of_a_block) | norm("norm", width)


def towers() -> Shapes:
    dino = tower(DINO, 4096, 24, {"ls1.scale_factor": [DINO], "ls2.scale_factor": [DINO]})
    dino |= {"cls_token": [1, 1, DINO], "reg_token": [1, 4, DINO]}

    pool = {"latent": [1, 1, SIGLIP]} | norm("norm", SIGLIP) | mlp(SIGLIP, 4304)
    pool |= linear("q", SIGLIP, SIGLIP) | linear("kv", SIGLIP, 2 * SIGLIP)
    pool |= linear("proj", SIGLIP, SIGLIP)
    siglip = tower(SIGLIP, 4304, 27, {}) | within("attn_pool", pool)
    return within("featurizer", dino) | within("fused_featurizer", siglip)


def decoder(text: dict[str, Any]) -> Shapes:
    width, hidden = text["hidden_size"], text["intermediate_size"]
    keys = width // text["num_attention_heads"] * text["num_key_value_heads"]
    layer = norm("input_layernorm", width, False) | norm("post_attention_layernorm", width, False)
    for kind, outputs in (("q", width), ("k", keys), ("v", keys)):
        layer |= linear(f"self_attn.{kind}_proj", width, outputs, text["model_type"] == "qwen2")
    layer |= linear("self_attn.o_proj", width, width, False)
    layer |= linear("mlp.gate_proj", width, hidden, False)
    layer |= linear("mlp.up_proj", width, hidden, False)
    layer |= linear("mlp.down_proj", hidden, width, False)

    shapes = {"model.embed_tokens.weight": [text["vocab_size"], width]}
    shapes |= layers("model.layers", text["num_hidden_layers"], layer)
    shapes |= norm("model.norm", width, False)
    if not text.get("tie_word_embeddings"):
        shapes |= linear("lm_head", width, text["vocab_size"], False)
    return shapes


def backbone_shapes(text: dict[str, Any]) -> Shapes:
    """`text` is the config's text_config."""
    width, joined = text["hidden_size"], DINO + SIGLIP
    projector = linear("fc1", joined, 4 * joined) | linear("fc2", 4 * joined, width)
    projector |= linear("fc3", width, width)
    shapes = within("vision_backbone", towers()) | within("projector", projector)
    return shapes | within("language_model", decoder(text))


def spread_of(name: str, shape: list[int]) -> tuple[float, float]:
    if name.endswith("scale_factor"):
        return 0.5, 0.3
    if name.endswith(("_token", "action_queries.weight")):
        return 0, 1
    return distribution(name, shape)


def save_parts(
    folder: Path, width: int, blocks: int, block: Shapes, distribution_of: Distribution = spread_of
) -> None:
    """The two .pt files and the statistics. `block` is one block of the action head."""
    head = norm("layer_norm1", ACTION * width) | linear("fc1", ACTION * width, width)
    head |= layers("mlp_resnet_blocks", blocks, block)
    head |= norm("layer_norm2", width) | linear("fc2", width, ACTION)
    state = linear("fc1", STATE, width) | linear("fc2", width, width)
    for part, shapes in (("action_head", within("model", head)), ("proprio_projector", state)):
        tensors = random_tensors(within("module", shapes), "BF16", distribution_of)
        torch.save(tensors, folder / f"{part}--checkpoint.pt")

    levels = {"mean": 0, "std": 0.4, "min": -1.2, "max": 1.2, "q01": -0.9, "q99": 0.9}
    action = {name: [level] * ACTION for name, level in levels.items()}
    dataset = {
        "action": action | {"mask": [True] * (ACTION - 1) + [False]},
        "proprio": {name: [level] * STATE for name, level in levels.items()},
    }
    save_json(folder / "dataset_statistics.json", {"libero_object_no_noops": dataset})


def save_backbone(folder: Path, name: str, text: dict[str, Any], more: Shapes) -> None:
    """The config, the processor's settings and the shards. `name` is the llm_backbone_id."""
    shared = {"use_fused_vision_backbone": True, "image_resize_strategy": "resize-naive"}
    config = {
        "model_type": "openvla",
        "vision_backbone_id": "dinosiglip-vit-so-224px",
        "timm_model_ids": [
            "vit_large_patch14_reg4_dinov2.lvd142m",
            "vit_so400m_patch14_siglip_224",
        ],
        "image_sizes": [SIDE, SIDE],
        "llm_backbone_id": name,
        "text_config": text,
    }
    save_json(folder / "config.json", config | shared)

    # The published processor has ImageNet's, rounded to bf16.
    processor = {
        "image_processor_type": "PrismaticImageProcessor",
        "input_sizes": [[3, SIDE, SIDE]] * 2,
        "interpolations": ["bicubic"] * 2,
        "means": [[0.484375, 0.455078125, 0.40625], [0.5] * 3],
        "stds": [[0.228515625, 0.2236328125, 0.224609375], [0.5] * 3],
    }
    save_json(folder / "preprocessor_config.json", processor | shared)
    save_shards(folder, backbone_shapes(text) | more, "BF16", spread_of)

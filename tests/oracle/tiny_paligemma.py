"""Small networks in place of those that LeRobot's pi0 and pi0.5 hard-code, and a tokenizer."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import patch

from tokenizers import Tokenizer, models, normalizers, processors

SPECIAL_TOKENS = ["<pad>", "<eos>", "<bos>", "<unk>", "<mask>"]
LETTERS = "▁\n,-:;0123456789ASTabcdeiknopstuh"
MERGES = ("▁ t", "h e", "▁t he", "▁ c", "u b", "ub e", "▁c ube", "t a", "ta t", "tat e", "▁ -")
PIECES = [
    *SPECIAL_TOKENS,
    *(f"<0x{byte:02X}>" for byte in range(256)),
    *LETTERS,
    *(merge.replace(" ", "") for merge in MERGES),
]


@dataclass
class Sizes:
    patch_size: int = 7
    tower_width: int = 48
    tower_heads: int = 16  # any other count has to be in a config.json
    tower_hidden: int = 53
    tower_layers: int = 2
    text_width: int = 70
    text_hidden: int = 101
    expert_width: int = 38
    expert_hidden: int = 45
    heads: int = 8
    head_size: int = 10
    layers: int = 3


def save_tokenizer(folder: Path, sizes: Sizes) -> None:
    """Like Gemma's, it has a piece for each digit, falls back to bytes and starts with <bos>."""
    vocabulary = {piece: i for i, piece in enumerate(PIECES)}
    merges = [tuple(merge.split(" ")) for merge in MERGES]
    model = models.BPE(vocabulary, merges, unk_token="<unk>", fuse_unk=True, byte_fallback=True)
    tokenizer = Tokenizer(model)
    tokenizer.normalizer = normalizers.Replace(" ", "▁")
    tokenizer.add_special_tokens(SPECIAL_TOKENS)
    tokenizer.post_processor = processors.TemplateProcessing(
        single="<bos> $A", special_tokens=[("<bos>", vocabulary["<bos>"])]
    )

    folder.mkdir()
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    settings = {"tokenizer_class": "GemmaTokenizer", "add_bos_token": True, "pad_token": "<pad>"}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    if sizes.tower_heads != Sizes.tower_heads:
        tower = {"hidden_size": sizes.tower_width, "num_attention_heads": sizes.tower_heads}
        config = {"model_type": "paligemma", "vision_config": tower}
        (folder / "config.json").write_text(json.dumps(config))


def shrink_tower(tower: Any, sizes: Sizes) -> None:
    tower.patch_size = sizes.patch_size
    tower.hidden_size = sizes.tower_width
    tower.num_attention_heads = sizes.tower_heads
    tower.intermediate_size = sizes.tower_hidden
    tower.num_hidden_layers = sizes.tower_layers
    tower.projection_dim = sizes.text_width


def shrink_gemma(gemma: Any, sizes: Sizes, width: int, hidden: int) -> None:
    gemma.vocab_size = len(PIECES)
    gemma.hidden_size = width
    gemma.intermediate_size = hidden
    gemma.num_attention_heads = sizes.heads
    gemma.head_dim = sizes.head_size
    gemma.num_hidden_layers = sizes.layers


def shrink_networks(
    stack: ExitStack, module: ModuleType, sizes: Sizes, backbone: str, expert: str
) -> None:
    """`backbone` and `expert` name the classes with which `module` builds the two."""
    make_backbone: Callable[..., Any] = getattr(module, backbone)
    make_expert: Callable[..., Any] = getattr(module, expert)

    def small_backbone(config: Any) -> Any:
        config.hidden_size = sizes.text_width
        shrink_tower(config.vision_config, sizes)
        shrink_gemma(config.text_config, sizes, sizes.text_width, sizes.text_hidden)
        return make_backbone(config=config)

    def small_expert(config: Any) -> Any:
        shrink_gemma(config, sizes, sizes.expert_width, sizes.expert_hidden)
        return make_expert(config=config)

    stack.enter_context(patch.object(module, backbone, small_backbone))
    stack.enter_context(patch.object(module, expert, small_expert))

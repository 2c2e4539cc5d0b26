"""A SmolVLM folder without weights: a small config, a processor and a byte-level tokenizer."""

from dataclasses import dataclass
from pathlib import Path

import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers
from transformers import (
    PreTrainedTokenizerFast,
    SmolVLMConfig,
    SmolVLMImageProcessor,
    SmolVLMProcessor,
)

MERGES = ("Ġ t", "h e", "Ġt he", "Ġ c", "u b", "ub e", "Ġc ube", "i c", "ic k", "i n")
PAD_TOKEN = "<|im_end|>"
NAMED_TOKENS = {
    "global_image_token": "<global-img>",
    "fake_image_token": "<fake_token_around_image>",
    "image_token": "<image>",
    "video_token": "<video>",
    "end_of_utterance_token": "<end_of_utterance>",
}


@dataclass
class Backbone:
    image_size: int = 32
    patch_size: int = 8
    scale_factor: int = 2
    tower_width: int = 36
    tower_heads: int = 3
    tower_hidden: int = 53
    tower_layers: int = 2
    text_width: int = 72
    heads: int = 6
    key_heads: int = 2
    head_size: int = 12
    text_hidden: int = 101
    text_layers: int = 4
    truncation_side: str = "right"
    isolates_digits: bool = False  # as SmolVLM2's does, though only in transformers 4


def byte_tokenizer(isolates_digits: bool = False) -> Tokenizer:
    merges = [tuple(merge.split()) for merge in MERGES]
    if isolates_digits:
        merges.append(("Ġ", "Ġ"))
    pieces = [*sorted(pre_tokenizers.ByteLevel.alphabet()), *map("".join, merges)]
    tokenizer = Tokenizer(models.BPE({piece: i for i, piece in enumerate(pieces)}, merges))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    if isolates_digits:
        steps = [pre_tokenizers.Digits(individual_digits=True), tokenizer.pre_tokenizer]
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def make_tokenizer(truncation_side: str, isolates_digits: bool = False) -> PreTrainedTokenizerFast:
    kind = transformers.GPT2TokenizerFast if isolates_digits else PreTrainedTokenizerFast
    return kind(
        tokenizer_object=byte_tokenizer(isolates_digits),
        pad_token=PAD_TOKEN,
        extra_special_tokens=NAMED_TOKENS,
        truncation_side=truncation_side,
    )


def save_backbone(folder: Path, sizes: Backbone) -> None:
    tokenizer = make_tokenizer(sizes.truncation_side, sizes.isolates_digits)
    if hasattr(transformers, "SmolVLMVideoProcessor"):
        video = transformers.SmolVLMVideoProcessor()
        processor = SmolVLMProcessor(SmolVLMImageProcessor(), tokenizer, video)
    else:  # as beside LeRobot 0.3
        sampling = {"video_size": {"longest_edge": 512}, "max_frames": 1, "fps": 1}
        processor = SmolVLMProcessor(SmolVLMImageProcessor(video_sampling=sampling), tokenizer)
    processor.save_pretrained(folder)

    vision = {
        "image_size": sizes.image_size,
        "patch_size": sizes.patch_size,
        "hidden_size": sizes.tower_width,
        "num_attention_heads": sizes.tower_heads,
        "intermediate_size": sizes.tower_hidden,
        "num_hidden_layers": sizes.tower_layers,
    }
    text = {
        "model_type": "llama",
        "vocab_size": len(tokenizer),
        "pad_token_id": tokenizer.pad_token_id,
        "hidden_size": sizes.text_width,
        "num_attention_heads": sizes.heads,
        "num_key_value_heads": sizes.key_heads,
        "head_dim": sizes.head_size,
        "intermediate_size": sizes.text_hidden,
        "num_hidden_layers": sizes.text_layers,
        "rms_norm_eps": 1e-5,
        "rope_theta": 100000,  # As in SmolVLM2, where LeRobot ignores it.
    }
    SmolVLMConfig(
        vision_config=vision,
        text_config=text,
        scale_factor=sizes.scale_factor,
        image_token_id=tokenizer.image_token_id,
        pad_token_id=tokenizer.pad_token_id,
        tie_word_embeddings=False,
    ).save_pretrained(folder)

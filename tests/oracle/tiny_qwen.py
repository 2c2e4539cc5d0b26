"""A small Qwen3-VL folder: a config, a processor, a chat template and a byte-level tokenizer."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tiny_backbone import byte_tokenizer
from transformers import (
    PreTrainedTokenizerFast,
    Qwen2VLImageProcessor,
    Qwen3VLConfig,
    Qwen3VLProcessor,
    Qwen3VLVideoProcessor,
)

SPECIAL_TOKENS = ["<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>"]
SPECIAL_TOKENS += ["<|image_pad|>", "<|video_pad|>"]
CHAT_TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n"
    "{% for part in message.content %}"
    "{% if part.type == 'image' %}<|vision_start|><|image_pad|><|vision_end|>"
    "{% else %}{{ part.text }}{% endif %}"
    "{% endfor %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


@dataclass
class TinyQwen:
    patch_size: int = 4
    merge: int = 2
    frames: int = 2
    table_side: int = 5
    tower_width: int = 36
    tower_heads: int = 3
    tower_hidden: int = 53
    tower_layers: int = 3
    deepstack: tuple[int, ...] = (0, 1)
    text_width: int = 44
    heads: int = 4
    key_heads: int = 2
    head_size: int = 16
    sections: tuple[int, int, int] = (3, 3, 2)
    rope_base: int = 300  # Low, so that every pair turns within a short prompt.
    text_hidden: int = 67
    text_layers: int = 3
    spare_rows: int = 3  # of the embedding table
    ties: bool = True
    areas: tuple[int, int] = (16 * 16, 48 * 48)  # the least and the most, in pixels
    image_options: dict[str, Any] = field(default_factory=dict)
    chat_template: str = CHAT_TEMPLATE


def make_processor(sizes: TinyQwen) -> Qwen3VLProcessor:
    tokenizer = PreTrainedTokenizerFast(
        tokenizer_object=byte_tokenizer(),
        pad_token="<|endoftext|>",
        extra_special_tokens=SPECIAL_TOKENS,
    )
    patches = {
        "patch_size": sizes.patch_size,
        "merge_size": sizes.merge,
        "temporal_patch_size": sizes.frames,
    }
    options = {
        "size": {"shortest_edge": sizes.areas[0], "longest_edge": sizes.areas[1]},
        "image_mean": [0.45, 0.5, 0.55],
        "image_std": [0.5, 0.4, 0.3],
    }
    return Qwen3VLProcessor(
        Qwen2VLImageProcessor(**patches, **options | sizes.image_options),
        tokenizer,
        Qwen3VLVideoProcessor(**patches),
        chat_template=sizes.chat_template,
    )


def make_config(sizes: TinyQwen, tokenizer: PreTrainedTokenizerFast) -> Qwen3VLConfig:
    vision = {
        "patch_size": sizes.patch_size,
        "spatial_merge_size": sizes.merge,
        "temporal_patch_size": sizes.frames,
        "num_position_embeddings": sizes.table_side**2,
        "hidden_size": sizes.tower_width,
        "num_heads": sizes.tower_heads,
        "intermediate_size": sizes.tower_hidden,
        "depth": sizes.tower_layers,
        "deepstack_visual_indexes": list(sizes.deepstack),
        "out_hidden_size": sizes.text_width,
    }
    text = {
        "vocab_size": len(tokenizer) + sizes.spare_rows,
        "hidden_size": sizes.text_width,
        "num_attention_heads": sizes.heads,
        "num_key_value_heads": sizes.key_heads,
        "head_dim": sizes.head_size,
        "intermediate_size": sizes.text_hidden,
        "num_hidden_layers": sizes.text_layers,
        "rope_parameters": {
            "rope_type": "default",
            "rope_theta": sizes.rope_base,
            "mrope_section": list(sizes.sections),
            "mrope_interleaved": True,
        },
    }
    token = tokenizer.convert_tokens_to_ids
    return Qwen3VLConfig(
        vision_config=vision,
        text_config=text,
        image_token_id=token("<|image_pad|>"),
        video_token_id=token("<|video_pad|>"),
        vision_start_token_id=token("<|vision_start|>"),
        vision_end_token_id=token("<|vision_end|>"),
        tie_word_embeddings=sizes.ties,
    )


def save_tiny_qwen(folder: Path, sizes: TinyQwen) -> None:
    """It has no weights, as a policy's own file holds them."""
    processor = make_processor(sizes)
    processor.save_pretrained(folder)
    make_config(sizes, processor.tokenizer).save_pretrained(folder)


# The sizes of Qwen3-VL-2B and Cosmos-Reason2-2B.
QWEN_2B = TinyQwen(
    patch_size=16,
    table_side=48,
    tower_width=1024,
    tower_heads=16,
    tower_hidden=4096,
    tower_layers=24,
    deepstack=(5, 11, 17),
    text_width=2048,
    heads=16,
    key_heads=8,
    head_size=128,
    sections=(24, 20, 20),
    rope_base=5_000_000,
    text_hidden=6144,
    text_layers=28,
    spare_rows=151_600,
    areas=(256 * 256, 4096 * 4096),
)

"""A folder like that of Eagle's processor: a small config, and Qwen2's tokenizer in two files."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tokenizers.pre_tokenizers import ByteLevel

MERGES = ("Ġ t", "h e", "Ġt he", "Ġ c", "u b", "ub e", "Ġc ube", "i m", "im a", "g e", "[ '", "1 2")
SPECIAL_TOKENS = ("<|endoftext|>", "<|im_start|>", "<|im_end|>", "<IMG_CONTEXT>", "<img>", "</img>")
TEMPLATE = (
    "<|im_start|>system\nAct.<|im_end|>\n<|im_start|>user\n"
    "{% for part in messages[0].content %}"
    "{% if part.type == 'image' %}<image-{{ loop.index }}>{% else %}{{ part.text }}{% endif %}"
    "{% endfor %}<|im_end|>\n"
    "{% if add_generation_prompt %}<|im_start|>robot\n{% endif %}"
)


def save_json(path: Path, content: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content, ensure_ascii=False) + "\n")


@dataclass
class TinyEagle:
    image_size: int = 21
    patch_size: int = 7
    shuffles: bool = False
    width: int = 36
    tower: dict[str, Any] = field(default_factory=dict)  # these three are laid over the usual
    text: dict[str, Any] = field(default_factory=dict)
    processor: dict[str, Any] = field(default_factory=dict)

    def save_tokenizer(self, folder: Path) -> int:
        """Returns the id of the first special token."""
        pieces = [*sorted(ByteLevel.alphabet()), *(merge.replace(" ", "") for merge in MERGES)]
        save_json(folder / "vocab.json", {piece: i for i, piece in enumerate(pieces)})
        (folder / "merges.txt").write_text("\n".join(["#version: 0.2", *MERGES, ""]))

        added = {
            len(pieces) + i: {"content": token, "special": True, "normalized": False}
            for i, token in enumerate(SPECIAL_TOKENS)
        }
        settings = {"tokenizer_class": "Qwen2Tokenizer", "added_tokens_decoder": added}
        save_json(folder / "tokenizer_config.json", settings)
        save_json(folder / "chat_template.json", {"chat_template": TEMPLATE})
        return len(pieces)

    def save(self, folder: Path) -> None:
        first_special = self.save_tokenizer(folder)
        tower = {
            "model_type": "siglip_vision_model",
            "image_size": self.image_size,
            "patch_size": self.patch_size,
            "hidden_size": 18,
            "num_attention_heads": 3,
            "intermediate_size": 29,
            "num_hidden_layers": 2,
        }
        text = {
            "architectures": ["Qwen3ForCausalLM"],
            "vocab_size": first_special + len(SPECIAL_TOKENS),
            "hidden_size": self.width,
            "num_attention_heads": 4,
            "num_key_value_heads": 2,
            "head_dim": 10,
            "intermediate_size": 53,
            "num_hidden_layers": 3,
            "rope_theta": 1000000,
            "tie_word_embeddings": True,
            "use_cache": False,
        }
        config = {
            "model_type": "eagle_2_5_vl",
            "vision_config": tower | self.tower,
            "text_config": text | self.text,
            "select_layer": -1,
            "use_pixel_shuffle": self.shuffles,
            "mlp_connector_layers": 2 if self.shuffles else 1,
            "image_token_index": first_special + SPECIAL_TOKENS.index("<IMG_CONTEXT>"),
        }
        save_json(folder / "config.json", config)

        side = self.image_size // self.patch_size // (2 if self.shuffles else 1)
        save_json(folder / "processor_config.json", {"tokens_per_tile": side * side})
        size = {"height": self.image_size, "width": self.image_size}
        settings = {"size": size, "do_resize": False, "do_pad": False, "resample": 3}
        save_json(folder / "preprocessor_config.json", settings | self.processor)

"""OpenVLA-OFT for LIBERO: 7.5 billion weights in bf16, which take 15 GB."""

import io
from pathlib import Path

import sentencepiece

from shapes.prismatic import save_backbone, save_parts
from shapes.writing import linear, norm, save_json

WIDTH, LAYERS = 4096, 32
TEXT = {
    "model_type": "llama",
    "hidden_size": WIDTH,
    "intermediate_size": 11008,
    "num_attention_heads": 32,
    "num_key_value_heads": 32,
    "vocab_size": 32064,
}

# Each word becomes one token, so that a prompt is as long as with Llama 2's tokenizer.
WORDS = "In: What action should the robot take to pick up red cube and put it in bowl? Out:"


def save_tokenizer(folder: Path) -> None:
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter([WORDS]),
        model_writer=model,
        model_type="bpe",
        vocab_size=500,
        hard_vocab_limit=False,
        byte_fallback=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        minloglevel=2,
    )
    (folder / "tokenizer.model").write_bytes(model.getvalue())
    settings = {"tokenizer_class": "LlamaTokenizer", "add_bos_token": True}
    save_json(folder / "tokenizer_config.json", settings)


def save(folder: Path, layers: int = LAYERS) -> None:
    save_tokenizer(folder)
    save_parts(folder, WIDTH, 2, norm("ffn.0", WIDTH) | linear("ffn.1", WIDTH, WIDTH))
    save_backbone(folder, "llama2-7b-pure", TEXT | {"num_hidden_layers": layers}, {})

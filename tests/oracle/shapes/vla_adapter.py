"""VLA-Adapter with the Pro head, for LIBERO."""

from pathlib import Path

from tokenizers import ByteLevelBPETokenizer

from shapes.prismatic import save_backbone, save_parts, spread_of
from shapes.writing import linear, norm, save_json

WIDTH, LAYERS, QUERIES = 896, 24, 64
TEXT = {
    "model_type": "qwen2",
    "hidden_size": WIDTH,
    "intermediate_size": 4864,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": 14,
    "num_key_value_heads": 2,
    "vocab_size": 151936,
    "rope_theta": 1e6,
    "tie_word_embeddings": True,
}
PROJECTIONS = "q_proj k_self v_self k_adapter v_adapter k_task v_task o_proj ffn.1"

# The head reads rows that have had no norm, and random layers take their RMS to between 5 and 8.
BRIDGE_GAIN = 0.25

# Each word becomes one token, so that a prompt is about as long as in Qwen's vocabulary.
WORDS = (
    "system\nuser\nassistant\nYou are Qwen, created by Alibaba Cloud. You are a helpful assistant."
    "\nWhat action should the robot take to pick up the cube and put it in the box?"
)


def save_tokenizer(folder: Path) -> None:
    tokenizer = ByteLevelBPETokenizer(unicode_normalizer="nfc")
    tokenizer.train_from_iterator([WORDS], min_frequency=1, show_progress=False)
    tokenizer.add_special_tokens(["<|endoftext|>", "<|im_start|>", "<|im_end|>"])
    tokenizer.save(str(folder / "tokenizer.json"))
    settings = {"tokenizer_class": "Qwen2Tokenizer", "unk_token": None}
    save_json(folder / "tokenizer_config.json", settings)


def spread_in_head(name: str, shape: list[int]) -> tuple[float, float]:
    if name.endswith("gating_factor"):
        return 0.5, 0.4
    centre, spread = spread_of(name, shape)
    reads_backbone = name.endswith(("_task.weight", "_adapter.weight"))
    return centre, spread * BRIDGE_GAIN if reads_backbone else spread


def save(folder: Path) -> None:
    block = {"gating_factor": [1]} | norm("ffn.0", WIDTH) | linear("film_gen.0", WIDTH, 2 * WIDTH)
    for name in PROJECTIONS.split():
        block |= linear(name, WIDTH, WIDTH)

    save_tokenizer(folder)
    save_parts(folder, WIDTH, LAYERS, block, spread_in_head)
    save_backbone(folder, "qwen25-0_5b-extra", TEXT, {"action_queries.weight": [QUERIES, WIDTH]})

"""BitVLA for LIBERO, with its weights as they are before rounding."""

from pathlib import Path

from tokenizers import ByteLevelBPETokenizer

from shapes.prismatic import PATCH, SIDE, SIGLIP, decoder, mlp, save_parts
from shapes.writing import Shapes, layers, linear, norm, save_json, save_shards, within

WIDTH, HIDDEN, LAYERS = 2560, 6912, 30
TOWER_HIDDEN, TOWER_LAYERS = 4304, 26
TEXT = {
    "model_type": "BitNet",
    "hidden_size": WIDTH,
    "intermediate_size": HIDDEN,
    "num_hidden_layers": LAYERS,
    "num_attention_heads": 20,
    "num_key_value_heads": 5,
    "vocab_size": 128264,
    "tie_word_embeddings": True,
}
VISION = {
    "model_type": "siglip_vision_model",
    "hidden_size": SIGLIP,
    "intermediate_size": TOWER_HIDDEN,
    "num_hidden_layers": TOWER_LAYERS,
    "num_attention_heads": 16,
    "image_size": SIDE,
    "patch_size": PATCH,
    "vit_weight_bits": 1,
    "vit_act_bits": 8,
}
MARKS = ["<|end_of_text|>", "<|eot_id|>", "<|image_pad|>", "<proprio_pad>"]

# Each word becomes one token, so that a prompt is about as long as the published one.
SYSTEM = "System:" + " word" * 27
QUESTION = "What action should the robot take to pick up the cube and put it in the box?"


def save_tokenizer(folder: Path) -> None:
    tokenizer = ByteLevelBPETokenizer()
    texts = [SYSTEM, QUESTION, "User", "Assistant"]
    tokenizer.train_from_iterator(texts, min_frequency=1, show_progress=False)
    tokenizer.add_special_tokens(MARKS)
    tokenizer.save(str(folder / "tokenizer.json"))
    template = SYSTEM + "<|eot_id|>User: {{ messages[0].content }}<|eot_id|>Assistant: "
    save_json(folder / "tokenizer_config.json", {"chat_template": template})


def tower() -> Shapes:
    layer = norm("layer_norm1", SIGLIP) | norm("layer_norm2", SIGLIP) | mlp(SIGLIP, TOWER_HIDDEN)
    for kind in ("q", "k", "v", "out"):
        layer |= linear(f"self_attn.{kind}_proj", SIGLIP, SIGLIP)
    embeddings = {
        "patch_embedding.weight": [SIGLIP, 3, PATCH, PATCH],
        "patch_embedding.bias": [SIGLIP],
        "position_embedding.weight": [(SIDE // PATCH) ** 2, SIGLIP],
    }
    return within("embeddings", embeddings) | layers("encoder.layers", TOWER_LAYERS, layer)


def save(folder: Path) -> None:
    config = {"model_type": "openvla", "text_config": TEXT, "vision_config": VISION}
    features = {"vision_feature_layer": -1, "vision_feature_select_strategy": "full"}
    save_json(folder / "config.json", config | features)
    save_json(folder / "preprocessor_config.json", {"size": {"height": SIDE, "width": SIDE}})
    save_tokenizer(folder)
    save_parts(folder, WIDTH, 2, norm("ffn.0", WIDTH) | linear("ffn.1", WIDTH, WIDTH))

    sub_norms = norm("self_attn.attn_sub_norm", WIDTH, False)
    sub_norms |= norm("mlp.ffn_sub_norm", HIDDEN, False)
    text = decoder(TEXT) | layers("model.layers", LAYERS, sub_norms)
    projector = linear("linear_1", SIGLIP, WIDTH) | linear("linear_2", WIDTH, WIDTH)
    shapes = within("vision_tower.vision_model", tower()) | within("language_model", text)
    save_shards(folder, shapes | within("multi_modal_projector", projector), "BF16")

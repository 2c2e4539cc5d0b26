"""Octo-Small 1.5, as tools/export_octo.py writes it."""

import string
from pathlib import Path
from typing import Any

from seeded_weights import distribution
from tokenizers import Tokenizer, models, pre_tokenizers, processors

from shapes.writing import Shapes, layers, linear, norm, save_json, save_shards, within

WIDTH, HIDDEN, HEADS, LAYERS = 384, 1536, 6, 12
SIDES = {"primary": 256, "wrist": 128}
STEM_WIDTHS, STEM_OUTPUTS, PATCH = (32, 96, 192, 384), 512, 16
MAX_TICKS, TASK_LENGTH = 10, 16
CHUNK, ACTIONS = 4, 7
TIME_WIDTH, DENOISER_WIDTH, DENOISER_BLOCKS = 32, 256, 3
TEXT_ENCODER = "octo_transformer.task_tokenizers_language.hf_model"
T5_BASE: dict[str, Any] = {
    **{"model_type": "t5", "vocab_size": 32128, "d_model": 768, "d_ff": 3072},
    **{"num_layers": 12, "num_heads": 12, "d_kv": 64, "relative_attention_num_buckets": 32},
}


def module(file: str, name: str, **options: Any) -> dict[str, Any]:
    return {"module": f"octo.{file}", "name": name, "args": [], "kwargs": options}


def config(text_encoder: dict[str, Any], length: int, layer_count: int) -> dict[str, Any]:
    tokenizers = "model.components.tokenizers"
    stem = module("model.components.vit_encoders", "SmallStem16")
    keys = {name: [f"image_{name}"] for name in SIDES}
    head = {"readout_key": "readout_action", "action_horizon": CHUNK, "action_dim": ACTIONS}
    padding = {"max_length": length, "padding": "max_length", "truncation": True}
    model = {
        "observation_tokenizers": {
            name: module(
                tokenizers, "ImageTokenizer", encoder=stem, obs_stack_keys=key, task_stack_keys=key
            )
            for name, key in keys.items()
        },
        "task_tokenizers": {"language": module(tokenizers, "LanguageTokenizer", encoder="t5-base")},
        "heads": {"action": module("model.components.action_heads", "DiffusionActionHead", **head)},
        "readouts": {"action": 1},
        "transformer_kwargs": {
            "num_layers": layer_count,
            "mlp_dim": HIDDEN,
            "num_attention_heads": HEADS,
        },
        "token_embedding_size": WIDTH,
        "max_horizon": MAX_TICKS,
        "repeat_task_tokens": True,
        "use_correct_attention": True,
    }
    processor = module(
        "data.utils.text_processing",
        "HFTokenizer",
        tokenizer_name="t5-base",
        tokenizer_kwargs=padding,
    )
    inputs = {name: {f"image_{name}": [side, side, 3]} for name, side in SIDES.items()}
    export = {"window_size": 2, "inputs": inputs, "text_encoder": text_encoder}
    return {"model": model, "text_processor": processor, "export": export}


def t5_shapes() -> Shapes:
    width, hidden = T5_BASE["d_model"], T5_BASE["d_ff"]
    layer = {f"0.SelfAttention.{kind}.weight": [width, width] for kind in "qkvo"}
    layer |= linear("1.DenseReluDense.wi", width, hidden, False)
    layer |= linear("1.DenseReluDense.wo", hidden, width, False)
    layer |= norm("0.layer_norm", width, False) | norm("1.layer_norm", width, False)
    biases = [T5_BASE["relative_attention_num_buckets"], T5_BASE["num_heads"]]
    return {
        "shared.weight": [T5_BASE["vocab_size"], width],
        "encoder.block.0.layer.0.SelfAttention.relative_attention_bias.weight": biases,
        **layers("encoder.block", T5_BASE["num_layers"], within("layer", layer)),
        **norm("encoder.final_layer_norm", width, False),
    }


def camera_shapes(name: str) -> Shapes:
    stem: Shapes = {}
    inputs = 6  # with the goal's colours
    for index, width in enumerate(STEM_WIDTHS):
        stem |= {f"StdConv_{index}.weight": [width, inputs, 3, 3], f"StdConv_{index}.bias": [width]}
        stem |= norm(f"GroupNorm_{index}", width)
        inputs = width
    stem |= {"embedding.weight": [STEM_OUTPUTS, inputs, 1, 1], "embedding.bias": [STEM_OUTPUTS]}
    return {
        **within(f"observation_tokenizers_{name}.SmallStem16_0", stem),
        **linear(f"obs_{name}_projection", STEM_OUTPUTS, WIDTH),
        f"obs_{name}_pos_embedding": [1, MAX_TICKS, (SIDES[name] // PATCH) ** 2, WIDTH],
    }


def transformer_shapes(layer_count: int) -> Shapes:
    layer = norm("LayerNorm_0", WIDTH) | norm("LayerNorm_1", WIDTH)
    layer |= linear("MultiHeadDotProductAttention_0.qkv", WIDTH, 3 * WIDTH)
    layer |= linear("MultiHeadDotProductAttention_0.out", WIDTH, WIDTH)
    layer |= linear("MlpBlock_0.Dense_0", WIDTH, HIDDEN) | linear(
        "MlpBlock_0.Dense_1", HIDDEN, WIDTH
    )
    shapes = norm("encoder_norm", WIDTH)
    for index in range(layer_count):
        shapes |= within(f"encoderblock_{index}", layer)
    return within("BlockTransformer_0.Transformer_0", shapes)


def head_shapes() -> Shapes:
    width = DENOISER_WIDTH
    block = norm("LayerNorm_0", width)
    block |= linear("Dense_0", width, 4 * width) | linear("Dense_1", 4 * width, width)
    network = linear("Dense_0", TIME_WIDTH + WIDTH + CHUNK * ACTIONS, width)
    network |= linear("Dense_1", width, CHUNK * ACTIONS)
    for index in range(DENOISER_BLOCKS):
        network |= within(f"MLPResNetBlock_{index}", block)
    return {
        "time_preprocess.weight": [TIME_WIDTH // 2, 1],
        **linear("cond_encoder.Dense_0", TIME_WIDTH, 2 * TIME_WIDTH),
        **linear("cond_encoder.Dense_1", 2 * TIME_WIDTH, TIME_WIDTH),
        **within("reverse_network", network),
    }


def shapes_around_t5(text_width: int, length: int, layer_count: int) -> Shapes:
    body = transformer_shapes(layer_count) | linear("task_language_projection", text_width, WIDTH)
    body["task_language_pos_embedding"] = [1, length, WIDTH]
    body["readout_action_pos_embedding"] = [1, MAX_TICKS, 1, WIDTH]
    for name in SIDES:
        body |= camera_shapes(name)
    return within("octo_transformer", body) | within("heads_action.diffusion_model", head_shapes())


def distribution_of(name: str, shape: list[int]) -> tuple[float, float]:
    if name.endswith("shared.weight"):
        return 0, 1.5
    centre, spread = distribution(name, shape)

    # T5 does not divide its scores by the root of a head's size.
    return centre, spread / 8 if "SelfAttention.q" in name else spread


def save_settings(folder: Path, settings: dict[str, Any]) -> None:
    save_json(folder / "config.json", settings)
    action = {"mean": [0.0] * ACTIONS, "std": [1.0] * ACTIONS}
    save_json(folder / "dataset_statistics.json", {"bridge_dataset": {"action": action}})


def save_tokenizer(folder: Path) -> None:
    pieces = ["<pad>", "</s>", "<unk>", "\u2581", *string.printable.strip()]
    tokenizer = Tokenizer(models.Unigram([(piece, -1.0) for piece in pieces], unk_id=2))
    tokenizer.pre_tokenizer = pre_tokenizers.Metaspace()
    tokenizer.post_processor = processors.TemplateProcessing(
        "$A </s>", special_tokens=[("</s>", 1)]
    )
    tokenizer.save(str(folder / "tokenizer.json"))
    save_json(folder / "tokenizer_config.json", {})


def save(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    save_settings(folder, config(T5_BASE, TASK_LENGTH, LAYERS))
    save_tokenizer(folder)
    shapes = shapes_around_t5(T5_BASE["d_model"], TASK_LENGTH, LAYERS)
    save_shards(folder, shapes | within(TEXT_ENCODER, t5_shapes()), "F32", distribution_of)

"""Tiny policies for vla.cpp's converters, as tests/fixtures/vla_cpp/README.md describes.

Their options are those that a GGUF file can hold, and their widths are multiples of 32, because no
other rows are quantised.
"""

from typing import ClassVar

from act_cases import ActCase
from pi_cases import PiCase
from smolvla_cases import SmolVlaCase
from tiny_backbone import Backbone
from tiny_paligemma import Sizes


class Converted:
    group: ClassVar[str] = "vla_cpp"


class ConvertedAct(Converted, ActCase):
    pass


class ConvertedPi(Converted, PiCase):
    pass


class ConvertedSmolVla(Converted, SmolVlaCase):
    pass


PALIGEMMA = Sizes(
    tower_width=32,
    tower_hidden=64,
    tower_layers=1,
    text_width=64,
    text_hidden=96,
    expert_width=32,
    expert_hidden=64,
    heads=8,
    head_size=12,
    layers=2,
)

CASES = [
    ConvertedAct(
        "act_pre_norm",
        {"top": (35, 29)},
        {
            "dim_model": 32,
            "n_heads": 2,
            "dim_feedforward": 64,
            "pre_norm": True,
            "feedforward_activation": "gelu",
            "n_encoder_layers": 1,
            "n_decoder_layers": 2,
        },
        state=0,
    ),
    ConvertedPi(
        "pi0_plain",
        {"front": (37, 53), "wrist": (41, 23)},
        {"max_state_dim": 9, "n_action_steps": 3, "min_period": 0.01, "max_period": 2.5},
        state=7,
        action=5,
        sizes=PALIGEMMA,
        types={"norm": "F32", "paligemma_with_expert": "BF16"},
    ),
    ConvertedPi("pi05_plain", {"front": (45, 33)}, state=7, sizes=PALIGEMMA),
    ConvertedSmolVla(
        "smolvla_self_attention",
        {"front": (29, 47)},
        {"attention_mode": "self_attn", "expert_width_multiplier": 0.5},
        backbone=Backbone(
            tower_width=32,
            tower_heads=4,
            tower_hidden=64,
            tower_layers=1,
            text_width=64,
            heads=4,
            key_heads=1,
            head_size=16,
            text_hidden=96,
            text_layers=2,
        ),
        types={"": "BF16"},
    ),
]

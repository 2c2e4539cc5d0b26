"""Tiny GR00Ts in NVIDIA's layout, with only the options that vla.cpp's converters can hold.

tests/fixtures/policies/groot_n16.md says how they were converted. N1.5's needs LeRobot 0.5.1.
"""

from importlib.metadata import version
from typing import ClassVar

from policy_cases import Case

CASES: list[Case]

if version("lerobot") == "0.5.1":
    import groot_n15_cases as n15
    from tiny_eagle import TinyEagle

    class ConvertedN15(n15.NvidiaCase):
        group: ClassVar[str] = "vla_cpp"

        def record_more(self, *_: object) -> None:
            """It has no variants."""

    CASES = [
        ConvertedN15(
            "groot_n15",
            {"front": (31, 45)},
            groups={"arm": 4, "claw": 1},
            eagle=TinyEagle(width=32, tower={"num_hidden_layers": 1}),
            dit=n15.blocks(2, 3, 14),
            head={"vl_self_attention_cfg": n15.blocks(1, 2, 16), "num_inference_timesteps": 2},
            types={"backbone": "BF16"},
        )
    ]
else:
    import groot_n17_cases as n17
    from tiny_qwen import TinyQwen

    class ConvertedN17(n17.NvidiaCase):
        group: ClassVar[str] = "vla_cpp"

    REFINER = n17.BLOCKS | {"num_layers": 1, "num_attention_heads": 4, "attention_head_dim": 8}
    CASES = [
        ConvertedN17(
            "groot_n17",
            {"wrist": (47, 35), "front": (47, 35)},
            backbone=TinyQwen(
                tower_width=24, tower_hidden=32, deepstack=(0, 1, 2), text_width=32, text_layers=4
            ),
            model={"select_layer": 4, "vl_self_attention_cfg": REFINER},
            processor={"image_target_size": [16, 16], "crop_fraction": 0.9}
            | {"use_albumentations": True, "use_percentiles": True, "use_relative_action": True},
            embodiment=n17.Embodiment(
                "new_embodiment",
                ["wrist", "front"],
                {"single_arm": 5, "gripper": 1},
                {"single_arm": (5, n17.RELATIVE), "gripper": (1, n17.ABSOLUTE)},
                horizon=6,
            ),
            types={"": "BF16"},
        )
    ]

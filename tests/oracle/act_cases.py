"""The tiny ACT policies. Between them they use every inference option that LeRobot can run.

LeRobot 0.6.1 fails on the `glu` activation, and on dilation in resnet18 or resnet34.
"""

from typing import Any

from policy_cases import Case


class ActCase(Case):
    def shared_options(self) -> dict[str, Any]:
        return super().shared_options() | {
            "pretrained_backbone_weights": None,
            "dim_model": 36,
            "n_heads": 3,
            "dim_feedforward": 51,
            "n_encoder_layers": 2,
            "use_vae": False,
            "latent_dim": 5,
            "n_vae_encoder_layers": 1,
        }


CASES = [
    ActCase(
        "act_basic",
        {"wrist": (37, 67), "front": (45, 33)},
        {"use_vae": True, "n_action_steps": 3},
        ticks=8,
    ),
    ActCase(
        "act_resnet34_pre_norm",
        {"top": (35, 29)},
        {
            "vision_backbone": "resnet34",
            "pre_norm": True,
            "feedforward_activation": "gelu",
            "n_decoder_layers": 3,
        },
        {"VISUAL": "MIN_MAX", "STATE": "MIN_MAX", "ENV": "MEAN_STD", "ACTION": "MIN_MAX"},
        state=5,
        action=7,
        environment=3,
        types={"": "F16"},
        stuck_joint=2,
    ),
    ActCase(
        "act_resnet50_dilated",
        {"side": (19, 41)},
        {"vision_backbone": "resnet50", "replace_final_stride_with_dilation": True},
        {"VISUAL": "IDENTITY", "ACTION": "QUANTILE10"},
        state=0,
        types={"": "BF16"},
    ),
    ActCase(
        "act_renamed_relative",
        {"camera3": (17, 35), "camera1": (33, 9), "camera2": (21, 23)},
        {"n_decoder_layers": 2},
        {"STATE": "QUANTILE10", "ACTION": "QUANTILES"},
        state=7,
        action=5,
        types={"backbone": "BF16"},
        renamed={"left": "camera3", "right": "camera1"},
        action_names=["pan", "lift", "Left_Gripper.pos", "flex", "roll"],
    ),
    ActCase(
        "act_ensemble_no_images",
        {},
        {"temporal_ensemble_coeff": 0.3, "n_action_steps": 1},
        {"STATE": "QUANTILES", "ACTION": "IDENTITY"},
        environment=11,
        chunk=5,
        ticks=12,
    ),
    ActCase(
        "act_wide",
        {"front": (33, 65)},
        {
            "dim_model": 520,
            "n_heads": 5,
            "dim_feedforward": 531,
            "n_encoder_layers": 1,
            "n_decoder_layers": 2,
        },
        chunk=259,
        types={"backbone": "F16"},
        outlier_period=173,
    ),
]

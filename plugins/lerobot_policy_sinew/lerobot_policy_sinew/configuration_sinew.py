"""The flags of --policy.type=sinew. LeRobot's --help shows the comment above each."""

import logging
import math
from dataclasses import dataclass
from typing import Any, NoReturn

from lerobot.configs import PreTrainedConfig
from lerobot.policies.rtc.configuration_rtc import RTCConfig

SAVED = "saved"
DEVICES = ("auto", "cpu", "hexagon")


def refuse_training(*_: Any, **__: Any) -> NoReturn:
    raise NotImplementedError("sinew only runs policies: train with --policy.path instead")


def is_true_of_sinew(record: logging.LogRecord) -> bool:
    """Without --policy.path, lerobot-eval says that the weights are random."""
    return not str(record.msg).startswith("No pretrained path was provided")


@dataclass
class EngineOptions:
    """The options of sinew.Policy that have the same names."""

    # f32, i16 or i8: the number format of matrix products.
    precision: str | None = None
    # portable, avx2, avx512 or neon, in place of the best kernels.
    isa: str | None = None
    # By default, one for each processor.
    threads: int | None = None
    # The steps of a flow or diffusion policy, in place of the checkpoint's.
    solver_steps: int | None = None
    # Predict only this many of a chunk's first rows.
    action_rows: int | None = None
    # A tokenizer, in place of the one that the checkpoint names.
    tokenizer: str | None = None
    # The backbone's folder, in place of the one that the checkpoint names.
    backbone: str | None = None
    # What a LoRA adapter or a GR00T fine-tune started from.
    base: str | None = None
    # Which robot, if the checkpoint serves several.
    embodiment: str | None = None
    # Which dataset's statistics, if the checkpoint has several.
    statistics: str | None = None
    # The version of LeRobot that trained it, such as 0.4.
    trained_with: str | None = None
    # Run without a camera that it was trained on.
    allow_missing_cameras: bool | None = None
    # For ACT, if frames are wider than the checkpoint declares.
    max_frame_width: int | None = None
    # For ACT, if frames are taller than the checkpoint declares.
    max_frame_height: int | None = None
    # The NPU's threads.
    npu_threads: int | None = None
    # The most memory to share with the NPU.
    npu_pool_bytes: int | None = None
    # The folder with the NPU's programs.
    npu_program_folder: str | None = None


@PreTrainedConfig.register_subclass("sinew")
@dataclass
class SinewConfig(EngineOptions, PreTrainedConfig):
    """Runs the checkpoint at pretrained_path on sinew."""

    # auto, cpu or hexagon.
    device: str | None = None
    # Rows to execute before predicting again, in place of the checkpoint's.
    n_action_steps: int | None = None
    # ACT's ensembling: a coefficient, null for none, or "saved" for the checkpoint's.
    temporal_ensemble_coeff: float | str | None = SAVED
    # The joints in the order of an action's values. By default, the checkpoint's.
    action_feature_names: list[str] | None = None
    # lerobot-rollout sets this from --inference.rtc.
    rtc_config: RTCConfig | None = None

    def __post_init__(self) -> None:
        # LeRobot reads `device` as the place for its own tensors.
        self.engine_device, self.device = self.device or "auto", "cpu"
        # Set by the first load, after which pretrained_path leads to the plugin's processors.
        self.checkpoint: str | None = None
        self.saved_rename_map: dict[str, str] = {}

        if self.engine_device not in DEVICES:
            raise ValueError(f"sinew's device is auto, cpu or hexagon, not '{self.engine_device}'")
        if self.use_amp:
            raise ValueError("sinew has no use_amp: choose a precision of f32, i16 or i8")
        if self.use_peft:
            raise ValueError("sinew finds a LoRA adapter by itself: leave out use_peft")
        if self.input_features or self.output_features or self.n_obs_steps != 1:
            raise ValueError("sinew takes the features and n_obs_steps from the checkpoint")

        coefficient = self.temporal_ensemble_coeff
        is_number = isinstance(coefficient, int | float) and math.isfinite(coefficient)
        if not is_number and coefficient not in (None, SAVED):
            raise ValueError(f"temporal_ensemble_coeff is a number or null, not '{coefficient}'")

        logging.getLogger("lerobot.configs.eval").addFilter(is_true_of_sinew)

    def validate_features(self) -> None:
        """sinew checks them as it loads the checkpoint."""

    get_optimizer_preset = get_scheduler_preset = refuse_training
    observation_delta_indices = action_delta_indices = reward_delta_indices = property(
        refuse_training
    )

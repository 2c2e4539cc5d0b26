"""The tiny VLA-JEPAs. Between them they use every inference option, and Qwen3-VL's too."""

import json
import re
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from unittest.mock import patch

from families.checkpoint import Checkpoint, Observation
from families.vla_jepa import skip_backbone_weights
from lerobot.policies.vla_jepa import modeling_vla_jepa
from policy_cases import PUBLISHED_CAMERAS, Case
from policy_folders import Statistics
from tiny_qwen import CHAT_TEMPLATE, QWEN_2B, TinyQwen, save_tiny_qwen
from transformers import AutoConfig, AutoModel, VJEPA2Config
from transformers.models.qwen2_vl.image_processing_qwen2_vl import smart_resize

GRIPPER = 6

# Height and width: ties, exact multiples once scaled, and the thinnest that upstream takes.
SIDES = (1, 2, 4, 7, 12, 20, 28, 47, 48, 50, 96, 200, 400, 1080)


def edit_json(path: Path, target: Path, change: Any) -> None:
    settings = change(json.loads(path.read_text()))
    path.unlink()
    target.write_text(json.dumps(settings, indent=2) + "\n")


def make_files_older(folder: Path) -> None:
    """Lays the folder out as transformers 4 did, which is how the published ones are."""

    def older_rope(config: dict[str, Any]) -> dict[str, Any]:
        text = config["text_config"]
        text["rope_scaling"] = text.pop("rope_parameters")
        text["rope_theta"] = text["rope_scaling"].pop("rope_theta")
        return config

    def older_processor(settings: dict[str, Any]) -> dict[str, Any]:
        images = settings["image_processor"]
        size = images.pop("size")
        images |= {"min_pixels": size["shortest_edge"], "max_pixels": size["longest_edge"]}
        return images | {"processor_class": settings["processor_class"]}

    edit_json(folder / "config.json", folder / "config.json", older_rope)
    edit_json(
        folder / "processor_config.json", folder / "preprocessor_config.json", older_processor
    )
    template = folder / "chat_template.jinja"
    (folder / "chat_template.json").write_text(json.dumps({"chat_template": template.read_text()}))
    template.unlink()


@dataclass
class JepaCase(Case):
    qwen: TinyQwen = field(default_factory=TinyQwen)
    has_older_files: bool = False
    world_tubelet: int = 0  # that of the world model's encoder, if there is one
    lists_fits: bool = False

    @property
    def policy(self) -> str:
        return "vla_jepa"

    def shared_options(self) -> dict[str, Any]:
        return super().shared_options() | {
            "qwen_model_name": "backbone",
            "jepa_encoder_name": "world",
            "enable_world_model": self.world_tubelet > 0,
            "predictor_depth": 1,
            "predictor_num_heads": 1,
            "torch_dtype": "float32",
            "action_model_type": "DiT-test",
            "action_num_layers": 4,
            "action_hidden_size": 23,
            "num_action_tokens_per_timestep": 2,
            "num_embodied_action_tokens_per_instruction": 5,
            "prompt_template": "{instruction}. {actions} so {e_actions}.",
        }

    def save_companions(self, folder: Path) -> None:
        save_tiny_qwen(folder / "backbone", self.qwen)
        if self.has_older_files:
            make_files_older(folder / "backbone")
        if self.world_tubelet:
            VJEPA2Config(
                tubelet_size=self.world_tubelet,
                crop_size=32,
                hidden_size=6,
                num_attention_heads=1,
                num_hidden_layers=1,
                pred_hidden_size=6,
                pred_num_attention_heads=1,
                pred_num_hidden_layers=1,
            ).save_pretrained(folder / "world")

    def patches(self, stack: ExitStack) -> None:
        def build(name: str, **_: Any) -> Any:
            return AutoModel.from_config(AutoConfig.from_pretrained(name))

        skip_backbone_weights(stack)
        stack.enter_context(patch.object(AutoModel, "from_pretrained", build))
        stack.enter_context(patch.object(modeling_vla_jepa, "AutoVideoProcessor"))

    def make_statistics(self, config: Any) -> Statistics:
        """A gripper from -1 to 1, so that the last step can go both ways."""
        statistics = super().make_statistics(config)
        if self.action > GRIPPER:
            statistics["action"]["min"][GRIPPER] = -1
            statistics["action"]["max"][GRIPPER] = 1
        return statistics

    def distribution(self, name: str, shape: list[int]) -> tuple[float, float]:
        if name.endswith(("lm_head.weight", "future_tokens.weight")):
            return 0, 1.5
        centre, spread = super().distribution(name, shape)
        # The pictures and the state reach the actions only through attention.
        passes_values = re.search(r"(v_proj|to_v|state_encoder.*|decoder.layer2)\.weight", name)
        return centre, 2 * spread if passes_values else spread

    def record_more(self, folder: Path, checkpoint: Checkpoint, observation: Observation) -> None:
        if not self.lists_fits:
            return

        grippers = checkpoint.trace(observation)["actions"][0][:, GRIPPER]
        assert set(grippers.tolist()) == {-1, 1}, f"the gripper does not move: {grippers}"
        assert checkpoint.predict(observation).abs().max() > 1, "nothing is clipped"

        side = self.qwen.patch_size * self.qwen.merge
        fits = [
            (height, width, *smart_resize(height, width, side, *self.qwen.areas))
            for height in SIDES
            for width in SIDES
            if max(height, width) <= 200 * min(height, width)
        ]
        (folder / "fits.txt").write_text("".join(" ".join(map(str, fit)) + "\n" for fit in fits))


CASES = [
    JepaCase(
        "vla_jepa_basic",
        {"wrist": (11, 15), "front": (75, 53), "top": (24, 16)},
        {
            "n_action_steps": 3,
            "num_video_frames": 12,
            "prompt_template": (
                "Your task is {instruction}. Infer the temporal dynamics from frames {actions} "
                "and produce the corresponding policy actions {e_actions}."
            ),
        },
        state=8,
        action=7,
        types={"qwen.": "BF16"},
        qwen=TinyQwen(areas=(16 * 20, 40 * 40)),
        world_tubelet=3,
        lists_fits=True,
        other_steps=3,
        ticks=5,
    ),
    JepaCase(
        "vla_jepa_options",
        {"side": (45, 37), "arm": (14, 31)},
        {
            "resize_images_to": (21, 29),
            "prompt_template": "{{{instruction}}}{e_actions} {actions}, {instruction}{e_actions}!",
            "special_action_token": "<a{0}>",
            "embodied_action_token": "<body>",
            "num_embodied_action_tokens_per_instruction": 3,
            "num_video_frames": 14,
            "jepa_tubelet_size": 1,
            "action_num_heads": 3,
            "action_attention_head_dim": 6,
            "action_num_layers": 3,
            "action_num_timestep_buckets": 70,
            "num_inference_timesteps": 3,
            "clip_normalized_actions": False,
            "pre_snap_gripper_action": False,
            "binarize_gripper_action": False,
        },
        {"VISUAL": "MIN_MAX", "ACTION": "MEAN_STD"},
        state=0,
        action=9,
        chunk=3,
        types={"": "F16"},
        qwen=TinyQwen(
            patch_size=3,
            merge=3,
            frames=3,
            tower_layers=4,
            deepstack=(1, 3, 7),
            text_layers=2,
            sections=(5, 1, 2),
            spare_rows=20,
            ties=False,
            image_options={"resample": 2},
            chat_template="<|im_start|>system\nBe kind.<|im_end|>\n" + CHAT_TEMPLATE,
        ),
        has_older_files=True,
    ),
    JepaCase(
        "vla_jepa_wide",
        {"front": (26, 40)},
        {"num_inference_timesteps": 2, "num_embodied_action_tokens_per_instruction": 2},
        state=5,
        action=5,
        chunk=4,
        outlier_period=173,
        qwen=TinyQwen(
            patch_size=2,
            merge=1,
            tower_width=516,
            tower_hidden=37,
            tower_layers=1,
            deepstack=(0,),
            text_layers=2,
            image_options={"do_resize": False, "do_normalize": False},
        ),
    ),
]


class PublishedCase(JepaCase):
    def shared_options(self) -> dict[str, Any]:
        return {
            "qwen_model_name": "backbone",
            "enable_world_model": False,
            "torch_dtype": "float32",
            "resize_images_to": (224, 224),
        }


PUBLISHED = [
    PublishedCase(
        "vla_jepa", PUBLISHED_CAMERAS, state=8, action=7, types={"": "BF16"}, qwen=QWEN_2B
    )
]

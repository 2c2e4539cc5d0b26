import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.policies import factory
from lerobot.policies.groot.configuration_groot import GrootConfig
from lerobot.policies.groot.groot_n1_7 import GR00TN17, GR00TN17Config
from lerobot.policies.groot.modeling_groot import GrootPolicy
from lerobot.policies.groot.utils import stat_dim_from_entry
from safetensors.torch import load_file

from families.checkpoint import STATE, Batch, Checkpoint, Observation, Stages, watching
from families.qwen3_vl import watch_qwen


def skip_base_weights(stack: ExitStack, folder: Path) -> None:
    """Builds the base model from its config alone, in float32."""

    def build(pretrained_model_name_or_path: str, **options: Any) -> GR00TN17:
        config = GR00TN17Config.from_pretrained(pretrained_model_name_or_path)
        config.load_bf16 = config.use_flash_attention = False
        steps = options.get("num_inference_timesteps")
        config.num_inference_timesteps = steps or config.num_inference_timesteps
        config.rtc_ramp_rate = options.get("rtc_ramp_rate", config.rtc_ramp_rate)
        if (folder / config.model_name).is_dir():
            config.model_name = str(folder / config.model_name)
        return GR00TN17(config, load_backbone_weights=False).float()

    stack.enter_context(patch.object(GR00TN17, "from_pretrained", build))


def read_json(path: Path) -> Any:
    return json.loads(path.read_text())


def nvidia_config(folder: Path, embodiment: str | None) -> GrootConfig:
    """What LeRobot would be told about one of NVIDIA's own folders."""
    settings = read_json(folder / "processor_config.json")["processor_kwargs"]
    tags = list(settings["modality_configs"])
    if embodiment not in tags and (embodiment or len(tags) != 1):
        raise SystemExit(f"{folder}: choose an --embodiment among {', '.join(tags)}")
    tag = embodiment or tags[0]
    modalities = settings["modality_configs"][tag]
    statistics = read_json(folder / "statistics.json")[tag]

    def vector(kind: FeatureType, modality: str) -> PolicyFeature:
        groups = [statistics[modality][key] for key in modalities[modality]["modality_keys"]]
        return PolicyFeature(kind, (sum(map(stat_dim_from_entry, groups)),))

    frame = PolicyFeature(
        FeatureType.VISUAL, (3, *(settings.get("image_target_size") or (256, 256)))
    )
    cameras = {f"observation.images.{key}": frame for key in modalities["video"]["modality_keys"]}
    config = GrootConfig(
        base_model_path=str(folder),
        embodiment_tag=tag,
        device="cpu",
        input_features={STATE: vector(FeatureType.STATE, "state"), **cameras},
        output_features={"action": vector(FeatureType.ACTION, "action")},
    )

    # The constructor would take some of these sizes for N1.5's, and change them.
    model = GR00TN17Config.from_pretrained(folder)
    config.max_state_dim, config.max_action_dim = model.max_state_dim, model.max_action_dim
    config.chunk_size = config.n_action_steps = model.action_horizon
    return config


class GrootN17(Checkpoint):
    reads_text = True
    needs_every_camera = False
    takes_noise = False
    steps_option = "num_inference_timesteps"

    @property
    def is_nvidias(self) -> bool:
        return "type" not in read_json(self.folder / "config.json")

    def patches(self, stack: ExitStack) -> None:
        skip_base_weights(stack, self.folder)

    def configure(self, config: Any) -> None:
        config.use_bf16 = False
        # Beside an adapter, the chosen base is the policy that was adapted.
        chosen = None if (self.folder / "adapter_config.json").is_file() else self.choices.base
        config.base_model_path = chosen or self.locate(config.base_model_path)

    def load_config(self) -> Any:
        if not self.is_nvidias:
            return super().load_config()
        config = nvidia_config(self.folder, self.choices.embodiment)
        config.num_inference_timesteps = self.choices.steps
        config.use_bf16 = False
        return config

    def load_policy(self) -> Any:
        if not self.is_nvidias:
            return super().load_policy()

        policy = GrootPolicy(self.config).eval()
        model = policy._groot_model
        missing = set(model.state_dict()) - {"backbone.model.lm_head.weight"}
        # The unused head shares the embedding table's memory, and must not overwrite it.
        model.backbone.model.lm_head = torch.nn.Linear(model.config.backbone_embedding_dim, 1)
        for shard in self.folder.glob("model*.safetensors"):
            tensors = {name: x for name, x in load_file(shard).items() if name in missing}
            model.load_state_dict(tensors, strict=False)
            missing -= set(tensors)
        if missing:
            raise SystemExit(f"{self.folder}: the weights lack {min(missing)}")
        return policy

    def load_processors(self) -> Any:
        if self.is_nvidias:
            before, after = factory.make_pre_post_processors(self.config, str(self.folder))
        else:
            before, after = super().load_processors()

        backbone = self.policy._groot_model.config.model_name
        for step in before.steps:
            if hasattr(step, "model_name"):
                step.model_name = backbone if self.is_nvidias else self.locate(step.model_name)
                step.device = None
            if hasattr(step, "embodiment_tag") and self.choices.embodiment:
                step.embodiment_tag = self.choices.embodiment
        return before, after

    def statistics(self, feature: str) -> dict[str, Any]:
        return {name: np.asarray(x) for name, x in super().statistics(feature).items()}

    def draw_noise(self, random: np.random.Generator) -> np.ndarray:
        config = self.policy._groot_model.config
        return random.standard_normal((config.action_horizon, config.max_action_dim), np.float32)

    def watch(
        self, stack: ExitStack, stages: Stages, batch: Batch, observation: Observation
    ) -> None:
        model = self.policy._groot_model
        head = model.action_head
        assert observation.state is not None
        stages["state"] = [batch["state"][0, :, : len(observation.state)]]

        def keep(module: Any, name: str, rows: slice) -> None:
            def observer(result: torch.Tensor, *_: Any) -> None:
                stages[name].append(result[0, rows])

            stack.enter_context(watching(module, "forward", observer))

        watch_qwen(stack, model.backbone.model.model, stages)
        if model.config.use_vlln or not isinstance(head.vl_self_attention, torch.nn.Identity):
            keep(head.vl_self_attention, "context", slice(None))
        keep(head.state_encoder, "state_token", slice(None))
        keep(head.action_decoder, "velocity", slice(-model.config.action_horizon, None))


FAMILY = GrootN17

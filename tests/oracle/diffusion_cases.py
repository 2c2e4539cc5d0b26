"""Tiny Diffusion Policies. Between them they use every inference option that LeRobot can run.

Those with `episode` also have episode.safetensors: each tick's inputs, the action that
`select_action` returned, and the chunk that it would predict from that tick's history.
Those with `schedulers` have schedulers.safetensors: the chunk under each of SCHEDULERS.
"""

import json
import math
import re
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import record
from families.checkpoint import Checkpoint, Observation
from families.diffusion import Diffusion
from policy_cases import PUBLISHED_CAMERAS, SEED, Case
from safetensors.numpy import save_file
from seeded_weights import read_recipes, write_weights

# A tensor's name lists the options that it changes, for the test to change them too.
SCHEDULERS: list[dict[str, Any]] = [
    {"num_inference_steps": None, "num_train_timesteps": 100, "clip_sample_range": 1.0},
    {"num_inference_steps": None, "num_train_timesteps": 230, "beta_schedule": "linear"},
    {"num_inference_steps": 1},
    {"beta_schedule": "laplace"},
    {"beta_schedule": "sigmoid", "beta_start": 0.002, "beta_end": 0.05, "clip_sample": False},
    {"beta_schedule": "scaled_linear", "num_train_timesteps": 1000, "prediction_type": "sample"},
    {"noise_scheduler_type": "DDIM", "num_inference_steps": 10, "clip_sample_range": 1.0},
    {"noise_scheduler_type": "DDIM", "num_inference_steps": 7, "prediction_type": "sample"},
]


@dataclass
class DiffusionCase(Case):
    episode: int = 0
    schedulers: bool = False

    def shared_options(self) -> dict[str, Any]:
        return {
            "pretrained_backbone_weights": None,
            "horizon": 8,
            "n_action_steps": 3,
            "diffusion_step_embed_dim": 10,
            "spatial_softmax_num_keypoints": 5,
            "n_groups": 3,
            "num_inference_steps": 3,
            # Random weights overshoot, and actions that were all clipped would show nothing.
            "clip_sample_range": 2.5,
        }

    def distribution(self, name: str, shape: list[int]) -> tuple[float, float]:
        if name.endswith("pos_grid"):
            return 0, 1.5
        if name.endswith("pool.nets.weight"):
            return 0, 0.15  # A flat softmax would hide where a detector responds.
        if re.search(r"backbone\.\d\.\d\.(bn2|downsample\.1)\.weight", name):
            return 0.4, 0.2
        if re.search(r"unet\.up_modules\.\d\.2\.weight", name):
            return 0, float(f"{math.sqrt(3 / (2 * shape[0])):.3g}")
        return super().distribution(name, shape)

    def seed_weights(self, weights: Path) -> None:
        recipes = read_recipes(weights, self.stored_type, self.distribution, 0)
        for recipe in recipes:
            if recipe.name.endswith("block.1.weight"):
                recipe.outlier_period = self.outlier_period
        write_weights(weights, recipes)

    def record_more(self, folder: Path, checkpoint: Checkpoint, observation: Observation) -> None:
        assert isinstance(checkpoint, Diffusion)
        if self.episode:
            self.record_episode(folder, checkpoint, observation)
        if self.schedulers:
            self.record_schedulers(folder, observation)

    def record_episode(self, folder: Path, checkpoint: Diffusion, first: Observation) -> None:
        """Tick t adds 40 t to every byte of the frames, and wraps around."""
        states, environments, actions, chunks = [], [], [], []
        ticks = []
        for tick in range(self.episode):
            frames = {key: frame + np.uint8(40 * tick % 256) for key, frame in first.frames.items()}
            drawn = record.complete(checkpoint, Observation(frames), SEED + tick)
            ticks.append(replace(drawn, noise=first.noise))
            states.append(drawn.state)
            environments.append(drawn.environment_state)

        checkpoint.policy.reset()
        for observation in ticks:
            actions.append(checkpoint.next_action(observation).numpy().copy())

        checkpoint.policy.reset()
        for observation in ticks:
            chunk = checkpoint.next_chunk(checkpoint.preprocess(observation), observation)
            chunks.append(checkpoint.postprocess(chunk).flatten().numpy())

        tensors = {"states": states, "actions": actions, "chunks": chunks}
        if self.environment:
            tensors["environment_states"] = environments
        arrays = {name: np.array(rows) for name, rows in tensors.items()}
        save_file(arrays, folder / "episode.safetensors")

    def record_schedulers(self, folder: Path, observation: Observation) -> None:
        config = json.loads((folder / "config.json").read_text())
        rows = 230 * config["horizon"]
        noise = np.random.default_rng(SEED).standard_normal((rows, self.action), np.float32)
        tensors = {"noise": noise}
        with tempfile.TemporaryDirectory() as temporary:
            copy = Path(shutil.copytree(folder, Path(temporary) / "copy"))
            for changes in SCHEDULERS:
                (copy / "config.json").write_text(json.dumps(config | changes))
                chunk = self.open(copy).predict(replace(observation, noise=noise))
                tensors[json.dumps(changes)] = chunk[0].numpy().copy()
        save_file(tensors, folder / "schedulers.safetensors")


CASES = [
    DiffusionCase(
        "diffusion_basic",
        {"wrist": (53, 91), "front": (53, 91)},
        {"down_dims": (24, 33, 60), "resize_shape": (41, 75), "crop_ratio": 0.88},
        types={"backbone": "BF16"},
        given={"wrist": (97, 59), "front": (97, 59)},
        episode=5,
    ),
    DiffusionCase(
        "diffusion_group_norm",
        {"top": (38, 70), "side": (38, 70)},
        {
            "down_dims": (48, 24),
            "kernel_size": 3,
            "n_obs_steps": 3,
            "n_action_steps": 7,
            "crop_shape": (33, 35),
            "use_group_norm": True,
            "use_separate_rgb_encoder_per_camera": False,
            "use_film_scale_modulation": False,
            "noise_scheduler_type": "DDIM",
            "prediction_type": "sample",
            "beta_schedule": "linear",
        },
        {"STATE": "MEAN_STD", "ENV": "MIN_MAX"},
        state=5,
        action=7,
        environment=3,
        types={"": "F16"},
        episode=8,
    ),
    DiffusionCase(
        "diffusion_no_images",
        {},
        {"down_dims": (24,), "horizon": 4, "n_obs_steps": 1, "kernel_size": 7},
        {"ACTION": "IDENTITY"},
        action=3,
        environment=11,
        other_steps=2,
        schedulers=True,
    ),
    DiffusionCase(
        "diffusion_wide",
        {},
        {
            "down_dims": (264, 531),
            "kernel_size": 3,
            "horizon": 4,
            "noise_scheduler_type": "DDIM",
            "beta_schedule": "scaled_linear",
            "clip_sample": False,
            "num_inference_steps": 2,
        },
        environment=141,
        types={"": "BF16"},
        outlier_period=173,
    ),
]


class PublishedCase(DiffusionCase):
    def shared_options(self) -> dict[str, Any]:
        return {"pretrained_backbone_weights": None}


PUBLISHED = [PublishedCase("diffusion", PUBLISHED_CAMERAS)]

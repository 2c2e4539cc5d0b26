"""Features, statistics and processors for the folders that the oracles save with LeRobot."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from lerobot.configs.types import FeatureType, PolicyFeature
from lerobot.policies import factory

CAMERA_PREFIX = "observation.images."
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)
QUANTILES = {"min": 0, "q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99, "max": 1}

Statistics = dict[str, dict[str, torch.Tensor]]


def features(
    cameras: dict[str, tuple[int, int]], state: int, action: int, environment: int = 0
) -> dict[str, Any]:
    """A config's two feature arguments. Cameras map a short name to height and width."""
    inputs = {}
    if state:
        inputs["observation.state"] = PolicyFeature(FeatureType.STATE, (state,))
    if environment:
        inputs["observation.environment_state"] = PolicyFeature(FeatureType.ENV, (environment,))
    for name, size in cameras.items():
        inputs[CAMERA_PREFIX + name] = PolicyFeature(FeatureType.VISUAL, (3, *size))
    outputs = {"action": PolicyFeature(FeatureType.ACTION, (action,))}
    return {"input_features": inputs, "output_features": outputs}


def summarise(samples: np.ndarray) -> dict[str, torch.Tensor]:
    """The statistics that a LeRobot dataset keeps for one feature."""
    summary = {name: np.quantile(samples, q, axis=0) for name, q in QUANTILES.items()}
    summary |= {"mean": samples.mean(0), "std": samples.std(0), "count": np.array([len(samples)])}
    return {name: torch.tensor(values, dtype=torch.float32) for name, values in summary.items()}


def draw_statistics(config: Any, seed: int) -> Statistics:
    """Joints that swing tens of degrees about their own centres, and ImageNet-like colours."""
    random = np.random.default_rng(seed)
    statistics = {}
    for name, feature in (config.input_features | config.output_features).items():
        if feature.type is FeatureType.VISUAL:
            colours = random.normal(IMAGENET_MEAN, IMAGENET_STD, (200, 3)).clip(0, 1)
            statistics[name] = summarise(colours[:, :, None, None])
        elif feature.type is FeatureType.ENV:
            statistics[name] = summarise(random.normal(0.3, 0.7, (200, *feature.shape)))
        else:
            size = feature.shape[0]
            centre, swing = random.uniform(-40, 40, size), random.uniform(8, 35, size)
            statistics[name] = summarise(random.normal(centre, swing, (200, size)))
    return statistics


def make_processors(config: Any, statistics: Statistics) -> Any:
    return factory.make_pre_post_processors(config, dataset_stats=statistics)


def save_parts(folder: Path, *parts: Any) -> None:
    for part in parts:
        part.save_pretrained(folder)

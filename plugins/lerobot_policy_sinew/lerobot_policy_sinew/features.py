"""From sinew's description of a policy to LeRobot's, and from LeRobot's batch to sinew's inputs."""

from typing import Any

import numpy as np
import sinew
import torch
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.utils.constants import OBS_ENV_STATE, OBS_IMAGES, OBS_PREFIX, OBS_STATE

from .processor_sinew import IS_RAW

Batch = dict[str, Any]
# The arguments of sinew.Policy.predict, for one environment.
Inputs = dict[str, Any]


def feature_key(camera: sinew.CameraInfo) -> str:
    """Checkpoints from outside LeRobot have names such as "video.front"."""
    if camera.name.startswith(OBS_PREFIX):
        return camera.name
    return f"{OBS_IMAGES}.{camera.name.rpartition('.')[2]}"


def input_features(info: sinew.ModelInfo) -> dict[str, PolicyFeature]:
    features = {
        feature_key(camera): PolicyFeature(FeatureType.VISUAL, (3, camera.height, camera.width))
        for camera in info.cameras
    }
    if info.state_size:
        features[OBS_STATE] = PolicyFeature(FeatureType.STATE, (info.state_size,))
    if info.environment_state_size:
        features[OBS_ENV_STATE] = PolicyFeature(FeatureType.ENV, (info.environment_state_size,))
    return features


def as_array(tensor: torch.Tensor) -> np.ndarray:
    tensor = tensor.detach().cpu()
    return (tensor if tensor.dtype == torch.uint8 else tensor.float()).numpy()


def take_arrays(info: sinew.ModelInfo, batch: Batch) -> dict[str, np.ndarray]:
    """As in LeRobot, what the policy does not declare is passed over."""
    features = input_features(info)
    arrays = {key: as_array(batch[key]) for key in features if batch.get(key) is not None}
    if not arrays:
        raise ValueError(f"the observation has none of {', '.join(features)}: see --rename_map")

    for key, array in arrays.items():
        is_image = features[key].type is FeatureType.VISUAL
        if array.ndim != (4 if is_image else 2) or (is_image and array.shape[1] != 3):
            expected = "batch, 3, height, width" if is_image else "batch, values"
            raise ValueError(f"{key} has the shape {array.shape}; expected ({expected})")
    return arrays


def split_batch(info: sinew.ModelInfo, batch: Batch, noise: torch.Tensor | None) -> list[Inputs]:
    """Each environment gets a seed from PyTorch's generator, which LeRobot's --seed sets."""
    if not batch.get(IS_RAW):
        raise ValueError(
            "sinew takes raw observations, so the checkpoint's own processors must not run: "
            "get them from make_pre_post_processors(policy.config)"
        )

    columns: dict[str, Any] = take_arrays(info, batch)
    count = len(next(iter(columns.values())))
    if (task := batch.get("task")) is not None:
        tasks = [task] if isinstance(task, str) else list(task)
        columns["task"] = tasks * count if len(tasks) == 1 else tasks
    if noise is not None:
        columns["noise"] = as_array(noise)
    for key, column in columns.items():
        if len(column) != count:
            raise ValueError(f"the batch has {count} environments, but {key} has {len(column)}")

    inputs = []
    for index, seed in enumerate(torch.randint(2**63 - 1, (count,)).tolist()):
        row = {key: column[index] for key, column in columns.items()}
        images = {
            camera.name: row[key].transpose(1, 2, 0)
            for camera in info.cameras
            if (key := feature_key(camera)) in row
        }
        inputs.append(
            {
                "images": images,
                "state": row.get(OBS_STATE),
                "environment_state": row.get(OBS_ENV_STATE),
                "task": row.get("task"),
                "noise": row.get("noise"),
                "seed": seed,
            }
        )
    return inputs

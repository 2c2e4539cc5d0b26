"""sinew runs the checkpoint's processors itself, so those that LeRobot runs only rename."""

from pathlib import Path
from typing import Any

from lerobot.policies import make_pre_post_processors
from lerobot.processor import ObservationProcessorStep, ProcessorStepRegistry

# LeRobot applies --rename_map only to processors that it loads from a folder.
PROCESSORS = Path(__file__).with_name("processors")
RENAME_STEP = "rename_observations_processor"
IS_RAW = "sinew.is_raw"


@ProcessorStepRegistry.register("sinew_raw_marker")
class RawMarkerStep(ObservationProcessorStep):
    """Tells a batch from one that the checkpoint's preprocessor has already normalised."""

    def observation(self, observation: dict[str, Any]) -> dict[str, Any]:
        return observation | {IS_RAW: True}

    def transform_features(self, features: Any) -> Any:
        return features


def make_sinew_pre_post_processors(config: Any, dataset_stats: Any = None) -> Any:
    if dataset_stats is not None:
        raise ValueError("sinew takes the statistics from the checkpoint, not from dataset_stats")
    renaming = {RENAME_STEP: {"rename_map": config.saved_rename_map}}
    return make_pre_post_processors(config, str(PROCESSORS), preprocessor_overrides=renaming)

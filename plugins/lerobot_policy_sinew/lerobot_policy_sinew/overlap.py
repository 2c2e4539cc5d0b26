"""Real-time chunking: from the leftover that LeRobot hands back to a sinew.Overlap."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import sinew
from lerobot.policies.rtc.configuration_rtc import RTCConfig

SCHEDULES: dict[str, Any] = {
    "LINEAR": "linear",
    "EXP": "exponential",
    "ZEROS": "zeros",
    "ONES": "ones",
}


@dataclass
class Chunk:
    """One prediction. LeRobot sees only `actions`, which are in the robot's units."""

    actions: np.ndarray
    normalised_actions: np.ndarray
    state: np.ndarray | None

    def locate(self, leftover: np.ndarray) -> slice:
        """The rows that `leftover` repeats, without the zeros that LeRobot pads it with."""
        # From the end, so that padding is never taken for an action of zeros.
        for start in reversed(range(len(self.actions) + 1)):
            rows = self.actions[start : start + len(leftover)]
            if np.array_equal(rows, leftover[: len(rows)]) and not leftover[len(rows) :].any():
                return slice(start, start + len(rows))
        raise ValueError("prev_chunk_left_over must be rows of the last chunk, as it was returned")

    def overlap(
        self, leftover: np.ndarray, delay: int, config: RTCConfig | None
    ) -> sinew.Overlap | None:
        rows = self.normalised_actions[self.locate(leftover)]
        if len(rows) == 0:
            return None
        if config is None:
            return sinew.Overlap(rows, delay, state=self.state)
        if config.execution_horizon < 1:
            return None

        guidance = sinew.Guidance(
            horizon=config.execution_horizon,
            schedule=SCHEDULES[config.prefix_attention_schedule.name],
            max_weight=config.max_guidance_weight,
        )
        return sinew.Overlap(rows, delay, guidance, self.state)

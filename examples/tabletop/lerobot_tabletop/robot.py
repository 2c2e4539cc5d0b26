"""--robot.type=tabletop. It plays one episode, prints how that went, and stops the rollout."""

import signal
from dataclasses import dataclass
from typing import Any

from lerobot.robots import Robot, RobotConfig
from simulator import RUNNING, SIDE, SUCCEEDED, Episode

JOINTS = ("x.pos", "y.pos", "closed.pos", "holds.pos")
MOTORS = JOINTS[:3]


@RobotConfig.register_subclass("tabletop")
@dataclass
class TabletopRobotConfig(RobotConfig):
    # Lays out the scene.
    seed: int = 0
    # The camera's name.
    camera: str = "top"


class TabletopRobot(Robot):
    """The scene moves on by one tick with each action, so it waits for a slow policy."""

    config_class = TabletopRobotConfig
    name = "tabletop"
    is_calibrated = True
    is_connected = False

    def __init__(self, config: TabletopRobotConfig) -> None:
        super().__init__(config)
        self.config = config
        self.episode = Episode(config.seed)

    @property
    def observation_features(self) -> dict[str, Any]:
        return dict.fromkeys(JOINTS, float) | {self.config.camera: (SIDE, SIDE, 3)}

    @property
    def action_features(self) -> dict[str, Any]:
        return dict.fromkeys(MOTORS, float)

    def connect(self, calibrate: bool = True) -> None:
        self.is_connected = True

    def calibrate(self) -> None:
        """A simulator needs no calibration."""

    def configure(self) -> None:
        """Nor has it motors to set up."""

    def disconnect(self) -> None:
        self.is_connected = False

    def get_observation(self) -> dict[str, Any]:
        pixels, state = self.episode.look()
        return dict(zip(JOINTS, state.tolist(), strict=True)) | {self.config.camera: pixels}

    def send_action(self, action: dict[str, float]) -> dict[str, float]:
        if self.episode.outcome != RUNNING:
            return action

        self.episode.step(action[motor] for motor in MOTORS)
        if self.episode.outcome != RUNNING:
            verdict = "Succeeded" if self.episode.outcome == SUCCEEDED else "Failed"
            print(f"{verdict}: {self.episode.task}", flush=True)
            # A robot has no other way to end a rollout than the operator's Ctrl-C.
            signal.raise_signal(signal.SIGINT)
        return action

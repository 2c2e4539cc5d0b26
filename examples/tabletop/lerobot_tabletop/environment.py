"""--env.type=tabletop. An episode's seed lays out its scene, as in the demo."""

from dataclasses import dataclass, field
from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Box, Dict
from lerobot.configs import FeatureType, PolicyFeature
from lerobot.envs import EnvConfig
from simulator import (
    ACTION_SIZE,
    CAMERA,
    RUNNING,
    SIDE,
    STATE,
    STATE_SIZE,
    STEP_LIMIT,
    SUCCEEDED,
    Episode,
)

FPS = 30
Sight = dict[str, Any]


class TabletopEnv(gymnasium.Env):
    metadata = {"render_modes": ["rgb_array"], "render_fps": FPS}  # noqa: RUF012
    task = "pick_and_place"
    task_description = ""

    def __init__(self, render_mode: str = "rgb_array") -> None:
        self.render_mode = render_mode
        self.action_space = Box(0, np.array([SIDE, SIDE, 1], np.float32))
        self.observation_space = Dict(
            pixels=Dict(top=Box(0, 255, (SIDE, SIDE, 3), np.uint8)),
            agent_pos=Box(0, np.array([SIDE, SIDE, 1, 1], np.float32)),
        )

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Sight, Sight]:
        super().reset(seed=seed)
        self.episode = Episode(int(self.np_random.integers(2**63)) if seed is None else seed)
        self.task_description = self.episode.task
        return self.look(), {"is_success": False}

    def step(self, action: np.ndarray) -> tuple[Sight, float, bool, bool, Sight]:
        self.episode.step(action)
        is_over, is_success = self.episode.outcome != RUNNING, self.episode.outcome == SUCCEEDED
        return self.look(), float(is_success), is_over, False, {"is_success": is_success}

    def render(self) -> np.ndarray:
        return self.episode.look()[0]

    def look(self) -> Sight:
        pixels, state = self.episode.look()
        return {"pixels": {"top": pixels}, "agent_pos": state}


gymnasium.register("gym_tabletop/Tabletop-v0", TabletopEnv, max_episode_steps=STEP_LIMIT)


@EnvConfig.register_subclass("tabletop")
@dataclass
class TabletopEnvConfig(EnvConfig):
    task: str = "Tabletop-v0"
    fps: int = FPS
    features: dict[str, PolicyFeature] = field(
        default_factory=lambda: {
            "action": PolicyFeature(FeatureType.ACTION, (ACTION_SIZE,)),
            "agent_pos": PolicyFeature(FeatureType.STATE, (STATE_SIZE,)),
            CAMERA: PolicyFeature(FeatureType.VISUAL, (SIDE, SIDE, 3)),
        }
    )
    features_map: dict[str, str] = field(
        default_factory=lambda: {"action": "action", "agent_pos": STATE, CAMERA: CAMERA}
    )

    @property
    def gym_kwargs(self) -> dict[str, Any]:
        return {"render_mode": "rgb_array"}

"""The tabletop as an environment for lerobot-eval, and as a robot for lerobot-rollout.

With examples/tabletop in PYTHONPATH, --env.discover_packages_path=lerobot_tabletop loads it, and so
does --robot.discover_packages_path. docs/lerobot.md has the whole commands.
"""

from .environment import TabletopEnv, TabletopEnvConfig
from .robot import TabletopRobot, TabletopRobotConfig

__all__ = ["TabletopEnv", "TabletopEnvConfig", "TabletopRobot", "TabletopRobotConfig"]

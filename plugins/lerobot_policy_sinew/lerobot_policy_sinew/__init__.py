"""Gives LeRobot the policy type `sinew`, which runs an untouched checkpoint on sinew.

lerobot-eval --policy.type=sinew --policy.pretrained_path=my_smolvla --env.type=...
"""

from .configuration_sinew import SinewConfig
from .modeling_sinew import SinewPolicy

__all__ = ["SinewConfig", "SinewPolicy"]

"""The C simulator, world.c, as batches of LeRobot observations."""

import ctypes
import functools
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch

# These repeat world.h.
SIDE = 64
STATE_SIZE = 4
ACTION_SIZE = 3
CHUNK_SIZE = 4
OBJECT_COUNT = 6
STEP_LIMIT = 80
RUNNING, SUCCEEDED = 0, 1
VIEW = np.dtype(
    [
        ("pixels", np.uint8, (SIDE, SIDE, 3)),
        ("state", np.float32, (STATE_SIZE,)),
        ("noise", np.float32, (CHUNK_SIZE, ACTION_SIZE)),
        ("task", "S64"),
    ]
)

CAMERA = "observation.images.top"
STATE = "observation.state"

Observation = dict[str, Any]
Controller = Callable[[Observation, torch.Tensor], torch.Tensor]


@functools.cache
def library() -> ctypes.CDLL:
    source = Path(__file__).with_name("world.c")
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "world.so"
        flags = ["-std=c11", "-O2", "-ffp-contract=off", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, str(source), "-o", str(output), "-lm"], check=True)
        loaded = ctypes.CDLL(str(output))
    loaded.world_size.restype = ctypes.c_size_t
    return loaded


class Worlds:
    """One scene for each seed."""

    def __init__(self, seeds: Iterable[int]) -> None:
        self.scenes = []
        for seed in seeds:
            scene = ctypes.create_string_buffer(library().world_size())
            library().world_reset(scene, ctypes.c_uint64(seed))
            self.scenes.append(scene)

    def skip_ahead(self) -> None:
        for scene in self.scenes:
            library().world_skip_ahead(scene)

    def look(self) -> np.ndarray:
        """Returns a VIEW of each scene."""
        views = np.zeros((len(self.scenes), 1), VIEW)
        for scene, view in zip(self.scenes, views, strict=True):
            library().world_observe(scene, view.ctypes)
        return views[:, 0]

    def observe(self) -> tuple[Observation, torch.Tensor]:
        """Returns what the policy sees, and the noise for its sampler."""
        batch = self.look()
        observation = {
            CAMERA: torch.tensor(batch["pixels"]).permute(0, 3, 1, 2) / 255,
            STATE: torch.tensor(batch["state"]),
            "task": [task.partition(b"\0")[0].decode() for task in batch["task"]],
        }
        return observation, torch.tensor(batch["noise"])

    def plan(self) -> torch.Tensor:
        """Returns the scripted expert's chunks."""
        return self._gather(library().world_plan, CHUNK_SIZE, ACTION_SIZE)

    def locate(self) -> tuple[torch.Tensor, torch.Tensor]:
        """Returns the places of the two named objects, and of all the objects."""
        places = self._gather(library().world_locate, 2 + OBJECT_COUNT, 2)
        return places[:, :2], places[:, 2:]

    def _gather(self, function: Callable[..., None], rows: int, width: int) -> torch.Tensor:
        tables = np.zeros((len(self.scenes), rows, width), np.float32)
        for scene, table in zip(self.scenes, tables, strict=True):
            function(scene, table.ctypes)
        return torch.from_numpy(tables)

    def execute(self, chunks: torch.Tensor) -> list[int]:
        """Takes every action of each scene's chunk, and returns the outcomes."""
        outcomes = []
        for scene, chunk in zip(self.scenes, chunks.contiguous().numpy(), strict=True):
            for action in chunk:
                outcome = library().world_step(scene, action.ctypes)
            outcomes.append(outcome)
        return outcomes


class Episode:
    """One scene, a tick at a time."""

    def __init__(self, seed: int) -> None:
        self.worlds = Worlds([seed])
        self.task: str = self.worlds.observe()[0]["task"][0]
        self.outcome = RUNNING

    def look(self) -> tuple[np.ndarray, np.ndarray]:
        """Returns the picture and the state."""
        view = self.worlds.look()[0]
        return view["pixels"], view["state"]

    def step(self, action: Iterable[float]) -> None:
        chunks = torch.tensor([[list(action)]], dtype=torch.float32)
        if chunks.shape[2:] != (ACTION_SIZE,):
            raise ValueError(f"an action has {ACTION_SIZE} values, not {chunks.numel()}")
        (self.outcome,) = self.worlds.execute(chunks)


def count_successes(controller: Controller, seeds: Iterable[int]) -> int:
    """Plays one episode for each seed, in closed loop."""
    worlds = Worlds(seeds)
    while True:
        outcomes = worlds.execute(controller(*worlds.observe()))
        if RUNNING not in outcomes:
            return outcomes.count(SUCCEEDED)


def lerobot_controller(policy: Any, preprocess: Any, postprocess: Any) -> Controller:
    def control(observation: Observation, noise: torch.Tensor) -> torch.Tensor:
        return postprocess(policy.predict_action_chunk(preprocess(observation), noise=noise))

    return control

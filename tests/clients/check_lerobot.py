"""LeRobot's own RobotClient against `sinew serve`.

tools/client-python tests/clients/check_lerobot.py BUILD
"""

import contextlib
import importlib
import logging
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lerobot.robots import Robot, RobotConfig
from serving import (
    DEMO_POLICY,
    EPISODES,
    REQUIRED_SUCCESSES,
    Scene,
    Served,
    Sight,
    demo_chunk,
    serve,
)

PACKAGE = "scripts.server" if version("lerobot").startswith("0.3.") else "async_inference"
JOINTS = ["x.pos", "y.pos", "closed.pos", "holds.pos"]
MOTORS = ["x.pos", "y.pos", "close.pos"]
PATIENCE_SECONDS = 60

# The client's module opens a log in the current folder.
scratch = tempfile.TemporaryDirectory()
with contextlib.chdir(scratch.name):
    robot_client = importlib.import_module(f"lerobot.{PACKAGE}.robot_client")


@RobotConfig.register_subclass("tabletop")
@dataclass
class TabletopConfig(RobotConfig):
    seed: int = 0
    camera: str = "top"
    height: int = 64
    width: int = 64


class Tabletop(Robot):
    """The demo's scene, which moves on by one tick with each action."""

    config_class = TabletopConfig
    name = "tabletop"
    is_connected = is_calibrated = True

    def __init__(self, config: TabletopConfig) -> None:
        super().__init__(config)
        self.config = config
        self.scene = Scene(config.seed)
        self.faults: dict[str, Any] = {}
        self.actions: list[list[float]] = []

    @property
    def observation_features(self) -> dict[str, Any]:
        config = self.config
        return dict.fromkeys(JOINTS, float) | {config.camera: (config.height, config.width, 3)}

    @property
    def action_features(self) -> dict[str, type]:
        return dict.fromkeys(MOTORS, float)

    def get_observation(self) -> dict[str, Any]:
        sight = self.scene.look()
        rows, columns = (np.arange(n) * 64 // n for n in (self.config.height, self.config.width))
        pixels = np.ascontiguousarray(sight.pixels[rows][:, columns])
        joints = dict(zip(JOINTS, sight.state.tolist(), strict=True))
        return joints | {self.config.camera: pixels} | self.faults

    def send_action(self, action: dict[str, float]) -> dict[str, float]:
        self.actions.append([action[motor] for motor in MOTORS])
        self.scene.execute(np.array(self.actions[-1]))
        return action

    def connect(self, calibrate: bool = True) -> None:
        """There is no hardware."""

    def disconnect(self) -> None:
        """There is no hardware."""

    calibrate = configure = disconnect


class Errors(logging.Handler):
    """What the client shows its user."""

    def __init__(self) -> None:
        super().__init__(logging.ERROR)
        self.text = ""

    def emit(self, record: logging.LogRecord) -> None:
        self.text += record.getMessage()


errors = Errors()
logging.getLogger().handlers = [errors]


def make_client(
    served: Served, threshold: float = 0, rows: int = 4, fps: int = 100, **robot: Any
) -> Any:
    errors.text = ""
    config = robot_client.RobotClientConfig(
        policy_type="smolvla",
        pretrained_name_or_path=str(DEMO_POLICY),
        robot=TabletopConfig(calibration_dir=Path(scratch.name), **robot),
        actions_per_chunk=rows,
        server_address=f"127.0.0.1:{served.port}",
        chunk_size_threshold=threshold,
        fps=fps,
    )
    return robot_client.RobotClient(config)


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline, errors.text
        time.sleep(0.01)


@contextlib.contextmanager
def running(client: Any, is_started: bool = False) -> Iterator[Tabletop]:
    """The client's two loops, as its program runs them."""
    assert is_started or client.start(), errors.text
    task = client.robot.scene.look().task
    receiver = threading.Thread(target=client.receive_actions)
    controller = threading.Thread(target=client.control_loop, args=[task])
    receiver.start()
    controller.start()
    try:
        yield client.robot
    finally:
        client.shutdown_event.set()
        controller.join()
        client.stop()
        receiver.join()


def check_demo(served: Served) -> None:
    successes = 0
    for seed in range(EPISODES):
        with running(make_client(served, seed=seed)) as robot:
            wait_until(lambda: not robot.scene.is_running)
            assert not errors.text, errors.text
        successes += robot.scene.is_solved

    print(f"The demo was solved in {successes} of {EPISODES} episodes")
    assert successes >= REQUIRED_SUCCESSES


def check_chunk(served: Served, height: int, width: int, rows: int) -> None:
    """Against `sinew act` on the frame that LeRobot's server would give the policy."""
    client = make_client(served, rows=rows, height=height, width=width)
    helpers = importlib.import_module(f"lerobot.{PACKAGE}.helpers")
    frame = torch.tensor(client.robot.get_observation()["top"])
    pixels = helpers.resize_robot_observation_image(frame, (3, 64, 64)).permute(1, 2, 0).numpy()
    sight = client.robot.scene.look()
    expected = demo_chunk(Sight(np.ascontiguousarray(pixels), sight.state, sight.task))[:rows]

    with running(client) as robot:
        wait_until(lambda: len(robot.actions) > rows)
    assert np.array_equal(np.array(robot.actions[:rows], np.float32), expected)
    assert client.action_chunk_size == rows


def check_overlapping_chunks(served: Served) -> None:
    """At its usual threshold, the client blends tensors of two chunks."""
    with running(make_client(served, threshold=0.5)) as robot:
        wait_until(lambda: len(robot.actions) > 40)
        assert not errors.text, errors.text


def check_errors(served: Served) -> None:
    client = make_client(served, camera="side")
    assert not client.start()
    client.stop()
    assert "the client sent: observation.images.side" in errors.text, errors.text
    assert "the policy expects: observation.images.top" in errors.text, errors.text

    client = make_client(served)
    client.robot.faults = {"y.pos": float("nan")}
    with running(client) as robot:
        wait_until(lambda: "y.pos is not finite" in errors.text)
        assert not robot.actions
        robot.faults = {}
        wait_until(lambda: robot.actions)


def check_shared_connection(served: Served) -> None:
    """gRPC gives two clients of one process the same connection."""
    first, second = make_client(served), make_client(served)
    assert first.start() and second.start()
    with running(first, is_started=True), running(second, is_started=True):
        wait_until(lambda: "share one connection" in errors.text)


def main() -> None:
    with serve(DEMO_POLICY, "lerobot", "--threads", "1") as served:
        check_chunk(served, 64, 64, rows=4)
        check_chunk(served, 1080, 1920, rows=3)
        check_overlapping_chunks(served)
        check_errors(served)
        check_shared_connection(served)
        check_demo(served)
        assert "a client asked for" not in served.log.read_text()


if __name__ == "__main__":
    main()

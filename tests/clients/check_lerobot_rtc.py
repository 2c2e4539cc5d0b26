"""LeRobot's own RobotClient against `sinew serve --rtc`, and its seams beside those without.

tools/client-python tests/clients/check_lerobot_rtc.py BUILD
"""

import json
import pickle
import re
import shutil
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from check_lerobot import errors, make_client, running, scratch, wait_until
from serving import DEMO_POLICY, Served, serve

ROWS = 24
LINK_TICKS = 4
FPS = 30
EPISODES = 20
REQUIRED_SUCCESSES = 16  # The clock decides where seams fall, so no two runs are alike.
RTC = ("--rtc", "--fps", str(FPS))


@dataclass
class Arrival:
    actions: dict[int, np.ndarray]  # by timestep
    executed: int  # the last timestep by then

    @property
    def dropped_rows(self) -> int:
        return self.executed + 1 - min(self.actions)


class SlowLink:
    """Keeps each chunk from the client for some ticks after its observation."""

    def __init__(self, client: Any, ticks: int) -> None:
        self.client, self.ticks = client, ticks
        self.arrivals: list[Arrival] = []
        self.call, client.stub.GetActions = client.stub.GetActions, self.get_actions

    def get_actions(self, request: Any) -> Any:
        reply, client = self.call(request), self.client
        if reply.data:
            actions = {timed.timestep: timed.action.numpy() for timed in pickle.loads(reply.data)}
            due = min(actions) + self.ticks
            while client.running and client.actions_available() and client.latest_action < due:
                time.sleep(0.001)
            self.arrivals.append(Arrival(actions, client.latest_action))
        return reply

    def jumps(self) -> list[float]:
        """How far the first action of a chunk to be executed is from the one that it replaces."""
        return [
            float(np.linalg.norm((new.actions[tick] - old.actions[tick])[:2]))
            for old, new in pairwise(self.arrivals)
            if (tick := new.executed + 1) in old.actions and tick in new.actions
        ]


def play(served: Served, seed: int, ticks: int) -> SlowLink:
    client = make_client(served, threshold=0.5, rows=ROWS, fps=FPS, seed=seed)
    link = SlowLink(client, ticks)
    with running(client) as robot:
        wait_until(lambda: not robot.scene.is_running)
        assert not errors.text, errors.text
    return link


def lengthen_demo() -> Path:
    """It was trained for shorter chunks, so it wanders, and each chunk has a plan of its own."""
    folder = Path(shutil.copytree(DEMO_POLICY, Path(scratch.name) / DEMO_POLICY.name))
    config = json.loads((folder / "config.json").read_text()) | {"chunk_size": ROWS}
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def check_log(served: Served, link: SlowLink) -> None:
    """Each overlap is what the client held from the observation's timestep on."""
    found = re.findall(r" ok .* overlap=(\d+) delay=(\d+)", served.log.read_text())
    overlaps, delays = np.array(found, int).reshape(-1, 2).T
    held = [max(old.actions) + 1 - min(new.actions) for old, new in pairwise(link.arrivals)]
    guided = [rows for rows in held if rows > 1]
    assert list(overlaps[: len(guided)]) == guided, (overlaps, held)

    # The observation of the last action may still be on its way when the chunk arrives.
    dropped = link.arrivals[1].dropped_rows
    assert all(delays[1:3] >= np.minimum(dropped - 1, overlaps[1:3])), (delays, dropped)


@dataclass
class Result:
    median_jump: float
    successes: int


def measure(folder: Path, episodes: int, ticks: int, *options: str) -> Result:
    with serve(folder, "lerobot", "--threads", "1", *options) as served:
        links = [play(served, 0, ticks)]
        if options:
            check_log(served, links[0])
        links += [play(served, seed, ticks) for seed in range(1, episodes)]

    jumps = [jump for link in links for jump in link.jumps()]
    result = Result(float(np.median(jumps)), sum(x.client.robot.scene.is_solved for x in links))
    print(
        f"  {'with' if options else 'without'} --rtc, {len(jumps)} seams jump by a median of "
        f"{result.median_jump:.2f} pixels and at most {max(jumps):.1f}, "
        f"and {result.successes} of {episodes} episodes succeed"
    )
    return result


def compare(folder: Path, episodes: int, ticks: int) -> Result:
    plain, guided = measure(folder, episodes, ticks), measure(folder, episodes, ticks, *RTC)
    assert guided.median_jump < plain.median_jump * 2 / 3
    return guided


def main() -> None:
    print("The demo:")
    assert compare(DEMO_POLICY, EPISODES, ticks=0).successes >= REQUIRED_SUCCESSES
    print(f"With chunks of {ROWS} that take {LINK_TICKS} ticks:")
    compare(lengthen_demo(), EPISODES // 2, LINK_TICKS)


if __name__ == "__main__":
    main()

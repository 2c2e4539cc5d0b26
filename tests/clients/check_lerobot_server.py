"""LeRobot's own PolicyServer and `sinew serve` must answer the same calls alike.

ACT draws no noise, so the two can be compared value by value.
"""

import contextlib
import json
import logging
import pickle
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import grpc
import numpy as np
from lerobot.transport import services_pb2, services_pb2_grpc
from lerobot.transport.utils import send_bytes_in_chunks
from safetensors.numpy import load_file
from serving import ROOT, serve

sys.path.append(str(ROOT / "tests" / "oracle"))
from fixture_folders import copy_with_weights

# The server's module opens a log in the current folder.
scratch = tempfile.TemporaryDirectory()
with contextlib.chdir(scratch.name):
    from lerobot.async_inference import configs, helpers, policy_server

FRAME_SHAPE = (480, 640, 3)
TOLERANCE = 1e-4  # in normalised units


@contextlib.contextmanager
def serve_upstream() -> Iterator[int]:
    server = grpc.server(ThreadPoolExecutor(2))
    servicer = policy_server.PolicyServer(configs.PolicyServerConfig())
    services_pb2_grpc.add_AsyncInferenceServicer_to_server(servicer, server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    try:
        yield port
    finally:
        server.stop(None)


def draw_messages(folder: Path, rows: int) -> tuple[Any, list[Any]]:
    """The robot lists its cameras and joints in orders of its own. At the end it stands still."""
    declared = json.loads((folder / "config.json").read_text())["input_features"]
    joints = [f"{i}.pos" for i in reversed(range(declared["observation.state"]["shape"][0]))]
    cameras = [key.split(".")[-1] for key in reversed(declared) if ".images." in key]
    features = dict.fromkeys(joints, float) | dict.fromkeys(cameras, FRAME_SHAPE)
    robot = SimpleNamespace(observation_features=features)
    instructions = helpers.RemotePolicyConfig(
        "act", str(folder), helpers.map_robot_keys_to_lerobot_features(robot), rows
    )

    random = np.random.default_rng(0)
    sights = [
        {joint: random.normal(scale=3) for joint in sorted(joints)}
        | {camera: random.integers(256, size=FRAME_SHAPE, dtype=np.uint8) for camera in cameras}
        for _ in range(2)
    ]
    return instructions, [
        helpers.TimedObservation(1.7e9 + tick, tick, sight, must_go=tick == 0)
        for tick, sight in enumerate([*sights, sights[-1]])
    ]


def ask(port: int, instructions: Any, observations: list[Any]) -> list[list[Any]]:
    chunks = []
    with grpc.insecure_channel(f"127.0.0.1:{port}") as channel:
        stub = services_pb2_grpc.AsyncInferenceStub(channel)
        stub.Ready(services_pb2.Empty())
        stub.SendPolicyInstructions(services_pb2.PolicySetup(data=pickle.dumps(instructions)))
        for observation in observations:
            pickled = pickle.dumps(observation)
            stub.SendObservations(send_bytes_in_chunks(pickled, services_pb2.Observation))
            reply = stub.GetActions(services_pb2.Empty()).data
            chunks.append(pickle.loads(reply) if reply else [])
    return chunks


def compare(case: str, rows: int, lengths: list[int]) -> None:
    folder = copy_with_weights(case, Path(scratch.name))
    messages = draw_messages(folder, rows)
    with serve_upstream() as port, serve(folder, "lerobot", "--precision", "f32") as served:
        theirs, ours = ask(port, *messages), ask(served.port, *messages)

    (statistics,) = folder.glob("policy_postprocessor_*.safetensors")
    deviation = load_file(statistics)["action.std"]
    assert list(map(len, ours)) == list(map(len, theirs)) == lengths
    for our_chunk, their_chunk in zip(ours, theirs, strict=True):
        for our, their in zip(our_chunk, their_chunk, strict=True):
            assert (our.timestep, our.timestamp) == (their.timestep, their.timestamp)
            assert (our.action.dtype, our.action.shape) == (their.action.dtype, their.action.shape)
            assert (abs(our.action - their.action).numpy() <= TOLERANCE * deviation).all()


def main() -> None:
    logging.disable(logging.INFO)
    compare("act_basic", rows=50, lengths=[7, 7, 0])
    compare("act_renamed_relative", rows=4, lengths=[4, 4, 0])


if __name__ == "__main__":
    main()

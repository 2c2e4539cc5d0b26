"""The peers, each in a process of its own that is stopped while another engine is timed."""

import json
import multiprocessing
import os
import signal
import sys
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np

# Gives the normalised chunk.
Predictor = Callable[[], np.ndarray]
Graph = Callable[[dict[str, np.ndarray]], np.ndarray]


def forbid_telemetry() -> None:
    """Both runtimes report home by default, from the moment that they are imported."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"

    # OpenVINO falls back on a stub when this import fails.
    modules: dict[str, Any] = sys.modules
    modules["openvino_telemetry"] = None


def start_lerobot(work: Path, policy: str, threads: int) -> Predictor:
    import torch
    import workload

    torch.set_num_threads(threads)
    checkpoint, observation = workload.load(work, policy)

    @torch.inference_mode()
    def predict() -> np.ndarray:
        chunk = checkpoint.predict(observation)
        checkpoint.postprocessor(chunk)
        return chunk.numpy()

    return predict


def start_graphs(work: Path, policy: str, load: Callable[[Path], Graph]) -> Predictor:
    import workload

    folder = workload.export(work, policy)
    model, inputs = load(folder / "model.onnx"), dict(np.load(folder / "model.npz"))
    if policy == "act":
        return lambda: model(inputs)

    step, noise = load(folder / "step.onnx"), np.load(folder / "step.npz")["actions"]
    flow = json.loads((folder / "flow.json").read_text())

    def integrate() -> np.ndarray:
        prefix, actions = model(inputs), noise
        for done in range(flow["steps"]):
            now = np.array([1 - done / flow["steps"]], np.float32)
            velocity = step({"prefix": prefix, "actions": actions, "time": now})
            actions = actions - velocity / flow["steps"]
        return actions[..., : flow["joints"]]

    return integrate


def start_onnxruntime(work: Path, policy: str, threads: int) -> Predictor:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Each graph has its own workers, which must not spin while the other graph runs.
    options.add_session_config_entry("session.force_spinning_stop", "1")

    def load(path: Path) -> Graph:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        return lambda inputs: session.run(None, inputs)[0]

    return start_graphs(work, policy, load)


def start_openvino(work: Path, policy: str, threads: int) -> Predictor:
    import openvino

    core = openvino.Core()
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_PRECISION_HINT": "f32",
        "INFERENCE_NUM_THREADS": threads,
        # The latency hint alone leaves a core's second thread idle, whatever the count.
        "ENABLE_HYPER_THREADING": True,
    }

    def load(path: Path) -> Graph:
        compiled = core.compile_model(path, "CPU", settings)
        return lambda inputs: compiled(inputs)[0]

    return start_graphs(work, policy, load)


PEERS = {
    "lerobot": ("LeRobot", start_lerobot),
    "onnxruntime": ("ONNX Runtime", start_onnxruntime),
    "openvino": ("OpenVINO", start_openvino),
}


def serve(connection: Connection, name: str, work: Path, policy: str, threads: int) -> None:
    """Sends a first prediction, then answers each count of runs with the best time in ms."""
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # Standard output is for the table.
    os.setpgid(0, 0)  # In a background job's own group, a stopped process would be hung up on.
    forbid_telemetry()
    predict = PEERS[name][1](work, policy, threads)
    connection.send(predict())

    while runs := connection.recv():
        times = []
        for _ in range(runs):
            start = time.perf_counter()
            predict()
            times.append(1000 * (time.perf_counter() - start))
        connection.send(min(times))


class Peer:
    def __init__(self, name: str, work: Path, policy: str, threads: int) -> None:
        self.name = name
        context = multiprocessing.get_context("spawn")
        self.connection, other_end = context.Pipe()
        self.process = context.Process(target=serve, args=(other_end, name, work, policy, threads))
        self.process.start()
        other_end.close()
        self.chunk: np.ndarray = self.receive_and_stop()

    def send_signal(self, number: int) -> None:
        assert self.process.pid is not None
        os.kill(self.process.pid, number)

    def ended(self) -> SystemExit:
        self.process.join()
        status = self.process.exitcode
        return SystemExit(f"{self.name} ended with status {status}; --peers chooses others")

    def receive_and_stop(self) -> Any:
        try:
            answer = self.connection.recv()
        except EOFError:
            raise self.ended() from None
        self.send_signal(signal.SIGSTOP)  # Idle workers spin, and would slow the next engine.
        return answer

    def best_ms(self, runs: int) -> float:
        if not self.process.is_alive():
            raise self.ended()
        self.send_signal(signal.SIGCONT)
        self.connection.send(runs)
        return self.receive_and_stop()

    def close(self) -> None:
        self.process.kill()
        self.process.join()

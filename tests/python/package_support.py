"""Checkpoints, inputs and processes for the package's tests."""

import json
import os
import shutil
import struct
import subprocess
import sys
import textwrap
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import sinew
from PIL import Image

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests" / "fixtures"
DEMO = ROOT / "examples" / "tabletop" / "policy"
CALLER = FIXTURES / "caller"
PROGRAM = Path(os.environ["SINEW_BUILD"], "sinew")

TASK = "put the red block in the blue bowl"
STATE = [20.5, 40.25, 0, 1]
IMAGE = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
SEEN = ({"top": IMAGE}, STATE, TASK)

# Only a hang takes this long.
TIMEOUT = 300


def draw_tensors(manifest: Path) -> Iterator[tuple[str, Any]]:
    chance = np.random.default_rng(0)
    for line in manifest.read_text().splitlines():
        name, _, centre, spread, _, _, *sides = line.split()
        draws = chance.random([int(side) for side in sides], np.float32)
        yield name, float(centre) + float(spread) * (2 * draws - 1)


def with_weights(fixture: str, parent: Path) -> Path:
    """A copy of a fixture, with random weights of the shapes and spreads in its manifests."""
    folder = Path(shutil.copytree(FIXTURES / fixture, parent / Path(fixture).name))
    for manifest in folder.glob("*.pt.txt"):
        with zipfile.ZipFile(manifest.with_suffix(""), "w") as archive:
            archive.write(manifest.with_suffix(".pkl"), "archive/data.pkl")
            for name, values in draw_tensors(manifest):
                archive.writestr(f"archive/data/{name}", values.tobytes())

    header: dict[str, Any] = {}
    data = bytearray()
    for name, values in draw_tensors(folder / "weights.txt"):
        offsets = [len(data), len(data) + values.nbytes]
        header[name] = {"dtype": "F32", "shape": values.shape, "data_offsets": offsets}
        data += values.tobytes()

    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)
    return folder


def edit_json(path: Path, **changes: Any) -> None:
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def made_up(info: sinew.ModelInfo, seed: int = 0) -> tuple[dict[str, Any], Any, str]:
    chance = np.random.default_rng(seed)
    images = {
        camera.name: chance.integers(0, 256, (camera.height, camera.width, 3), np.uint8)
        for camera in info.cameras
    }
    return images, info.typical_state + chance.random(info.state_size, np.float32), TASK


def run_program(*words: object) -> subprocess.CompletedProcess[str]:
    command = [str(word) for word in (PROGRAM, *words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT, check=False)


def program(*words: object) -> Any:
    result = run_program(*words, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def save_image(image: Any, path: Path) -> Path:
    Image.fromarray(image).save(path)
    return path


def act(model: Path, seen: tuple[Any, Any, str], folder: Path, *flags: object) -> Any:
    """What `sinew act` gives for the same observation."""
    images, state, task = seen
    words = [f"--image={x}={save_image(images[x], folder / f'{x}.png')}" for x in images]
    words += ["--state", ",".join(repr(float(value)) for value in state), "--task", task]
    return np.array(program("act", model, "--threads=1", *words, *flags)["actions"], np.float32)


def same_bytes(first: Any, second: Any) -> bool:
    return bool(first.shape == second.shape and first.tobytes() == second.tobytes())


def run_python(script: str) -> str:
    """In a process of its own, which must end cleanly. It may use this module's names."""
    result = subprocess.run(
        [sys.executable, "-c", "from package_support import *\n" + textwrap.dedent(script)],
        cwd=Path(__file__).parent,
        capture_output=True,
        text=True,
        timeout=TIMEOUT,
        check=False,
    )
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.strip()


def thread_count() -> int:
    return len(list(Path("/proc/self/task").iterdir()))


def predict_in_worker(policy: sinew.Policy, seed: int) -> Any:
    return policy.predict(*SEEN, seed=seed)

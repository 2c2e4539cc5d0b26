"""Run by installs.sh, with the Python of an environment that has only the package and NumPy.

python installed.py wheel|source POLICY LANGUAGE_MODEL [ALLOWED_LIBRARY]...
"""

import json
import multiprocessing
import re
import subprocess
import sys
import zlib
from importlib import metadata
from pathlib import Path

import numpy as np
import sinew

TASK = "put the red block in the blue bowl"
IMAGE = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
PACKAGE = Path(sinew.__file__).resolve().parent


def require(condition: object, claim: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {claim}")
    print(f"ok: {claim}")


def output(*command: object) -> str:
    return subprocess.check_output([str(word) for word in command], text=True)


def png_chunk(data: bytes) -> bytes:
    return (len(data) - 4).to_bytes(4, "big") + data + zlib.crc32(data).to_bytes(4, "big")


def write_png(path: Path) -> None:
    header = b"IHDR" + (64).to_bytes(4, "big") * 2 + bytes([8, 2, 0, 0, 0])
    pixels = b"IDAT" + zlib.compress(b"".join(b"\0" + row.tobytes() for row in IMAGE))
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(map(png_chunk, (header, pixels, b"IEND"))))


def predict(policy: sinew.Policy) -> bytes:
    return policy.predict({"top": IMAGE}, [32, 32, 0, 0], TASK).tobytes()


def check_models(folder: str, language_model: str) -> None:
    policy = sinew.Policy(folder, threads=1)
    write_png(Path("top.png"))
    flags = ["--image=top=top.png", "--state=32,32,0,0", f"--task={TASK}", "--threads=1", "--json"]
    actions = json.loads(output("sinew", "act", folder, *flags))["actions"]
    expected = np.array(actions, np.float32).tobytes()
    require(predict(policy) == expected, "the package and `sinew` on the path give the same bytes")

    with multiprocessing.get_context("spawn").Pool(1) as pool:
        require(pool.apply(predict, [policy]) == expected, "so does a spawned worker")
    with sinew.Stream(policy) as stream:
        stream.observe({"top": IMAGE}, [32, 32, 0, 0], TASK)
        stream.wait()
        action, _ = stream.take()
        require(action is not None and expected.startswith(action.tobytes()), "and a stream")

    model = sinew.LanguageModel(language_model, threads=1, context_length=256)
    answer = model.chat("What is the capital of France?", temperature=0, max_tokens=12)
    require("Paris" in answer.text, f"{language_model} answers by its hub name")


def check_libraries(allowed: set[str]) -> None:
    bundled = PACKAGE.parent / "sinew_runtime.libs"
    for file in (PACKAGE / "libsinew.so", PACKAGE / "sinew"):
        found = re.findall(r"(\S+) => (\S+)", output("ldd", file))
        outside = {name for name, path in found if Path(path).resolve().parent != bundled}
        require(found and outside <= allowed, f"{file.name} takes only {sorted(outside)} from here")

    notices = next(PACKAGE.parent.glob("sinew_runtime-*.dist-info")) / "licenses" / "bundled"
    listed = re.findall(r"^(\S+) (\S+) \S+=\S+$", (notices / "README").read_text(), re.MULTILINE)
    names = {re.sub(r"-[0-9a-f]{8}\.", ".", file.name) for file in bundled.iterdir()}
    licensed = {name for name, package in listed if (notices / package).stat().st_size}
    require(names == licensed, f"each of the {len(names)} bundled libraries has its licence")


def main(kind: str, folder: str, language_model: str, *allowed: str) -> None:
    require(sys.version_info[:2] == (3, 10), "this is Python 3.10")
    require(PACKAGE.is_relative_to(Path(sys.prefix).resolve()), "the package is the installed one")
    names = {each.name for each in metadata.distributions()} - {"pip", "setuptools"}
    require(names == {"sinew-runtime", "numpy"}, "it brought only NumPy")
    require(metadata.version("sinew-runtime") == sinew.__version__, "it has the library's version")
    require((PACKAGE / "py.typed").exists(), "it is marked as typed")

    if kind == "wheel":
        check_libraries(set(allowed))
    check_models(folder, language_model)


if __name__ == "__main__":
    main(*sys.argv[1:])

"""Records PyTorch's and OpenCV's resizes of seeded noise, into tests/fixtures/image/frames.

    tools/oracle-python tests/oracle/make_frame_fixtures.py

Run it on an x86 machine with AVX2: elsewhere PyTorch rounds differently.
"""

import random
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
import torch
from make_image_fixtures import FIXTURES, clear
from make_resize_fixtures import Row, Size, digest, random_size, seeded_picture, write_table
from make_text_fixtures import check_versions
from torchvision.transforms import InterpolationMode, functional, v2

PINNED = {"torch": "2.10.0", "torchvision": "0.25.0", "opencv-python-headless": "4.13.0.92"}

# In the order of ResizeMethod, and by Pillow's numbers.
FLOATS, BYTES, ROUNDED, TORCH_AREA, OPENCV_AREA, PILLOW, OPENCV_LINEAR = range(7)
FILTERS = {2: InterpolationMode.BILINEAR, 3: InterpolationMode.BICUBIC}
PROBES = 5

CHOSEN = [
    ((640, 480), (341, 256)),
    ((323, 243), (340, 256)),
    ((150, 70), (150, 70)),
    ((150, 70), (150, 33)),
    ((150, 70), (290, 70)),
    ((128, 64), (64, 32)),
    ((135, 68), (45, 17)),
    ((40, 90), (70, 31)),
    ((3, 301), (7, 40)),
    ((65536, 2), (2, 2)),
    ((1, 1), (70, 5)),
]


def resized(method: int, kind: int, pixels: Any, target: Size) -> Any:
    if method == OPENCV_AREA:
        return cv2.resize(pixels, target, interpolation=cv2.INTER_AREA)
    if method == OPENCV_LINEAR:
        return cv2.resize(pixels, target, interpolation=cv2.INTER_LINEAR)

    planes = torch.tensor(pixels).permute(2, 0, 1).contiguous()
    size = [target[1], target[0]]
    if method == TORCH_AREA:
        planes = torch.nn.functional.interpolate(planes[None] / 255, size=size, mode="area")[0]
    elif method == BYTES:
        planes = v2.functional.resize(planes, size, FILTERS[kind])
    else:
        planes = functional.resize(
            planes / 255 if method == FLOATS else planes, size, FILTERS[kind]
        )
    return planes.permute(1, 2, 0).numpy()


def frame(size: Size, pads: bool) -> Any:
    pixels = np.asarray(seeded_picture(size))
    spare = [(max(size) - side) * pads for side in pixels.shape[:2]]
    return np.pad(pixels, [*((count // 2, count - count // 2) for count in spare), (0, 0)])


def rows(methods: list[tuple[int, int]]) -> Iterator[Row]:
    """Bytes get a digest. Floats get their root mean square and a few evenly spaced values."""
    generator = random.Random(4)
    for method, kind in methods:
        drawn = [(random_size(generator, 200), random_size(generator, 120)) for _ in range(24)]
        for index, (source, target) in enumerate(CHOSEN + drawn):
            if method <= ROUNDED and min(*source, *target) == 1:
                continue  # PyTorch's antialiasing fails on some of these, or goes wrong.
            if method == TORCH_AREA and source[0] > 1000:
                continue  # PyTorch's float sum of so many pixels drifts.
            pads = index >= len(CHOSEN) and index % 3 == 0
            result = resized(method, kind, frame(source, pads), target).ravel()
            case = (*source, *target, method, kind, int(pads))
            if result.dtype == np.uint8:
                yield *case, digest(result.tobytes())
            else:
                probes = [result[i * (result.size - 1) // (PROBES - 1)] for i in range(PROBES)]
                spread = np.sqrt(np.mean(result.astype(np.float64) ** 2))
                yield *case, *(f"{value:.8f}" for value in [spread, *probes])


def main() -> None:
    check_versions(PINNED)
    folder = FIXTURES / "frames"
    clear(folder)

    case = "source target method filter pads"
    of_bytes = [(BYTES, 2), (BYTES, 3), (ROUNDED, 2), (ROUNDED, 3), *[(OPENCV_AREA, 0)] * 2]
    of_bytes += [(OPENCV_LINEAR, 2)]
    of_floats = [(FLOATS, 2), (FLOATS, 3), (TORCH_AREA, 0)]
    write_table(folder / "bytes.txt", f"{case} digest", dict.fromkeys(rows(of_bytes)))
    write_table(folder / "floats.txt", f"{case} spread probes", rows(of_floats))


if __name__ == "__main__":
    main()

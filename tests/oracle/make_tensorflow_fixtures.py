"""Records TensorFlow's JPEG round trip, resize and crop of seeded noise.

    python tests/oracle/make_tensorflow_fixtures.py

It needs only `pip install tensorflow-cpu==2.15.0`, the version that the policies' authors pin.
"""

import hashlib
from pathlib import Path
from typing import Any

import numpy as np
import tensorflow as tf

TABLE = Path(__file__).resolve().parents[1] / "fixtures" / "image" / "frames" / "tensorflow.txt"
HEADING = "width height target_width target_height through_jpeg resized cropped"
AREA = 0.9

# A resize to the same size changes nothing, and so shows every byte of the JPEG's.
SAME_SIZES = [(2, 2), (4, 9), (5, 5), (16, 16), (17, 31), (128, 128), (129, 130), (259, 143)]
OTHER_SIZES = [((1, 1), (7, 5)), ((37, 53), (64, 90)), ((300, 131), (45, 50)), ((700, 3), (2, 9))]


def seeded_pixels(width: int, height: int) -> np.ndarray:
    """tests/image/samples.h derives the same bytes."""
    size = width * height * 3
    bits = np.arange(size, 2 * size, dtype=np.uint32) * np.uint32(0x9E3779B1)
    mixed = (bits ^ bits >> 15) * np.uint32(0x85EBCA77)
    return (mixed >> 24).astype(np.uint8).reshape(height, width, 3)


def digests(pixels: Any, width: int, height: int) -> list[str]:
    floats = tf.image.resize(pixels, (height, width), "lanczos3", antialias=True)
    resized = tf.saturate_cast(tf.round(floats), tf.uint8)

    side = tf.sqrt(AREA)
    start = (1 - side) / 2
    box = [start, start, start + side, start + side]
    whole = tf.image.convert_image_dtype(resized, tf.float32)
    middle = tf.image.crop_and_resize(whole[None], [box], [0], (height, width))[0]
    cropped = tf.image.convert_image_dtype(middle, tf.uint8, saturate=True)
    return [hashlib.sha256(x.numpy().tobytes()).hexdigest()[:16] for x in (resized, cropped)]


def main() -> None:
    lines = [HEADING]
    for source, target in [(size, size) for size in SAME_SIZES] + OTHER_SIZES:
        pixels = seeded_pixels(*source)
        for through_jpeg, seen in enumerate(
            [pixels, tf.io.decode_image(tf.io.encode_jpeg(pixels))]
        ):
            row = [*source, *target, through_jpeg, *digests(seen, *target)]
            lines.append(" ".join(map(str, row)))
    TABLE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()

"""Every layout is read rightly or refused, and the usual ones are not copied."""

import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
import sinew
from package_support import IMAGE, SEEN, STATE, TASK, same_bytes
from PIL import Image

# Not square, so that swapped sides show, and large enough that a copy of it stands out.
LARGE = np.random.default_rng(1).integers(0, 256, (300, 400, 3), np.uint8)


def floats(image: Any) -> Any:
    return image / np.float32(255)


def with_gaps(image: Any) -> Any:
    return np.pad(image, ((1, 2), (3, 4), (0, 0)), constant_values=1)[1:-2, 3:-4]


def with_alpha(image: Any) -> Any:
    return np.pad(image, ((0, 0), (0, 0), (0, 1)), constant_values=7)


def reversed_copy(image: Any) -> Any:
    return image[..., ::-1].copy()


def unaligned(array: Any) -> Any:
    return np.frombuffer(b"." + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


Layout = tuple[Callable[[Any], Any], bool]  # what makes it from RGB bytes, and whether it is BGR

IN_PLACE: dict[str, Layout] = {
    "packed": (np.copy, False),
    "read only": (unaligned, False),
    "batch of one": (lambda x: x[None], False),
    "cropped": (with_gaps, False),
    "every other row": (lambda x: x.repeat(2, 0)[::2], False),
    "alpha": (with_alpha, False),
    "bgr": (reversed_copy, True),
    "bgr, alpha": (lambda x: with_gaps(with_alpha(reversed_copy(x))), True),
    "reversed view": (lambda x: with_gaps(reversed_copy(x))[..., ::-1], False),
    "reversed view, bgr": (lambda x: x[..., ::-1], True),
    "floats": (floats, False),
    "cropped floats": (lambda x: with_gaps(floats(x)), False),
}
COPIED: dict[str, Layout] = {
    "upside down": (lambda x: x[::-1].copy()[::-1], False),
    "mirrored": (lambda x: x[:, ::-1].copy()[:, ::-1], False),
    "every other pixel": (lambda x: x.repeat(2, 1)[:, ::2], False),
    "alpha cut off": (lambda x: with_alpha(x)[..., :3], False),
    "reversed alpha": (lambda x: reversed_copy(with_alpha(x))[..., ::-1], False),
    "planes": (lambda x: x.transpose(2, 0, 1).copy().transpose(1, 2, 0), False),
    "fortran": (np.asfortranarray, False),
    "doubles": (lambda x: floats(x).astype(np.float64), False),
    "big endian": (lambda x: floats(x).astype(">f4"), False),
    "unaligned floats": (lambda x: unaligned(floats(x)), False),
    "floats, alpha": (lambda x: with_alpha(floats(x)), False),
    "floats, bgr, alpha": (lambda x: with_alpha(reversed_copy(floats(x))), True),
    "pillow": (Image.fromarray, False),
    "pillow, cmyk": (lambda x: Image.fromarray(x).convert("CMYK"), False),
}


@pytest.mark.parametrize("name", IN_PLACE | COPIED)
def test_layouts(policy: sinew.Policy, name: str) -> None:
    arrange, bgr = (IN_PLACE | COPIED)[name]
    image = arrange(LARGE)
    expected = policy.predict({"top": LARGE}, STATE, TASK)

    tracemalloc.start()
    chunk = policy.predict({"top": image}, STATE, TASK, bgr=bgr)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()

    assert same_bytes(chunk, expected)
    assert (peak < LARGE.nbytes / 2) == (name in IN_PLACE)


@pytest.mark.parametrize("image", [np.broadcast_to(IMAGE[0], IMAGE.shape), IMAGE[:1], IMAGE[:, :1]])
def test_degenerate_strides(policy: sinew.Policy, image: Any) -> None:
    assert same_bytes(policy.view("top", image), policy.view("top", image.copy()))


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (IMAGE.transpose(2, 0, 1), r"image\.transpose\(1, 2, 0\)"),
        (IMAGE[..., 0], r"shape \[64, 64\]"),
        (IMAGE[..., :1], r"shape \[64, 64, 1\]"),
        (np.stack([IMAGE, IMAGE]), r"shape \[2, 64, 64, 3\]"),
        (IMAGE[:0], "top"),
        (IMAGE.astype(np.uint16), "not uint16"),
        (IMAGE.astype(np.int8), "not int8"),
        (IMAGE.astype(np.complex64), "not complex64"),
        (IMAGE.astype(np.float32), "from 0 to 255, but they must be from 0 to 1"),
        (floats(IMAGE) * 2 - 1, "from -1 to 1"),
        (floats(IMAGE) * np.nan, "not finite"),
        (None, "not object"),
    ],
)
def test_refused_images(policy: sinew.Policy, image: Any, message: str) -> None:
    with pytest.raises(sinew.BadInputError, match=message):
        policy.predict({"top": image}, STATE, TASK)


def test_states(policy: sinew.Policy) -> None:
    expected = policy.predict(*SEEN)
    single = np.array(STATE, np.float32)
    for state in (single.repeat(2)[::2], single.astype(">f8"), unaligned(single), [STATE]):
        assert same_bytes(policy.predict({"top": IMAGE}, state, TASK), expected)

    for wrong in (STATE[:3], single.reshape(2, 2), [1, 2, 3, np.inf], list("1234"), 1, None):
        with pytest.raises(sinew.BadInputError, match="state"):
            policy.predict({"top": IMAGE}, wrong, TASK)


@pytest.mark.parametrize(
    ("inputs", "kind", "message"),
    [
        ({"images": IMAGE}, TypeError, "images must be a dictionary"),
        ({"images": {"top": "a.png"}}, TypeError, "must be an array, not str"),
        ({"images": {None: IMAGE}}, TypeError, "camera"),
        ({"images": {"side": IMAGE}}, sinew.BadInputError, "side"),
        ({"task": "put\0 the"}, sinew.BadInputError, "zero character"),
        ({"task": [TASK]}, TypeError, "task must be a string"),
        ({"task": None, "tokens": [2**32 + 5]}, sinew.BadInputError, "32 bits"),
        ({"task": None, "tokens": [1.5]}, sinew.BadInputError, "whole numbers"),
        ({"task": None, "tokens": [10**6]}, sinew.BadInputError, "1000000"),
        ({"seed": -1}, sinew.BadInputError, "seed must be from 0"),
        ({"sead": 1}, TypeError, "no option 'sead'"),
    ],
)
def test_refused_inputs(policy: sinew.Policy, inputs: Any, kind: Any, message: str) -> None:
    with pytest.raises(kind, match=message):
        policy.predict(**{"images": {"top": IMAGE}, "state": STATE, "task": TASK} | inputs)


@pytest.mark.parametrize("planes", [floats(IMAGE), IMAGE.transpose(2, 0, 1)])
def test_refused_planes(policy: sinew.Policy, planes: Any) -> None:
    with pytest.raises(sinew.BadInputError, match="the image from top"):
        policy.predict_prepared({"top": planes}, STATE, [1])


def test_out(policy: sinew.Policy) -> None:
    chunks = np.zeros((3, 4, 3), np.float32)
    middle = chunks[1]
    assert policy.predict(*SEEN, out=middle) is middle
    policy.next_action(*SEEN, out=chunks[2, 1])
    with pytest.raises(sinew.BadInputError):
        policy.predict({"top": IMAGE}, STATE, out=chunks[0])

    expected = np.zeros_like(chunks)
    expected[1] = policy.predict(*SEEN)
    expected[2, 1] = expected[1, 0]
    assert same_bytes(chunks, expected)

    frozen = middle.copy()
    frozen.flags.writeable = False
    transposed = np.zeros((3, 4), np.float32)
    wrong: Any
    for wrong in (np.zeros((4, 3)), transposed, transposed.T, middle.astype(">f4"), frozen, chunks):
        with pytest.raises(sinew.BadInputError, match=r"float32 array of shape \[4, 3\]"):
            policy.predict(*SEEN, out=wrong)

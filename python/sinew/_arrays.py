"""NumPy arrays as the library reads them. Only a layout or type that it cannot read is copied."""

import ctypes
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _structs as c
from ._errors import BadInputError
from ._values import make, wrong_type

Floats: TypeAlias = NDArray[np.float32]

COLOURS = 3
# A bicubic resize overshoots 0..1 a little. Floats of 0..255 or -1..1 are far outside.
OVERSHOOT = 0.25


def as_array(name: str, value: Any, rank: int) -> NDArray[Any]:
    """Without the leading axes of 1 that a batch would have."""
    if isinstance(value, str | bytes | dict) or hasattr(value, "__fspath__"):
        raise wrong_type(name, "an array", value)
    if np.ma.is_masked(value):
        raise BadInputError(f"{name} has masked values; fill them first")
    try:
        array = np.asarray(value)
    except ValueError as problem:
        raise BadInputError(f"{name} is not an array: {problem}") from None

    if array.dtype.kind not in "biuf":
        raise BadInputError(f"{name} must hold real numbers, not {array.dtype}")
    while array.ndim > rank and len(array) == 1:
        array = array[0]
    return array


def packed(array: NDArray[Any], dtype: type[np.generic]) -> NDArray[Any]:
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    return np.array(array, dtype, order="C")


def wrong_shape(name: str, array: NDArray[Any], wanted: str) -> BadInputError:
    return BadInputError(f"{name} has shape {list(array.shape)}, but must be [{wanted}]")


def vector(name: str, value: ArrayLike | None, size: int | None = None) -> Floats | None:
    """The library checks the size itself, wherever it is told it."""
    if value is None:
        return None
    array = as_array(name, value, 1)
    if array.ndim != 1 or size not in (None, array.size):
        raise wrong_shape(name, array, "values" if size is None else str(size))
    return packed(array, np.float32)


def rows(name: str, value: ArrayLike, width: int, most_axes: int = 2) -> Floats:
    array = as_array(name, value, 2)
    if not 2 <= array.ndim <= most_axes or array.shape[-1] != width:
        raise wrong_shape(name, array, f"rows, {width}")
    return packed(array, np.float32)


def token_ids(name: str, value: ArrayLike | None) -> NDArray[np.int32] | None:
    if value is None:
        return None
    array = as_array(name, value, 1)
    if array.ndim != 1:
        raise wrong_shape(name, array, "ids")
    if array.size and array.dtype.kind not in "iu":
        raise BadInputError(f"{name} must hold whole numbers, not {array.dtype}")

    ids = packed(array, np.int32)
    if not np.array_equal(ids, array):
        raise BadInputError(f"{name} holds an id that does not fit in 32 bits")
    return ids


def size_of(array: NDArray[Any] | None) -> int:
    return 0 if array is None else array.size


def address_of(array: NDArray[Any] | None) -> int | None:
    return None if array is None else array.ctypes.data


def float_pixels(name: str, array: NDArray[Any]) -> NDArray[Any]:
    """The library refuses those that are not finite."""
    low, high = (array.min(), array.max()) if array.size else (0, 1)
    if low < -OVERSHOOT or high > 1 + OVERSHOOT:
        raise BadInputError(
            f"{name} has floats from {low:g} to {high:g}, but they must be from 0 to 1"
        )
    return array if array.dtype == np.float32 else packed(array, np.float32)


def frame(camera: str | None, image: Any, bgr: bool, copies: bool = False) -> c.Frame:
    name = "a picture" if camera is None else f"the frame from {camera}"
    # Pillow has modes of three and four channels that are not red, green and blue.
    if hasattr(image, "getbands"):
        image, bgr = image.convert("RGB"), False

    array = as_array(name, image, 3)
    array = array.copy() if copies else array
    if array.ndim != 3 or array.shape[2] not in (COLOURS, COLOURS + 1):
        is_planar = array.ndim == 3 and len(array) == COLOURS
        hint = "; for planes, pass image.transpose(1, 2, 0)" if is_planar else ""
        raise BadInputError(f"{wrong_shape(name, array, 'height, width, 3 or 4')}{hint}")

    if array.dtype.kind == "f":
        array = float_pixels(name, array[..., COLOURS - 1 :: -1] if bgr else array[..., :COLOURS])
        pixel_format = "rgb_floats"
    elif array.dtype == np.uint8:
        # The usual image[..., ::-1] is the other order in the same memory.
        if array.shape[2] == COLOURS and array.strides[2] == -1:
            array, bgr = array[..., ::-1], not bgr
        pixel_format = ("bgr" if bgr else "rgb") + "x" * (array.shape[2] - COLOURS)
    else:
        raise BadInputError(f"{name} must hold uint8, or floats from 0 to 1, not {array.dtype}")

    height, width, channels = array.shape
    pixel_bytes = channels * array.itemsize
    has_whole_rows = array.strides[1:] == (pixel_bytes, array.itemsize)
    stride = array.strides[0]
    if not (
        has_whole_rows and stride >= width * pixel_bytes and height > 1 and array.flags.aligned
    ):
        array, stride = packed(array, array.dtype.type), 0

    result = make(c.Frame, camera=camera, pixels=array, width=width, height=height, stride=stride)
    result.format = c.ENUMS["pixel_format"].index(pixel_format)
    return result


def planes(camera: str, image: ArrayLike) -> c.Planes:
    name = f"the image from {camera}"
    array = as_array(name, image, 3)
    if array.ndim != 3 or len(array) != COLOURS:
        raise wrong_shape(name, array, "3, height, width")
    if array.dtype.kind != "f":
        raise BadInputError(f"{name} must hold the preprocessor's floats, not {array.dtype}")

    values = packed(array, np.float32)
    return make(c.Planes, camera=camera, values=values, width=array.shape[2], height=array.shape[1])


def output(out: Floats | None, shape: tuple[int, ...]) -> Floats:
    """The array for the library to write."""
    if out is None:
        return np.empty(shape, np.float32)
    if not isinstance(out, np.ndarray):
        raise wrong_type("out", "a NumPy array", out)

    is_usable = out.flags.c_contiguous and out.flags.aligned and out.flags.writeable
    if out.dtype != np.float32 or out.shape not in (shape, (1, *shape)) or not is_usable:
        raise BadInputError(
            f"out must be a writable, contiguous float32 array of shape {list(shape)}"
        )
    return out


def copy_from(address: int, shape: tuple[int, ...], dtype: Any = np.float32) -> NDArray[Any]:
    """A view would outlive the library's memory."""
    array = np.empty(shape, dtype)
    if array.size:
        ctypes.memmove(array.ctypes.data, address, array.nbytes)
    return array

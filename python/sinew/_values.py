"""Checks values on their way into a struct, where ctypes would wrap or cut them silently."""

import ctypes
import numbers
import operator
import os
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

import numpy as np

from . import _structs as c
from ._errors import BadInputError

S = TypeVar("S", bound=c.Struct)


def wrong_type(name: str, wanted: str, value: object) -> TypeError:
    return TypeError(f"{name} must be {wanted}, not {type(value).__name__}")


def encode(name: str, value: object, allows_zero: bool = False) -> bytes:
    """For a C string. Surrogates stand for the bytes of a path that is not UTF-8."""
    value = os.fsdecode(value) if isinstance(value, os.PathLike) else value
    if not isinstance(value, str):
        raise wrong_type(name, "a string", value)
    if "\0" in value and not allows_zero:
        raise BadInputError(f"{name} holds a zero character")
    try:
        return value.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        raise BadInputError(f"{name} holds half of a surrogate pair") from None


def whole_number(name: str, value: Any, limit: int) -> int:
    if isinstance(value, bool | np.bool_) or not hasattr(value, "__index__"):
        raise wrong_type(name, "a whole number", value)
    number = operator.index(value)
    if not 0 <= number < limit:
        raise BadInputError(f"{name} must be from 0 to {limit - 1}, not {number}")
    return number


def flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise wrong_type(name, "True or False", value)
    return bool(value)


def convert(name: str, kind: Any, value: Any) -> Any:
    if kind is c.enum:
        choices = c.ENUMS[name]
        if value not in choices:
            raise BadInputError(f"{name} must be one of {', '.join(choices)}, not {value!r}")
        return choices.index(value)
    if kind in (ctypes.c_size_t, ctypes.c_uint64):
        return whole_number(name, value, 256 ** ctypes.sizeof(kind))
    if kind in (ctypes.c_float, ctypes.c_double):
        if isinstance(value, bool) or not isinstance(value, numbers.Real):
            raise wrong_type(name, "a number", value)
        return float(value)
    if kind is ctypes.c_bool:
        return flag(name, value)
    return encode(name, value) if kind is ctypes.c_char_p else value


@cache
def kinds_of(struct: type[c.Struct]) -> dict[str, Any]:
    return {field[0]: field[1] for field in struct._fields_}


def make(struct: type[S], **values: Any) -> S:
    """A struct with its `size` set. None leaves a field at zero, which is its default.

    An array becomes its address, and lives as long as the struct. So does whatever is pointed to.
    """
    result = struct()
    kinds = kinds_of(struct)
    if "size" in kinds:
        result.size = ctypes.sizeof(struct)

    result.kept = values
    for name, value in values.items():
        if kinds[name] is ctypes.c_void_p and value is not None:
            setattr(result, name, value.ctypes.data)
        elif isinstance(value, c.Struct) and kinds[name] is not type(value):
            setattr(result, name, ctypes.pointer(value))
        elif value is not None:
            setattr(result, name, convert(name, kinds[name], value))
    return result


def row_of(kind: Any, items: Sequence[Any]) -> Any:
    """A C array that keeps its items alive, or None if there are none."""
    if not items:
        return None
    row = (kind * len(items))(*items)
    row.kept = items
    return row


def check_names(who: str, options: Mapping[str, Any], *tables: Any) -> None:
    """Refuses an option that is in none of the TypedDicts."""
    known = [name for table in tables for name in table.__optional_keys__]
    for name in options:
        if name not in known:
            raise TypeError(f"{who} has no option {name!r}; it has {', '.join(sorted(known))}")

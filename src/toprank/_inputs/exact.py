"""Keeps 64-bit integers out of float64, which rounds neighbours to one number."""

from collections.abc import Callable
from typing import Any

import numpy as np

from toprank._inputs.kinds import Array

EXACT_IN_FLOAT64 = 2**53


def with_exact_integers(array: Array, as_objects: Callable[[], Array]) -> Array:
    """`array`, unless converting to it may have rounded an integer: then the source's own, which `as_objects` reads."""
    if array.dtype != np.float64 or not array.size:
        return array
    if np.fmin.reduce(array, None) > -EXACT_IN_FLOAT64 and np.fmax.reduce(array, None) < EXACT_IN_FLOAT64:
        return array
    suspects = (np.abs(array) >= EXACT_IN_FLOAT64) & (np.abs(array) <= 2**64)
    if not suspects.any():
        return array
    objects = as_objects()
    if not any(map(is_large_integer, objects[suspects])):
        return array
    values = list(map(plain, objects.flat))
    if all(isinstance(value, int) for value in values):
        for dtype in (np.int64, np.uint64):
            if np.iinfo(dtype).min <= min(values) and max(values) <= np.iinfo(dtype).max:
                return np.array(values, dtype).reshape(array.shape)
    return np.array(values, object).reshape(array.shape)


def is_large_integer(value: Any) -> bool:
    value = plain(value)
    return isinstance(value, int) and abs(value) > EXACT_IN_FLOAT64


def plain(value: Any) -> Any:
    """An array library's scalar as Python's."""
    is_scalar = getattr(value, "ndim", None) == 0 and not isinstance(value, np.datetime64 | np.timedelta64)
    return value.item() if is_scalar else value

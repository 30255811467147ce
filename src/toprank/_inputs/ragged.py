"""Rows that are each a collection of labels: a set, a list or an array, of any length."""

import contextlib
import itertools
from collections.abc import Collection, Mapping, Set
from typing import Any

import numpy as np

from toprank._inputs.exact import plain
from toprank._inputs.libraries import Array, to_numpy
from toprank._inputs.lists import LISTS


def is_collection(value: Any) -> bool:
    if type(value) in (set, list, tuple):
        return True
    has_members = isinstance(value, Collection) or hasattr(value, "ndim")
    return has_members and not isinstance(value, str | bytes | Mapping) and getattr(value, "ndim", 1) > 0


def holds_collections(array: Array) -> bool:
    return array.dtype.hasobject and any(map(is_collection, array.flat))


def open_ragged(value: Any, name: str) -> Array:
    """A rectangle where the lengths allow one, and else an array of objects that are the rows' collections."""
    if not isinstance(value, LISTS):
        array = to_numpy(value, name)
        # A column of lists means what the same nested lists do.
        return open_ragged(array.tolist(), name) if array.ndim and holds_collections(array) else array
    rows, shape = value, [len(value)]
    while not any(issubclass(kind, Set | Mapping) for kind in set(map(type, rows))):
        lengths = {len(row) if is_collection(row) else 0 for row in rows}
        if len(lengths) > 1:
            break
        if not any(lengths) or not isinstance(rows[0], LISTS) or not any(map(is_collection, rows[0])):
            return to_numpy(value, name)
        rows, shape = [*itertools.chain.from_iterable(rows)], [*shape, *lengths]
    return np.fromiter(rows, object, len(rows)).reshape(shape)


def members_of(collections: list[Any], name: str) -> Array:
    """All their labels in turn, with nothing lost to a common dtype."""
    filled = [*filter(len, collections)]
    if filled and all(hasattr(one, "dtype") for one in filled):
        arrays = [to_numpy(one, name) for one in filled]
        if {(array.dtype, array.ndim) for array in arrays} == {(arrays[0].dtype, 1)}:
            return np.concatenate(arrays)
    labels = [*itertools.chain.from_iterable(filled)]
    types = set(map(type, labels))
    if len(types) == 1 and (kind := types.pop()) in (int, bool, np.int64, np.int32, np.bool_):
        with contextlib.suppress(OverflowError):
            return np.fromiter(labels, kind, len(labels))
    return np.fromiter(map(plain, labels), object, len(labels))

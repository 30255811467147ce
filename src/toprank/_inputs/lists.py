"""Python's own sequences as arrays, without the losses of NumPy's conversion."""

import itertools
import sys
from collections import deque
from typing import Any

import numpy as np

from toprank._inputs.exact import with_exact_integers
from toprank._inputs.kinds import Array, is_a

LISTS = (list, tuple, deque)
_PLAIN = frozenset({bool, int, float, str, bytes})


def types_in(lists: Any) -> set[type]:
    """The types of all that some nested lists hold, and of what the arrays among them hold."""
    types = set(map(type, itertools.chain.from_iterable(lists)))
    if types <= _PLAIN or all(issubclass(kind, np.generic) for kind in types):
        return types
    items = [*itertools.chain.from_iterable(lists)]
    if not types <= {*LISTS}:
        types.update(item.dtype.type for item in items if isinstance(item, np.ndarray))
        types.update(type(item._meta) for item in items if is_a(item, "dask.array", "Array"))
        items = [item for item in items if isinstance(item, LISTS)]
    return types | types_in(items)


def list_to_numpy(items: Any) -> Array:
    """If anything in the lists is masked, the result is the masked constant, for the caller to refuse."""
    types = types_in([items])
    if any(issubclass(kind, getattr(sys.modules.get("numpy.ma"), "MaskedArray", ())) for kind in types):
        return np.ma.masked
    if not any(issubclass(kind, str | bytes) for kind in types):
        array = np.asarray(items)
        has_integers = not types <= {float, np.float32, np.float64, np.ndarray, *LISTS}
        return with_exact_integers(array, lambda: np.array(items, object)) if has_integers else array
    # NumPy would pad every text to the longest, and turn the numbers among them into text.
    array = np.array(items, object)
    if not types <= _PLAIN and any(issubclass(kind, (*LISTS, np.ndarray)) for kind in set(map(type, array.flat))):
        raise ValueError("its rows differ in length")
    return array

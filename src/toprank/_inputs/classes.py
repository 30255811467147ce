"""The classes that a caller lists, and the column that each label stands for."""

import contextlib
import functools
import itertools
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Set
from typing import Any

import numpy as np

from toprank._inputs.errors import CLASS_NAMES, CLASSES, SEVERAL, Option, OptionTypeError, OptionValueError
from toprank._inputs.libraries import Array, to_numpy
from toprank._kernel.strings import factorize

UNKNOWN = -2  # in place of a column
_LOOKUP_BLOCK = 1 << 18
_MAX_TABLE_SPARSITY = 4


def ordered_list(values: Any, name: str) -> Array:
    """A private copy of one value for each column."""
    if isinstance(values, str | bytes | Set | Mapping):
        raise TypeError(f"{name} must be a list with an entry for each column, in order, not a {type(values).__name__}")
    array = np.array(to_numpy(values, name))
    if array.ndim != 1:
        raise OptionValueError(
            Option(name), f" must be a flat list with an entry for each column, but has shape {array.shape}"
        )
    array.flags.writeable = False
    return array


class Classes:
    def __init__(self, classes: Any) -> None:
        self.labels = ordered_list(classes, "classes")
        if not np.array_equal(self.columns_of(self.labels), np.arange(len(self.labels))):
            [(label, count)] = Counter(self.labels.tolist()).most_common(1)
            if count == 1:
                raise OptionValueError(CLASSES, " holds NaN, which no label can equal")
            raise OptionValueError(
                CLASSES, f" holds {label!r} more than once; for names that repeat, use ", CLASS_NAMES
            )

    def __len__(self) -> int:
        return len(self.labels)

    def __getstate__(self) -> dict[str, Array]:
        return {"labels": self.labels}

    def columns_of(self, labels: Array) -> Array:
        """Flat labels' columns, or UNKNOWN."""
        if np.can_cast(labels.dtype, np.int64) and self._table is not None:
            before_lowest, table = self._table
            # A difference that wraps round lands outside the table, as the true one does.
            return table.take(np.subtract(labels, before_lowest, dtype=np.int64), mode="clip")
        return look_up(labels, self._dictionary, UNKNOWN)

    @functools.cached_property
    def _table(self) -> tuple[int, Array] | None:
        """For integers that lie close together: the columns in the labels' order, with UNKNOWN at both ends."""
        if not len(self) or not np.can_cast(self.labels.dtype, np.int64):
            return None
        before_lowest, highest = int(self.labels.min()) - 1, int(self.labels.max())
        if highest - before_lowest > _MAX_TABLE_SPARSITY * len(self) + _LOOKUP_BLOCK or before_lowest < -(2**62):
            return None
        table = np.full(highest - before_lowest + 2, UNKNOWN)
        table[np.subtract(self.labels, before_lowest, dtype=np.int64)] = np.arange(len(self))
        return before_lowest, table

    @functools.cached_property
    def _dictionary(self) -> dict[Hashable, int]:
        return dict(zip(self.labels.tolist(), itertools.count()))


def look_up(labels: Array, codes: Mapping[Any, int], missing: int) -> Array:
    """The code of each of some flat labels, by Python's own equality."""
    found = np.empty(len(labels), np.int64)
    for rows, values, positions in in_blocks(labels):
        with single_labels():
            found[rows] = np.fromiter(map(codes.get, values, itertools.repeat(missing)), np.int64, len(values))[
                positions
            ]
    return found


@contextlib.contextmanager
def single_labels() -> Iterator[None]:
    try:
        yield
    except TypeError as error:
        raise OptionTypeError(f"a label must be one value ({error}); ", *SEVERAL) from None


def in_blocks(labels: Array) -> Iterator[tuple[slice, list[Any], Array | slice]]:
    """Some rows at a time: their values as Python objects, and where each row's is among those."""
    for start in range(0, len(labels), _LOOKUP_BLOCK):
        rows = slice(start, start + _LOOKUP_BLOCK)
        values, positions = factorize(labels[rows]) if labels.dtype.kind in "SU" else (labels[rows], slice(None))
        yield rows, values.tolist(), positions

"""The classes that a caller lists, and the column that each label stands for."""

import contextlib
import itertools
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Set
from typing import Any, Self

import numpy as np

from toprank._inputs.errors import CLASS_NAMES, CLASSES, SEVERAL, Option, OptionTypeError, OptionValueError
from toprank._inputs.exact import plain
from toprank._inputs.libraries import Array, to_numpy
from toprank._inputs.strings import factorize

UNKNOWN = -2  # in place of a column
_LOOKUP_BLOCK = 1 << 18
_MAX_TABLE_SPARSITY = 4
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)  # of 2^64: multiplying by it spreads any ids evenly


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


def names_in_order(class_names: Any, classes: list[Any] | None) -> Array:
    """`class_names` as a list, or as a dict by column index, whose keys JSON may have turned into text."""
    if isinstance(class_names, Mapping):
        by_index = {str(plain(index)): name for index, name in class_names.items()}
        indices = list(map(str, range(len(class_names))))
        if missing := [index for index in indices if index not in by_index]:
            raise OptionValueError(CLASS_NAMES, f" must map each column index from 0 to a name, but lacks {missing[0]}")
        if classes is not None and (labels := list(map(str, classes))) != indices and set(labels) == set(indices):
            raise OptionValueError(
                *("the keys of ", CLASS_NAMES, " could be column indices or the labels in ", CLASSES),
                "; list the names in the columns' order",
            )
        class_names = [by_index[index] for index in indices]
    return ordered_list(class_names, "class_names")


class Classes:
    def __init__(self, classes: Any) -> None:
        self.labels = ordered_list(classes, "classes")
        are_integers = self.labels.dtype.kind in "biu" and len(self)
        self._by_integer = integer_lookup(self.labels) if are_integers else None
        self._by_value: dict[Hashable, int] | None = None
        are_rising = are_integers and (self.labels[1:] > self.labels[:-1]).all()
        if not are_rising and not np.array_equal(self.columns_of(self.labels), np.arange(len(self))):
            [(label, count)] = Counter(self.labels.tolist()).most_common(1)
            if count == 1:
                raise OptionValueError(CLASSES, " holds NaN, which no label can equal")
            raise OptionValueError(
                CLASSES, f" holds {label!r} more than once; for names that repeat, use ", CLASS_NAMES
            )

    def __len__(self) -> int:
        return len(self.labels)

    def __reduce__(self) -> tuple[type[Self], tuple[Array]]:
        return type(self), (self.labels,)

    def columns_of(self, labels: Array) -> Array:
        """Flat labels' columns, or UNKNOWN."""
        if self._by_integer is not None and labels.dtype.kind in "biu":
            columns = self._by_integer(labels)
            if np.can_cast(labels.dtype, np.int64) != np.can_cast(self.labels.dtype, np.int64):
                # The lookup compares bits, which a negative number shares with a uint64 from 2^63.
                columns[labels.astype(np.int64, copy=False) < 0] = UNKNOWN
            return columns
        if self._by_value is None:
            with single_labels():
                self._by_value = dict(zip(self.labels.tolist(), itertools.count()))
        return look_up(labels, self._by_value, UNKNOWN)


def integer_lookup(classes: Array) -> Callable[[Array], Array]:
    """A function from integer labels to their columns: through a table where the classes lie close together."""
    ids = classes.astype(np.int64)
    before_lowest, highest = int(ids.min()) - 1, int(ids.max())
    if highest - before_lowest > _MAX_TABLE_SPARSITY * len(ids) + _LOOKUP_BLOCK or before_lowest < -(2**62):
        return ScatteredIds(ids).columns_of
    table = np.full(highest - before_lowest + 2, UNKNOWN)
    table[ids - before_lowest] = np.arange(len(ids))
    # UNKNOWN stands at both ends, and a difference that wraps round lands outside the table, as the true one does.
    return lambda labels: table.take(labels.astype(np.int64, copy=False) - before_lowest, mode="clip")


class ScatteredIds:
    """A hash table with one id to a slot. The few ids that lose their slot to another are found by binary search."""

    def __init__(self, ids: Array) -> None:
        self.ids, self.n_bits = ids, (_MAX_TABLE_SPARSITY * len(ids)).bit_length()
        slots, columns = self._slots(ids), np.arange(len(ids), dtype=np.min_scalar_type(len(ids)))
        self.table = np.zeros(1 << self.n_bits, columns.dtype)
        self.table[slots] = columns
        displaced = np.flatnonzero(self.table[slots] != columns)
        self.displaced = displaced[ids[displaced].argsort()]
        self.displaced_ids = ids[self.displaced]

    def _slots(self, ids: Array) -> Array:
        return np.asarray((ids.view(np.uint64) * _GOLDEN_RATIO) >> (64 - self.n_bits)).view(np.int64)

    def columns_of(self, labels: Array) -> Array:
        labels = labels.astype(np.int64, copy=False)
        columns = self.table.take(self._slots(labels)).astype(np.int64)
        missed = np.flatnonzero(self.ids.take(columns) != labels)
        columns[missed] = UNKNOWN
        if len(self.displaced):
            guesses = self.displaced.take(self.displaced_ids.searchsorted(labels[missed]), mode="clip")
            columns[missed] = np.where(self.ids[guesses] == labels[missed], guesses, UNKNOWN)
        return columns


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

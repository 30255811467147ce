"""Several true labels in a row: from a 0/1 matrix, dense or sparse, or from sets."""

import itertools
import math
from collections.abc import Iterator, Set
from typing import Any

import numpy as np

from toprank._inputs.errors import SCORES, SWAPPED, Y_TRUE, OptionTypeError, OptionValueError, RowError, row_index
from toprank._inputs.exact import plain
from toprank._inputs.labels import LabelReader
from toprank._inputs.libraries import Array, is_sparse, needs_blocks, to_numpy
from toprank._inputs.scores import BlockedArray
from toprank._inputs.sparse import as_csr, refuse_repeats, rows_of

_SETS = "to list each row's labels, pass sets or a sparse matrix, since nested lists always mean a matrix"


class LabelSets:
    """The judged rows' true labels, in order of row and then column. `starts` says where each row's begin."""

    def __init__(self, cells: Array, n_rows: int, n_classes: int) -> None:
        """`cells` holds row * n_classes + column, sorted."""
        self.cells, self.rows = cells, cells // n_classes
        self.columns = self.rows * -n_classes
        self.columns += cells
        self.starts = np.concatenate([[0], np.cumsum(np.bincount(self.rows, minlength=n_rows))])


class GivenLabels:
    """`y_true`, opened but not yet read. `n_classes` is None for sets, which do not tell."""

    def __init__(self, y_true: Any, axis: int) -> None:
        self.source: Any
        self.row_shape: tuple[int, ...]
        self.n_classes: int | None = None
        if is_sparse(y_true):
            self.source = as_csr(y_true, axis, "y_true")
            self.row_shape, self.n_classes = self.source.shape[: y_true.ndim - 1], self.source.shape[1]
            return
        try:
            array = y_true if needs_blocks(y_true) else to_numpy(y_true, "y_true")
        except ValueError as error:
            raise OptionValueError(*error.args, f"; {_SETS}") from None
        if isinstance(array, np.ndarray) and (array.shape == (0,) or holds_sets(array)):
            self.source, self.row_shape = array.reshape(-1), array.shape
        elif isinstance(array, np.ndarray) and array.dtype.kind in "OSU" and not holds_numbers(array):
            raise OptionTypeError(Y_TRUE, f" must be a matrix of 0 and 1; {_SETS}")
        else:
            self.source = BlockedArray(array, axis, "y_true")
            self.row_shape, self.n_classes = self.source.shape[:-1], self.source.shape[-1]

    def read(self, shape: tuple[int, ...], keep: Array | None, reader: LabelReader) -> LabelSets:
        """`shape` is that of the rows, and then the number of classes."""
        if len(shape) == 1 and self.row_shape == () and self.n_classes is not None:
            raise OptionValueError(
                *(SCORES, " and ", Y_TRUE, " have one axis, which could be one label's rows or one row's labels; "),
                f"give them shape ({shape[0]}, 1) for one label, or (1, {shape[0]}) for one row",
            )
        if self.row_shape != shape[:-1] or self.n_classes not in (None, shape[-1]):
            given = self.row_shape if self.n_classes is None else (*self.row_shape, self.n_classes)
            raise OptionValueError(
                Y_TRUE,
                f" has shape {given}, but needs a set for each row, shape {shape[:-1]}, "
                f"or a 0 or 1 for each row and class, shape {shape}; {_SETS}",
            )
        if self.n_classes is None:
            cells = self._from_sets(shape[-1], keep, reader)
        else:
            pieces = self._dense_pieces() if isinstance(self.source, BlockedArray) else [self._sparse_piece()]
            ones = [self._checked_ones(*piece, shape[-1], keep) for piece in pieces]
            cells = (
                ones[0] if len(ones) == 1 else np.sort(np.concatenate([np.empty(0, np.int64), *ones]), kind="stable")
            )
        return LabelSets(cells, math.prod(self.row_shape), shape[-1])

    def _from_sets(self, n_classes: int, keep: Array | None, reader: LabelReader) -> Array:
        rows = np.arange(len(self.source)) if keep is None else np.flatnonzero(keep)
        sets = self.source[rows].tolist()
        for row, labels in zip(rows.tolist(), sets, strict=True):
            if type(labels) is not set and not isinstance(labels, Set):
                not_a_set = f"is a {type(labels).__name__}, but other rows are sets; for no label, pass set()"
                raise RowError("y_true", row_index(row, self.row_shape), not_a_set)
        rows = rows.repeat(np.fromiter(map(len, sets), np.int64, len(sets)))
        labels = np.fromiter(map(plain, itertools.chain.from_iterable(sets)), object, len(rows))
        columns = reader.columns(labels, n_classes, "y_true")
        if (wrong := (columns < 0) | (columns >= n_classes)).any():
            problem = ("has a label that ", *reader.why_unknown(labels[wrong.argmax()], n_classes))
            raise RowError("y_true", row_index(rows[wrong.argmax()], self.row_shape), problem)
        # A set of tensors can hold one label twice.
        cells = np.sort(rows * n_classes + columns)
        return cells[np.diff(cells, prepend=-1) > 0]

    def _sparse_piece(self) -> tuple[Array, Array]:
        matrix = self.source if self.source.has_sorted_indices else self.source.sorted_indices()
        cells, values = rows_of(matrix) * matrix.shape[1] + matrix.indices, matrix.data
        refuse_repeats(cells, matrix.shape[1], 0, "y_true")
        return cells[values != 0], values[values != 0]

    def _dense_pieces(self) -> Iterator[tuple[Array, Array]]:
        for block in self.source.blocks():
            flat, width = block.scores.reshape(-1), block.scores.shape[-1]
            places = nonzero_places(flat)
            values, origin = flat[places], block.first_row * self.source.shape[-1]
            if block.scores.shape[1:] == self.source.shape[1:] and width == self.source.shape[-1]:
                yield np.add(places, origin, out=places), values
            else:
                rows, columns = np.divmod(places, width)
                yield block.row_numbers()[rows] * self.n_classes + (block.columns.start + columns), values

    def _checked_ones(self, cells: Array, values: Array, n_classes: int, keep: Array | None) -> Array:
        """The judged rows' cells, of some that hold something other than 0."""
        if keep is not None:
            kept = keep[cells // n_classes]
            cells, values = cells[kept], values[kept]
        if (wrong := values != 1).any():
            row, column = divmod(int(cells[wrong.argmax()]), n_classes)
            value = values[wrong.argmax()].item()
            problem = (f"is {value}, not 0 or 1; ", *(SWAPPED if np.isreal(value) and value.real % 1 else (_SETS,)))
            raise RowError("y_true", row_index(row, self.row_shape), problem, column)
        return cells


def nonzero_places(values: Array) -> Array:
    """`np.flatnonzero`, eight at a time, which is several times quicker where few are set."""
    flags = np.ascontiguousarray(values, bool)
    n_whole = len(flags) // 8 * 8
    words = flags[:n_whole].view(np.uint64)
    filled = np.flatnonzero(words != 0)
    places = np.flatnonzero(words.take(filled).view(bool))
    n_skipped = (filled - np.arange(len(filled))) * 8  # before each word that is filled
    places += n_skipped.take(places >> 3)
    rest = np.flatnonzero(flags[n_whole:])
    return np.concatenate([places, n_whole + rest]) if len(rest) else places


def holds_sets(array: Array) -> bool:
    return array.dtype.hasobject and any(isinstance(row, Set) for row in array.flat)


def holds_numbers(array: Array) -> bool:
    return not array.size or isinstance(array.flat[0], int | float | np.number | np.bool_)

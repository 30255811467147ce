"""Each row's labels, best first, in lists of any length."""

import math
from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from toprank._inputs.errors import Y_PRED, Option, OptionTypeError, RowError, row_index
from toprank._inputs.exact import plain
from toprank._inputs.label_sets import LabelSets
from toprank._inputs.labels import LabelReader, equals
from toprank._inputs.libraries import Array, is_sparse, to_numpy
from toprank._inputs.lists import LISTS
from toprank._inputs.options import check_integer
from toprank._inputs.predictions import EMPTY
from toprank._inputs.ragged import holds_collections, is_collection, members_of, open_ragged


class RankedLists:
    """`y_pred`, opened. An array has a `width`, at which its rows were cut; lists have none, and end where they end."""

    def __init__(self, y_pred: Any, axis: int) -> None:
        if isinstance(y_pred, Mapping) or is_sparse(y_pred):
            raise OptionTypeError(
                *(Y_PRED, f" is a {type(y_pred).__name__}, but needs a list of labels for each row, best first; "),
                *("for scores, use ", Option("evaluate_ranking")),
            )
        given = y_pred if isinstance(y_pred, LISTS) else to_numpy(y_pred, "y_pred")
        self.lists = lists = open_ragged(given, "y_pred")
        self.is_ragged = holds_collections(lists)
        self.row_shape: tuple[int, ...] = lists.shape
        self.width: int | None = None
        if not self.is_ragged:
            if lists.ndim < 2:
                lists = lists[..., None]
            else:
                lists = np.moveaxis(lists, check_integer("axis", axis, -lists.ndim, lists.ndim - 1), -1)
            self.row_shape = lists.shape[:-1]
            self.lists = lists.reshape(math.prod(self.row_shape), lists.shape[-1])
            if lists.shape[-1] and isinstance(given, np.ndarray) and not holds_collections(given):
                self.width = lists.shape[-1]

    def best(
        self, depth: int, n_classes: int, keep: Array | None, excluded: LabelSets | None, reader: LabelReader
    ) -> Array:
        """The columns in each row's first `depth` places, once the excluded ones have given up theirs."""
        n_rows = math.prod(self.row_shape)
        rows, labels = self._members(np.arange(n_rows) if keep is None else np.flatnonzero(keep))
        columns = reader.columns(labels, n_classes, "y_pred")
        is_filled = columns.view(np.uint64) < n_classes
        if not is_filled.all():
            if (wrong := ~(is_filled | equals(labels, EMPTY))).any():
                why = reader.why_unknown(labels[wrong.argmax()], n_classes)
                raise self._error(rows[wrong.argmax()], "has a label that ", *why)
            columns = np.where(is_filled, columns, EMPTY)
        cells = rows * n_classes + columns
        ordered = np.sort(cells[is_filled])
        if (repeats := ordered[1:] == ordered[:-1]).any():
            at = (is_filled & (cells == ordered[repeats.argmax()])).argmax()
            raise self._error(rows[at], f"lists {plain(labels[at])!r} more than once; a row's labels must differ")
        if excluded is not None:
            remains = ~(is_filled & excluded.holds(cells))
            rows, columns = rows[remains], columns[remains]

        lengths = np.bincount(rows, minlength=n_rows)
        places = np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows]
        listed = np.full((n_rows, min(depth, int(lengths.max(initial=1)))), EMPTY)
        within = places < listed.shape[1]
        listed[rows[within], places[within]] = columns[within]
        return listed

    def _members(self, rows: Array) -> tuple[Array, Array]:
        """Some rows' labels in turn, and the row of each."""
        if not self.is_ragged:
            return rows.repeat(self.lists.shape[1]), self.lists[rows].reshape(-1)
        lists = self.lists.reshape(-1)[rows].tolist()
        for row, one in zip(rows, lists, strict=True):
            if type(one) is not list and (isinstance(one, Set) or not is_collection(one)):
                raise self._error(row, f"is a {type(one).__name__}, where a list of labels is needed, best first")
        return rows.repeat(np.fromiter(map(len, lists), np.int64, len(lists))), members_of(lists, "y_pred")

    def _error(self, row: int, *problem: str | Option) -> RowError:
        return RowError("y_pred", row_index(row, self.row_shape), problem)

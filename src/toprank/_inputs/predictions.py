"""Predicted classes, for callers who have no score matrix."""

from typing import Any, Literal

import numpy as np

from toprank._inputs.classes import UNKNOWN, in_blocks, single_labels
from toprank._inputs.errors import (
    CLASSES,
    IGNORE_INDEX,
    TO_DROP,
    Y_PRED,
    Y_TRUE,
    Option,
    OptionTypeError,
    OptionValueError,
    RowError,
    row_index,
)
from toprank._inputs.exact import plain
from toprank._inputs.labels import LabelReader, check_ignore_index, equals, kept_rows, numbers_or_nan
from toprank._inputs.libraries import Array, to_numpy
from toprank._inputs.options import check_integer
from toprank._inputs.rows import read_where
from toprank._inputs.scores import numbers_in

EMPTY = -1  # a place in which nothing is predicted
_MAX_TABLE_SPARSITY = 8


class Predictions:
    """Each row's predicted classes, best first: `raw` as they were given, and `columns` as indices."""

    def __init__(self, raw: Array, row_shape: tuple[int, ...], n_classes: int, reader: LabelReader) -> None:
        self.raw, self.row_shape, self.n_classes, self.reader = raw, row_shape, n_classes, reader
        flat = raw.reshape(-1)
        columns = reader.columns(flat, n_classes, "y_pred")
        if reader.classes is not None and columns.size and columns.min() == UNKNOWN:
            columns[(columns == UNKNOWN) & equals(flat, EMPTY)] = EMPTY
        self.columns = columns.reshape(raw.shape)
        self.depth: int = raw.shape[1]

    def error(self, keep: Array | None) -> RowError:
        """Names the first prediction that is no class, or else the first that repeats one."""
        judged = True if keep is None else keep[:, None]
        wrong = ((self.columns < EMPTY) | (self.columns >= self.n_classes)) & judged
        if wrong.any():
            row, place = divmod(int(wrong.argmax()), self.depth)
            label = plain(self.raw[row, place])
            problem = self.reader.why_unknown(label, self.n_classes)
            if isinstance(label, float) and label % 1 > 0:
                problem += (
                    ". It looks like a score, but ",
                    Y_PRED,
                    " holds classes; for scores, use ",
                    Option("evaluate"),
                )
            else:
                problem += (". An empty place is -1; ", IGNORE_INDEX, " applies to ", Y_TRUE, " alone")
            return RowError("y_pred", row_index(row, self.row_shape), problem, place if self.depth > 1 else None)
        ordered = np.sort(self.columns, axis=1)
        repeats = (ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] != EMPTY) & judged
        row, place = divmod(int(repeats.argmax()), self.depth - 1)
        repeat = f"lists {plain(self.raw[row][self.columns[row] == ordered[row, place]][0])!r} more than once"
        return RowError("y_pred", row_index(row, self.row_shape), f"{repeat}; a row's classes must differ")


def align(y_pred: Any, y_true: Any, axis: int, n_classes: int | None) -> tuple[Array, Array]:
    """The predictions as (rows, places), and the labels in the rows' shape."""
    predicted, labels = to_numpy(y_pred, "y_pred"), to_numpy(y_true, "y_true")
    n_axes = max(predicted.ndim, labels.ndim, 1)
    axis = check_integer("axis", axis, -n_axes - 1, n_axes)
    for name, array in (("y_pred", predicted), ("y_true", labels)):
        if could_be_one_hot(array, axis, n_classes):
            raise OptionValueError(
                Option(name),
                f" could be one-hot rows, but must hold classes: pass their argmax along axis {axis}. "
                "If it is a mask, flatten both arrays; if it lists two classes best first, pass the first alone",
            )
    if predicted.shape == labels.shape or (predicted.size == labels.size and predicted.ndim <= 1):
        return predicted.reshape(-1, 1), labels.reshape(predicted.shape)
    if predicted.ndim:
        axis = check_integer("axis", axis, -predicted.ndim, predicted.ndim - 1) % predicted.ndim
        before, depth, after = predicted.shape[:axis], predicted.shape[axis], predicted.shape[axis + 1 :]
        if depth and labels.shape in ((*before, *after), (*before, 1, *after)):
            return np.moveaxis(predicted, axis, -1).reshape(-1, depth), labels.reshape((*before, *after))
    raise OptionValueError(
        *(Y_PRED, f" has shape {predicted.shape} and ", Y_TRUE, f" {labels.shape}; "),
        "pass one predicted class for each label, or several along one more axis, best first",
    )


def could_be_one_hot(array: Array, axis: int, n_classes: int | None) -> bool:
    if array.ndim < 2 or not array.size or not -array.ndim <= axis < array.ndim:
        return False
    if array.shape[axis] < 2 or n_classes not in (None, array.shape[axis]):
        return False
    if array.dtype.hasobject:  # as a DataFrame of nullable columns is
        array = numbers_or_nan(array.reshape(-1)).reshape(array.shape)
    if array.dtype.kind not in "biufV":
        return False
    rows = np.moveaxis(array, axis, -1)
    # The first row alone settles nearly every case.
    return all(
        ((some == 1).sum(axis=-1) == 1).all() and np.count_nonzero(some) == some.size // some.shape[-1]
        for some in (rows[(0,) * (rows.ndim - 1)], rows)
    )


def distinct_classes(predicted: Array, labels: Array, ignore_index: Any, where: Any) -> Array:
    """The sorted values that the judged rows of `align`'s arrays hold."""
    keep = kept_rows(labels.reshape(-1), check_ignore_index(ignore_index), read_where(where, labels.shape))
    found = []
    for name, rows in (("y_true", labels.reshape(-1, 1)), ("y_pred", predicted)):
        values = distinct(rows.ravel() if keep is None else rows[keep].ravel())
        if name == "y_pred":
            values = values[~equals(values, EMPTY)]
        found.append(checked_classes(values, name, rows, keep, labels.shape))
    if len({kind_of(values) for values in found if values.size}) > 1:
        raise OptionTypeError(
            Y_TRUE,
            f" holds {kind_of(found[0])} and ",
            Y_PRED,
            f" {kind_of(found[1])}; pass the same kind of label in both",
        )
    filled = [values for values in found if values.size] or found[:1]
    joined = np.concatenate(filled)
    if joined.dtype == np.float64 and any(values.dtype.kind in "iu" for values in filled):
        # uint64 beside int64, or integers beside whole floats.
        joined = to_numpy([int(value) for values in filled for value in values.tolist()], "classes")
    return sorted_distinct(joined, "stable")  # which merges the two sorted runs


def kind_of(classes: Array) -> str:
    return "numbers" if classes.dtype.kind in "biufV" else type(classes[0]).__name__


def distinct(values: Array) -> Array:
    if values.dtype.kind in "OSUT":
        with single_labels():
            return np.fromiter(set().union(*(some for _, some, _ in in_blocks(values))), object)
    if values.dtype.kind in "iu" and values.size and values.min() >= EMPTY:
        highest = int(values.max())
        if highest < _MAX_TABLE_SPARSITY * values.size:
            seen = np.zeros(highest + 2, bool)  # EMPTY lands in the last place
            seen[values] = True
            return np.concatenate([np.full(int(seen[-1]), EMPTY), np.flatnonzero(seen[:-1])])
    return sorted_distinct(values)


def sorted_distinct(values: Array, kind: Literal["stable"] | None = None) -> Array:
    """As `np.unique`, which from NumPy 2.3 hashes integers, many times more slowly than it sorts them."""
    if values.dtype.kind not in "iu" or not values.size:
        return np.unique(values)
    ordered = np.sort(values, kind=kind)
    return np.asarray(ordered[np.append(True, ordered[1:] != ordered[:-1])])


def checked_classes(values: Array, name: str, rows: Array, keep: Array | None, row_shape: tuple[int, ...]) -> Array:
    """`values`, if they are all text or all whole numbers from 0."""
    if values.dtype.hasobject and any(isinstance(value, str | bytes) for value in values):
        kind = str if any(isinstance(value, str) for value in values) else bytes
        wrong = np.array([not isinstance(value, kind) for value in values])
    elif (values := numbers_in(values, name)).dtype.hasobject:
        wrong = np.array([not isinstance(value, int) or value < 0 for value in values])
    elif values.dtype.kind not in "biufV":
        raise OptionTypeError(
            Option(name), f" has dtype {values.dtype}; for such labels, list the classes in ", CLASSES
        )
    else:
        with np.errstate(invalid="ignore"):
            wrong = (values < 0) | (values % 1 != 0 if values.dtype.kind in "fV" else False)
    if not wrong.any():
        return values
    label = plain(values[wrong.argmax()])
    is_nan = isinstance(label, float) and np.isnan(label)
    holds_it = (
        np.array([isinstance(one, float) and np.isnan(one) for one in rows.ravel().tolist()])
        if is_nan
        else equals(rows.ravel(), label)
    )
    row = (holds_it.reshape(rows.shape).any(axis=1) & (True if keep is None else keep)).argmax()
    not_taken = f"is {label!r}, which is not taken for a class: it is more likely padding, a gap or a score. "
    problem = (
        "is None, a missing value. " if label is None else not_taken,
        *TO_DROP,
        "; if it is a class, list all the classes in ",
        CLASSES,
    )
    raise RowError(name, row_index(row, row_shape), problem)

"""One label for each row, checked against the shape of the scores."""

import math
from typing import Any

import numpy as np

from toprank._inputs.errors import (
    IGNORE_INDEX,
    SCORES,
    SEVERAL,
    SWAPPED,
    WHERE,
    Y_TRUE,
    Option,
    OptionValueError,
    RowError,
    Wording,
    row_index,
)
from toprank._inputs.labels import LabelReader, Labels
from toprank._inputs.libraries import Array, needs_blocks, to_numpy
from toprank._inputs.rows import one_per_row, read_where
from toprank._inputs.scores import BlockedArray, class_axis_back
from toprank._inputs.tensors import plain_view

Shape = tuple[int, ...]


def is_binary(shape: Shape, label_shape: Shape) -> bool:
    """Whether scores of this shape, class axis last, have one for each label."""
    if len(shape) > 1 or shape == (1,):
        return shape[-1] == 1 and math.prod(label_shape) == math.prod(shape)
    return tuple(label_shape) in (shape, (*shape, 1))


def open_labels(y_true: Any) -> Any:
    """`y_true` with a shape. One-hot rows can be as large as the scores, so they too may stay where they are."""
    if type(y_true) is np.ndarray or type(y_true := plain_view(y_true)) is np.ndarray:
        return y_true
    return y_true if len(getattr(y_true, "shape", ())) > 1 and needs_blocks(y_true) else to_numpy(y_true, "y_true")


def read_binary_labels(y_true: Any, shape: Shape, where: Any, reader: LabelReader) -> Labels:
    row_shape = shape if len(shape) == 1 else shape[:-1]
    return Labels(one_per_row(y_true, "y_true", row_shape).reshape(row_shape), read_where(where, row_shape), 2, reader)


def read_labels(y_true: Any, shape: Shape, axis: int, where: Any, reader: LabelReader) -> Labels:
    """For scores with a column for each class. `y_true` is what `open_labels` gives."""
    row_shape, n_classes, given = shape[:-1], shape[-1], tuple(y_true.shape)
    if n_classes == 0:
        raise OptionValueError(SCORES, " has no classes: its class axis is empty")
    if given == row_shape or given == class_axis_back((*row_shape, 1), axis):
        return Labels(to_numpy(y_true, "y_true").reshape(row_shape), read_where(where, row_shape), n_classes, reader)
    if given != class_axis_back(shape, axis):
        raise shape_error(given, shape, axis)
    reader.check_width(n_classes)
    keep = read_where(where, row_shape)
    columns = columns_of_one_hot(BlockedArray(y_true, axis, "y_true"), keep)
    labels = columns if reader.classes is None else reader.classes.labels[columns]
    return Labels(labels.reshape(row_shape), keep, n_classes, reader)


def shape_error(label_shape: Shape, shape: Shape, axis: int) -> ValueError:
    given = class_axis_back(shape, axis)
    fitting_axes = [axis for axis in range(len(given)) if given[:axis] + given[axis + 1 :] == label_shape]
    if len(label_shape) > len(given) or (len(label_shape) == len(given) and shape[-1] == 1):
        cure = SWAPPED
    elif fitting_axes:
        cure = (f"if the classes lie along axis {fitting_axes[0]}, pass ", Option("axis", fitting_axes[0]))
    else:
        cure = ("pass one label for each row",)
    needed = f" has shape {label_shape}, but scores of shape {given} need {shape[:-1]}; "
    return OptionValueError(Y_TRUE, needed, *cure)


def columns_of_one_hot(one_hot: BlockedArray, where: Array | None) -> Array:
    row_shape = one_hot.shape[:-1]
    n_ones, columns = np.zeros(row_shape, np.int64), np.zeros(row_shape, np.int64)
    for block in one_hot.blocks():
        if found := block.find(lambda values: (values != 0) & (values != 1), where):
            problem: Wording = (
                f"is {found[2]!r}, but in the scores' own shape it must be one-hot. For soft labels pass their "
                "argmax, and for binary scores flatten both; or ",
                *SWAPPED,
            )
            raise RowError("y_true", row_index(found[0], row_shape), problem, found[1])
        is_one = block.scores == 1
        n_found = np.count_nonzero(is_one, axis=-1)
        n_ones[block.rows] += n_found
        columns[block.rows] = np.where(n_found, is_one.argmax(axis=-1) + block.columns.start, columns[block.rows])
    wrong = (n_ones.ravel() != 1) & (True if where is None else where)
    if wrong.any():
        row = wrong.argmax()
        if n_ones.flat[row]:
            problem = (f"has {n_ones.flat[row]} true classes; ", *SEVERAL)
        else:
            problem = ("has no true class; to drop such rows, use ", WHERE, ", since ", IGNORE_INDEX, " needs labels")
        raise RowError("y_true", row_index(row, row_shape), problem)
    return columns.ravel()

"""Scores and their labels, checked against each other and run through the kernel."""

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
from toprank._inputs.labels import LabelReader, Truth
from toprank._inputs.libraries import Array, needs_blocks, to_numpy
from toprank._inputs.rows import read_where
from toprank._inputs.scores import Scores
from toprank._kernel.scan import Sink, scan, scan_blocks


def is_binary(scores: Scores, y_true: Any) -> bool:
    """Whether there is one score for each label."""
    if len(scores.shape) > 1 or scores.shape == (1,):
        return scores.shape[-1] == 1 and math.prod(y_true.shape) == math.prod(scores.shape)
    return tuple(y_true.shape) in (scores.shape, (*scores.shape, 1))


def open_labels(y_true: Any) -> Any:
    """`y_true` with a shape. One-hot rows can be as large as the scores, so they too may stay where they are."""
    return y_true if len(getattr(y_true, "shape", ())) > 1 and needs_blocks(y_true) else to_numpy(y_true, "y_true")


def read_truth(y_true: Any, scores: Scores, where: Any, reader: LabelReader) -> Truth:
    """For the calls that refuse binary scores."""
    labels = open_labels(y_true)
    if is_binary(scores, labels):
        raise ValueError(
            f"scores has one score for each label (shape {scores.class_axis_back(scores.shape)}), which ranks nothing; "
            "pass a column for each class, or give binary scores to evaluate()"
        )
    return read_matrix_truth(labels, scores, where, reader)


def read_matrix_truth(labels: Any, scores: Scores, where: Any, reader: LabelReader) -> Truth:
    row_shape, n_classes = scores.shape[:-1], scores.shape[-1]
    if n_classes == 0:
        raise OptionValueError(SCORES, " has no classes: its class axis is empty")
    shape = tuple(labels.shape)
    if shape == row_shape or shape == scores.class_axis_back((*row_shape, 1)):
        return Truth(to_numpy(labels, "y_true").reshape(row_shape), read_where(where, row_shape), n_classes, reader)
    if shape != scores.class_axis_back(scores.shape):
        raise shape_error(shape, scores)
    reader.check_width(n_classes)
    keep = read_where(where, row_shape)
    columns = columns_of_one_hot(Scores(labels, scores.axis, "y_true"), keep)
    labels = columns if reader.classes is None else reader.classes.labels[columns]
    return Truth(labels.reshape(row_shape), keep, n_classes, reader)


def shape_error(label_shape: tuple[int, ...], scores: Scores) -> ValueError:
    given = scores.class_axis_back(scores.shape)
    fitting_axes = [axis for axis in range(len(given)) if given[:axis] + given[axis + 1 :] == label_shape]
    if len(label_shape) > len(given) or (len(label_shape) == len(given) and scores.shape[-1] == 1):
        cure = SWAPPED
    elif fitting_axes:
        cure = (f"if the classes lie along axis {fitting_axes[0]}, pass ", Option("axis", fitting_axes[0]))
    else:
        cure = ("pass one label for each row",)
    needed = f" has shape {label_shape}, but scores of shape {given} need {scores.shape[:-1]}; "
    return OptionValueError(Y_TRUE, needed, *cure)


def columns_of_one_hot(one_hot: Scores, where: Array | None) -> Array:
    row_shape = one_hot.shape[:-1]
    if found := one_hot.find(lambda block: (block != 0) & (block != 1), where):
        problem: Wording = (
            f"is {found[2]!r}, but in the scores' own shape it must be one-hot. For soft labels pass their argmax, "
            "and for binary scores flatten both; or ",
            *SWAPPED,
        )
        raise RowError("y_true", row_index(found[0], row_shape), problem, found[1])
    n_ones, columns = np.zeros(row_shape, np.int64), np.zeros(row_shape, np.int64)
    for block in one_hot.blocks():
        is_one = block.scores == 1
        n_found = np.count_nonzero(is_one, axis=-1)
        n_ones[block.rows] += n_found
        columns[block.rows] = np.where(n_found, is_one.argmax(axis=-1) + block.first_column, columns[block.rows])
    wrong = (n_ones.ravel() != 1) & (True if where is None else where)
    if wrong.any():
        row = wrong.argmax()
        if n_ones.flat[row]:
            problem = (f"has {n_ones.flat[row]} true classes; ", *SEVERAL)
        else:
            problem = ("has no true class; to drop such rows, use ", WHERE, ", since ", IGNORE_INDEX, " needs labels")
        raise RowError("y_true", row_index(row, row_shape), problem)
    return columns.ravel()


def judge(scores: Scores, truth: Truth, sink: Sink, allow_nan: bool, n_threads: int) -> bool:
    """Hands `sink` the standing of each row's label. Returns whether a judged row holds a NaN."""
    if scores.whole is not None:
        saw_bad_label, saw_nan = scan(scores.whole, truth.columns, truth.keep, sink, n_threads)
    else:
        splits_rows = scores.block_shape()[-1] < truth.n_classes
        own = label_scores(scores, truth) if splits_rows else None
        blocks = (block[1:] for block in scores.blocks())
        saw_bad_label, saw_nan = scan_blocks(blocks, scores.shape, own, truth.columns, truth.keep, sink, n_threads)
    return check_findings(scores, truth, saw_bad_label, saw_nan, allow_nan)


def check_findings(scores: Scores, truth: Truth, saw_bad_label: bool, saw_nan: bool, allow_nan: bool) -> bool:
    """The kernel only flags a fault; this names its place. Returns `saw_nan`."""
    if saw_bad_label:
        raise truth.label_error()
    if saw_nan and not allow_nan:
        raise scores.nan_error(truth.keep)
    return saw_nan


def label_scores(scores: Scores, truth: Truth) -> Array:
    own, columns = np.zeros((*truth.row_shape, 1), scores.dtype), truth.columns.reshape(*truth.row_shape, 1)
    for block in scores.blocks():
        inside = columns[block.rows] - block.first_column
        found = np.take_along_axis(block.scores, inside.clip(0, block.scores.shape[-1] - 1), axis=-1)
        np.copyto(own[block.rows], found, where=inside >= 0)
    return own

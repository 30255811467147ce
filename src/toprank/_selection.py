"""The best k of each row."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from toprank._inputs.libraries import Array, selection_like
from toprank._inputs.options import Integer, Mode, NanPolicy, allows_nan, check_integer, check_threads, wants_smallest
from toprank._inputs.scores import Scores
from toprank._kernel.selection import select, select_again

Selection: TypeAlias = tuple[Array, Array]  # values and indices, class axis last


class TopK(NamedTuple):
    """The chosen scores, best first, and their positions along the class axis."""

    values: Any
    indices: Any


def top_k(
    scores: Any,
    k: Integer,
    *,
    axis: Integer = -1,
    mode: Mode = "largest",
    nan_policy: NanPolicy = "raise",
    n_threads: Integer | None = None,
) -> TopK:
    """The k best scores along `axis`, best first, and their indices.

    Both have the shape of `scores` with min(k, classes) along `axis`, and come in the caller's array
    library. Equal scores go to the lower index. NaN is an error unless `nan_policy="last"`.

    >>> top_k([0.2, 0.45, 0.25, 0.1], 3).indices
    array([1, 2, 0])
    """
    checked = Scores(scores, axis)
    k = min(check_integer("k", k, 0), checked.shape[-1])
    allow_nan = allows_nan(nan_policy)
    values, indices, saw_nan = select_from(checked, k, wants_smallest(mode), check_threads(n_threads))
    if saw_nan and not allow_nan:
        raise checked.nan_error()
    if checked.axis != values.ndim - 1:
        values, indices = np.moveaxis(values, -1, checked.axis), np.moveaxis(indices, -1, checked.axis)
    if checked.whole is scores:
        return TopK(values, indices)
    return TopK(*selection_like(scores, values, indices, checked.axis))


def select_from(scores: Scores, k: int, smallest: bool, n_threads: int) -> tuple[Array, Array, bool]:
    """Values and indices, class axis last, and whether a score is NaN."""
    if scores.whole is not None:
        return select(scores.whole, k, smallest, n_threads)
    shape = (*scores.shape[:-1], k)
    values, indices, saw_nan = np.empty(shape, scores.dtype), np.empty(shape, np.int64), False
    for rows, _, first_column, block in scores.blocks():
        best, columns, has_nan = select(block, min(k, block.shape[-1]), smallest, n_threads)
        found = best, columns + first_column
        if first_column:
            so_far = values[rows][..., :first_column], indices[rows][..., :first_column]
            found = joined(so_far, found, k, smallest, n_threads)
        filled = (*rows, slice(found[0].shape[-1]))
        values[filled], indices[filled] = found
        saw_nan |= has_nan
    return values, indices, saw_nan


def joined(one: Selection, other: Selection, k: int, smallest: bool, n_threads: int) -> Selection:
    """The best k of two selections from different columns."""
    values, indices = (np.concatenate(pair, axis=-1) for pair in zip(one, other, strict=True))
    if one[1].size and other[1].size and one[1].max() > other[1].min():
        # A tie goes to the earlier place, which must be the lower column.
        order = indices.argsort()
        values, indices = np.take_along_axis(values, order, -1), np.take_along_axis(indices, order, -1)
    return select_again(values, indices, min(k, values.shape[-1]), smallest, n_threads)

"""The best k of each row."""

from typing import Any, NamedTuple

import numpy as np

from toprank._inputs.label_sets import EXCLUSIONS, GivenLabels
from toprank._inputs.labels import IndexReader
from toprank._inputs.libraries import Array, value_range
from toprank._inputs.names import check_same_names
from toprank._inputs.options import Integer, Mode, NanPolicy, allows_nan, check_integer, check_threads, wants_smallest
from toprank._inputs.predictions import EMPTY
from toprank._sources.reading import open_scores


class TopK(NamedTuple):
    """The best scores of each row, and where they were. It unpacks as `values, indices`.

    Attributes
    ----------
    values : array of shape (..., k)
        The chosen scores, best first, in the dtype that they came in.
    indices : array of int, of shape (..., k)
        Their positions along the class axis. A row with too few scores ends in -1, beside the dtype's worst value.

    Examples
    --------
    >>> values, indices = top_k([3, 9, 5], 2)
    >>> values, indices
    (array([9, 5]), array([1, 2]))
    """

    values: Any
    indices: Any


def top_k(
    scores: Any,
    k: Integer,
    *,
    exclude: Any = None,
    axis: Integer = -1,
    mode: Mode = "largest",
    nan_policy: NanPolicy = "raise",
    n_threads: Integer | None = None,
) -> TopK:
    """Select the k best scores of each row, best first, with their indices.

    Equal scores go to the lower index, so the result for one k is the beginning of that for a larger one.

    Parameters
    ----------
    scores : array-like or sparse matrix of shape (..., classes)
        The scores to select from. The classes lie along `axis`. What a sparse matrix does not store is absent.
    k : int
        How many to keep of each row. A k above the number of classes keeps them all.
    exclude : sequence of sets, sparse matrix or array-like, optional
        For each row, the columns that are not candidates: a set, a list padded with -1, or a matrix's nonzero
        entries. Where fewer than k are left, the row ends in index -1 and the dtype's worst value.
    axis : int, default -1
        The axis along which the classes lie.
    mode : {"largest", "smallest"}, default "largest"
        Whether the largest scores are the best, or the smallest, as with distances.
    nan_policy : {"raise", "last"}, default "raise"
        Whether a NaN score is an error, or ranks after every number.
    n_threads : int, optional
        The most threads to use. By default a large call uses every core that it is allowed.

    Returns
    -------
    TopK
        `values` and `indices`, in the shape of `scores` with min(k, classes) along `axis`. They are PyTorch's or JAX's
        arrays if the scores are, and NumPy's otherwise.

    Examples
    --------
    >>> top_k([0.2, 0.45, 0.25, 0.1], 3).indices
    array([1, 2, 0])
    >>> top_k([[4, 1, 1], [2, 7, 0]], 2, mode="smallest").indices
    array([[1, 2],
           [2, 0]])
    >>> top_k([[4, 1, 3], [2, 7, 0]], 2, exclude=[{0}, {1, 2}]).indices
    array([[ 2,  1],
           [ 0, -1]])
    """
    source, allow_nan = open_scores(scores, axis, allow_sparse=True), allows_nan(nan_policy)
    if exclude is not None:
        check_same_names({"scores": scores, "exclude": exclude}, axis)
        source.excluded = GivenLabels(exclude, source.axis, EXCLUSIONS).read(source.shape, None, IndexReader())
    k, smallest = min(check_integer("k", k, 0), source.shape[-1]), wants_smallest(mode)
    values, indices, saw_nan = source.top_k(k, smallest, check_threads(n_threads))
    if saw_nan and not allow_nan:
        source.check_no_nan()
    if source.may_lack_scores:
        lowest, highest = value_range(scores, values.dtype)
        values, indices = filled_up(values, indices, k, highest if smallest else lowest)
    if source.axis != values.ndim - 1:
        values, indices = np.moveaxis(values, -1, source.axis), np.moveaxis(indices, -1, source.axis)
    return TopK._make(source.in_callers_library(scores, values, indices))


def filled_up(values: Array, indices: Array, k: int, worst: Any) -> tuple[Array, Array]:
    """With k places in each row, and the worst value in those that are empty."""
    if indices.shape[-1] < k:
        padding = [(0, 0)] * (indices.ndim - 1) + [(0, k - indices.shape[-1])]
        values, indices = np.pad(values, padding), np.pad(indices, padding, constant_values=EMPTY)
    values[indices == EMPTY] = worst
    return values, indices

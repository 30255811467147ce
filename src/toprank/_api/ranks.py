"""Where each row's true class ranks, and how often that is within k."""

from collections.abc import Iterable
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from toprank._inputs.columns import read_column_names
from toprank._inputs.labels import LabelReader
from toprank._inputs.options import (
    Integer,
    Ks,
    NanPolicy,
    Ties,
    allows_nan,
    check_choice,
    check_ks,
    check_threads,
    is_single,
)
from toprank._inputs.rows import check_total_weight, read_weights
from toprank._kernel.rank.ranks import TIE_RULES, Hits, Ranks
from toprank._sources.reading import LabeledScores, read_labeled


def label_ranks(
    scores: Any,
    y_true: Any,
    *,
    ties: Ties = "first",
    where: Any = None,
    exclude: Any = None,
    axis: Integer = -1,
    classes: Any = None,
    ignore_index: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: Integer | None = None,
) -> NDArray[np.float64]:
    """Find the true class's rank in each row, where 1 is the best.

    By default, equal scores go to the lower index.

    Parameters
    ----------
    scores : array-like of shape (..., classes)
        A score for each class, where higher is better. The classes lie along `axis`.
    y_true : array-like of shape (...)
        Each row's true class: a column's index, or one of `classes`. One-hot rows work too.
    ties : {"first", "last", "optimistic", "pessimistic", "expected"}, default "first"
        A tie goes to the lower index, the higher index, the true class or the other classes. With "expected", the
        result is the mean over all the ways to break it.
    where : array-like of bool, of shape (...), optional
        The rows to judge. The others are dropped, and may hold anything.
    exclude : sequence of sets, sparse matrix or array-like, optional
        For each row, the classes that are not candidates: a set, a list padded with -1, or a matrix's nonzero
        entries. They are never counted. A row's own label is never excluded.
    axis : int, default -1
        The axis along which the classes lie.
    classes : sequence of shape (classes,), optional
        Each column's label. With it, labels are looked up, and are never read as indices.
    ignore_index : label, optional
        Rows with this label are dropped, as padding usually is.
    nan_policy : {"raise", "last"}, default "raise"
        Whether a NaN score is an error, or ranks after every number.
    n_threads : int, optional
        The most threads to use. By default a large call uses every core that it is allowed.

    Returns
    -------
    ndarray of float64, of shape (...)
        The ranks, in the shape of `scores` without the class axis. A dropped row holds NaN.

    Examples
    --------
    >>> label_ranks([[0.1, 0.5, 0.4], [0.3, 0.3, 0.4]], [2, 1])
    array([2., 3.])
    >>> label_ranks([[0.1, 0.5, 0.4], [0.3, 0.3, 0.4]], [2, 1], ties="expected")
    array([2. , 2.5])
    >>> label_ranks([[0.1, 0.5, 0.4], [0.3, 0.3, 0.4]], [2, 1], exclude=[{1, 2}, {0}])
    array([1., 2.])
    """
    arguments = {"scores": scores, "y_true": y_true, "where": where, "exclude": exclude}
    batch = read_batch(arguments, axis, classes, ignore_index)
    ranks = Ranks(len(batch.labels.columns), check_choice("ties", ties, TIE_RULES))
    batch.rank(ranks, allows_nan(nan_policy), check_threads(n_threads))
    return ranks.ranks.reshape(batch.labels.row_shape)


@overload
def top_k_accuracy(
    scores: Any,
    y_true: Any,
    k: Integer,
    *,
    ties: Ties = "first",
    where: Any = None,
    exclude: Any = None,
    sample_weight: Any = None,
    axis: Integer = -1,
    classes: Any = None,
    ignore_index: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: Integer | None = None,
) -> float: ...
@overload
def top_k_accuracy(
    scores: Any,
    y_true: Any,
    k: Iterable[Integer] | None,
    *,
    ties: Ties = "first",
    where: Any = None,
    exclude: Any = None,
    sample_weight: Any = None,
    axis: Integer = -1,
    classes: Any = None,
    ignore_index: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: Integer | None = None,
) -> dict[int, float]: ...
def top_k_accuracy(
    scores: Any,
    y_true: Any,
    k: Ks,
    *,
    ties: Ties = "first",
    where: Any = None,
    exclude: Any = None,
    sample_weight: Any = None,
    axis: Integer = -1,
    classes: Any = None,
    ignore_index: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: Integer | None = None,
) -> float | dict[int, float]:
    """Compute the share of rows whose true class is among the k best.

    By default, equal scores go to the lower index.

    Parameters
    ----------
    scores : array-like of shape (..., classes)
        A score for each class, where higher is better. The classes lie along `axis`.
    y_true : array-like of shape (...)
        Each row's true class: a column's index, or one of `classes`. One-hot rows work too.
    k : int, sequence of int or None
        How many of the best classes count as right. Several take one pass, and None stands for (1, 5).
    ties : {"first", "last", "optimistic", "pessimistic", "expected"}, default "first"
        A tie goes to the lower index, the higher index, the true class or the other classes. With "expected", the
        result is the mean over all the ways to break it.
    where : array-like of bool, of shape (...), optional
        The rows to judge. The others are dropped, and may hold anything.
    exclude : sequence of sets, sparse matrix or array-like, optional
        For each row, the classes that are not candidates: a set, a list padded with -1, or a matrix's nonzero
        entries. They are never counted. A row's own label is never excluded.
    sample_weight : array-like of shape (...), optional
        Each row's weight, which is finite and not negative.
    axis : int, default -1
        The axis along which the classes lie.
    classes : sequence of shape (classes,), optional
        Each column's label. With it, labels are looked up, and are never read as indices.
    ignore_index : label, optional
        Rows with this label are dropped, as padding usually is.
    nan_policy : {"raise", "last"}, default "raise"
        Whether a NaN score is an error, or ranks after every number.
    n_threads : int, optional
        The most threads to use. By default a large call uses every core that it is allowed.

    Returns
    -------
    float, or dict of int to float
        The accuracy for one k, or a dict by k for several.

    Examples
    --------
    >>> scores = [[2.1, 0.4, 1.9, 0.2], [0.9, 1.2, 1.1, 1.3]]
    >>> top_k_accuracy(scores, [2, 3], k=1)
    0.5
    >>> top_k_accuracy(scores, [2, 3], k=(1, 3))
    {1: 0.5, 3: 1.0}
    """
    ks = check_ks(k)
    arguments = {"scores": scores, "y_true": y_true, "where": where, "exclude": exclude, "sample_weight": sample_weight}
    batch = read_batch(arguments, axis, classes, ignore_index)
    weights = read_weights(sample_weight, batch.labels.row_shape, batch.labels.keep)
    counted = Hits([min(one, batch.labels.n_classes) for one in ks], check_choice("ties", ties, TIE_RULES), weights)
    batch.rank(counted, allows_nan(nan_policy), check_threads(n_threads))
    total, *hits = counted.totals()
    check_total_weight(total)
    return hits[0] / total if is_single(k) else {one: hit / total for one, hit in zip(ks, hits, strict=True)}


def read_batch(arguments: dict[str, Any], axis: Integer, classes: Any, ignore_index: Any) -> LabeledScores:
    reader = LabelReader(classes, ignore_index)
    reader = read_column_names(arguments, reader, axis).reader or reader
    return read_labeled(
        arguments["scores"], arguments["y_true"], arguments["where"], arguments["exclude"], axis, reader
    )

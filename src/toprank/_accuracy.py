"""Where each row's true class ranks, and how often that is within k."""

from collections.abc import Iterable
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from toprank._inputs.batch import judge, read_truth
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
from toprank._inputs.scores import Scores
from toprank._kernel.ranks import TIE_RULES, Hits, Ranks


def label_ranks(
    scores: Any,
    y_true: Any,
    *,
    ties: Ties = "first",
    where: Any = None,
    axis: Integer = -1,
    classes: Any = None,
    ignore_index: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: Integer | None = None,
) -> NDArray[np.float64]:
    """The true class's place in each row, where 1 is best; NaN for a dropped row.

    The result has the shape of `scores` without the class axis. By default equal scores go to the lower index.

    >>> label_ranks([[0.1, 0.5, 0.4], [0.3, 0.3, 0.4]], [2, 1])
    array([2., 3.])
    """
    checked, reader = Scores(scores, axis), LabelReader(classes, ignore_index)
    columns = read_column_names({"scores": scores, "y_true": y_true, "where": where}, reader, axis)
    truth = read_truth(y_true, checked, where, columns.reader or reader)
    sink = Ranks(len(truth.columns), check_choice("ties", ties, TIE_RULES))
    judge(checked, truth, sink, allows_nan(nan_policy), check_threads(n_threads))
    return sink.ranks.reshape(truth.row_shape)


@overload
def top_k_accuracy(scores: Any, y_true: Any, k: Integer, **options: Any) -> float: ...
@overload
def top_k_accuracy(scores: Any, y_true: Any, k: Iterable[Integer] | None, **options: Any) -> dict[int, float]: ...
def top_k_accuracy(  # type: ignore[misc]
    scores: Any,
    y_true: Any,
    k: Ks,
    *,
    ties: Ties = "first",
    where: Any = None,
    sample_weight: Any = None,
    axis: Integer = -1,
    classes: Any = None,
    ignore_index: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: Integer | None = None,
) -> float | dict[int, float]:
    """The share of rows whose true class is among the k best: a float for one k, and a dict by k for several.

    `y_true` has the shape of `scores` without the class axis. By default equal scores go to the lower index.

    >>> top_k_accuracy([[2.1, 0.4, 1.9, 0.2], [0.9, 1.2, 1.1, 1.3]], [2, 3], k=(1, 3))
    {1: 0.5, 3: 1.0}
    """
    ks, checked, reader = check_ks(k), Scores(scores, axis), LabelReader(classes, ignore_index)
    arguments = {"scores": scores, "y_true": y_true, "where": where, "sample_weight": sample_weight}
    truth = read_truth(y_true, checked, where, read_column_names(arguments, reader, axis).reader or reader)
    weights = read_weights(sample_weight, truth.row_shape, truth.keep)
    sink = Hits([min(one, truth.n_classes) for one in ks], check_choice("ties", ties, TIE_RULES), weights)
    judge(checked, truth, sink, allows_nan(nan_policy), check_threads(n_threads))
    total, *hits = sink.totals()
    check_total_weight(total)
    return hits[0] / total if is_single(k) else {one: hit / total for one, hit in zip(ks, hits, strict=True)}

"""The best k of each row."""

from typing import Any, NamedTuple

import numpy as np

from toprank._inputs.options import Integer, Mode, NanPolicy, allows_nan, check_integer, check_threads, wants_smallest
from toprank._sources.reading import open_scores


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
    source, allow_nan = open_scores(scores, axis), allows_nan(nan_policy)
    k = min(check_integer("k", k, 0), source.shape[-1])
    values, indices, saw_nan = source.top_k(k, wants_smallest(mode), check_threads(n_threads))
    if saw_nan and not allow_nan:
        source.check_no_nan()
    if source.axis != values.ndim - 1:
        values, indices = np.moveaxis(values, -1, source.axis), np.moveaxis(indices, -1, source.axis)
    return TopK(*source.in_own_library(values, indices))

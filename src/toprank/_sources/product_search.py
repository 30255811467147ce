"""Leads the kernel through a product's classes, and chooses the screen for each stretch of them."""

import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from toprank._inputs.factors import Factors
from toprank._inputs.libraries import Array
from toprank._kernel.product.screening import Screening, bytes_pay
from toprank._kernel.product.search import Search

FIRST_FEED_CLASSES = 4096
MAX_FEED_PRODUCTS = 1 << 32  # multiplications between two looks at Ctrl-C
MAX_FEED_BYTES = 1 << 24  # of weights that have to be converted or read
MAX_UNSCREENED_ROWS = 2  # to pack the weights costs about as much as to score this many rows exactly
MAX_SCORED_SHARE = 0.1  # scoring this share exactly costs what bytes save over floats
N_SAMPLED_ROWS = 256


def run_search(search: Search, factors: Factors, features: Array, k: int, sign: int, score_type: str | None) -> None:
    """`features` already have the `sign` that turns the smallest scores into the largest."""

    @functools.cache
    def screening(arithmetic: str | None) -> Screening | None:
        balance = balance_for(features, factors) if arithmetic == "bytes" else None
        return None if arithmetic is None else Screening(arithmetic, features, balance)

    first_choice, second_choice = arithmetics_for(factors, len(features), score_type)
    retry_from = 0
    for columns in feeds(factors, len(features)):
        weights, bias = factors.classes(columns)
        arithmetic = first_choice if columns.start >= retry_from else second_choice
        n_scored = search.feed(weights, bias if bias is None else sign * bias, columns.start, screening(arithmetic))
        # Under any screen, the scores that enter a heap are computed. Their share falls, so bytes may pay later.
        n_entering = search.n_parts * k * math.log(columns.stop / max(columns.start, k, 1))
        if arithmetic == "bytes" and n_scored / len(features) - n_entering > MAX_SCORED_SHARE * len(weights):
            retry_from = 4 * columns.stop


def arithmetics_for(factors: Factors, n_rows: int, score_type: str | None) -> tuple[str | None, str | None]:
    """The screen to try first, and the one to fall back on. None scores everything exactly."""
    if n_rows <= MAX_UNSCREENED_ROWS or score_type == "probabilities":
        return None, None
    if score_type == "logits":  # the softmax is summed from the estimates themselves
        return factors.dtype.name, None
    return "bytes" if bytes_pay() else "float32", "float32"


def feeds(factors: Factors, n_rows: int) -> Iterator[slice]:
    """They start short, so that little is lost to a screen that does not pay."""
    depth = factors.depth + 32  # what a score costs beside its products
    longest = MAX_FEED_PRODUCTS // (depth * (n_rows + 64))
    if not factors.reads_in_place:
        longest = min(longest, MAX_FEED_BYTES // (depth * factors.dtype.itemsize))
    start = 0
    while start < factors.n_classes:
        end = min(start + max(1, min(longest, max(start, FIRST_FEED_CLASSES))), factors.n_classes)
        yield slice(start, end)
        start = end


def balance_for(features: Array, factors: Factors) -> tuple[Any, Any, Any]:
    """Both sides' means, and the scale that evens out their spreads in each dimension.

    Without it, a few huge dimensions, as language models have, would leave the others no bits. Any values are right,
    so samples serve.
    """
    whole = factors.weights.whole
    weights = factors.classes(slice(0, min(N_SAMPLED_ROWS, factors.n_classes)))[0] if whole is None else whole
    (feature_mean, feature_spread), (weight_mean, weight_spread) = map(mean_and_spread, (features, weights))
    return feature_mean, weight_mean, np.sqrt(weight_spread / feature_spread)


def mean_and_spread(rows: Array) -> tuple[Array, Array]:
    sample = rows[:: -(-len(rows) // N_SAMPLED_ROWS)].astype(float)
    sample[~(np.abs(sample) < 2.0**100)] = 0
    spread = sample.std(axis=0)
    # A dimension that seems constant may not be so in the other rows.
    return sample.mean(axis=0), np.maximum(spread, max(spread.sum() / (64 * len(spread) + 1), 2.0**-100))

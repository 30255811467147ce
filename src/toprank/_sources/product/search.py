"""Leads the kernel through a product's classes, and chooses the screen for each stretch of them."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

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
# About 32 of a row's best k lie in a sample of the classes, and in all but one row in 2,000, fewer than 32 + 21.
GUESSED_PLACES, SPARE_PLACES, MIN_GUESS_STEP = 32, 21, 6


Found: TypeAlias = dict[str, Array]  # as `Search.results` gives it


@dataclass(frozen=True)
class Band:
    """Some rows that go through the weights together. A `sign` of -1 turns the smallest scores into the largest."""

    factors: Factors
    features: Array  # times the sign
    sign: int
    excluded: tuple[Array, Array, Array] | None  # each row's start and end in a list of columns, and that list
    n_threads: int

    def best(self, k: int) -> Found:
        """For a large k, most of the work would be scores that enter a heap and leave it. A guess keeps them out."""
        step = k // GUESSED_PLACES
        if step < MIN_GUESS_STEP or self.factors.n_classes < 8 * k or self.factors.weights.whole is None:
            return self.search(k)
        sample = replace(self, factors=self.factors.every_nth_class(step), excluded=None)
        floors = np.fmax(sample.search(GUESSED_PLACES + SPARE_PLACES)["values"][:, -1], -np.inf)
        found = self.search(k, floors=floors)
        if (too_high := ~(found["values"][:, -1] >= floors)).any():
            excluded = self.excluded and (self.excluded[0][too_high], self.excluded[1][too_high], self.excluded[2])
            for name, values in replace(self, features=self.features[too_high], excluded=excluded).search(k).items():
                found[name][too_high] = values
        return found

    def search(
        self,
        k: int,
        labels: tuple[Array, Array] | None = None,
        score_type: str | None = None,
        floors: Array | None = None,
    ) -> Found:
        """`labels` holds their columns and their scores."""
        factors, n_rows = self.factors, len(self.features)
        search = Search(
            self.features, factors.n_classes, factors.is_narrow, k, self.n_threads, self.excluded, labels, score_type
        )
        if floors is not None:
            search.start_from(floors)
        first_choice, second_choice = arithmetics_for(factors, n_rows, score_type)
        screening, retry_from = functools.cache(self.screening), 0
        for columns in feeds(factors, n_rows):
            weights, bias = factors.classes(columns)
            bias = bias if bias is None else self.sign * bias
            arithmetic = first_choice if columns.start >= retry_from else second_choice
            n_scored = search.feed(weights, bias, columns.start, screening(arithmetic))
            # Under any screen, the scores that enter a heap are computed. Their share falls, so bytes may pay later.
            n_entering = search.n_parts * k * math.log(columns.stop / max(columns.start, k, 1)) * (floors is None)
            if arithmetic == "bytes" and n_scored / n_rows - n_entering > MAX_SCORED_SHARE * len(weights):
                retry_from = 4 * columns.stop
        return search.results()

    def screening(self, arithmetic: str | None) -> Screening | None:
        balance = balance_for(self.features, self.factors) if arithmetic == "bytes" else None
        return None if arithmetic is None else Screening(arithmetic, self.features, balance)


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

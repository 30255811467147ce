"""Two models' hits on the same rows, with ties shared out."""

from typing import NamedTuple

import numpy as np

from toprank._inputs.libraries import Array

_BEYOND_ANY_CLASS = 2**62  # keeps a huge k within int64


class Hits(NamedTuple):
    """Whether each judged row's label is within k."""

    certain: Array
    tied: Array  # the rows in which a tie decides
    chance: Array  # for each of those alone, were the tie broken at random

    def expected_count(self) -> float:
        # Sorted, so that two models with the same chances in other rows come out equal.
        return int(np.count_nonzero(self.certain)) + float(np.sort(self.chance).sum())

    def n_won_from(self, other: "Hits") -> int:
        """The rows that this model gets right and the other wrong, however the ties fall."""
        return int(np.count_nonzero(self.certain & ~(other.certain | other.tied)))

    def chance_in(self, rows: Array) -> Array:
        """For a mask of rows that holds all the tied ones."""
        chance = self.certain[rows].astype(float)
        chance[self.tied[rows]] = self.chance
        return chance


def hits_within(k: int, n_above: Array, n_tied: Array) -> Hits:
    """`n_tied` counts the label itself."""
    places_left = min(k, _BEYOND_ANY_CLASS) - n_above
    certain = places_left >= n_tied
    tied = (places_left > 0) & ~certain
    return Hits(certain=certain, tied=tied, chance=places_left[tied] / n_tied[tied])


def paired_table(own: Hits, other: Hits) -> list[float]:
    """The rows that both are expected to get right, that only the first is, only the second, and neither."""
    tied = own.tied | other.tied
    first, second = own.chance_in(tied), other.chance_in(tied)
    both = int(np.count_nonzero(own.certain & other.certain))
    only_first, only_second = own.n_won_from(other), other.n_won_from(own)
    untied = both, only_first, only_second, len(tied) - len(first) - both - only_first - only_second
    shared = first * second, first * (1 - second), (1 - first) * second, (1 - first) * (1 - second)
    return [count + float(shares.sum()) for count, shares in zip(untied, shared, strict=True)]

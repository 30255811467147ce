"""Named totals. Batches, files, processes and machines merge by one addition."""

import math
from typing import Any, NamedTuple

import numpy as np

from toprank._inputs.libraries import Array

# The totals that a batch leaves out where they are 0, rather than unknown.
ZERO_IF_ABSENT = ("random_hits_gained", "partial_runs")
BY_QUERY = 0  # the `n_classes` of dicts by query, which have no columns


class Header(NamedTuple):
    """The size of some batches."""

    n_classes: int
    n_samples: int
    n_ignored: int
    weighted: bool
    weight_norm: float  # the root of the sum of squares, which cannot overflow as that sum could
    depth: int  # the largest k that every row can answer

    def plus(self, other: "Header") -> "Header":
        n_samples, n_ignored = self.n_samples + other.n_samples, self.n_ignored + other.n_ignored
        weighted, weight_norm = self.weighted or other.weighted, math.hypot(self.weight_norm, other.weight_norm)
        return Header(self.n_classes, n_samples, n_ignored, weighted, weight_norm, min(self.depth, other.depth))


def header_of(n_rows: int, keep: Array | None, weights: Array | None, n_classes: int, depth: int) -> Header:
    n_samples = n_rows if keep is None else int(np.count_nonzero(keep))
    norm = math.sqrt(n_samples)
    if weights is not None:
        kept = weights if keep is None else weights[keep]
        heaviest = float(kept.max(initial=0))
        norm = heaviest and heaviest * math.sqrt(np.square(kept / heaviest).sum())
    return Header(n_classes, n_samples, n_rows - n_samples, weights is not None, norm, min(depth, n_classes))


class Totals(NamedTuple):
    """Each of `sums` is a number, an array or a `PairCounts`. None is ever changed, so reports can share them."""

    header: Header
    sums: dict[str, Any]

    def plus(self, other: "Totals") -> "Totals":
        """Keeps the names that both have, so a metric is None unless every batch supplied its totals."""
        if self.header.n_samples and other.header.n_samples:
            theirs = other.sums
            sums = {name: own + theirs[name] for name, own in self.sums.items() if name in theirs}
            for name in ZERO_IF_ABSENT:
                if (name in self.sums) != (name in theirs):
                    sums[name] = self.sums.get(name, theirs.get(name))
            return Totals(self.header.plus(other.header), sums)
        # A batch whose rows were all dropped has no say in that.
        kept = self if self.header.n_samples else other
        return Totals(kept.header._replace(n_ignored=self.header.n_ignored + other.header.n_ignored), kept.sums)

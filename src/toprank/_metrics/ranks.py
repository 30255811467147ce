"""Accuracy at any k, from the weight of the rows at each rank."""

import numpy as np

from toprank._inputs.libraries import Array


class RankDistribution:
    """`weights` has an entry for each bin of ranks, whose upper edges are `edges`, and one for all later ranks."""

    def __init__(self, weights: Array, edges: Array) -> None:
        with np.errstate(over="ignore"):
            self.cumulative = weights.cumsum()
        self.edges, self.total = edges, float(self.cumulative[-1])

    def bin_of(self, k: int) -> int:
        return int(self.edges.searchsorted(min(k, int(self.edges[-1]))))

    def top_k_accuracy(self, k: int) -> float:
        return float(self.cumulative[self.bin_of(k)]) / self.total

    def curve(self, length: int) -> Array:
        """Top-k accuracy for each k from 1. The first ranks have a bin each."""
        return np.asarray(self.cumulative[:length] / self.total)

"""What multi-label evaluation asks of a block of scores."""

import math
from typing import Any

import numpy as np

from toprank._inputs.label_sets import LabelSets
from toprank._inputs.libraries import Array
from toprank._inputs.scores import Block, cuts, rows_that_fit
from toprank._kernel.count.curves import Curves
from toprank._kernel.select.selection import select


class ScoreBlock(Block):
    """A dense one. Sparse scores have their own."""

    @property
    def matrix(self) -> Array:
        return np.reshape(self.scores, (-1, self.scores.shape[-1]))

    def extremes(self, n_threads: int) -> Array:
        """Scores among which are the highest and the lowest."""
        return np.concatenate([select(self.matrix, 1, smallest, n_threads)[0] for smallest in (False, True)])

    def scores_of(self, sets: LabelSets) -> tuple[Any, Array]:
        """Which members of the sets have a score in this block, and those scores."""
        matrix, rows = self.matrix, self.row_numbers()
        if matrix.size == math.prod(self.whole_shape) and matrix.flags.c_contiguous:
            return slice(None), matrix.reshape(-1)[sets.cells]
        members = slice(sets.starts[rows[0]], sets.starts[rows[-1] + 1])
        own_rows, own_columns = np.searchsorted(rows, sets.rows[members]), sets.columns[members] - self.columns.start
        inside = (rows[own_rows] == sets.rows[members]) & (own_columns >= 0) & (own_columns < matrix.shape[1])
        return members.start + np.flatnonzero(inside), matrix[own_rows[inside], own_columns[inside]]

    def weight_above(self, threshold: float, weightings: Array | None) -> tuple[Array, Array]:
        """Some columns in order, and for each weighting of the rows, the weight of their scores above `threshold`."""
        matrix, rows = self.matrix, self.row_numbers()
        sums = np.zeros((1 if weightings is None else len(weightings), matrix.shape[1]))
        for some in cuts(len(matrix), rows_that_fit(matrix)):
            above = is_above(matrix[some], threshold)
            if weightings is None:
                sums += above.view(np.uint8).sum(axis=0, dtype=np.uint32)
            else:
                sums += np.einsum("wr,rc->wc", weightings[:, rows[some]], above)
        return np.arange(self.columns.start, self.columns.stop), sums

    def count_into(self, curves: Curves, weights: Array | None) -> None:
        curves.count_matrix(self.matrix, self.columns.start, None if weights is None else weights[self.row_numbers()])


def is_above(scores: Array, threshold: Any) -> Array:
    """As if compared in float64."""
    if scores.dtype.kind == "f" or scores.dtype.name == "bfloat16":
        # float32 holds every narrower float, and compares quicker than they do.
        wide = np.float64 if scores.itemsize == 8 else np.float32
        with np.errstate(over="ignore", invalid="ignore"):
            rounded = wide(threshold)
            compare = np.greater_equal if float(rounded) > threshold else np.greater
            return np.asarray(compare(scores.astype(wide, copy=False), rounded))
    return np.asarray(scores > np.float64(threshold))

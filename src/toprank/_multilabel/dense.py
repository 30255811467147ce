"""What multi-label evaluation asks of dense scores."""

from typing import Any

import numpy as np

from toprank._inputs.label_sets import LabelSets
from toprank._inputs.libraries import Array
from toprank._inputs.probabilities import is_improbable, range_error
from toprank._inputs.scores import Scores
from toprank._inputs.settings import Settings
from toprank._kernel.curves import Curves
from toprank._selection import select_from

_MAX_COUNTED_ROWS = 1 << 20  # in one call, to keep Ctrl-C quick


class DenseScores:
    def __init__(self, scores: Any, settings: Settings) -> None:
        self.scores, self.settings = Scores(scores, settings.axis), settings
        self.shape = self.scores.shape

    def best(self, k: int, keep: Array | None) -> Array:
        """Checks the scores, and returns each row's best k columns."""
        scores, n_threads = self.scores, self.settings.n_threads
        values, columns, saw_nan = select_from(scores, k, False, n_threads)
        if saw_nan and not self.settings.allow_nan and scores.find(np.isnan, keep):
            raise scores.nan_error(keep)
        if self.settings.score_type == "probabilities":
            extremes = values[..., 0], select_from(scores, 1, True, n_threads)[0]
            if any(is_improbable(some).any() for some in extremes) and (error := range_error(scores, keep)):
                raise error
        return columns.reshape(-1, k)

    def of_positives(self, truth: LabelSets) -> tuple[Array, Array | None]:
        """The true labels' scores, and which of them have one; None stands for all."""
        scores = self.scores
        if scores.whole is not None and scores.whole.flags.c_contiguous:
            return scores.whole.reshape(-1)[truth.cells], None
        index = (
            *(np.unravel_index(truth.rows, self.shape[:-1]) if len(self.shape) > 2 else [truth.rows]),
            truth.columns,
        )
        if scores.whole is not None:
            return scores.whole[index[-len(self.shape) :]], None
        found = np.zeros(len(truth.rows), scores.dtype)
        for block in scores.blocks():
            near = np.arange(truth.starts[block.first_row], truth.starts[scores.row_numbers(block)[-1] + 1])
            origin = (*(cut.start for cut in block.rows), block.first_column)
            within = np.array([along[near] - start for along, start in zip(index[-len(origin) :], origin, strict=True)])
            inside = ((within.T >= 0) & np.less(within.T, block.scores.shape)).all(axis=1)
            found[near[inside]] = block.scores[tuple(within[:, inside])]
        return found, None

    def predicted(self, weights: Array | None) -> tuple[Array, Array]:
        """The labels that some score predicts, and the weight of those scores."""
        return self.predicted_by(None if weights is None else weights[None])[0]

    def predicted_by(self, weightings: Array | None) -> list[tuple[Array, Array]]:
        """`predicted` under each row of `weightings`, in one read of the scores."""
        width = self.shape[-1]
        sums = np.zeros((1, width), np.int64) if weightings is None else np.zeros((len(weightings), width))
        for block in self.scores.blocks():
            above = is_above(block.scores, self.settings.cut).reshape(-1, block.scores.shape[-1])
            labels = slice(block.first_column, block.first_column + above.shape[1])
            if weightings is None:
                sums[0, labels] += above.view(np.uint8).sum(axis=0, dtype=np.uint32)
            else:
                sums[:, labels] += np.einsum("wr,rc->wc", weightings[:, self.scores.row_numbers(block)], above)
        return [(np.flatnonzero(row), row[row > 0]) for row in sums]

    def count_into(self, curves: Curves, weights: Array | None) -> None:
        whole = self.scores.whole
        if whole is None or (whole.ndim > 2 and not whole.flags.c_contiguous):
            for block in self.scores.blocks():
                some = None if weights is None else weights[self.scores.row_numbers(block)]
                curves.count_matrix(block.scores.reshape(-1, block.scores.shape[-1]), block.first_column, some)
            return
        whole = whole.reshape(-1, self.shape[-1])
        for start in range(0, len(whole), _MAX_COUNTED_ROWS):
            rows = slice(start, start + _MAX_COUNTED_ROWS)
            curves.count_matrix(whole[rows], 0, None if weights is None else weights[rows])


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

"""All that an evaluator remembers. Batches, files, processes and machines merge by one addition."""

import math
from typing import NamedTuple

import numpy as np

from toprank._evaluation.calibration import CalibrationSums
from toprank._evaluation.tally import Tally, add_tallies
from toprank._inputs.libraries import Array


class Rows(NamedTuple):
    """The size of some batches."""

    n_classes: int
    n_samples: int
    n_ignored: int
    weighted: bool
    weight_norm: float  # the root of the sum of squares, which cannot overflow as that sum could
    depth: int  # the largest k that every row can answer

    def plus(self, other: "Rows") -> "Rows":
        return Rows(
            self.n_classes,
            self.n_samples + other.n_samples,
            self.n_ignored + other.n_ignored,
            self.weighted or other.weighted,
            math.hypot(self.weight_norm, other.weight_norm),
            min(self.depth, other.depth),
        )


def count_rows(n_rows: int, keep: Array | None, weights: Array | None, n_classes: int, depth: int) -> Rows:
    n_samples = n_rows if keep is None else int(np.count_nonzero(keep))
    norm = math.sqrt(n_samples)
    if weights is not None:
        kept = weights if keep is None else weights[keep]
        heaviest = float(kept.max(initial=0))
        norm = heaviest and heaviest * math.sqrt(np.square(kept / heaviest).sum())
    return Rows(n_classes, n_samples, n_rows - n_samples, weights is not None, norm, min(depth, n_classes))


class Answers(NamedTuple):
    """A batch's rows, graded but not yet tallied."""

    true: Array
    predicted: Array
    near: Array | None
    weights: Array | None


class Counts(NamedTuple):
    rows: Rows
    n_unpredicted: int
    # By (true, predicted) class, where -1 is no prediction. Without a confusion matrix, a mistake
    # is split into (true, -1) and (n_classes, predicted), so that there are three pairs a class at most.
    pairs: Tally
    near: Tally  # misses at top-1, by true class and by the smallest k that holds it
    waiting: tuple[Answers, ...]  # small batches, which cost less to tally together
    by_rank: Array  # weights, on the kernel's ladder
    knows_ties: bool
    reciprocal_rank: float
    ties_could_lose: float  # of that sum
    ties_could_gain: float
    calibration: CalibrationSums | None

    def plus(self, other: "Counts") -> "Counts":
        return Counts(
            self.rows.plus(other.rows),
            self.n_unpredicted + other.n_unpredicted,
            add_tallies(self.pairs, other.pairs),
            add_tallies(self.near, other.near),
            self.waiting + other.waiting,
            self.by_rank + other.by_rank,
            self.knows_ties and other.knows_ties,
            self.reciprocal_rank + other.reciprocal_rank,
            self.ties_could_lose + other.ties_could_lose,
            self.ties_could_gain + other.ties_could_gain,
            self.calibration and self.calibration.plus(other.calibration),
        )

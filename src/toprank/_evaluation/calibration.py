"""Whether a model's confidence can be trusted."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from toprank._evaluation.outcomes import ratio
from toprank._inputs.libraries import Array


class Bin(NamedTuple):
    """The rows whose confidence lies in (low, high]: their count, and their means, NaN if there are none."""

    low: float
    high: float
    count: float  # type: ignore[assignment]
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class Calibration:
    """`ece` is the mean gap between the bins' confidence and accuracy, and `mce` the largest.

    For `binary` scores, a bin's confidence is class 1's probability, and its accuracy the share of class 1.
    `n_zero_probability` counts the rows that gave their class probability 0, and so made `log_loss` infinite.
    """

    ece: float
    mce: float
    log_loss: float | None
    bins: tuple[Bin, ...] = field(repr=False)
    binary: bool = field(repr=False)
    n_zero_probability: int | None = field(repr=False)


class CalibrationSums(NamedTuple):
    bins: Array  # each bin's weight, and its sums of confidence and of hits
    binary: bool
    loss: float | None
    n_zero_probability: int

    def plus(self, other: "CalibrationSums | None") -> "CalibrationSums | None":
        if other is None or other.binary != self.binary:
            return None
        loss = None if self.loss is None or other.loss is None else self.loss + other.loss
        n_zero_probability = self.n_zero_probability + other.n_zero_probability
        return CalibrationSums(self.bins + other.bins, self.binary, loss, n_zero_probability)


def calibration_of(sums: CalibrationSums, weighted: bool) -> Calibration:
    weight, summed_confidence, hits = sums.bins.T
    total, n_bins = weight.sum(), len(weight)
    confidence, accuracy = ratio(summed_confidence, weight), ratio(hits, weight)
    gaps, edges = np.abs(confidence - accuracy), np.arange(n_bins + 1) / n_bins
    columns = edges[:-1], edges[1:], weight if weighted else weight.astype(np.int64), confidence, accuracy
    return Calibration(
        ece=float(np.nansum(gaps * weight) / total),
        mce=float(np.nanmax(gaps)),
        log_loss=None if sums.loss is None else float(sums.loss / total),
        bins=tuple(map(Bin, *(column.tolist() for column in columns))),
        binary=sums.binary,
        n_zero_probability=None if sums.loss is None else sums.n_zero_probability,
    )

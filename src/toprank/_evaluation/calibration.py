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
    """`ece` is the mean gap between the bins' confidence and accuracy, and `mce` the largest."""

    ece: float
    mce: float
    log_loss: float | None
    bins: tuple[Bin, ...] = field(repr=False)


def calibration_of(sums: Array, loss: float | None, weighted: bool) -> Calibration:
    """`sums` holds each bin's weight, and its sums of confidence and of hits."""
    weight, total, n_bins = sums[:, 0], sums[:, 0].sum(), len(sums)
    confidence, accuracy = ratio(sums[:, 1], weight), ratio(sums[:, 2], weight)
    gaps, edges = np.abs(confidence - accuracy), np.arange(n_bins + 1) / n_bins
    columns = edges[:-1], edges[1:], weight if weighted else weight.astype(np.int64), confidence, accuracy
    return Calibration(
        ece=float(np.nansum(gaps * weight) / total),
        mce=float(np.nanmax(gaps)),
        log_loss=None if loss is None else float(loss / total),
        bins=tuple(map(Bin, *(column.tolist() for column in columns))),
    )

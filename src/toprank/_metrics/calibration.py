"""Whether a model's confidence can be trusted."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from toprank._inputs.libraries import Array
from toprank._metrics.outcomes import ratio
from toprank._totals.totals import Totals


class Bin(NamedTuple):
    """The rows whose confidence lies in (low, high].

    Attributes
    ----------
    low, high : float
        The bin's edges.
    count : int or float
        Its rows, or their weight.
    confidence, accuracy : float
        Their means, which are NaN in an empty bin.
    """

    low: float
    high: float
    count: float  # type: ignore[assignment]
    confidence: float
    accuracy: float


@dataclass(frozen=True)
class Calibration:
    """How well confidence matches accuracy.

    Attributes
    ----------
    ece, mce : float
        The mean over rows, and the largest, of a bin's gap between confidence and accuracy.
    log_loss : float or None
        The mean of -ln(the true class's probability), unclipped. It needs scores.
    bins : tuple of Bin
        Equal bins of confidence, from 0 to 1.
    binary : bool
        Whether the scores were binary. A bin's confidence is then class 1's probability, and its accuracy the share
        of class 1.
    n_zero_probability : int or None
        The rows that gave their class probability 0, and so made `log_loss` infinite. It needs scores.
    """

    ece: float
    mce: float
    log_loss: float | None
    bins: tuple[Bin, ...] = field(repr=False)
    binary: bool = field(repr=False)
    n_zero_probability: int | None = field(repr=False)


def calibration_of(totals: Totals) -> Calibration | None:
    sums = totals.sums
    binned: Array | None = sums.get("confidence_bins", sums.get("binary_bins"))
    if binned is None:
        return None
    weight, summed_confidence, hits = binned.T
    confidence, accuracy = ratio(summed_confidence, weight), ratio(hits, weight)
    gaps, total = np.abs(confidence - accuracy), weight.sum()
    edges = np.arange(len(weight) + 1) / len(weight)
    counts = weight if totals.header.weighted else weight.astype(np.int64)
    columns = edges[:-1], edges[1:], counts, confidence, accuracy
    return Calibration(
        ece=float(np.nansum(gaps * weight) / total),
        mce=float(np.nanmax(gaps)),
        log_loss=float(sums["loss"] / total) if "loss" in sums else None,
        bins=tuple(map(Bin, *(column.tolist() for column in columns))),
        binary="binary_bins" in sums,
        n_zero_probability=int(sums["n_infinite_losses"]) if "n_infinite_losses" in sums else None,
    )

"""The figures at each k of rows with any number of relevant labels, for multi-label batches and rankings alike."""

from typing import Any, Self

import numpy as np

from toprank._inputs.label_sets import GivenLabels, LabelSets
from toprank._inputs.libraries import Array
from toprank._inputs.rows import read_weights, read_where
from toprank._inputs.settings import Settings
from toprank._kernel.count.relevance import FIGURES as FIGURES
from toprank._kernel.count.relevance import sum_figures
from toprank._totals.totals import Totals, header_of

SQUARES = tuple(f"{name}_squares" for name in FIGURES)


class Batch:
    """A batch's relevant labels, and its rows' weights: 0 for a dropped row, or None where all are 1."""

    def __init__(
        self, settings: Settings, truth: LabelSets, keep: Array | None, weights: Array | None, unlabeled: str
    ) -> None:
        self.settings, self.truth, self.n_rows, self.n_classes = settings, truth, truth.n_rows, truth.n_classes
        self.keep, self.given_weights = keep, weights
        self.weights = weights if keep is None else np.where(keep, 1.0 if weights is None else weights, 0.0)
        self.is_averaged = self.is_labeled = truth.starts[1:] > truth.starts[:-1]
        if unlabeled == "zero":
            self.is_averaged = np.ones(self.n_rows, bool) if keep is None else keep

    @classmethod
    def read(
        cls, settings: Settings, given: GivenLabels, shape: tuple[int, ...], where: Any, sample_weight: Any
    ) -> Self:
        if shape[-1] == 0:
            raise ValueError("there are no labels: the class axis is empty")
        settings.check_width(shape[-1])
        keep = read_where(where, shape[:-1])
        truth = given.read(shape, keep, settings.reader)
        return cls(settings, truth, keep, read_weights(sample_weight, shape[:-1], keep), settings.unlabeled or "skip")

    def depths(self, listed: Array) -> Array:
        """Each k in rising order, but no deeper than a list or a row's relevant labels can reach."""
        deepest = max(self.n_classes, listed.shape[1])
        return np.array([min(k, deepest) for k in sorted(self.settings.k)])

    def totals(self, listed: Array, depth: int, members: Array | None = None, by_row: Array | None = None) -> Totals:
        """`listed` holds each row's best classes. The kernel fills in `members` and `by_row`."""
        weights, n_threads = self.weights, self.settings.n_threads
        header = header_of(self.n_rows, self.keep, self.given_weights, self.n_classes, depth)
        sums, squares = sum_figures(listed, self.truth, weights, self.depths(listed), n_threads, members, by_row)
        n_averaged = int(np.count_nonzero(self.is_averaged))
        named: dict[str, Any] = {
            "n_unlabeled": header.n_samples - int(np.count_nonzero(self.is_labeled)),
            "n_averaged": n_averaged,
            "weight": header.n_samples,
            "labeled_weight": n_averaged,
            "labeled_weight_squares": n_averaged,
        }
        if weights is not None:
            averaged = weights[self.is_averaged]
            with np.errstate(over="ignore"):
                named["weight"], named["labeled_weight"] = float(weights.sum()), float(averaged.sum())
                named["labeled_weight_squares"] = float(np.square(averaged).sum())
        named.update(zip(FIGURES, sums, strict=True))
        named.update(zip(SQUARES, squares, strict=True))
        return Totals(header, named)

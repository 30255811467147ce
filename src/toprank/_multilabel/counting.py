"""Turns one multi-label batch into counts."""

import math
from typing import Any, NamedTuple

import numpy as np

from toprank._evaluation.counts import Rows, count_rows
from toprank._evaluation.outcomes import ratio
from toprank._evaluation.tally import add_tallies, as_one_run, tally_pairs
from toprank._inputs.label_sets import GivenLabels, LabelSets
from toprank._inputs.libraries import Array, is_sparse
from toprank._inputs.predictions import Predictions, align
from toprank._inputs.rows import read_weights, read_where
from toprank._inputs.settings import Settings
from toprank._kernel.curves import Curves
from toprank._kernel.listings import lists_are_valid, sum_listings
from toprank._multilabel.dense import DenseScores, is_above
from toprank._multilabel.exact import PREDICTED, DigitSums, ExactSums, add_exact, in_digits
from toprank._multilabel.retrieved import SparseScores


class MultilabelCounts(NamedTuple):
    rows: Rows
    n_unlabeled: int
    weight: float
    labeled_weight: float
    at_k: Array  # for each k in rising order, the sums of hits, recall, nDCG and any hit
    outcomes: ExactSums | None

    def plus(self, other: "MultilabelCounts") -> "MultilabelCounts":
        return MultilabelCounts(
            self.rows.plus(other.rows),
            self.n_unlabeled + other.n_unlabeled,
            self.weight + other.weight,
            self.labeled_weight + other.labeled_weight,
            self.at_k + other.at_k,
            None if self.outcomes is None or other.outcomes is None else add_exact(self.outcomes, other.outcomes),
        )


class Batch:
    """A batch's true labels, and its rows' weights: 0 for a dropped row, or None where all are 1."""

    def __init__(
        self, settings: Settings, given: GivenLabels, shape: tuple[int, ...], where: Any, sample_weight: Any
    ) -> None:
        self.settings, self.n_rows, self.n_classes = settings, math.prod(shape[:-1]), shape[-1]
        if self.n_classes == 0:
            raise ValueError("there are no labels: the class axis is empty")
        settings.check_width(self.n_classes)
        self.keep = read_where(where, shape[:-1])
        self.truth: LabelSets = given.read(shape, self.keep, settings.reader)
        self.given_weights = self.weights = read_weights(sample_weight, shape[:-1], self.keep)
        if self.keep is not None:
            self.weights = np.where(self.keep, 1.0 if self.weights is None else self.weights, 0.0)

    def counts(self, listed: Array, depth: int, outcomes: ExactSums | None) -> MultilabelCounts:
        """`listed` holds each row's best classes."""
        truth, weights = self.truth, self.weights
        rows = count_rows(self.n_rows, self.keep, self.given_weights, self.n_classes, depth)
        depths = np.array([min(k, self.n_classes) for k in sorted(self.settings.k)])
        gains = 1 / np.log2(np.arange(depths[-1]) + 2)
        at_k = sum_listings(listed, truth.starts, truth.columns, weights, depths, gains, self.settings.n_threads)
        labeled = np.diff(truth.starts) > 0
        n_labeled = int(np.count_nonzero(labeled))
        total: float = rows.n_samples
        labeled_total: float = n_labeled
        if weights is not None:
            with np.errstate(over="ignore"):
                total, labeled_total = float(weights.sum()), float(weights[labeled].sum())
        return MultilabelCounts(rows, rows.n_samples - n_labeled, total, labeled_total, at_k, outcomes)

    def outcomes(self, scores: DenseScores | SparseScores, own: Array, retrieved: Array | None) -> ExactSums:
        """`own` holds the true labels' scores."""
        found = is_above(own, self.settings.cut) & (True if retrieved is None else retrieved)
        if self.given_weights is None or self.weights is None:
            n_kept = self.n_rows if self.keep is None else np.count_nonzero(self.keep)
            return {0: self._digit_sums(n_kept, found, None, *scores.predicted(self.weights))}
        powers, digits = in_digits(self.weights)
        predicted = scores.predicted_by(digits) if isinstance(scores, DenseScores) else map(scores.predicted, digits)
        return {
            power: self._digit_sums(by_row.sum(), found, by_row[self.truth.rows], *of_predicted)
            for power, by_row, of_predicted in zip(powers, digits, predicted, strict=True)
        }

    def _digit_sums(self, of_rows: Any, found: Array, digits: Array | None, labels: Array, sums: Array) -> DigitSums:
        """`found` and `digits` are the true labels'; `labels` and `sums` are those of the predicted ones."""
        shape, n_threads = (self.n_classes, PREDICTED), self.settings.n_threads
        true, _, _ = tally_pairs(self.truth.columns, found.astype(np.int64), None, digits, shape, n_threads)
        predicted = labels.astype(np.int32), np.full(len(labels), PREDICTED, np.int32), sums.astype(np.int64)
        return DigitSums(int(of_rows), add_tallies((as_one_run(true, weighted=False),), (predicted,)))

    def average_precision(self, scores: DenseScores | SparseScores, own: Array, retrieved: Array | None) -> Array:
        labels, weights = self.truth.columns, None if self.weights is None else self.weights[self.truth.rows]
        support = np.bincount(labels, weights, self.n_classes)
        if retrieved is not None:
            own, labels, weights = own[retrieved], labels[retrieved], None if weights is None else weights[retrieved]
        curves = Curves(own, labels, weights, self.n_classes, self.settings.n_threads)
        scores.count_into(curves, self.weights)
        return np.minimum(ratio(curves.precision_sums(), support), 1)


def count_scores(
    settings: Settings, scores: Any, y_true: Any, where: Any, sample_weight: Any, with_precision: bool
) -> tuple[MultilabelCounts, Array | None]:
    """The counts and, if asked for, each label's average precision."""
    opened = SparseScores(scores, settings) if is_sparse(scores) else DenseScores(scores, settings)
    batch = Batch(settings, GivenLabels(y_true, settings.axis), opened.shape, where, sample_weight)
    listed = opened.best(min(max(settings.k), batch.n_classes), batch.keep)
    if settings.cut is None and not with_precision:
        return batch.counts(listed, batch.n_classes, None), None
    positives = opened.of_positives(batch.truth)
    counts = batch.counts(listed, batch.n_classes, None if settings.cut is None else batch.outcomes(opened, *positives))
    return counts, batch.average_precision(opened, *positives) if with_precision else None


def count_predictions(
    settings: Settings, n_classes: int, y_pred: Any, given: GivenLabels, where: Any, sample_weight: Any
) -> MultilabelCounts:
    raw, _ = align(y_pred, np.broadcast_to(0, given.row_shape), settings.axis, n_classes)
    batch = Batch(settings, given, (*given.row_shape, n_classes), where, sample_weight)
    predictions = Predictions(raw, given.row_shape, n_classes, settings.reader)
    if not lists_are_valid(predictions.columns, None if batch.keep is None else batch.keep.view(np.uint8), n_classes):
        raise predictions.error(batch.keep)
    return batch.counts(predictions.columns, predictions.depth, None)

"""The totals of a batch with any number of labels a row."""

from typing import Any

import numpy as np

from toprank._inputs.label_sets import GivenLabels
from toprank._inputs.libraries import Array
from toprank._inputs.predictions import Predictions, align
from toprank._inputs.scores import find_first
from toprank._inputs.settings import Settings
from toprank._kernel.count.curves import Curves
from toprank._kernel.count.relevance import lists_are_valid
from toprank._sources.blocks import ScoreBlock, is_above
from toprank._sources.probabilities import is_improbable, range_error
from toprank._sources.reading import open_scores
from toprank._sources.source import ScoreSource
from toprank._totals.at_k import Batch
from toprank._totals.digits import MISSED, PREDICTED, digit_sums, in_digits, no_outcomes
from toprank._totals.pairs import PairCounts, count_now
from toprank._totals.totals import Totals


class ByLabel:
    """Gathers what the figures by label need, from the blocks of one read of the scores."""

    def __init__(self, batch: Batch, source: ScoreSource) -> None:
        self.batch, self.source, self.settings = batch, source, batch.settings
        n_true = len(batch.truth.cells)
        self.true_scores, self.is_retrieved = np.zeros(n_true, source.dtype), np.zeros(n_true, bool)
        self.digits: Array | None
        self.powers, self.digits = ([0], None) if batch.weights is None else in_digits(batch.weights)
        self.predicted = no_outcomes(batch.n_classes)

    def visit(self, block: ScoreBlock) -> None:
        settings = self.settings
        may_be_improbable = (
            settings.score_type == "probabilities" and is_improbable(block.extremes(settings.n_threads)).any()
        )
        if may_be_improbable and (found := block.find(is_improbable, self.batch.keep)):
            # Where blocks split the rows, a later block may hold an earlier row's.
            raise range_error(self.source, find_first(self.source.blocks(), is_improbable, self.batch.keep) or found)
        members, scores = block.scores_of(self.batch.truth)
        self.true_scores[members], self.is_retrieved[members] = scores, True
        if settings.cut is not None:
            labels, weights = block.weight_above(settings.cut, self.digits)
            for power, sums in zip(self.powers, weights, strict=True):
                self.predicted += digit_sums(self.batch.n_classes, power, labels[sums > 0], PREDICTED, sums[sums > 0])

    def outcomes(self) -> PairCounts:
        batch, n_classes, outcomes = self.batch, self.batch.n_classes, self.predicted
        kinds = (is_above(self.true_scores, self.settings.cut) & self.is_retrieved).astype(np.int64)
        for place, power in enumerate(self.powers):
            digits = None if self.digits is None else self.digits[place]
            rows = (batch.truth.columns, kinds, None, None if digits is None else digits[batch.truth.rows])
            of_true = count_now(rows, (n_classes, PREDICTED), self.settings.n_threads).counts
            of_all_rows = np.array([batch.n_rows if digits is None else digits.sum()])
            outcomes += digit_sums(n_classes, power, *of_true.entries())
            outcomes += digit_sums(n_classes, power, np.array([n_classes]), MISSED, of_all_rows)
        return outcomes

    def average_precision(self) -> Array:
        """Reads the scores again, now that those of the true labels are known."""
        batch, scores, labels = self.batch, self.true_scores, self.batch.truth.columns
        weights = None if batch.weights is None else batch.weights[batch.truth.rows]
        support = np.bincount(labels, weights, batch.n_classes)
        if not (retrieved := self.is_retrieved).all():
            scores, labels, weights = (
                scores[retrieved],
                labels[retrieved],
                None if weights is None else weights[retrieved],
            )
        curves = Curves(scores, labels, weights, batch.n_classes, self.settings.n_threads)
        for block in self.source.blocks():
            block.count_into(curves, batch.weights)
        with np.errstate(invalid="ignore"):
            return np.asarray(np.minimum(curves.precision_sums() / support, 1))


def totals_of_scores(
    settings: Settings, scores: Any, y_true: Any, where: Any, sample_weight: Any, with_precision: bool
) -> tuple[Totals, Array | None]:
    """The totals and, if asked for, each label's average precision."""
    source = open_scores(scores, settings.axis, allow_sparse=True)
    batch = Batch.read(settings, GivenLabels(y_true, settings.axis), source.shape, where, sample_weight)
    by_label = ByLabel(batch, source)
    visit = by_label.visit if with_precision or settings.cut is not None else None
    _, best, saw_nan = source.top_k(min(max(settings.k), batch.n_classes), False, settings.n_threads, visit)
    if saw_nan and not settings.allow_nan:
        source.check_no_nan(batch.keep)
    totals = batch.totals(best.reshape(-1, best.shape[-1]), batch.n_classes)
    if settings.cut is not None:
        totals.sums["outcomes"] = by_label.outcomes()
    return totals, by_label.average_precision() if with_precision else None


def totals_of_predictions(
    settings: Settings, shape: tuple[int, ...], y_pred: Any, given: GivenLabels, where: Any, sample_weight: Any
) -> Totals:
    row_shape, n_classes = shape[:-1], shape[-1]
    raw, _ = align(y_pred, np.broadcast_to(0, row_shape), settings.axis, n_classes)
    batch = Batch.read(settings, given, shape, where, sample_weight)
    predictions = Predictions(raw, row_shape, n_classes, settings.reader)
    if not lists_are_valid(predictions.columns, None if batch.keep is None else batch.keep.view(np.uint8), n_classes):
        raise predictions.error(batch.keep)
    return batch.totals(predictions.columns, predictions.depth)

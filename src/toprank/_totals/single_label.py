"""The totals of a batch with one label a row.

Beside the kernel's `ReportSums`, there are two tables. "confusion" is by true and predicted class, where -1 is no
prediction. "first_hits" counts the misses at top-1, by true class and by the smallest k that holds it.
"""

import functools
from typing import Any

import numpy as np

from toprank._inputs.labels import Labels
from toprank._inputs.libraries import Array
from toprank._inputs.predictions import EMPTY, Predictions, align
from toprank._inputs.rows import read_numbers, read_weights, read_where
from toprank._inputs.settings import Settings
from toprank._kernel.rank.consumer import PROBABILITY_RANGE
from toprank._kernel.rank.predictions import feed_predictions
from toprank._kernel.rank.report_sums import CURVE_LENGTH as CURVE_LENGTH
from toprank._kernel.rank.report_sums import RankBins, ReportSums
from toprank._sources.reading import read_labeled
from toprank._totals.pairs import MAX_PENDING_ROWS, OutOfRangeError, PairCounts, count_now, count_soon
from toprank._totals.totals import Totals, header_of

rank_bins_for = functools.lru_cache(RankBins)


def totals_of_scores(
    settings: Settings, scores: Any, y_true: Any, where: Any, exclude: Any, sample_weight: Any
) -> Totals:
    batch = read_labeled(scores, y_true, where, exclude, settings.axis, settings.reader)
    labels = batch.labels
    weights = read_weights(sample_weight, labels.row_shape, labels.keep)
    sums = ReportSums(rank_bins_for(settings.k), len(labels.columns), weights, settings.n_bins, settings.score_type)
    batch.evaluate(sums, settings)
    header = header_of(len(labels.columns), labels.keep, weights, labels.n_classes, labels.n_classes)
    named = sums.totals(from_scores=True) | tables_of(settings, labels, weights, sums)
    if batch.n_candidates is not None:
        named["random_hits_gained"] = random_hits_gained(settings, labels, batch.n_candidates, weights)
    return Totals(header, named)


def random_hits_gained(settings: Settings, labels: Labels, n_candidates: Array, weights: Array | None) -> Array:
    """At each edge of the rank bins, what guessing gains from having fewer candidates than there are classes."""
    n_classes, ks = labels.n_classes, rank_bins_for(settings.k).edges
    judged = slice(None) if labels.keep is None else labels.keep
    by_n_excluded = np.bincount(n_classes - n_candidates[judged], None if weights is None else weights[judged])
    n_excluded = np.flatnonzero(by_n_excluded)
    gains = np.minimum(ks / (n_classes - n_excluded[:, None]), 1) - np.minimum(ks / n_classes, 1)
    with np.errstate(over="ignore", invalid="ignore"):  # the report refuses weights that add up to infinity
        return np.asarray((by_n_excluded[n_excluded, None] * gains).sum(axis=0))


def totals_of_predictions(
    settings: Settings, n_classes: int, y_pred: Any, y_true: Any, confidence: Any, where: Any, sample_weight: Any
) -> Totals:
    raw, y_true = align(y_pred, y_true, settings.axis, n_classes)
    labels = Labels(y_true, read_where(where, y_true.shape), n_classes, settings.reader)
    predictions = Predictions(raw, y_true.shape, n_classes, settings.reader)
    weights = read_weights(sample_weight, y_true.shape, labels.keep)
    if confidence is not None:
        rule = "it must be the top class's probability, from 0 to 1; divide a percentage by 100"
        confidence = read_numbers(confidence, "confidence", y_true.shape, labels.keep, *PROBABILITY_RANGE, rule)
    header = header_of(len(raw), labels.keep, weights, n_classes, predictions.depth)
    try:
        if predictions.depth == 1 and confidence is None and weights is None:
            return Totals(header, sums_of_pairs(settings, labels, predictions.columns.reshape(-1), header.n_samples))
        return Totals(header, sums_of_lists(settings, labels, predictions.columns, confidence, weights))
    except OutOfRangeError:
        raise (labels.label_error() if labels.wrong_rows().any() else predictions.error(labels.keep)) from None


def sums_of_lists(
    settings: Settings, labels: Labels, listed: Array, confidence: Array | None, weights: Array | None
) -> dict[str, Any]:
    score_type = None if confidence is None else "probabilities"
    sums = ReportSums(rank_bins_for(settings.k), len(listed), weights, settings.n_bins, score_type)
    n_classes, n_threads = labels.n_classes, settings.n_threads
    if (
        feed_predictions(listed, confidence, n_classes, labels.columns, labels.keep, sums, n_threads)
        or sums.saw_bad_label
    ):
        raise OutOfRangeError
    return sums.totals(from_scores=False) | tables_of(settings, labels, weights, sums)


def sums_of_pairs(settings: Settings, labels: Labels, predicted: Array, n_samples: int) -> dict[str, Any]:
    """With one class a row and nothing beside it, the confusion matrix says everything."""
    n_classes = labels.n_classes
    rows = (labels.columns, predicted, labels.keep, None)
    confusion, n_unpredicted, n_wrong = count_now(rows, (n_classes, n_classes), settings.n_threads)
    ranks = np.zeros(len(rank_bins_for(settings.k).edges) + 1)
    ranks[0], ranks[-1] = n_samples - n_wrong, n_wrong
    return {
        "ranks": ranks,
        "n_unpredicted": n_unpredicted,
        "reciprocal_rank": n_samples - n_wrong,
        "confusion": confusion if settings.confusion else margins_alone(confusion, settings.n_threads),
        "first_hits": PairCounts((n_classes, len(settings.k))),
    }


def tables_of(settings: Settings, labels: Labels, weights: Array | None, sums: ReportSums) -> dict[str, PairCounts]:
    true, keep, n_classes, n_threads = labels.columns, labels.keep, labels.n_classes, settings.n_threads
    if len(true) <= MAX_PENDING_ROWS:  # these may be the caller's, who may go on to change them
        true, keep, weights = (
            true.copy(),
            keep if keep is None else keep.copy(),
            weights if weights is None else weights.copy(),
        )
    confusion = count_soon((true, sums.predicted, keep, weights), (n_classes, n_classes), n_threads)
    misses = (true, sums.first_hit_k, sums.is_near_miss, weights)
    return {
        "confusion": confusion if settings.confusion else margins_alone(confusion, n_threads),
        "first_hits": count_soon(misses, (n_classes, len(settings.k)), n_threads),
    }


def margins_alone(confusion: PairCounts, n_threads: int) -> PairCounts:
    """Splits each mistake into (true, -1) and (n_classes, predicted), so that a class has three pairs at most."""
    (true, predicted, count), n_classes = confusion.entries(), confusion.shape[0]
    wrong = (true != predicted) & (predicted != EMPTY)
    first = np.concatenate([true, np.full(np.count_nonzero(wrong), n_classes)], dtype=np.int64)
    second = np.concatenate([np.where(wrong, EMPTY, predicted), predicted[wrong]], dtype=np.int64)
    weights = np.concatenate([count, count[wrong]], dtype=np.float64)
    return count_soon((first, second, None, weights), (n_classes + 1, n_classes), n_threads)

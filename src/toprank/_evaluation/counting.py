"""Turns one batch into counts."""

from typing import Any

import numpy as np

from toprank._evaluation.counts import Counts, count_rows
from toprank._evaluation.grading import Graded, grade_scores, ladder_for
from toprank._evaluation.tally import OutOfRangeError, Tally, as_one_run, tally_pairs
from toprank._inputs.labels import Truth
from toprank._inputs.libraries import Array
from toprank._inputs.predictions import EMPTY, Predictions, align
from toprank._inputs.rows import read_numbers, read_weights, read_where
from toprank._inputs.settings import Settings
from toprank._kernel.answers import grade_predictions
from toprank._kernel.grades import PROBABILITY_SLACK, Grades


def count_scores(settings: Settings, scores: Any, y_true: Any, where: Any, sample_weight: Any) -> Counts:
    graded = grade_scores(settings, scores, y_true, where, sample_weight)
    counts = count_graded(settings, graded, graded.grades.predicted, graded.truth.n_classes)
    return counts if settings.score_type and not graded.saw_nan else counts._replace(bins=None, loss=None)


def count_predictions(
    settings: Settings, n_classes: int, y_pred: Any, y_true: Any, confidence: Any, where: Any, sample_weight: Any
) -> Counts:
    raw, labels = align(y_pred, y_true, settings.axis, n_classes)
    truth = Truth(labels, read_where(where, labels.shape), n_classes, settings.reader)
    predictions = Predictions(raw, labels.shape, n_classes, settings.reader)
    weights = read_weights(sample_weight, labels.shape, truth.keep)
    if confidence is not None:
        rule = "it must be the top class's probability, from 0 to 1"
        bounds = -PROBABILITY_SLACK, 1 + PROBABILITY_SLACK
        confidence = read_numbers(confidence, "confidence", labels.shape, truth.keep, *bounds, rule)
    # With one class a row and nothing beside it, the pairs say everything, and the rows need no grading.
    needs_grades = predictions.depth > 1 or confidence is not None or weights is not None
    grades = Grades(ladder_for(settings.k), len(raw) * needs_grades, weights, settings.n_bins, None)
    try:
        if needs_grades and any(
            grade_predictions(
                predictions.columns, confidence, n_classes, truth.columns, truth.keep, grades, settings.n_threads
            )
        ):
            raise OutOfRangeError
        predicted = grades.predicted if needs_grades else predictions.columns.reshape(-1)
        counts = count_graded(settings, Graded(truth, weights, grades, False), predicted, predictions.depth)
    except OutOfRangeError:
        raise (truth.label_error() if truth.wrong_rows().any() else predictions.error(truth.keep)) from None
    return counts._replace(knows_ties=False, loss=None, bins=None if confidence is None else counts.bins)


def count_graded(settings: Settings, graded: Graded, predicted: Array, depth: int) -> Counts:
    truth, weights, grades, _ = graded
    n_classes, n_threads = truth.n_classes, settings.n_threads
    shape = n_classes, n_classes
    pairs, n_unpredicted, n_wrong = tally_pairs(truth.columns, predicted, truth.keep, weights, shape, n_threads)
    near: Tally = ()
    if depth > 1:
        shape = n_classes, len(settings.k)
        near, _, _ = tally_pairs(truth.columns, grades.near, grades.near != EMPTY, weights, shape, n_threads)
    by_rank, bins, reciprocal_rank, loss = grades.totals()
    rows = count_rows(len(truth.columns), truth.keep, weights, n_classes, depth)
    if not len(grades.predicted):
        by_rank[0, 0] = reciprocal_rank = rows.n_samples - n_wrong
        by_rank[0, -1] = n_wrong
    return Counts(rows, n_unpredicted, pairs, near, by_rank, True, reciprocal_rank, bins, loss)


def without_confusion(counts: Counts, n_threads: int) -> Counts:
    """Forgets which class was mistaken for which."""
    n_classes = counts.rows.n_classes
    true, predicted, count = as_one_run(counts.pairs, counts.rows.weighted)
    wrong = (true != predicted) & (predicted != EMPTY)
    first = np.concatenate([true, np.full(np.count_nonzero(wrong), n_classes)], dtype=np.int64)
    second = np.concatenate([np.where(wrong, EMPTY, predicted), predicted[wrong]], dtype=np.int64)
    weights = np.concatenate([count, count[wrong]], dtype=np.float64)
    pairs, _, _ = tally_pairs(first, second, None, weights, (n_classes + 1, n_classes), n_threads)
    return counts._replace(pairs=(as_one_run(pairs, counts.rows.weighted),))

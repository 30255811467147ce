"""Turns one batch into counts."""

from typing import Any

import numpy as np

from toprank._evaluation.calibration import CalibrationSums
from toprank._evaluation.counts import Answers, Counts, count_rows
from toprank._evaluation.grading import grade_scores, ladder_for
from toprank._evaluation.tally import OutOfRangeError, Tally, add_tallies, as_one_run, tally_pairs
from toprank._inputs.labels import Truth
from toprank._inputs.libraries import Array
from toprank._inputs.predictions import EMPTY, Predictions, align
from toprank._inputs.rows import read_numbers, read_weights, read_where
from toprank._inputs.settings import Settings
from toprank._kernel.answers import grade_predictions
from toprank._kernel.grades import PROBABILITY_RANGE, Grades

MAX_WAITING_ROWS, MAX_WAITING_BATCHES = 2048, 32


def count_scores(settings: Settings, scores: Any, y_true: Any, where: Any, sample_weight: Any) -> Counts:
    truth, weights, grades, saw_nan = grade_scores(settings, scores, y_true, where, sample_weight)
    calibrated = settings.score_type is not None and not saw_nan
    return count_graded(settings, truth, weights, grades, truth.n_classes, True, calibrated)


def count_predictions(
    settings: Settings, n_classes: int, y_pred: Any, y_true: Any, confidence: Any, where: Any, sample_weight: Any
) -> Counts:
    raw, labels = align(y_pred, y_true, settings.axis, n_classes)
    truth = Truth(labels, read_where(where, labels.shape), n_classes, settings.reader)
    predictions = Predictions(raw, labels.shape, n_classes, settings.reader)
    weights = read_weights(sample_weight, labels.shape, truth.keep)
    if confidence is not None:
        rule = "it must be the top class's probability, from 0 to 1; divide a percentage by 100"
        confidence = read_numbers(confidence, "confidence", labels.shape, truth.keep, *PROBABILITY_RANGE, rule)
    try:
        if predictions.depth == 1 and confidence is None and weights is None:
            return count_plain(settings, truth, predictions.columns.reshape(-1))
        grades = Grades(ladder_for(settings.k), len(raw), weights, settings.n_bins, None)
        listed, n_threads = predictions.columns, settings.n_threads
        if any(grade_predictions(listed, confidence, n_classes, truth.columns, truth.keep, grades, n_threads)):
            raise OutOfRangeError
    except OutOfRangeError:
        raise (truth.label_error() if truth.wrong_rows().any() else predictions.error(truth.keep)) from None
    return count_graded(settings, truth, weights, grades, predictions.depth, False, confidence is not None)


def count_plain(settings: Settings, truth: Truth, predicted: Array) -> Counts:
    """With one class a row and nothing beside it, the pairs say everything, and the rows need no grading."""
    rows = count_rows(len(predicted), truth.keep, None, truth.n_classes, 1)
    by_rank = Grades(ladder_for(settings.k), 0, None, 1, None).totals()[0]
    counts = Counts(rows, 0, (), (), (), by_rank, False, 0, 0, 0, None)
    counts, n_wrong = with_answers(settings, counts, Answers(truth.columns, predicted, None, None), truth.keep)
    by_rank[0, 0], by_rank[0, -1] = rows.n_samples - n_wrong, n_wrong
    return counts._replace(reciprocal_rank=rows.n_samples - n_wrong)


def count_graded(
    settings: Settings, truth: Truth, weights: Array | None, grades: Grades, depth: int, scored: bool, calibrated: bool
) -> Counts:
    rows, keep = count_rows(len(truth.columns), truth.keep, weights, truth.n_classes, depth), truth.keep
    answers = Answers(truth.columns, grades.predicted, grades.near, weights)
    waiting: tuple[Answers, ...] = ()
    if len(truth.columns) <= MAX_WAITING_ROWS:
        # Copies, because the labels and the weights are the caller's.
        waiting = (
            Answers._make([part if part is None else part.copy() if keep is None else part[keep] for part in answers]),
        )
    by_rank, bins, reciprocal_ranks, loss, n_infinite = grades.totals()
    calibration = CalibrationSums(bins, grades.binary, loss if scored else None, n_infinite) if calibrated else None
    counts = Counts(rows, 0, (), (), waiting, by_rank, scored, *reciprocal_ranks, calibration)
    return counts if waiting else with_answers(settings, counts, answers, keep)[0]


def settled(settings: Settings, counts: Counts) -> Counts:
    """With no batch left waiting."""
    if not counts.waiting:
        return counts
    true, predicted, near, weights = zip(*counts.waiting, strict=True)
    filled = (np.ones(len(rows)) if some is None else some for rows, some in zip(true, weights, strict=True))
    weighed = np.concatenate([*filled]) if counts.rows.weighted else None
    answers = Answers(np.concatenate(true), np.concatenate(predicted), np.concatenate(near), weighed)
    return with_answers(settings, counts._replace(waiting=()), answers, None)[0]


def with_answers(settings: Settings, counts: Counts, answers: Answers, keep: Array | None) -> tuple[Counts, int]:
    """`counts` with the kept answers in its tallies, and how many of those are wrong."""
    true, predicted, near, weights = answers
    n_classes, n_threads = counts.rows.n_classes, settings.n_threads
    pairs, n_unpredicted, n_wrong = tally_pairs(true, predicted, keep, weights, (n_classes, n_classes), n_threads)
    if not settings.confusion:
        pairs = without_confusion(pairs, n_classes, weights is not None, n_threads)
    misses = (
        ()
        if near is None
        else tally_pairs(true, near, near != EMPTY, weights, (n_classes, len(settings.k)), n_threads)[0]
    )
    return counts._replace(
        n_unpredicted=counts.n_unpredicted + n_unpredicted,
        pairs=add_tallies(counts.pairs, pairs),
        near=add_tallies(counts.near, misses),
    ), n_wrong


def without_confusion(pairs: Tally, n_classes: int, weighted: bool, n_threads: int) -> Tally:
    """Forgets which class was mistaken for which."""
    true, predicted, count = as_one_run(pairs, weighted)
    wrong = (true != predicted) & (predicted != EMPTY)
    first = np.concatenate([true, np.full(np.count_nonzero(wrong), n_classes)], dtype=np.int64)
    second = np.concatenate([np.where(wrong, EMPTY, predicted), predicted[wrong]], dtype=np.int64)
    weights = np.concatenate([count, count[wrong]], dtype=np.float64)
    return (as_one_run(tally_pairs(first, second, None, weights, (n_classes + 1, n_classes), n_threads)[0], weighted),)

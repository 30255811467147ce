"""Runs a batch of scores through the kernel: a matrix, or one binary score for each label."""

import functools
from typing import Any, NamedTuple

from toprank._inputs.batch import check_findings, is_binary, judge, open_labels, read_matrix_truth
from toprank._inputs.errors import SCORES, Option, OptionValueError
from toprank._inputs.labels import Truth
from toprank._inputs.libraries import Array
from toprank._inputs.probabilities import probability_error, read_as_floats
from toprank._inputs.rows import one_per_row, read_weights, read_where
from toprank._inputs.scores import Scores
from toprank._inputs.settings import Settings
from toprank._kernel.answers import grade_binary
from toprank._kernel.grades import Grades, Ladder

THRESHOLD = Option("threshold")

ladder_for = functools.lru_cache(Ladder)


class Graded(NamedTuple):
    truth: Truth
    weights: Array | None
    grades: Grades
    saw_nan: bool


def grade_scores(settings: Settings, scores: Any, y_true: Any, where: Any, sample_weight: Any) -> Graded:
    checked, labels = Scores(scores, settings.axis), open_labels(y_true)
    binary = is_binary(checked, labels)
    if binary:
        row_shape = checked.shape if len(checked.shape) == 1 else checked.shape[:-1]
        labels = one_per_row(labels, "y_true", row_shape).reshape(row_shape)
        truth = Truth(labels, read_where(where, row_shape), 2, settings.reader)
    else:
        truth = read_matrix_truth(labels, checked, where, settings.reader)
        if settings.threshold is not None:
            raise OptionValueError(
                *(THRESHOLD, f" is for binary scores, one for each label, but these have {truth.n_classes:,} columns"),
                *("; pass the positive class's column alone, or leave out ", THRESHOLD),
            )
    weights = read_weights(sample_weight, truth.row_shape, truth.keep)
    grades = Grades(ladder_for(settings.k), len(truth.columns), weights, settings.n_bins, settings.score_type)
    if not len(truth.columns):
        return Graded(truth, weights, grades, False)
    settings.check_width(truth.n_classes)
    if binary or settings.score_type:
        read_as_floats(checked)
    if binary:
        checked = Scores(checked.gathered().reshape(*truth.row_shape, 1))
        saw_nan = judge_binary(settings, checked, truth, grades)
    else:
        saw_nan = judge(checked, truth, grades, settings.allow_nan, settings.n_threads)
    if settings.score_type == "probabilities" and (refusal := grades.refusal()):
        raise probability_error(checked, *refusal)
    return Graded(truth, weights, grades, saw_nan)


def judge_binary(settings: Settings, scores: Scores, truth: Truth, grades: Grades) -> bool:
    if settings.cut is None:
        raise OptionValueError(
            *(SCORES, " has one score for each label, so it needs a threshold: pass ", THRESHOLD, ", or "),
            *(Option("score_type", "probabilities"), " (0.5) or ", Option("score_type", "logits"), " (0). "),
            *("If these are predicted classes, use ", Option("evaluate_predictions")),
        )
    flat = scores.source.reshape(-1)
    saw_bad_label, saw_nan = grade_binary(flat, settings.cut, truth.columns, truth.keep, grades, settings.n_threads)
    return check_findings(scores, truth, saw_bad_label, saw_nan, settings.allow_nan)

"""The streaming evaluator, and the one-call functions that wrap it."""

from typing import Any

from toprank._api.accumulator import Accumulator
from toprank._inputs.columns import NO_NAMES
from toprank._inputs.libraries import to_numpy
from toprank._inputs.names import check_same_names
from toprank._inputs.options import Integer, Ks, NanPolicy
from toprank._inputs.predictions import align, distinct_classes
from toprank._inputs.rows import NO_ROWS
from toprank._inputs.settings import ScoreType, read_settings
from toprank._reports.single_label import Report
from toprank._totals.single_label import totals_of_predictions, totals_of_scores


class Evaluator(Accumulator):
    """Evaluates a single-label classifier, a batch at a time.

    `k` defaults to (1, 5). `score_type` turns on calibration. `threshold` is for binary scores.
    `classes` lists the columns' labels, and `class_names` what to print for them: a list, or a dict by index.

    >>> evaluator = Evaluator(k=(1, 2))
    >>> evaluator.update([[0.7, 0.2, 0.1]], [0])
    >>> evaluator.update([[0.5, 0.1, 0.4]], [2])
    >>> evaluator.report().top_k_accuracy
    {1: 0.5, 2: 1.0}
    """

    def __init__(
        self,
        k: Ks = None,
        *,
        score_type: ScoreType = None,
        threshold: float | None = None,
        n_classes: Integer | None = None,
        class_names: Any = None,
        n_bins: Integer = 15,
        confusion: bool = True,
        axis: Integer = -1,
        classes: Any = None,
        ignore_index: Any = None,
        nan_policy: NanPolicy = "raise",
        n_threads: Integer | None = None,
    ) -> None:
        settings = read_settings(
            k,
            score_type=score_type,
            threshold=threshold,
            n_classes=n_classes,
            class_names=class_names,
            n_bins=n_bins,
            confusion=confusion,
            axis=axis,
            classes=classes,
            ignore_index=ignore_index,
            nan_policy=nan_policy,
            n_threads=n_threads,
        )
        super().__init__(settings)

    def update(self, scores: Any, y_true: Any, *, where: Any = None, sample_weight: Any = None) -> None:
        """Adds a batch: a score for each class, or one binary score for each label."""
        arguments = {"scores": scores, "y_true": y_true, "where": where, "sample_weight": sample_weight}
        settings, columns = self._read_names(arguments)
        self._add((totals_of_scores(settings, scores, y_true, where, sample_weight), columns))

    def update_predictions(
        self, *, y_pred: Any, y_true: Any, confidence: Any = None, where: Any = None, sample_weight: Any = None
    ) -> None:
        """Adds a batch of predicted classes: one for each label, or several, best first, with -1 for an empty place."""
        arguments = {"y_pred": y_pred, "y_true": y_true, "confidence": confidence}
        check_same_names(arguments | {"where": where, "sample_weight": sample_weight}, self._settings.axis)
        n_classes, settings = self._known_n_classes(), self._settings.with_columns(self._state[1])
        totals = totals_of_predictions(settings, n_classes, y_pred, y_true, confidence, where, sample_weight)
        self._add((totals, NO_NAMES))

    def report(self) -> Report:
        """A snapshot of the rows so far, which later updates do not change."""
        return Report(*self._snapshot())


def evaluate(
    scores: Any, y_true: Any, k: Ks = None, *, where: Any = None, sample_weight: Any = None, **options: Any
) -> Report:
    """The report on one array of scores. The options are those of `Evaluator`.

    >>> evaluate([[2.0, 1.0], [0.5, 0.2]], ["cat", "dog"], classes=["cat", "dog"]).most_confused(1)
    [Confused(true='dog', predicted='cat', count=1)]
    """
    evaluator = Evaluator(k, **options)
    evaluator.update(scores, y_true, where=where, sample_weight=sample_weight)
    return evaluator.report()


def evaluate_predictions(
    *, y_pred: Any, y_true: Any, confidence: Any = None, where: Any = None, sample_weight: Any = None, **options: Any
) -> Report:
    """The report on predicted classes. The options are those of `Evaluator`.

    Without `classes` or `n_classes`, the classes are the sorted distinct values.

    >>> evaluate_predictions(y_pred=["b", "b", "a"], y_true=["a", "b", "a"]).per_class.recall
    array([0.5, 1. ])
    """
    if options.get("classes") is None and options.get("n_classes") is None:
        axis, arguments = options.get("axis", -1), {"y_pred": y_pred, "y_true": y_true, "confidence": confidence}
        # Both are read twice, so they are converted first, which drops their names.
        check_same_names(arguments | {"where": where, "sample_weight": sample_weight}, axis)
        y_pred, y_true = to_numpy(y_pred, "y_pred"), to_numpy(y_true, "y_true")
        aligned = align(y_pred, y_true, axis, None)
        classes = distinct_classes(*aligned, options.get("ignore_index"), where)
        if not len(classes):
            raise ValueError(NO_ROWS)
        are_indices = classes.dtype.kind in "iu" and classes[-1] == len(classes) - 1
        options |= {"n_classes": len(classes)} if are_indices else {"classes": classes}
    evaluator = Evaluator(**options)
    evaluator.update_predictions(
        y_pred=y_pred, y_true=y_true, confidence=confidence, where=where, sample_weight=sample_weight
    )
    return evaluator.report()

"""The streaming multi-label evaluator, and the one-call function that adds average precision."""

from typing import Any

from toprank._api.accumulator import Accumulator
from toprank._inputs.label_sets import GivenLabels
from toprank._inputs.options import Integer, Ks, NanPolicy
from toprank._inputs.settings import ScoreType, read_settings
from toprank._reports.multilabel import MultilabelReport
from toprank._totals.multilabel import totals_of_predictions, totals_of_scores


class MultilabelEvaluator(Accumulator):
    """Evaluates a multi-label classifier, a batch at a time: all that `evaluate_multilabel` does but average precision.

    `y_true` is a 0/1 matrix, dense or sparse, or a set of labels for each row. `threshold` or `score_type`
    turns on the per-label figures.

    >>> evaluator = MultilabelEvaluator(k=2, n_classes=9)
    >>> evaluator.update_predictions(y_pred=[[4, 7], [1, 2]], y_true=[{4, 7, 8}, {2}])
    >>> evaluator.report().precision_at
    {2: 0.75}
    """

    def __init__(
        self,
        k: Ks = (1, 3, 5),
        *,
        score_type: ScoreType = None,
        threshold: float | None = None,
        n_classes: Integer | None = None,
        class_names: Any = None,
        axis: Integer = -1,
        classes: Any = None,
        nan_policy: NanPolicy = "raise",
        n_threads: Integer | None = None,
    ) -> None:
        settings = read_settings(
            k,
            score_type=score_type,
            threshold=threshold,
            n_classes=n_classes,
            class_names=class_names,
            axis=axis,
            classes=classes,
            nan_policy=nan_policy,
            n_threads=n_threads,
        )
        super().__init__(settings)

    def update(self, scores: Any, y_true: Any, *, where: Any = None, sample_weight: Any = None) -> None:
        """Adds a batch of scores, dense or sparse. A label whose score is not stored was not retrieved."""
        arguments = {"scores": scores, "y_true": y_true, "where": where, "sample_weight": sample_weight}
        settings, columns = self._read_names(arguments)
        self._add((totals_of_scores(settings, scores, y_true, where, sample_weight, with_precision=False)[0], columns))

    def update_predictions(self, *, y_pred: Any, y_true: Any, where: Any = None, sample_weight: Any = None) -> None:
        """Adds a batch of predicted classes, best first, with -1 for an empty place."""
        arguments = {"y_pred": y_pred, "y_true": y_true, "where": where, "sample_weight": sample_weight}
        settings, columns = self._read_names(arguments)
        given = GivenLabels(y_true, settings.axis)
        n_classes = given.n_classes or self._known_n_classes()
        self._add((totals_of_predictions(settings, n_classes, y_pred, given, where, sample_weight), columns))

    def report(self) -> MultilabelReport:
        """A snapshot of the rows so far, which later updates do not change."""
        return MultilabelReport(*self._snapshot(), None)


def evaluate_multilabel(
    scores: Any, y_true: Any, k: Ks = (1, 3, 5), *, where: Any = None, sample_weight: Any = None, **options: Any
) -> MultilabelReport:
    """The report on one array of scores, with exact average precision. The options are `MultilabelEvaluator`'s.

    >>> evaluate_multilabel([[0.9, 0.1], [0.7, 0.8], [0.4, 0.3]], [{0}, {1}, {0}]).average_precision.round(3)
    array([0.833, 1.   ])
    """
    arguments = {"scores": scores, "y_true": y_true, "where": where, "sample_weight": sample_weight}
    settings, _ = MultilabelEvaluator(k, **options)._read_names(arguments)
    return MultilabelReport(
        settings, *totals_of_scores(settings, scores, y_true, where, sample_weight, with_precision=True)
    )

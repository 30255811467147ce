"""The streaming multi-label evaluator, and the one-call function that adds average precision."""

from typing import Any

from toprank._api.accumulator import Accumulator
from toprank._inputs.label_sets import GivenLabels
from toprank._inputs.libraries import to_numpy
from toprank._inputs.options import Integer, Ks, NanPolicy
from toprank._inputs.settings import ScoreType, read_settings
from toprank._reports.multilabel import MultilabelReport
from toprank._totals.multilabel import totals_of_predictions, totals_of_scores


class MultilabelEvaluator(Accumulator):
    """Evaluate a multi-label classifier, a batch at a time.

    It gives all that `evaluate_multilabel` does except average precision, which needs every row at once. Equal scores
    go to the lower index.

    Parameters
    ----------
    k : int or sequence of int, default (1, 3, 5)
        The k of each precision, recall, nDCG and hit rate at k.
    score_type : {"logits", "probabilities"}, optional
        What the scores are. It turns on the per-label figures, with a `threshold` of 0 or 0.5.
    threshold : float, optional
        A label is predicted where its score is above this. It turns on the per-label figures.
    n_classes : int, optional
        The number of labels. A matrix tells it by its width, but sets and predicted labels do not.
    class_names : sequence of shape (labels,) or dict, optional
        What to print for each label: a list, or a dict by column such as a model's `id2label`.
    axis : int, default -1
        The axis along which the labels lie.
    classes : sequence of shape (labels,), optional
        Each column's label. With it, sets and predictions are looked up, and are never read as indices.
    nan_policy : {"raise", "last"}, default "raise"
        Whether a NaN score is an error, or ranks after every number.
    n_threads : int, optional
        The most threads to use. By default a large call uses every core that it is allowed.

    Examples
    --------
    >>> evaluator = MultilabelEvaluator(k=2)
    >>> evaluator.update([[0.9, 0.1, 0.8]], [{0, 2}])
    >>> evaluator.update([[0.2, 0.7, 0.4]], [{2}])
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
        """Add a batch of scores. A batch that is refused changes nothing.

        Parameters
        ----------
        scores : array-like or sparse matrix of shape (..., labels)
            A score for each label, where higher is better. A label with no stored score was not retrieved.
        y_true : array-like or sparse matrix of shape (..., labels), or sequence of sets
            Each row's true labels: a matrix of 0 and 1, or a set or a list of indices or of `classes`.
        where : array-like of bool, of shape (...), optional
            The rows to judge. The others are dropped, and may hold anything.
        sample_weight : array-like of shape (...), optional
            Each row's weight, which is finite and not negative.

        Examples
        --------
        >>> evaluator = MultilabelEvaluator(k=1)
        >>> evaluator.update([[0.9, 0.1, 0.8], [0.2, 0.7, 0.4]], [[1, 0, 1], [0, 0, 1]])
        >>> evaluator.report().recall_at
        {1: 0.25}
        """
        arguments = {"scores": scores, "y_true": y_true, "where": where, "sample_weight": sample_weight}
        settings, columns = self._read_names(arguments)
        self._add((totals_of_scores(settings, scores, y_true, where, sample_weight, with_precision=False)[0], columns))

    def update_predictions(self, *, y_pred: Any, y_true: Any, where: Any = None, sample_weight: Any = None) -> None:
        """Add a batch of predicted labels, where there are no scores.

        Unless `y_true` is a matrix, the labels must be known, from `n_classes`, `classes` or an earlier batch.

        Parameters
        ----------
        y_pred : array-like of shape (..., places)
            Each row's predicted labels along `axis`, best first. An empty place holds -1.
        y_true : array-like or sparse matrix of shape (..., labels), or sequence of sets
            Each row's true labels: a matrix of 0 and 1, or a set or a list of indices or of `classes`.
        where : array-like of bool, of shape (...), optional
            The rows to judge. The others are dropped, and may hold anything.
        sample_weight : array-like of shape (...), optional
            Each row's weight, which is finite and not negative.

        Examples
        --------
        >>> evaluator = MultilabelEvaluator(k=2, n_classes=9)
        >>> evaluator.update_predictions(y_pred=[[4, 7], [1, 2]], y_true=[{4, 7, 8}, {2}])
        >>> evaluator.report().precision_at
        {2: 0.75}
        """
        arguments = {"y_pred": y_pred, "y_true": y_true, "where": where, "sample_weight": sample_weight}
        settings, columns = self._read_names(arguments)
        given = GivenLabels(y_true, settings.axis)
        y_pred = to_numpy(y_pred, "y_pred")
        row_shape, width = given.layout(y_pred.ndim)
        shape = (*row_shape, self._known_n_classes(width))
        self._add((totals_of_predictions(settings, shape, y_pred, given, where, sample_weight), columns))

    def report(self) -> MultilabelReport:
        """Report on the rows so far. It is an error if none has been judged.

        Returns
        -------
        MultilabelReport
            A snapshot, which later updates do not change.

        Examples
        --------
        >>> evaluator = MultilabelEvaluator(k=1)
        >>> evaluator.update([[0.9, 0.1], [0.6, 0.4]], [{0}, {1}])
        >>> evaluator.report().hit_at
        {1: 0.5}
        """
        return MultilabelReport(*self._snapshot(), None)


def evaluate_multilabel(
    scores: Any,
    y_true: Any,
    k: Ks = (1, 3, 5),
    *,
    where: Any = None,
    sample_weight: Any = None,
    score_type: ScoreType = None,
    threshold: float | None = None,
    n_classes: Integer | None = None,
    class_names: Any = None,
    axis: Integer = -1,
    classes: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: Integer | None = None,
) -> MultilabelReport:
    """Evaluate a multi-label classifier on one array of scores.

    Among a row's best k, equal scores go to the lower index. Average precision is exact, and takes ties together.

    Parameters
    ----------
    scores : array-like or sparse matrix of shape (..., labels)
        A score for each label, where higher is better. A label with no stored score was not retrieved.
    y_true : array-like or sparse matrix of shape (..., labels), or sequence of sets
        Each row's true labels: a matrix of 0 and 1, or a set or a list of indices or of `classes`.
    k : int or sequence of int, default (1, 3, 5)
        The k of each precision, recall, nDCG and hit rate at k.
    where : array-like of bool, of shape (...), optional
        The rows to judge. The others are dropped, and may hold anything.
    sample_weight : array-like of shape (...), optional
        Each row's weight, which is finite and not negative.
    score_type : {"logits", "probabilities"}, optional
        What the scores are. It turns on the per-label figures, with a `threshold` of 0 or 0.5.
    threshold : float, optional
        A label is predicted where its score is above this. It turns on the per-label figures.
    n_classes : int, optional
        The number of labels to expect. Scores of another width are an error.
    class_names : sequence of shape (labels,) or dict, optional
        What to print for each label: a list, or a dict by column such as a model's `id2label`.
    axis : int, default -1
        The axis along which the labels lie.
    classes : sequence of shape (labels,), optional
        Each column's label. With it, sets and predictions are looked up, and are never read as indices.
    nan_policy : {"raise", "last"}, default "raise"
        Whether a NaN score is an error, or ranks after every number.
    n_threads : int, optional
        The most threads to use. By default a large call uses every core that it is allowed.

    Returns
    -------
    MultilabelReport
        The figures at each k, average precision, and with a threshold each label's figures. Print it for a summary.

    Examples
    --------
    >>> report = evaluate_multilabel([[0.9, 0.1], [0.7, 0.8], [0.4, 0.3]], [{0}, {1}, {0}], k=1)
    >>> report.precision_at, report.average_precision.round(3)
    ({1: 1.0}, array([0.833, 1.   ]))
    """
    evaluator = MultilabelEvaluator(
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
    arguments = {"scores": scores, "y_true": y_true, "where": where, "sample_weight": sample_weight}
    settings, _ = evaluator._read_names(arguments)
    return MultilabelReport(
        settings, *totals_of_scores(settings, scores, y_true, where, sample_weight, with_precision=True)
    )

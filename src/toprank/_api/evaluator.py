"""The streaming evaluator, and the one-call functions that wrap it."""

from typing import Any

from toprank._api.accumulator import Accumulator
from toprank._inputs.columns import NO_NAMES
from toprank._inputs.libraries import Array, to_numpy
from toprank._inputs.names import check_same_names
from toprank._inputs.options import Integer, Ks, NanPolicy, check_integer
from toprank._inputs.predictions import align, distinct_classes
from toprank._inputs.rows import NO_ROWS
from toprank._inputs.settings import ScoreType, read_settings
from toprank._reports.single_label import Report
from toprank._totals.single_label import totals_of_predictions, totals_of_scores


class Evaluator(Accumulator):
    """Evaluate a single-label classifier, a batch at a time.

    It keeps totals and no scores, so evaluators from several processes can be merged. Equal scores go to the lower
    index.

    Parameters
    ----------
    k : int or sequence of int, optional
        The k of each top-k accuracy. The default is (1, 5).
    score_type : {"logits", "probabilities"}, optional
        What the scores are, which is never guessed. It turns on the log loss and calibration.
    threshold : float, optional
        A binary score above it predicts class 1. The default is 0.5 for probabilities and 0 for logits.
    n_classes : int, optional
        The number of classes. Scores tell it by their width, but predicted classes do not.
    class_names : sequence of shape (classes,) or dict, optional
        What to print for each class: a list, or a dict by column such as a model's `id2label`.
    n_bins : int, default 15
        The number of equal bins of confidence, for calibration.
    confusion : bool, default True
        Whether to count each pair of a true and a predicted class, for the confusion matrix.
    axis : int, default -1
        The axis along which the classes lie.
    classes : sequence of shape (classes,), optional
        Each column's label. With it, labels are looked up, and are never read as indices.
    ignore_index : label, optional
        Rows with this label are dropped, as padding usually is.
    nan_policy : {"raise", "last"}, default "raise"
        Whether a NaN score is an error, or ranks after every number.
    n_threads : int, optional
        The most threads to use. By default a large call uses every core that it is allowed.

    Examples
    --------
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

    def update(
        self, scores: Any, y_true: Any, *, where: Any = None, exclude: Any = None, sample_weight: Any = None
    ) -> None:
        """Add a batch of scores. A batch that is refused changes nothing.

        Parameters
        ----------
        scores : array-like of shape (..., classes) or (...)
            A score for each class along `axis`, where higher is better, or one binary score for each label.
        y_true : array-like of shape (...)
            Each row's true class: a column's index, or one of `classes`. One-hot rows work too.
        where : array-like of bool, of shape (...), optional
            The rows to judge. The others are dropped, and may hold anything.
        exclude : sequence of sets, sparse matrix or array-like, optional
            For each row, the classes that are not candidates: a set, a list padded with -1, or a matrix's nonzero
            entries. They are neither counted nor in the softmax. A row's own label is never excluded.
        sample_weight : array-like of shape (...), optional
            Each row's weight, which is finite and not negative.

        Examples
        --------
        >>> evaluator = Evaluator()
        >>> evaluator.update([[0.9, 0.1], [0.6, 0.4]], [0, 1], sample_weight=[3, 1])
        >>> evaluator.report().accuracy
        0.75
        """
        arguments = {
            "scores": scores,
            "y_true": y_true,
            "where": where,
            "exclude": exclude,
            "sample_weight": sample_weight,
        }
        settings, columns = self._read_names(arguments)
        self._add((totals_of_scores(settings, scores, y_true, where, exclude, sample_weight), columns))

    def update_predictions(
        self, *, y_pred: Any, y_true: Any, confidence: Any = None, where: Any = None, sample_weight: Any = None
    ) -> None:
        """Add a batch of predicted classes, where there are no scores.

        The evaluator must know its classes, from `n_classes`, `classes` or an earlier batch of scores.

        Parameters
        ----------
        y_pred : array-like of shape (...) or (..., places)
            Each row's predicted class, or several along `axis`, best first. An empty place holds -1.
        y_true : array-like of shape (...)
            Each row's true class, in the same terms as `y_pred`.
        confidence : array-like of shape (...), optional
            The probability of each row's first prediction. It turns on calibration.
        where : array-like of bool, of shape (...), optional
            The rows to judge. The others are dropped, and may hold anything.
        sample_weight : array-like of shape (...), optional
            Each row's weight, which is finite and not negative.

        Examples
        --------
        >>> evaluator = Evaluator(k=(1, 2), n_classes=4)
        >>> evaluator.update_predictions(y_pred=[[3, 0], [1, 2]], y_true=[3, 2])
        >>> evaluator.report().top_k_accuracy
        {1: 0.5, 2: 1.0}
        """
        arguments = {"y_pred": y_pred, "y_true": y_true, "confidence": confidence}
        check_same_names(arguments | {"where": where, "sample_weight": sample_weight}, self._settings.axis)
        n_classes, settings = self._known_n_classes(), self._settings.with_columns(self._state[1])
        totals = totals_of_predictions(settings, n_classes, y_pred, y_true, confidence, where, sample_weight)
        self._add((totals, NO_NAMES))

    def report(self) -> Report:
        """Report on the rows so far. It is an error if none has been judged.

        Returns
        -------
        Report
            A snapshot, which later updates do not change.

        Examples
        --------
        >>> evaluator = Evaluator()
        >>> evaluator.update([[0.9, 0.1], [0.6, 0.4]], [0, 1])
        >>> evaluator.report().accuracy
        0.5
        """
        return Report(*self._snapshot())


def evaluate(
    scores: Any,
    y_true: Any,
    k: Ks = None,
    *,
    where: Any = None,
    exclude: Any = None,
    sample_weight: Any = None,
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
) -> Report:
    """Evaluate a single-label classifier on one array of scores.

    Equal scores go to the lower index, and the report's `tie_range` shows how much that matters. For scores that come
    in batches, use an `Evaluator`.

    Parameters
    ----------
    scores : array-like of shape (..., classes) or (...)
        A score for each class along `axis`, where higher is better, or one binary score for each label.
    y_true : array-like of shape (...)
        Each row's true class: a column's index, or one of `classes`. One-hot rows work too.
    k : int or sequence of int, optional
        The k of each top-k accuracy. The default is (1, 5).
    where : array-like of bool, of shape (...), optional
        The rows to judge. The others are dropped, and may hold anything.
    exclude : sequence of sets, sparse matrix or array-like, optional
        For each row, the classes that are not candidates: a set, a list padded with -1, or a matrix's nonzero
        entries. They are neither counted nor in the softmax. A row's own label is never excluded.
    sample_weight : array-like of shape (...), optional
        Each row's weight, which is finite and not negative.
    score_type : {"logits", "probabilities"}, optional
        What the scores are, which is never guessed. It turns on the log loss and calibration.
    threshold : float, optional
        A binary score above it predicts class 1. The default is 0.5 for probabilities and 0 for logits.
    n_classes : int, optional
        The number of classes to expect. Scores of another width are an error.
    class_names : sequence of shape (classes,) or dict, optional
        What to print for each class: a list, or a dict by column such as a model's `id2label`.
    n_bins : int, default 15
        The number of equal bins of confidence, for calibration.
    confusion : bool, default True
        Whether to count each pair of a true and a predicted class, for the confusion matrix.
    axis : int, default -1
        The axis along which the classes lie.
    classes : sequence of shape (classes,), optional
        Each column's label. With it, labels are looked up, and are never read as indices.
    ignore_index : label, optional
        Rows with this label are dropped, as padding usually is.
    nan_policy : {"raise", "last"}, default "raise"
        Whether a NaN score is an error, or ranks after every number.
    n_threads : int, optional
        The most threads to use. By default a large call uses every core that it is allowed.

    Returns
    -------
    Report
        Top-k accuracy, each class's figures, the confusions and calibration. Print it for a summary.

    Examples
    --------
    >>> report = evaluate([[2.0, 1.0], [0.5, 0.2]], ["cat", "dog"], classes=["cat", "dog"])
    >>> report.accuracy, report.most_confused(1)
    (0.5, [Confused(true='dog', predicted='cat', count=1)])
    """
    evaluator = Evaluator(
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
    evaluator.update(scores, y_true, where=where, exclude=exclude, sample_weight=sample_weight)
    return evaluator.report()


def evaluate_predictions(
    *,
    y_pred: Any,
    y_true: Any,
    k: Ks = None,
    confidence: Any = None,
    where: Any = None,
    sample_weight: Any = None,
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
) -> Report:
    """Evaluate a single-label classifier on its predicted classes, where there are no scores.

    Without `classes` or `n_classes`, the classes are the sorted distinct values of `y_pred` and `y_true`.

    Parameters
    ----------
    y_pred : array-like of shape (...) or (..., places)
        Each row's predicted class, or several along `axis`, best first. An empty place holds -1.
    y_true : array-like of shape (...)
        Each row's true class, in the same terms as `y_pred`.
    k : int or sequence of int, optional
        The k of each top-k accuracy. The default is (1, 5), less any k that the predictions are too short for.
    confidence : array-like of shape (...), optional
        The probability of each row's first prediction. It turns on calibration.
    where : array-like of bool, of shape (...), optional
        The rows to judge. The others are dropped, and may hold anything.
    sample_weight : array-like of shape (...), optional
        Each row's weight, which is finite and not negative.
    score_type : {"logits", "probabilities"}, optional
        It is accepted so that this call and `evaluate` can share their options, and it changes no figure.
    threshold : float, optional
        It is accepted so that this call and `evaluate` can share their options, and it changes no figure.
    n_classes : int, optional
        The number of classes, where labels are indices from 0.
    class_names : sequence of shape (classes,) or dict, optional
        What to print for each class: a list, or a dict by column such as a model's `id2label`.
    n_bins : int, default 15
        The number of equal bins of confidence, for calibration.
    confusion : bool, default True
        Whether to count each pair of a true and a predicted class, for the confusion matrix.
    axis : int, default -1
        The axis of `y_pred` along which a row's several predictions lie.
    classes : sequence of shape (classes,), optional
        Every class's label, in the order that the report should have.
    ignore_index : label, optional
        Rows with this label are dropped, as padding usually is.
    nan_policy : {"raise", "last"}, default "raise"
        It is accepted so that this call and `evaluate` can share their options, and it changes no figure.
    n_threads : int, optional
        The most threads to use. By default a large call uses every core that it is allowed.

    Returns
    -------
    Report
        The same report as `evaluate` gives, with None for the figures that need scores.

    Examples
    --------
    >>> evaluate_predictions(y_pred=["b", "b", "a"], y_true=["a", "b", "a"]).per_class.recall
    array([0.5, 1. ])
    >>> evaluate_predictions(y_pred=[[3, 0], [1, 2]], y_true=[3, 2], k=(1, 2)).top_k_accuracy
    {1: 0.5, 2: 1.0}
    """
    if classes is None and n_classes is None:
        arguments = {"y_pred": y_pred, "y_true": y_true, "confidence": confidence}
        # Both are read twice, so they are converted first, which drops their names.
        check_same_names(arguments | {"where": where, "sample_weight": sample_weight}, axis)
        y_pred, y_true = to_numpy(y_pred, "y_pred"), to_numpy(y_true, "y_true")
        n_classes, classes = classes_that_occur(y_pred, y_true, where, axis, ignore_index)
    evaluator = Evaluator(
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
    evaluator.update_predictions(
        y_pred=y_pred, y_true=y_true, confidence=confidence, where=where, sample_weight=sample_weight
    )
    return evaluator.report()


def classes_that_occur(
    y_pred: Array, y_true: Array, where: Any, axis: Integer, ignore_index: Any
) -> tuple[int, Array | None]:
    """Their number, and their labels unless those are just the column indices."""
    classes = distinct_classes(*align(y_pred, y_true, check_integer("axis", axis), None), ignore_index, where)
    if not len(classes):
        raise ValueError(NO_ROWS)
    are_indices = classes.dtype.kind in "iu" and classes[-1] == len(classes) - 1
    return len(classes), None if are_indices else classes

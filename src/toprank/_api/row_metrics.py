"""Each row's own results."""

from typing import Any

import numpy as np

from toprank._inputs.columns import read_column_names
from toprank._inputs.labels import Labels
from toprank._inputs.names import index_of_rows
from toprank._inputs.options import Integer, NanPolicy, Ties, check_choice
from toprank._inputs.settings import ScoreType, Settings, read_settings
from toprank._kernel.rank.ranks import TIE_RULES, RowRecords
from toprank._reports.row_metrics import RowMetrics
from toprank._sources.reading import read_labeled


def row_metrics(
    scores: Any,
    y_true: Any,
    *,
    score_type: ScoreType = None,
    threshold: float | None = None,
    ties: Ties = "first",
    where: Any = None,
    exclude: Any = None,
    axis: Integer = -1,
    classes: Any = None,
    ignore_index: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: Integer | None = None,
) -> RowMetrics:
    """Give each row's own results, for finding the worst errors or for statistics of your own.

    Equal scores go to the lower index. `ties` changes that for `rank` alone.

    Parameters
    ----------
    scores : array-like of shape (..., classes) or (...)
        A score for each class along `axis`, where higher is better, or one binary score for each label.
    y_true : array-like of shape (...)
        Each row's true class: a column's index, or one of `classes`. One-hot rows work too.
    score_type : {"logits", "probabilities"}, optional
        What the scores are, which is never guessed. It turns on `confidence` and `loss`.
    threshold : float, optional
        A binary score above it predicts class 1. The default is 0.5 for probabilities and 0 for logits.
    ties : {"first", "last", "optimistic", "pessimistic", "expected"}, default "first"
        A tie goes to the lower index, the higher index, the true class or the other classes. With "expected", the
        result is the mean over all the ways to break it.
    where : array-like of bool, of shape (...), optional
        The rows to judge. The others are dropped, and may hold anything.
    exclude : sequence of sets, sparse matrix or array-like, optional
        For each row, the classes that are not candidates: a set, a list padded with -1, or a matrix's nonzero
        entries. They are neither counted nor in the softmax. A row's own label is never excluded.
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
    RowMetrics
        `rank`, `predicted`, `confidence` and `loss`, each of shape (...). `predicted` holds column indices, even with
        `classes`. A dropped row holds NaN, and -1 in `predicted`.

    Examples
    --------
    >>> rows = row_metrics([[0.7, 0.2, 0.1], [0.5, 0.1, 0.4]], [0, 2], score_type="probabilities")
    >>> rows.rank, rows.predicted, rows.confidence
    (array([1., 2.]), array([0, 0]), array([0.7, 0.5]))
    >>> int(rows.loss.argmax())
    1
    """
    settings = read_settings(
        1,
        score_type=score_type,
        threshold=threshold,
        axis=axis,
        classes=classes,
        ignore_index=ignore_index,
        nan_policy=nan_policy,
        n_threads=n_threads,
    )
    arguments = {"scores": scores, "y_true": y_true, "where": where, "exclude": exclude}
    columns = read_column_names(arguments, settings.reader, axis)
    labels, records = record_rows(settings.with_columns(columns), scores, y_true, where, exclude, ties)
    confidence, loss, shape = records.confidence, records.loss, labels.row_shape
    if confidence is not None and loss is not None:
        # Binary scores are recorded with class 1's probability, whichever class they predict.
        confidence = np.where(records.binary & (records.predicted == 0), 1 - confidence, confidence)
        confidence, loss = confidence.clip(0, 1).reshape(shape), loss.reshape(shape)
    index = index_of_rows(y_true, shape, axis)
    index = index_of_rows(scores, shape, axis) if index is None else index
    return RowMetrics(records.ranks.reshape(shape), records.predicted.reshape(shape), confidence, loss, index)


def record_rows(
    settings: Settings, scores: Any, y_true: Any, where: Any, exclude: Any, ties: Ties
) -> tuple[Labels, RowRecords]:
    batch = read_labeled(scores, y_true, where, exclude, settings.axis, settings.reader)
    records = RowRecords(len(batch.labels.columns), check_choice("ties", ties, TIE_RULES), settings.score_type)
    batch.evaluate(records, settings)
    return batch.labels, records

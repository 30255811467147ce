"""Each row's own results."""

from typing import Any

import numpy as np

from toprank._inputs.columns import read_column_names
from toprank._inputs.kinds import is_a
from toprank._inputs.labels import Labels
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
    axis: Integer = -1,
    classes: Any = None,
    ignore_index: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: Integer | None = None,
) -> RowMetrics:
    """Each row's rank and predicted column; with a `score_type`, its confidence and its loss too.

    >>> row_metrics([[0.7, 0.2, 0.1], [0.5, 0.1, 0.4]], [0, 2]).rank
    array([1., 2.])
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
    columns = read_column_names({"scores": scores, "y_true": y_true, "where": where}, settings.reader, axis)
    labels, records = record_rows(settings.with_columns(columns), scores, y_true, where, ties)
    confidence, loss, shape = records.confidence, records.loss, labels.row_shape
    if confidence is not None and loss is not None:
        confidence = np.where(records.binary & (records.predicted == 0), 1 - confidence, confidence)
        confidence, loss = confidence.clip(0, 1).reshape(shape), loss.reshape(shape)
    index = y_true.index if is_a(y_true, "pandas", "Series") else None
    return RowMetrics(records.ranks.reshape(shape), records.predicted.reshape(shape), confidence, loss, index)


def record_rows(settings: Settings, scores: Any, y_true: Any, where: Any, ties: Ties) -> tuple[Labels, RowRecords]:
    batch = read_labeled(scores, y_true, where, settings.axis, settings.reader)
    records = RowRecords(len(batch.labels.columns), check_choice("ties", ties, TIE_RULES), settings.score_type)
    batch.evaluate(records, settings)
    return batch.labels, records

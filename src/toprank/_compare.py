"""Whether one model is better than another on the same rows, or only luckier."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from toprank._evaluation.grading import grade_scores
from toprank._evaluation.intervals import mcnemar, newcombe
from toprank._inputs.batch import open_labels
from toprank._inputs.errors import RowError
from toprank._inputs.libraries import Array
from toprank._inputs.options import Integer, NanPolicy, check_integer
from toprank._inputs.predictions import EMPTY
from toprank._inputs.rows import check_total_weight
from toprank._inputs.settings import ScoreType, Settings, read_settings


@dataclass(frozen=True, repr=False)
class Comparison:
    """Top-k accuracies by model, and each model's difference from the baseline.

    `difference_interval` is Newcombe's paired 95% interval, and `p_value` is McNemar's exact two-sided test.
    """

    k: int
    n_samples: int
    baseline: str
    best: str
    accuracy: dict[str, float]
    difference: dict[str, float]
    difference_interval: dict[str, tuple[float, float]]
    p_value: dict[str, float]

    def __repr__(self) -> str:
        from toprank._display.comparison import comparison_page

        return comparison_page(self).as_text()

    def _repr_html_(self) -> str:
        from toprank._display.comparison import comparison_page

        return comparison_page(self).as_html()


def compare(
    models: Mapping[str, Any],
    y_true: Any,
    k: Integer = 1,
    *,
    baseline: str | None = None,
    score_type: ScoreType = None,
    threshold: float | None = None,
    where: Any = None,
    axis: Integer = -1,
    classes: Any = None,
    ignore_index: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: Integer | None = None,
) -> Comparison:
    """Compares the top-k accuracy of several models' scores, by name, with that of `baseline`: by default the first.

    >>> compare({"old": [[2, 1], [2, 1]], "new": [[2, 1], [1, 2]]}, [0, 1]).difference
    {'old': 0.0, 'new': 0.5}
    """
    if not isinstance(models, Mapping):
        raise TypeError(f"models must be a dict of scores by name, not a {type(models).__name__}")
    if len(models) < 2:
        raise ValueError(f"models must hold at least two to compare, not {len(models)}")
    baseline = next(iter(models)) if baseline is None else baseline
    if baseline not in models:
        raise ValueError(f"baseline is {baseline!r}, but the models are {', '.join(map(repr, models))}")
    k = check_integer("k", k, 1)
    settings = read_settings(
        k,
        score_type=score_type,
        threshold=threshold,
        axis=axis,
        classes=classes,
        ignore_index=ignore_index,
        nan_policy=nan_policy,
        n_threads=n_threads,
    )
    hits = hits_by_model(settings, models, open_labels(y_true), where)
    n_samples = len(hits[baseline])
    check_total_weight(n_samples)
    accuracy = {name: int(np.count_nonzero(own)) / n_samples for name, own in hits.items()}
    tables = {name: agreement(own, hits[baseline]) for name, own in hits.items()}
    return Comparison(
        k=k,
        n_samples=n_samples,
        baseline=baseline,
        best=max(accuracy, key=accuracy.__getitem__),
        accuracy=accuracy,
        difference={name: (table[1] - table[2]) / n_samples for name, table in tables.items()},
        difference_interval={name: (0.0, 0.0) if name == baseline else newcombe(*tables[name]) for name in tables},
        p_value={name: mcnemar(*table[1:3]) for name, table in tables.items()},
    )


def hits_by_model(settings: Settings, models: Mapping[str, Any], labels: Any, where: Any) -> dict[str, Array]:
    hits, widths = {}, {}
    for name, scores in models.items():
        try:
            truth, _, grades, _ = grade_scores(settings, scores, labels, where, None)
        except RowError as error:
            argument = f"scores of {name!r}" if error.argument == "scores" else error.argument
            raise RowError(argument, error.row, error.problem, error.column) from None
        except (TypeError, ValueError) as error:
            raise (TypeError if isinstance(error, TypeError) else ValueError)(f"model {name!r}: {error}") from error
        is_hit = (grades.predicted == truth.columns) | (grades.near != EMPTY)
        hits[name], widths[name] = is_hit if truth.keep is None else is_hit[truth.keep], truth.n_classes
    if len(set(widths.values())) > 1:
        raise ValueError(f"the models differ in their number of classes: {widths}; score the same classes with each")
    return hits


def agreement(own: Array, other: Array) -> tuple[int, int, int, int]:
    """The rows that both get right, that only the first does, only the second, and neither."""
    both, first, second = (int(np.count_nonzero(hits)) for hits in (own & other, own, other))
    return both, first - both, second - both, len(own) - first - second + both

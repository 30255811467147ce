"""Whether one model is better than another on the same rows, or only luckier."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from toprank._evaluation.grading import grade_scores
from toprank._evaluation.intervals import mcnemar, newcombe
from toprank._inputs.columns import NO_NAMES, read_column_names
from toprank._inputs.errors import Option, OptionError, OptionTypeError, OptionValueError, RowError
from toprank._inputs.libraries import Array
from toprank._inputs.names import check_same_names
from toprank._inputs.options import Integer, NanPolicy, check_integer
from toprank._inputs.predictions import EMPTY
from toprank._inputs.rows import check_total_weight
from toprank._inputs.settings import ScoreType, Settings, read_settings


@dataclass(frozen=True, repr=False)
class Comparison:
    """Top-k accuracies by model, and each model's difference from the baseline.

    Ties are shared out, as with `ties="expected"`. `difference_interval` is Newcombe's paired 95% interval.
    `n_fixed` and `n_broken` count the rows that are newly right and newly wrong where no tie decided it,
    and `p_value` is McNemar's exact two-sided test on those.
    """

    k: int
    n_samples: int
    baseline: str
    best: str
    accuracy: dict[str, float]
    difference: dict[str, float]
    difference_interval: dict[str, tuple[float, float]]
    n_fixed: dict[str, int]
    n_broken: dict[str, int]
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
        raise OptionValueError(
            Option("baseline"), f" is {baseline!r}, but the models are {', '.join(map(repr, models))}"
        )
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
    check_same_names({f"model {name!r}": models[name] for name in models} | {"y_true": y_true, "where": where}, axis)
    hits = hits_by_model(settings, models, y_true, where)
    n_samples = len(hits[baseline].certain)
    check_total_weight(n_samples)
    n_right = {name: own.expected_count() for name, own in hits.items()}
    n_fixed = {name: own.n_won_from(hits[baseline]) for name, own in hits.items()}
    n_broken = {name: hits[baseline].n_won_from(own) for name, own in hits.items()}
    return Comparison(
        k=k,
        n_samples=n_samples,
        baseline=baseline,
        best=max(n_right, key=n_right.__getitem__),
        accuracy={name: n_right[name] / n_samples for name in hits},
        difference={name: (n_right[name] - n_right[baseline]) / n_samples for name in hits},
        difference_interval={
            name: (0.0, 0.0) if name == baseline else newcombe(*agreement(own, hits[baseline]))
            for name, own in hits.items()
        },
        n_fixed=n_fixed,
        n_broken=n_broken,
        p_value={name: mcnemar(n_fixed[name], n_broken[name]) for name in hits},
    )


class Hits(NamedTuple):
    """Whether each judged row's label is within k."""

    certain: Array
    tied: Array  # the rows in which a tie decides
    chance: Array  # for each of those alone, were the tie broken at random

    def expected_count(self) -> float:
        # Sorted, so that two models with the same chances in other rows come out equal.
        return int(np.count_nonzero(self.certain)) + float(np.sort(self.chance).sum())

    def n_won_from(self, other: "Hits") -> int:
        """The rows that this model gets right and the other wrong, however the ties fall."""
        return int(np.count_nonzero(self.certain & ~(other.certain | other.tied)))

    def chance_in(self, rows: Array) -> Array:
        """For a mask of rows that holds all the tied ones."""
        chance = self.certain[rows].astype(float)
        chance[self.tied[rows]] = self.chance
        return chance


def hits_by_model(settings: Settings, models: Mapping[str, Any], y_true: Any, where: Any) -> dict[str, Hits]:
    hits, widths, columns = {}, {}, NO_NAMES
    for name, scores in models.items():
        with errors_naming(name):
            arguments = {"scores": scores, "y_true": y_true}
            columns = columns.plus(read_column_names(arguments, settings.reader, settings.axis))
    for name, scores in models.items():
        with errors_naming(name):
            truth, _, grades, _ = grade_scores(settings.with_columns(columns), scores, y_true, where, None)
        is_hit, tied = (grades.predicted == truth.columns) | (grades.near != EMPTY), grades.tie_chance > 0
        judged = slice(None) if truth.keep is None else truth.keep
        hits[name] = Hits(certain=(is_hit & ~tied)[judged], tied=tied[judged], chance=grades.tie_chance[tied])
        widths[name] = truth.n_classes
    if len(set(widths.values())) > 1:
        raise ValueError(f"the models differ in their number of classes: {widths}; score the same classes with each")
    return hits


@contextmanager
def errors_naming(model: str) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        argument = f"scores of {model!r}" if error.argument == "scores" else error.argument
        raise RowError(argument, error.row, error.wording, error.column) from None
    except (TypeError, ValueError) as error:
        kind = OptionTypeError if isinstance(error, TypeError) else OptionValueError
        wording = error.args if isinstance(error, OptionError) else [str(error)]
        raise kind(f"model {model!r}: ", *wording) from error


def agreement(own: Hits, other: Hits) -> list[float]:
    """The rows that both are expected to get right, that only the first is, only the second, and neither."""
    tied = own.tied | other.tied
    first, second = own.chance_in(tied), other.chance_in(tied)
    both = int(np.count_nonzero(own.certain & other.certain))
    only_first, only_second = own.n_won_from(other), other.n_won_from(own)
    untied = both, only_first, only_second, len(tied) - len(first) - both - only_first - only_second
    shared = first * second, first * (1 - second), (1 - first) * second, (1 - first) * (1 - second)
    return [count + float(shares.sum()) for count, shares in zip(untied, shared, strict=True)]

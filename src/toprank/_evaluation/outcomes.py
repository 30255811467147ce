"""Precision, recall and their kin, from each class's true and false positives and negatives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from toprank._evaluation.lazy import lazy, read_only
from toprank._inputs.libraries import Array

RATES = ("precision", "recall", "specificity", "f1")
COLUMNS = ("support", "tp", "fp", "fn", "tn", *RATES)
_SLICE = 1 << 15


def ratio(part: Array, whole: Array) -> Array:
    with np.errstate(invalid="ignore"):
        return np.divide(part, whole)


@dataclass(frozen=True, eq=False, repr=False)
class Outcomes:
    """Arrays with an entry for each class. 0/0 is NaN."""

    tp: Array
    fp: Array
    fn: Array
    total: float  # the weight of all rows
    counted_tn: Array | None  # None where the counts are integers, which alone subtract exactly

    def __post_init__(self) -> None:
        for counts in (self.tp, self.fp, self.fn):
            read_only(counts)

    @lazy
    def support(self) -> Array:
        return np.add(self.tp, self.fn)

    @lazy
    def tn(self) -> Array:
        return self.total - self.support - self.fp if self.counted_tn is None else self.counted_tn

    @lazy
    def precision(self) -> Array:
        return ratio(self.tp, self.tp + self.fp)

    @lazy
    def recall(self) -> Array:
        return ratio(self.tp, self.support)

    @lazy
    def specificity(self) -> Array:
        return ratio(self.tn, self.tn + self.fp)

    @lazy
    def f1(self) -> Array:
        tp = self.tp.astype(float)  # once, which is quicker than a cast inside each operation
        return ratio(tp, tp + (self.fp + self.fn).astype(float) * 0.5)


@dataclass(frozen=True, eq=False, repr=False)
class PerClass(Outcomes):
    """Arrays over all classes: `support`, `tp`, `fp`, `fn`, `tn`, `precision`, `recall`, `specificity` and `f1`."""

    names: Array | None = None
    _hits: Callable[[], dict[int, Array]] = field(default=dict)

    @lazy
    def top_k_accuracy(self) -> dict[int, Array]:
        return {k: np.minimum(ratio(hits, self.support), 1) for k, hits in self._hits().items()}

    def _columns(self) -> dict[str, Array]:
        columns = {name: getattr(self, name) for name in COLUMNS}
        return columns | {f"top_{k}_accuracy": shares for k, shares in self.top_k_accuracy.items()}

    def to_pandas(self) -> Any:
        """A DataFrame with a row for each class, indexed by name."""
        import pandas

        index = pandas.RangeIndex(len(self.tp)) if self.names is None else pandas.Index(self.names.tolist())
        return pandas.DataFrame(self._columns(), index=index.rename("class"))

    def __repr__(self) -> str:
        return f"<PerClass of {len(self.tp):,} classes: {', '.join(COLUMNS)}>"


@dataclass(frozen=True, eq=False, repr=False)
class Averages:
    """Means over classes, with 0/0 counted as 0."""

    _outcomes: Outcomes
    _weigh: Callable[[Outcomes], Array]
    _left_out: int = -1  # a position in the outcomes

    def _mean(self, rate: str) -> float:
        whole, total, total_weight = self._outcomes, 0.0, 0.0
        # A slice at a time, so that at a million classes the formula's temporaries stay in the cache.
        for start in range(0, len(whole.tp), _SLICE):
            some = slice(start, start + _SLICE)
            tn = None if whole.counted_tn is None else whole.counted_tn[some]
            part = Outcomes(whole.tp[some], whole.fp[some], whole.fn[some], whole.total, tn)
            weights = self._weigh(part).astype(float)
            if start <= self._left_out < start + len(weights):
                weights[self._left_out - start] = 0
            total, total_weight = total + weighted_sum(getattr(part, rate), weights), total_weight + weights.sum()
        return min(1.0, float(total / total_weight)) if total else 0.0

    @lazy
    def precision(self) -> float:
        return self._mean("precision")

    @lazy
    def recall(self) -> float:
        return self._mean("recall")

    @lazy
    def specificity(self) -> float:
        return self._mean("specificity")

    @lazy
    def f1(self) -> float:
        return self._mean("f1")

    def _rates(self) -> dict[str, float]:
        return {name: getattr(self, name) for name in RATES}

    def __repr__(self) -> str:
        return f"Averages({', '.join(f'{name}={rate:.6g}' for name, rate in self._rates().items())})"


def weighted_sum(rates: Array, weights: Array) -> float:
    """NaN counts as 0."""
    return float(np.einsum("i,i", np.fmax(rates, 0), weights))


def each_that_occurs(outcomes: Outcomes) -> Array:
    return outcomes.support + outcomes.fp > 0


def each_alike(outcomes: Outcomes) -> Array:
    return np.ones(len(outcomes.tp))


def by_support(outcomes: Outcomes) -> Array:
    return outcomes.support


def matthews(outcomes: Outcomes, unpredicted: float) -> float:
    """Predicting nothing counts as predicting one more class. The terms are shares, so no product overflows."""
    tp, fp, fn, tn = (counts / outcomes.total for counts in (outcomes.tp, outcomes.fp, outcomes.fn, outcomes.tn))
    none = unpredicted / outcomes.total
    spread_of_labels = np.sum((tp + fn) * (tn + fp))
    spread_of_predictions = np.sum((tp + fp) * (tn + fn)) + none * np.sum(tp + fp)
    spread = np.sqrt(spread_of_labels * spread_of_predictions)
    return float(np.clip(np.sum(tp * tn - fp * fn) / spread, -1, 1)) if spread else 0.0

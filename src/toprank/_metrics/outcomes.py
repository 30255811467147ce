"""Precision, recall and their kin, from each class's true and false positives and negatives."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from toprank._inputs.libraries import Array
from toprank._metrics.lazy import lazy, read_only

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
        """tp + fn: the class's rows, or their weight."""
        return np.add(self.tp, self.fn)

    @lazy
    def tn(self) -> Array:
        """The rows in which the class is neither true nor predicted, or their weight."""
        return self.total - self.support - self.fp if self.counted_tn is None else self.counted_tn

    @lazy
    def precision(self) -> Array:
        """tp / (tp + fp)."""
        return ratio(self.tp, self.tp + self.fp)

    @lazy
    def recall(self) -> Array:
        """tp / (tp + fn)."""
        return ratio(self.tp, self.support)

    @lazy
    def specificity(self) -> Array:
        """tn / (tn + fp)."""
        return ratio(self.tn, self.tn + self.fp)

    @lazy
    def f1(self) -> Array:
        """2tp / (2tp + fp + fn)."""
        tp = self.tp.astype(float)  # once, which is quicker than a cast inside each operation
        return ratio(tp, tp + (self.fp + self.fn).astype(float) * 0.5)


@dataclass(frozen=True, eq=False, repr=False)
class PerClass(Outcomes):
    """A report's arrays over all classes, each of shape (n_classes,). In a rate, 0/0 is NaN.

    Attributes
    ----------
    support, tp, fp, fn, tn : ndarray
        Counts of rows, as int64; or under `sample_weight`, sums of weights.
    precision, recall, specificity, f1 : ndarray of float
        The rates of those counts.
    top_k_accuracy : dict of int to ndarray
        Each class's own top-k accuracy.

    Examples
    --------
    >>> evaluate_predictions(y_pred=[0, 1, 1], y_true=[0, 0, 1]).per_class.recall
    array([0.5, 1. ])
    """

    names: Array | None = None
    _hits: Callable[[], dict[int, Array]] = field(default=dict)

    @lazy
    def top_k_accuracy(self) -> dict[int, Array]:
        """By k: the share of the class's rows in which it is among the best k. Empty for several labels a row."""
        return {k: np.minimum(ratio(hits, self.support), 1) for k, hits in self._hits().items()}

    def to_pandas(self) -> Any:
        """Put the arrays in a table.

        Returns
        -------
        pandas.DataFrame
            A row for each class, indexed by name.

        Examples
        --------
        >>> table = evaluate_predictions(y_pred=["cat", "cat"], y_true=["cat", "fox"]).per_class.to_pandas()
        >>> table["recall"].to_dict()
        {'cat': 1.0, 'fox': 0.0}
        """
        import pandas

        columns = {name: getattr(self, name) for name in COLUMNS}
        columns |= {f"top_{k}_accuracy": shares for k, shares in self.top_k_accuracy.items()}
        index = pandas.RangeIndex(len(self.tp)) if self.names is None else pandas.Index(self.names.tolist())
        return pandas.DataFrame(columns, index=index.rename("class"))

    def __repr__(self) -> str:
        return f"<PerClass of {len(self.tp):,} classes: {', '.join(COLUMNS)}>"


@dataclass(frozen=True, eq=False, repr=False)
class Averages:
    """Means of the classes' rates, with 0/0 counted as 0.

    Attributes
    ----------
    precision, recall, specificity, f1 : float
        The mean of the array of that name in `PerClass`.

    Examples
    --------
    >>> evaluate_predictions(y_pred=[0, 1, 1], y_true=[0, 0, 1]).macro.recall
    0.75
    """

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
        """The mean of tp / (tp + fp)."""
        return self._mean("precision")

    @lazy
    def recall(self) -> float:
        """The mean of tp / (tp + fn)."""
        return self._mean("recall")

    @lazy
    def specificity(self) -> float:
        """The mean of tn / (tn + fp)."""
        return self._mean("specificity")

    @lazy
    def f1(self) -> float:
        """The mean of 2tp / (2tp + fp + fn)."""
        return self._mean("f1")

    def to_dict(self) -> dict[str, float]:
        """Give all the means.

        Returns
        -------
        dict of str to float
            Each under its name.

        Examples
        --------
        >>> evaluate_predictions(y_pred=[0, 1], y_true=[0, 1]).macro.to_dict()
        {'precision': 1.0, 'recall': 1.0, 'specificity': 1.0, 'f1': 1.0}
        """
        return {name: getattr(self, name) for name in RATES}

    def __repr__(self) -> str:
        return f"Averages({', '.join(f'{name}={rate:.6g}' for name, rate in self.to_dict().items())})"


def weighted_sum(rates: Array, weights: Array) -> float:
    """NaN counts as 0."""
    return float(np.einsum("i,i", np.fmax(rates, 0), weights))


def each_that_occurs(outcomes: Outcomes) -> Array:
    return outcomes.support + outcomes.fp > 0


def each_alike(outcomes: Outcomes) -> Array:
    return np.ones(len(outcomes.tp))


def by_support(outcomes: Outcomes) -> Array:
    return outcomes.support


def pooled(outcomes: Outcomes) -> Outcomes:
    """All classes' counts, as those of one class."""
    parts = outcomes.tp, outcomes.fp, outcomes.fn, outcomes.tn
    tp, fp, fn, tn = (counts.sum(keepdims=True, dtype=float) for counts in parts)
    return Outcomes(tp, fp, fn, float(outcomes.total) * len(outcomes.tp), tn)


def matthews(outcomes: Outcomes, unpredicted: float) -> float:
    """Predicting nothing counts as predicting one more class. The terms are shares, so no product overflows."""
    tp, fp, fn, tn = (counts / outcomes.total for counts in (outcomes.tp, outcomes.fp, outcomes.fn, outcomes.tn))
    none = unpredicted / outcomes.total
    spread_of_labels = np.sum((tp + fn) * (tn + fp))
    spread_of_predictions = np.sum((tp + fp) * (tn + fn)) + none * np.sum(tp + fp)
    spread = np.sqrt(spread_of_labels * spread_of_predictions)
    return float(np.clip(np.sum(tp * tn - fp * fn) / spread, -1, 1)) if spread else 0.0

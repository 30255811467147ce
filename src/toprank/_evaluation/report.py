"""The single-label report: each field is a formula over the counts."""

import copy
import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from toprank._evaluation.calibration import Calibration, calibration_of
from toprank._evaluation.class_table import ClassTable
from toprank._evaluation.counts import Counts
from toprank._evaluation.grading import ladder_for
from toprank._evaluation.intervals import wilson
from toprank._evaluation.lazy import lazy
from toprank._evaluation.outcomes import Averages, PerClass, by_support, each_that_occurs, matthews, ratio
from toprank._evaluation.snapshot import Snapshot, by_k, by_rate
from toprank._inputs.errors import Option, OptionValueError
from toprank._inputs.libraries import Array
from toprank._inputs.options import Integer, check_integer
from toprank._inputs.predictions import EMPTY
from toprank._inputs.rows import check_total_weight
from toprank._inputs.settings import Settings
from toprank._kernel.grades import CURVE_LENGTH
from toprank._selection import top_k

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from toprank._display.page import Page


class Confused(NamedTuple):
    true: Any
    predicted: Any
    count: float  # type: ignore[assignment]


class WorstClass(NamedTuple):
    label: Any
    recall: float
    support: float


class NearMiss(NamedTuple):
    """`gain` is the class's accuracy at the report's largest k, less its `recall`."""

    label: Any
    gain: float
    recall: float
    support: float


class Report(Snapshot):
    """An immutable snapshot of an evaluation. A field is None unless every batch could supply it."""

    _counts: Counts

    def __init__(self, settings: Settings, counts: Counts) -> None:
        self.__dict__.update(_settings=settings, _counts=counts, _rows=counts.rows)
        check_total_weight(self._total)

    @property
    def n_unpredicted(self) -> int:
        """The rows that predict no class: a leading -1, or nothing but NaN."""
        return self._counts.n_unpredicted

    @lazy
    def _within(self) -> Array:
        """The weight within each rung of ranks, under the first, the pessimistic and the optimistic tie rule."""
        with np.errstate(over="ignore"):
            return np.cumsum(self._counts.by_rank[0] + self._counts.by_rank[1:], axis=1)

    @property
    def _total(self) -> float:
        return float(self._within[0, -1])

    def _shares(self, ks: Any) -> Array:
        edges = ladder_for(self._settings.k).edges
        rungs = np.searchsorted(edges, [min(k, int(edges[-1])) for k in ks])
        return np.asarray(self._within[:, rungs] / self._within[:, -1:])

    @property
    def accuracy(self) -> float:
        return float(self._shares([1])[0, 0])

    @lazy
    def top_k_accuracy(self) -> dict[int, float]:
        return dict(zip(self._ks, self._shares(self._ks)[0].tolist(), strict=True))

    @lazy
    def interval(self) -> dict[int, tuple[float, float]]:
        """The 95% Wilson interval of each top-k accuracy, for independent rows."""
        return {k: self._interval_of(share) for k, share in self.top_k_accuracy.items()}

    def _interval_of(self, share: float) -> tuple[float, float]:
        return wilson(share, (self._total / self._rows.weight_norm) ** 2 if self._rows.weighted else self.n_samples)

    @lazy
    def tie_range(self) -> dict[int, tuple[float, float]] | None:
        """Top-k accuracy with every tie against the true class, and with every tie for it."""
        shares = zip(self._ks, self._shares(self._ks).T.tolist(), strict=True)
        return {k: (min(rules), max(rules)) for k, rules in shares} if self._counts.knows_ties else None

    @lazy
    def _known_curve(self) -> Array:
        return np.asarray(self._shares(range(1, min(CURVE_LENGTH, self._rows.depth) + 1))[0])

    @property
    def accuracy_curve(self) -> Array | None:
        """Top-k accuracy for each k from 1 up to 100, or to the last class."""
        return self._known_curve if len(self._known_curve) == min(CURVE_LENGTH, self.n_classes) else None

    @property
    def mrr(self) -> float | None:
        """The mean of 1 / rank."""
        return self._counts.reciprocal_rank / self._total if self._rows.depth == self.n_classes else None

    @property
    def mrr_tie_range(self) -> tuple[float, float] | None:
        """`mrr` with every tie against the true class, and with every tie for it."""
        counts = self._counts
        low, high = counts.reciprocal_rank - counts.ties_could_lose, counts.reciprocal_rank + counts.ties_could_gain
        return (low / self._total, min(1.0, high / self._total)) if counts.knows_ties else None

    @lazy
    def calibration(self) -> Calibration | None:
        sums = self._counts.calibration
        return None if sums is None else calibration_of(sums, self._rows.weighted)

    @lazy
    def _table(self) -> ClassTable:
        return ClassTable(self._counts, self._settings)

    @lazy
    def macro_top_k_accuracy(self) -> dict[int, float]:
        """The mean top-k accuracy of the classes that have samples."""
        return {k: self._macro_share(k) for k in self._ks}

    def _macro_share(self, k: int) -> float:
        support = self._table.outcomes.support
        return float(np.nanmean(np.minimum(ratio(self._table.hits(k), support), 1)))

    @lazy
    def balanced_accuracy(self) -> float:
        return self._macro_share(1)

    @property
    def random_baseline(self) -> dict[int, float]:
        return {k: min(k, self.n_classes) / self.n_classes for k in self._ks}

    @lazy
    def majority_baseline(self) -> dict[int, float]:
        """The share of the k most frequent classes."""
        return dict(zip(self._ks, self._majority_shares(self._ks), strict=True))

    def _majority_shares(self, ks: Any) -> list[float]:
        outcomes = self._table.outcomes
        shares = np.cumsum(top_k(outcomes.support, max(ks)).values) / outcomes.total
        return [1.0 if k >= len(outcomes.support) else min(1.0, float(shares[k - 1])) for k in ks]

    @lazy
    def mcc(self) -> float:
        """Matthews correlation; 0 where it is undefined."""
        return matthews(self._table.outcomes, self._table.unpredicted)

    @lazy
    def per_class(self) -> PerClass:
        table, outcomes = self._table, self._table.outcomes
        tp, fp, fn = map(table.spread, (outcomes.tp, outcomes.fp, outcomes.fn))
        tn = None if outcomes.counted_tn is None else table.spread(outcomes.counted_tn, outcomes.total)
        hits = functools.partial(table.hits_of_all_classes, self._ks)
        return PerClass(tp, fp, fn, outcomes.total, tn, self._settings.names, hits)

    @lazy
    def macro(self) -> Averages:
        """Plain means over the classes that occur in labels or predictions."""
        return Averages(self._table.outcomes, each_that_occurs, self._table.position_of(self._settings.ignored_column))

    @lazy
    def weighted(self) -> Averages:
        """Means in which each class weighs its support."""
        return Averages(self._table.outcomes, by_support)

    @lazy
    def _confusion(self) -> Any:
        return self._table.confusion() if self._settings.confusion else None

    @property
    def confusion(self) -> Any:
        """A read-only `scipy.sparse.csr_array`, true class by row; None with `confusion=False`."""
        return copy.copy(self._confusion)

    def most_confused(self, n: Integer = 10) -> list[Confused]:
        """The commonest wrong pairs."""
        label_of = self._settings.label_of
        return [Confused(label_of(true), label_of(guess), count) for true, guess, count in self._confused_columns(n)]

    def _confused_columns(self, n: Integer) -> list[tuple[int, int, float]]:
        if not self._settings.confusion:
            raise OptionValueError("the pairs of classes were not kept; evaluate without ", Option("confusion", False))
        true, predicted, count = self._table.pairs
        chosen = highest(count, (true != predicted) & (predicted != EMPTY), n)
        return list(zip(*(values[chosen].tolist() for values in (true, predicted, count)), strict=True))

    def worst_classes(self, n: Integer = 10) -> list[WorstClass]:
        """The classes with the lowest recall, of those that have samples. At recall 0, the larger come first."""
        return [WorstClass(self._settings.label_of(column), *rest) for column, *rest in self._worst_columns(n)]

    def _worst_columns(self, n: Integer) -> list[tuple[Any, ...]]:
        recall, support = self._table.outcomes.recall, self._table.outcomes.support
        return self._listed(highest(np.where(recall == 0, support, -recall), support > 0, n), recall, support)

    def near_misses(self, n: Integer = 10) -> list[NearMiss]:
        """The classes that gain most from top-1 to the largest k."""
        return [NearMiss(self._settings.label_of(column), *rest) for column, *rest in self._near_columns(n)]

    def _near_columns(self, n: Integer) -> list[tuple[Any, ...]]:
        outcomes = self._table.outcomes
        gain = ratio(self._table.hits(max(self._ks)) - outcomes.tp, outcomes.support)
        return self._listed(highest(gain, gain > 0, n), gain, outcomes.recall, outcomes.support)

    def _listed(self, positions: Array, *figures: Array) -> list[tuple[Any, ...]]:
        return [(self._table.column_at(at), *(values[at].item() for values in figures)) for at in positions]

    def scalars(self) -> dict[str, float]:
        """Flat figures, for TensorBoard and the like."""
        figures = {name: getattr(self, name) for name in ("accuracy", "balanced_accuracy", "mcc", "mrr")}
        figures |= by_k("top_{}_accuracy", self.top_k_accuracy) | by_k(
            "macro_top_{}_accuracy", self.macro_top_k_accuracy
        )
        figures |= by_rate("macro", self.macro) | by_rate("weighted", self.weighted)
        figures |= {name: getattr(self.calibration, name, None) for name in ("ece", "mce", "log_loss")}
        return {name: float(value) for name, value in figures.items() if value is not None}

    def _fields(self, per_class: bool) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in _EXPORTED}
        fields["calibration"] = self.calibration and vars(self.calibration)
        fields["most_confused"] = self.most_confused() if self._settings.confusion else None
        fields |= {"worst_classes": self.worst_classes(), "near_misses": self.near_misses()}
        if per_class:
            cells = None if self.confusion is None else self.confusion.tocoo()
            pairs = None if cells is None else {"true": cells.row, "predicted": cells.col, "count": cells.data}
            fields |= {"classes": self.classes, "per_class": self.per_class, "confusion": pairs}
        return fields

    def _page(self) -> "Page":
        from toprank._display.summary import single_label_page

        return single_label_page(self)

    def to_html(self, *, plots: bool = False, notes: Iterable[str] = ()) -> str:
        """A self-contained page. `plots=True` draws the plots on it, and needs Matplotlib.

        `notes` are lines of plain text to add to the page's own notes.
        """
        from toprank._display.summary import single_label_document

        return single_label_document(self, plots, notes)

    def plot_confusion(self, *, classes: Any = None, normalize: bool = False, ax: "Axes | None" = None) -> "Axes":
        """The confusion matrix of `classes`: by default of all, or of the most confused where there are too many.

        `normalize=True` shows each cell as a share of its true class.
        """
        from toprank._display.plots import plot_confusion

        return plot_confusion(self, classes, normalize, ax)

    def plot_top_k(self, *, ax: "Axes | None" = None) -> "Axes":
        """Accuracy against k, with the majority and the random baseline."""
        from toprank._display.plots import plot_top_k

        return plot_top_k(self, ax)

    def plot_reliability(self, *, ax: "Axes | None" = None) -> "Axes":
        """Accuracy against confidence; for binary scores, the share of class 1 against its probability."""
        from toprank._display.plots import plot_reliability

        return plot_reliability(self, ax)


_EXPORTED = (
    *("n_unpredicted", "accuracy", "top_k_accuracy", "interval", "tie_range", "accuracy_curve", "macro_top_k_accuracy"),
    *("balanced_accuracy", "random_baseline", "majority_baseline", "mrr", "mrr_tie_range", "mcc", "macro", "weighted"),
)


def highest(values: Array, eligible: Array, n: Integer) -> Array:
    """The positions of the n highest eligible values."""
    n_listed = min(check_integer("n", n, 0), int(np.count_nonzero(eligible)))
    return np.asarray(top_k(np.where(eligible, values, -np.inf), n_listed).indices)

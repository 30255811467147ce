"""The single-label report: each field is a formula over the totals."""

import copy
import functools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, NamedTuple

from toprank._inputs.errors import Option, OptionValueError
from toprank._inputs.libraries import Array
from toprank._inputs.options import Integer, check_integer
from toprank._inputs.rows import check_total_weight
from toprank._inputs.settings import Settings
from toprank._metrics.calibration import Calibration, calibration_of
from toprank._metrics.class_table import ClassTable
from toprank._metrics.classes import macro_top_k_accuracy, majority_curve, most_confused, near_misses, worst_classes
from toprank._metrics.intervals import wilson
from toprank._metrics.lazy import lazy
from toprank._metrics.outcomes import Averages, PerClass, by_support, each_that_occurs, matthews
from toprank._metrics.ranks import RankDistribution
from toprank._reports.fields import field
from toprank._reports.snapshot import Snapshot
from toprank._totals.single_label import CURVE_LENGTH, rank_bins_for
from toprank._totals.totals import Totals

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from toprank._display.page import Page


class AtK(NamedTuple):
    """A report's figures at one k, named as its fields by k are.

    Attributes
    ----------
    top_k_accuracy : float
        The share of rows whose true class is among the best k.
    interval : (float, float)
        Its 95% Wilson interval.
    tie_range : (float, float) or None
        The same share with every tie against the true class, and with every tie for it. It needs scores.
    macro_top_k_accuracy : float or None
        The mean over the classes that have samples. It is known for k = 1 and for the report's `ks`.
    majority_baseline, random_baseline : float
        What guessing the k most frequent classes would score, and k classes at random.
    """

    top_k_accuracy: float
    interval: tuple[float, float]
    tie_range: tuple[float, float] | None
    macro_top_k_accuracy: float | None
    majority_baseline: float
    random_baseline: float


class Confused(NamedTuple):
    """One class that was taken for another.

    Attributes
    ----------
    true, predicted : label
        The two classes.
    count : int or float
        The rows in which it happened, or their weight.
    """

    true: Any
    predicted: Any
    count: float  # type: ignore[assignment]


class WorstClass(NamedTuple):
    """A class with a low recall.

    Attributes
    ----------
    label : label
        The class.
    recall : float
        The share of its rows that were predicted rightly.
    support : int or float
        Its rows, or their weight.
    """

    label: Any
    recall: float
    support: float


class NearMiss(NamedTuple):
    """A class that is often among the best k, but not first.

    Attributes
    ----------
    label : label
        The class.
    gain : float
        Its accuracy at the report's largest k, less its `recall`.
    recall : float
        The share of its rows that were predicted rightly.
    support : int or float
        Its rows, or their weight.
    """

    label: Any
    gain: float
    recall: float
    support: float


class Report(Snapshot):
    """An immutable snapshot of an evaluation, from `evaluate`, `evaluate_predictions` or an `Evaluator`.

    A field is worked out when it is first read, and is None unless every batch could supply it.

    Examples
    --------
    >>> report = evaluate([[0.7, 0.2, 0.1], [0.5, 0.1, 0.4]], [0, 2], k=(1, 2))
    >>> report.top_k_accuracy, report.mrr
    ({1: 0.5, 2: 1.0}, 0.75)
    """

    _ranks: RankDistribution

    def __init__(self, settings: Settings, totals: Totals) -> None:
        super().__init__(settings, totals)
        self.__dict__.update(_ranks=RankDistribution(totals.sums["ranks"], rank_bins_for(settings.k).edges))
        check_total_weight(self._ranks.total)

    @lazy
    def _table(self) -> ClassTable:
        return ClassTable(self._totals, self._settings)

    def _mean(self, name: str) -> float:
        """A sum over the rows, divided by their weight."""
        return float(self._totals.sums[name]) / self._ranks.total

    def _options(self) -> dict[str, Any]:
        settings = self._settings
        own = {"ignore_index": settings.reader.ignore_index, "n_bins": settings.n_bins, "confusion": settings.confusion}
        return super()._options() | own

    @field()
    def n_unpredicted(self) -> int:
        """The number of rows that predict no class: a leading -1, or nothing but NaN."""
        return int(self._totals.sums["n_unpredicted"])

    @field(scalar="accuracy")
    def accuracy(self) -> float:
        """The share of rows whose true class is first."""
        return self._ranks.top_k_accuracy(1)

    @field(scalar="top_{}_accuracy")
    def top_k_accuracy(self) -> dict[int, float]:
        """By k: the share of rows whose true class is among the best k."""
        return {k: self._ranks.top_k_accuracy(k) for k in self.ks}

    @field()
    def interval(self) -> dict[int, tuple[float, float]]:
        """By k: the 95% Wilson interval of top-k accuracy, for independent rows."""
        return {k: self._interval_at(k) for k in self.ks}

    def _interval_at(self, k: int) -> tuple[float, float]:
        header = self._totals.header
        effective_size = (self._ranks.total / header.weight_norm) ** 2 if header.weighted else header.n_samples
        return wilson(self._ranks.top_k_accuracy(k), effective_size)

    @field("tied_ranks")
    def tie_range(self) -> dict[int, tuple[float, float]] | None:
        """By k: top-k accuracy with every tie against the true class, and with every tie for it."""
        return {k: self._tie_range_at(k) for k in self.ks}

    @lazy
    def _tied_ranks(self) -> list[RankDistribution]:
        return [RankDistribution(weights, self._ranks.edges) for weights in self._totals.sums["tied_ranks"]]

    def _tie_range_at(self, k: int) -> tuple[float, float]:
        # The accuracy itself takes part, so that rounding never leaves it outside.
        shares = [ranks.top_k_accuracy(k) for ranks in (self._ranks, *self._tied_ranks)]
        return min(shares), max(shares)

    @field()
    def accuracy_curve(self) -> Array | None:
        """Top-k accuracy for each k from 1 up to 100, or to the last class."""
        length = min(CURVE_LENGTH, self.n_classes)
        return self._ranks.curve(length) if length <= self.max_k else None

    @field(scalar="macro_top_{}_accuracy")
    def macro_top_k_accuracy(self) -> dict[int, float]:
        """By k: the mean top-k accuracy of the classes that have samples."""
        return {k: macro_top_k_accuracy(self._table, k) for k in self.ks}

    @field(scalar="balanced_accuracy")
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that have samples."""
        return macro_top_k_accuracy(self._table, 1)

    @field()
    def random_baseline(self) -> dict[int, float]:
        """By k: what guessing k of each row's candidates at random would score."""
        return {k: self._random_at(k) for k in self.ks}

    def _random_at(self, k: int) -> float:
        among_all, gained = min(k, self.n_classes) / self.n_classes, self._totals.sums.get("random_hits_gained")
        if gained is None:
            return among_all
        return min(1.0, among_all + float(gained[self._ranks.bin_of(k)]) / self._ranks.total)

    @field()
    def majority_baseline(self) -> dict[int, float]:
        """By k: the share of the k most frequent classes."""
        return {k: self._majority_at(k) for k in self.ks}

    @lazy
    def _majority_curve(self) -> Array:
        return majority_curve(self._table.outcomes, max(CURVE_LENGTH, *self._settings.k))

    def _majority_at(self, k: int) -> float:
        return float(self._majority_curve[:k][-1])

    @field("reciprocal_rank", scalar="mrr")
    def mrr(self) -> float | None:
        """The mean of 1 / rank. It needs scores, or predictions of every class."""
        return self._mean("reciprocal_rank") if self.max_k == self.n_classes else None

    @field("reciprocal_rank", "reciprocal_rank_ties_lose", "reciprocal_rank_ties_gain")
    def mrr_tie_range(self) -> tuple[float, float] | None:
        """`mrr` with every tie against the true class, and with every tie for it."""
        sums, total = self._totals.sums, self._ranks.total
        low = float(sums["reciprocal_rank"] - sums["reciprocal_rank_ties_lose"])
        high = float(sums["reciprocal_rank"] + sums["reciprocal_rank_ties_gain"])
        return low / total, min(1.0, high / total)

    @field(scalar="mcc")
    def mcc(self) -> float:
        """Matthews correlation; 0 where it is undefined."""
        return matthews(self._table.outcomes, self._table.unpredicted)

    @field(scalar="macro_{}")
    def macro(self) -> Averages:
        """Plain means over the classes that occur in labels or predictions."""
        return Averages(self._table.outcomes, each_that_occurs, self._table.position_of(self._settings.ignored_column))

    @field(scalar="weighted_{}")
    def weighted(self) -> Averages:
        """Means in which each class weighs its support."""
        return Averages(self._table.outcomes, by_support)

    @field(scalar="{}")
    def calibration(self) -> Calibration | None:
        """How well confidence matches accuracy. It needs `score_type`, or `confidence` with predictions."""
        return calibration_of(self._totals)

    @field(per_class=True)
    def per_class(self) -> PerClass:
        """Each class's counts and rates."""
        table, outcomes = self._table, self._table.outcomes
        return PerClass(
            tp=table.spread(outcomes.tp),
            fp=table.spread(outcomes.fp),
            fn=table.spread(outcomes.fn),
            total=outcomes.total,
            counted_tn=None if outcomes.counted_tn is None else table.spread(outcomes.counted_tn, outcomes.total),
            names=self._settings.names,
            _hits=functools.partial(table.hits_of_all_classes, self.ks),
        )

    @field(per_class=True)
    def _confusion(self) -> Any:
        return self._table.confusion() if self._settings.confusion else None

    @property
    def confusion(self) -> Any:
        """A read-only `scipy.sparse.csr_array`, true class by row; None with ``confusion=False``."""
        return copy.copy(self._confusion)

    # The three lists, as the JSON holds them.

    @field()
    def _most_confused(self) -> list[Confused] | None:
        return self.most_confused() if self._settings.confusion else None

    @field()
    def _worst_classes(self) -> list[WorstClass]:
        return self.worst_classes()

    @field()
    def _near_misses(self) -> list[NearMiss]:
        return self.near_misses()

    def at(self, k: Integer) -> AtK:
        """Give the figures at one k, which need not be one that was asked for.

        Parameters
        ----------
        k : int
            One of `ks`, or any k up to 100 that every row can answer.

        Returns
        -------
        AtK
            Top-k accuracy, with its interval, its range under ties and its baselines.

        Examples
        --------
        >>> evaluate([[0.7, 0.2, 0.1], [0.5, 0.1, 0.4]], [0, 2], k=1).at(2).top_k_accuracy
        1.0
        """
        k, last_known = check_integer("k", k, 1), min(CURVE_LENGTH, self.max_k)
        if k not in self.ks and min(k, self.n_classes) > last_known:
            raise OptionValueError(
                f"this report knows each k up to {last_known} and those that were asked for; evaluate with ",
                Option("k", k),
            )
        return AtK(
            top_k_accuracy=self._ranks.top_k_accuracy(k),
            interval=self._interval_at(k),
            tie_range=self._tie_range_at(k) if "tied_ranks" in self._totals.sums else None,
            macro_top_k_accuracy=macro_top_k_accuracy(self._table, k) if k in (1, *self.ks) else None,
            majority_baseline=self._majority_at(k),
            random_baseline=self._random_at(k),
        )

    def most_confused(self, n: Integer = 10, *, as_columns: bool = False) -> list[Confused]:
        """List the commonest wrong pairs of classes.

        Parameters
        ----------
        n : int, default 10
            The most to list.
        as_columns : bool, default False
            Whether to give each class as its column, and not as its label.

        Returns
        -------
        list of Confused
            The commonest first.

        Examples
        --------
        >>> evaluate_predictions(y_pred=["cat", "cat"], y_true=["cat", "fox"]).most_confused()
        [Confused(true='fox', predicted='cat', count=1)]
        """
        if not self._settings.confusion:
            raise OptionValueError("the pairs of classes were not kept; evaluate without ", Option("confusion", False))
        shown = int if as_columns else self._settings.label_of
        return [Confused(shown(true), shown(other), count) for true, other, count in most_confused(self._table, n)]

    def worst_classes(self, n: Integer = 10, *, as_columns: bool = False) -> list[WorstClass]:
        """List the classes with the lowest recall, of those that have samples.

        Parameters
        ----------
        n : int, default 10
            The most to list.
        as_columns : bool, default False
            Whether to give each class as its column, and not as its label.

        Returns
        -------
        list of WorstClass
            The worst first. At recall 0, the larger come first.

        Examples
        --------
        >>> evaluate_predictions(y_pred=["cat", "cat"], y_true=["cat", "fox"]).worst_classes(1)
        [WorstClass(label='fox', recall=0.0, support=1)]
        """
        shown = int if as_columns else self._settings.label_of
        return [WorstClass(shown(column), *figures) for column, *figures in worst_classes(self._table, n)]

    def near_misses(self, n: Integer = 10, *, as_columns: bool = False) -> list[NearMiss]:
        """List the classes that gain most from top-1 to the largest k.

        Parameters
        ----------
        n : int, default 10
            The most to list.
        as_columns : bool, default False
            Whether to give each class as its column, and not as its label.

        Returns
        -------
        list of NearMiss
            The largest gain first.

        Examples
        --------
        >>> evaluate([[0.7, 0.2, 0.1], [0.5, 0.1, 0.4]], [0, 2], k=(1, 2)).near_misses()
        [NearMiss(label=2, gain=1.0, recall=0.0, support=1)]
        """
        shown = int if as_columns else self._settings.label_of
        return [NearMiss(shown(column), *figures) for column, *figures in near_misses(self._table, max(self.ks), n)]

    def _page(self) -> "Page":
        from toprank._display.single_label import single_label_page

        return single_label_page(self)

    def to_html(self, *, plots: bool = False, notes: Iterable[str] = ()) -> str:
        """Lay the report out as a self-contained web page.

        Parameters
        ----------
        plots : bool, default False
            Whether to draw the plots on it, which needs Matplotlib.
        notes : iterable of str, optional
            Lines of plain text to add to the page's own notes.

        Returns
        -------
        str
            The page's HTML.

        Examples
        --------
        >>> "Run 7" in evaluate([[0.2, 0.8]], [1]).to_html(notes=["Run 7"])
        True
        """
        from toprank._display.single_label import single_label_document

        return single_label_document(self, plots, notes)

    def plot_confusion(self, *, classes: Any = None, normalize: bool = False, ax: "Axes | None" = None) -> "Axes":
        """Draw the confusion matrix.

        Parameters
        ----------
        classes : array-like of shape (n,), optional
            The labels to draw, in order. By default all are drawn, or the most confused where there are more than 20.
        normalize : bool, default False
            Whether to show each cell as a share of its true class.
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> ax = evaluate([[0.2, 0.8], [0.4, 0.6]], [1, 0]).plot_confusion(normalize=True)
        """
        from toprank._display.plots import plot_confusion

        return plot_confusion(self, classes, normalize, ax)

    def plot_top_k(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw accuracy against k, with the majority and the random baseline.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> ax = evaluate([[0.7, 0.2, 0.1], [0.5, 0.1, 0.4]], [0, 2]).plot_top_k()
        """
        from toprank._display.plots import plot_top_k

        return plot_top_k(self, ax)

    def plot_reliability(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw accuracy against confidence; for binary scores, the share of class 1 against its probability.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw; by default in a new figure.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> ax = evaluate([[0.2, 0.8], [0.4, 0.6]], [1, 0], score_type="probabilities").plot_reliability()
        """
        from toprank._display.plots import plot_reliability

        return plot_reliability(self, ax)

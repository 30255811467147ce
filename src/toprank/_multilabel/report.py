"""The multi-label report."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from toprank._evaluation.lazy import lazy, read_only
from toprank._evaluation.outcomes import Averages, Outcomes, PerClass, by_support, each_alike
from toprank._evaluation.snapshot import Snapshot, by_k, by_rate
from toprank._inputs.errors import Y_TRUE, OptionValueError
from toprank._inputs.libraries import Array
from toprank._inputs.rows import check_total_weight
from toprank._inputs.settings import Settings
from toprank._multilabel.counting import MultilabelCounts
from toprank._multilabel.exact import outcome_table

if TYPE_CHECKING:
    from toprank._display.page import Page

RANKING = ("precision_at", "recall_at", "ndcg_at", "hit_at")
AVERAGES = ("micro", "macro", "weighted")


class MultilabelReport(Snapshot):
    """An immutable snapshot of an evaluation. The figures at each k are means over the rows that have a true label."""

    _counts: MultilabelCounts
    _average_precision: Array | None

    def __init__(self, settings: Settings, counts: MultilabelCounts, average_precision: Array | None) -> None:
        self.__dict__.update(
            _settings=settings, _counts=counts, _rows=counts.rows, _average_precision=average_precision
        )
        check_total_weight(counts.weight * counts.rows.n_classes)
        if counts.labeled_weight == 0:
            raise OptionValueError("no row has a true label, so there is nothing to rank; check ", Y_TRUE)

    @property
    def n_unlabeled(self) -> int:
        """The judged rows that have no true label."""
        return self._counts.n_unlabeled

    def _means(self, column: int) -> dict[int, float]:
        sums = dict(zip(sorted(self._settings.k), self._counts.at_k[:, column].tolist(), strict=True))
        places = {k: min(k, self.n_classes) if column == 0 else 1 for k in self._ks}
        return {k: min(1.0, sums[k] / places[k] / self._counts.labeled_weight) for k in self._ks}

    @property
    def precision_at(self) -> dict[int, float]:
        """The true labels among the best k, over k."""
        return self._means(0)

    @property
    def recall_at(self) -> dict[int, float]:
        """The true labels among the best k, over all the row's true labels."""
        return self._means(1)

    @property
    def ndcg_at(self) -> dict[int, float]:
        """The sum of 1 / log2(place + 1) over the true labels among the best k, over the most that it could be."""
        return self._means(2)

    @property
    def hit_at(self) -> dict[int, float]:
        """Whether any true label is among the best k."""
        return self._means(3)

    @property
    def average_precision(self) -> Array | None:
        """By label: the mean precision at each positive's score. NaN without positives; None from a stream."""
        return read_only(self._average_precision)

    @lazy
    def mean_average_precision(self) -> float | None:
        return None if self.average_precision is None else float(np.nanmean(self.average_precision))

    @lazy
    def per_class(self) -> PerClass | None:
        """At the threshold; None without one."""
        if self._counts.outcomes is None:
            return None
        fn, tp, fp, tn = outcome_table(self._counts.outcomes, self.n_classes, self._rows.weighted)
        total = self._counts.weight if self._rows.weighted else self.n_samples
        return PerClass(tp, fp, fn, total, tn, self._settings.names)

    @lazy
    def micro(self) -> Averages | None:
        """The rates of all labels' counts, pooled."""
        if (table := self.per_class) is None:
            return None
        tp, fp, fn, tn = (part.sum(keepdims=True, dtype=float) for part in (table.tp, table.fp, table.fn, table.tn))
        return Averages(Outcomes(tp, fp, fn, float(table.total) * self.n_classes, tn), each_alike)

    @lazy
    def macro(self) -> Averages | None:
        """Plain means over all labels."""
        return None if self.per_class is None else Averages(self.per_class, each_alike)

    @lazy
    def weighted(self) -> Averages | None:
        """Means in which each label weighs its support."""
        return None if self.per_class is None else Averages(self.per_class, by_support)

    def scalars(self) -> dict[str, float]:
        """Flat figures, for TensorBoard and the like."""
        figures = {} if self.mean_average_precision is None else {"mean_average_precision": self.mean_average_precision}
        for name in RANKING:
            figures |= by_k(name + "_{}", getattr(self, name))
        for name in AVERAGES:
            figures |= by_rate(name, getattr(self, name))
        return figures

    def _fields(self, per_class: bool) -> dict[str, Any]:
        tables = ("classes", "per_class", "average_precision") if per_class else ()
        names = ("n_unlabeled", *RANKING, "mean_average_precision", *AVERAGES, *tables)
        return {name: getattr(self, name) for name in names}

    def _page(self) -> "Page":
        from toprank._display.multilabel import multilabel_page

        return multilabel_page(self)

    def to_html(self, *, notes: Iterable[str] = ()) -> str:
        """A self-contained page. `notes` are lines of plain text to add to the page's own notes."""
        from toprank._display.multilabel import multilabel_document

        return multilabel_document(self, notes)

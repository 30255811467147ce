"""The multi-label report: each field is a formula over the totals."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from toprank._inputs.errors import Y_TRUE, OptionValueError
from toprank._inputs.libraries import Array
from toprank._inputs.rows import check_total_weight
from toprank._inputs.settings import Settings
from toprank._metrics.outcomes import Averages, PerClass, by_support, each_alike, pooled
from toprank._reports.at_k import FiguresAtK
from toprank._reports.fields import field
from toprank._totals.digits import outcome_table
from toprank._totals.totals import Totals

if TYPE_CHECKING:
    from toprank._display.page import Page


class MultilabelReport(FiguresAtK):
    """An immutable snapshot of a multi-label evaluation, from `evaluate_multilabel` or a `MultilabelEvaluator`.

    The figures at each k are means over the rows that have a true label. A field is worked out when it is first read,
    and is None unless every batch could supply it.

    Examples
    --------
    >>> report = evaluate_multilabel([[0.9, 0.1, 0.8], [0.2, 0.7, 0.4]], [{0, 2}, {2}], k=2)
    >>> report.precision_at, report.recall_at
    ({2: 0.75}, {2: 1.0})
    """

    _average_precision: Array | None

    def __init__(self, settings: Settings, totals: Totals, average_precision: Array | None) -> None:
        super().__init__(settings, totals)
        self.__dict__.update(_average_precision=average_precision)
        check_total_weight(float(totals.sums["weight"]) * totals.header.n_classes)
        if totals.sums["labeled_weight"] == 0:
            raise OptionValueError("no row has a true label, so there is nothing to rank; check ", Y_TRUE)

    @field(per_class=True)
    def average_precision(self) -> Array | None:
        """By label: the mean precision at each positive's score. NaN without positives; None from an evaluator."""
        return self._average_precision

    @field(scalar="mean_average_precision")
    def mean_average_precision(self) -> float | None:
        """The mean of `average_precision` over the labels that have a positive. For MAP@k, see `map_at`."""
        return None if self.average_precision is None else float(np.nanmean(self.average_precision))

    @field("outcomes", per_class=True)
    def per_class(self) -> PerClass | None:
        """Each label's counts and rates at the threshold; None without `threshold` or `score_type`."""
        sums = self._totals.sums
        fn, tp, fp, tn = outcome_table(sums["outcomes"], self.n_classes, self.is_weighted)
        total = float(sums["weight"]) if self.is_weighted else self.n_samples
        return PerClass(tp=tp, fp=fp, fn=fn, total=total, counted_tn=tn, names=self._settings.names)

    @field(scalar="micro_{}")
    def micro(self) -> Averages | None:
        """The rates of all labels' counts, pooled."""
        return None if self.per_class is None else Averages(pooled(self.per_class), each_alike)

    @field(scalar="macro_{}")
    def macro(self) -> Averages | None:
        """Plain means over all labels."""
        return None if self.per_class is None else Averages(self.per_class, each_alike)

    @field(scalar="weighted_{}")
    def weighted(self) -> Averages | None:
        """Means in which each label weighs its support."""
        return None if self.per_class is None else Averages(self.per_class, by_support)

    def _page(self) -> "Page":
        from toprank._display.multilabel import multilabel_page

        return multilabel_page(self)

    def to_html(self, *, notes: Iterable[str] = ()) -> str:
        """Lay the report out as a self-contained web page.

        Parameters
        ----------
        notes : iterable of str, optional
            Lines of plain text to add to the page's own notes.

        Returns
        -------
        str
            The page's HTML.

        Examples
        --------
        >>> "Run 7" in evaluate_multilabel([[0.9, 0.1, 0.8]], [{0, 2}]).to_html(notes=["Run 7"])
        True
        """
        from toprank._display.multilabel import multilabel_document

        return multilabel_document(self, notes)

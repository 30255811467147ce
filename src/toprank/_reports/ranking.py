"""The ranking report: each field is a formula over the totals."""

import dataclasses
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from toprank._inputs.errors import Option, OptionValueError
from toprank._inputs.libraries import Array
from toprank._inputs.rows import check_total_weight
from toprank._inputs.settings import Settings
from toprank._metrics.labels import PerLabel, n_retrieved
from toprank._metrics.lazy import lazy
from toprank._metrics.outcomes import ratio
from toprank._reports.at_k import TOTAL_OF, FiguresAtK
from toprank._reports.fields import field
from toprank._reports.per_row import PerRow
from toprank._totals.pairs import Entries
from toprank._totals.totals import Totals

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from toprank._display.page import Page

__all__ = ["PerLabel", "PerRow", "RankingReport"]


class RankingReport(FiguresAtK):
    """An immutable snapshot of an evaluation of rankings, from `evaluate_ranking` or a `RankingEvaluator`.

    A field is worked out when it is first read, and is None unless every batch could supply it.

    Examples
    --------
    >>> report = evaluate_ranking([[0.9, 0.1, 0.8], [0.2, 0.7, 0.4]], [{0, 2}, {2}], k=2)
    >>> report.precision_at, report.mrr_at
    ({2: 0.75}, {2: 0.75})
    """

    _per_row: PerRow | None

    def __init__(self, settings: Settings, totals: Totals, per_row: PerRow | None) -> None:
        super().__init__(settings, totals)
        self.__dict__.update(_per_row=per_row)
        check_total_weight(float(totals.sums["weight"]))
        if totals.sums["labeled_weight"] == 0:
            raise OptionValueError(
                "no row has a relevant label, so there is nothing to rank; check ", Option("relevance")
            )

    @field()
    def n_ignored(self) -> int:
        """The number of rows that `where` dropped, and of queries that have results but no judgments."""
        return self._totals.header.n_ignored

    @field()
    def n_classes(self) -> int | None:  # type: ignore[override]
        """The number of columns; None for dicts by query, which have none."""
        return self._totals.header.n_classes or None

    @field(per_class=True)
    def classes(self) -> Array | None:  # type: ignore[override]
        """Each column's label; None for dicts by query."""
        return None if self.n_classes is None else self._labels()

    @field("n_tie_broken")
    def n_tie_broken(self) -> int | None:
        """The number of rows in which a tie decided a place within the largest k. It needs scores."""
        return int(self._totals.sums["n_tie_broken"])

    @field("n_excluded_relevant")
    def n_excluded_relevant(self) -> int | None:
        """The number of relevant labels, over all rows, that `exclude` kept out of the rankings."""
        return int(self._totals.sums["n_excluded_relevant"])

    @field("psp_at", "ideal_psp_at", scalar="psp_at_{}")
    def psp_at(self) -> dict[int, float] | None:
        """By k: the `label_weight` of all hits, over that of each row's k heaviest relevant labels."""
        return self._by_k(np.minimum(ratio(self._totals.sums["psp_at"], self._totals.sums["ideal_psp_at"]), 1))

    @field("by_label", scalar="coverage_at_{}")
    def coverage_at(self) -> dict[int, float] | None:
        """By k: the share of all labels that are among some row's best k; None for dicts by query."""
        return self._by_k(n_retrieved(self._by_label, len(self._settings.k)) / self._totals.header.n_classes)

    @field("by_label", per_class=True)
    def per_label(self) -> PerLabel | None:
        """Each label's `support`, `retrieved[k]` and `hits[k]`; None for dicts by query."""
        n_labels, n_ks = self._totals.header.n_classes, len(self._settings.k)
        return PerLabel(self._by_label, n_labels, n_ks, self._places(), self._settings.names)

    @lazy
    def per_row(self) -> PerRow | None:
        """Each row's own figures, as in ``per_row.ndcg_at[10]``; None from an evaluator, which keeps no rows."""
        if self._per_row is None:
            return None
        divisors = {total: self._divisors(total) for total in TOTAL_OF.values()}
        return dataclasses.replace(self._per_row, _place_of=self._places(), _divisors=divisors)

    @lazy
    def _by_label(self) -> Entries:
        counts: Entries = self._totals.sums["by_label"].entries(self.is_weighted)
        return counts

    def _options(self) -> dict[str, Any]:
        unlabeled = self._settings.unlabeled or ("zero" if self.n_classes is None else "skip")
        shared = super()._options()
        return {"k": shared["k"], "unlabeled": unlabeled, "nan_policy": shared["nan_policy"]}

    def _page(self) -> "Page":
        from toprank._display.ranking import ranking_page

        return ranking_page(self)

    def to_html(self, *, plots: bool = False, notes: Iterable[str] = ()) -> str:
        """Lay the report out as a self-contained web page.

        Parameters
        ----------
        plots : bool, default False
            Whether to draw the figures against k on it, which needs Matplotlib.
        notes : iterable of str, optional
            Lines of plain text to add to the page's own notes.

        Returns
        -------
        str
            The page's HTML.

        Examples
        --------
        >>> "Run 7" in evaluate_ranking([[0.9, 0.1, 0.8]], [{0, 2}]).to_html(notes=["Run 7"])
        True
        """
        from toprank._display.ranking import ranking_document

        return ranking_document(self, plots, notes)

    def plot_at_k(self, ax: "Axes | None" = None) -> "Axes":
        """Draw each figure against the report's ks.

        Parameters
        ----------
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default, a new figure is made.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        >>> evaluate_ranking([[0.9, 0.1, 0.8]], [{1, 2}], k=(1, 2, 3)).plot_at_k().get_xlabel()
        'k'
        """
        from toprank._display.plots import plot_at_k

        return plot_at_k(self, ax)

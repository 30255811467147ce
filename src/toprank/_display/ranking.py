"""The ranking report's page."""

from collections.abc import Iterable, Iterator

from toprank._display.at_k import label_figures_of, means_of, percents, table_by_k
from toprank._display.page import Page
from toprank._display.shared import PAGE_ROWS, SCREEN_ROWS, some_ks, title
from toprank._display.text import counted, percent
from toprank._reports.ranking import RankingReport


def ranking_page(report: RankingReport, n_rows: int = SCREEN_ROWS) -> Page:
    ks = some_ks(report.ks, n_rows)
    labels = None if report.n_classes is None else counted(report.n_classes, "label")
    return Page(
        title(report, labels, row_words(report)),
        [
            [table_by_k(percents(means_of(report)), ks)],
            [table_by_k(intervals(report) | percents(label_figures_of(report)), ks)],
        ],
        [*notes(report, ks)],
    )


def ranking_document(report: RankingReport, plots: bool, own_notes: Iterable[str]) -> str:
    page = ranking_page(report, PAGE_ROWS).with_notes(own_notes)
    if not plots:
        return page.as_document()
    from toprank._display.plots import ranking_pictures

    return page.as_document(ranking_pictures(report))


def row_words(report: RankingReport) -> tuple[str, str]:
    return ("query", "queries") if report.n_classes is None else ("row", "rows")


def intervals(report: RankingReport) -> dict[str, dict[int, str]]:
    """Of the two figures that rankings are most often compared by."""
    known = report.interval or {}
    return {
        f"{heading}, 95% interval": {k: f"{percent(low)} to {percent(high)}" for k, (low, high) in known[name].items()}
        for name, heading in (("recall_at", "recall"), ("ndcg_at", "nDCG"))
        if name in known
    }


def notes(report: RankingReport, ks: list[int]) -> Iterator[str]:
    rows = row_words(report)
    label, first = ("document", "document listed first") if report.n_classes is None else ("label", "lower index")
    if report.n_classes is not None and (trivial := [k for k in ks if k >= report.n_classes]):
        yield f"Recall at {trivial[0]} is trivial: it covers every label."
    if report.n_unlabeled:
        unlabeled = f"{counted(report.n_unlabeled, *rows)} with no relevant {label}"
        is_skipped = report.options["unlabeled"] == "skip"
        yield f"The means leave out {unlabeled}." if is_skipped else f"The means give 0 to {unlabeled}."
    if report.n_tie_broken:
        yield f"A tie decided a place in {counted(report.n_tie_broken, *rows)}; it goes to the {first}."
    if report.n_excluded_relevant:
        yield f"The exclusions held {counted(report.n_excluded_relevant, f'relevant {label}')}, counted as missed."

"""The figures at each k, as the multi-label and the ranking page show them."""

from collections.abc import Mapping

from toprank._display.page import Table
from toprank._display.text import percent
from toprank._reports.at_k import FiguresAtK
from toprank._reports.ranking import RankingReport

ByK = Mapping[int, float]


def known(figures: Mapping[str, ByK | None]) -> dict[str, ByK]:
    return {name: by_k for name, by_k in figures.items() if by_k is not None}


def means_of(report: FiguresAtK) -> dict[str, ByK]:
    """The means over rows, by their titles."""
    counting = {"precision": report.precision_at, "recall": report.recall_at, "any hit": report.hit_at}
    ordering = {"nDCG": report.ndcg_at, "MRR": report.mrr_at, "MAP": report.map_at, "capped MAP": report.capped_map_at}
    return known(counting | ordering)


def label_figures_of(report: RankingReport) -> dict[str, ByK]:
    """The figures that tell how far the rankings reach into the rare labels, by their titles."""
    return known({"PSP": report.psp_at, "coverage": report.coverage_at})


def percents(figures: Mapping[str, ByK]) -> dict[str, dict[int, str]]:
    return {name: {k: percent(share) for k, share in by_k.items()} for name, by_k in figures.items()}


def table_by_k(columns: Mapping[str, Mapping[int, str]], ks: list[int]) -> Table:
    return Table(["", *columns], [[f"at {k}", *(by_k[k] for by_k in columns.values())] for k in ks if columns])

"""The multi-label report's page."""

from collections.abc import Iterable, Iterator

import numpy as np

from toprank._display.at_k import means_of, percents, table_by_k
from toprank._display.page import Page, Table
from toprank._display.shared import PAGE_ROWS, SCREEN_ROWS, names_of, rates_table, some_ks, title
from toprank._display.text import counted, percent
from toprank._inputs.libraries import Array
from toprank._metrics.classes import highest
from toprank._reports.multilabel import MultilabelReport


def multilabel_page(report: MultilabelReport, n_rows: int = SCREEN_ROWS) -> Page:
    ks = some_ks(report.ks, n_rows)
    mean, f1 = report.mean_average_precision, None if report.per_class is None else report.per_class.f1
    return Page(
        title(report, counted(report.n_classes, "label"), unlabeled=report.n_unlabeled),
        [
            [table_by_k(percents(means_of(report)), ks)],
            [rates_table({"micro": report.micro, "macro": report.macro, "weighted": report.weighted})],
            # Beside the figures at k, this mean would read as MAP@k.
            [
                Table(["mean AP by label"], [] if mean is None else [[percent(mean)]], n_labels=0),
                lowest(report, "AP", report.average_precision, n_rows),
                lowest(report, "F1", f1, n_rows),
            ],
        ],
        [*notes(report, ks)],
    )


def multilabel_document(report: MultilabelReport, own_notes: Iterable[str]) -> str:
    return multilabel_page(report, PAGE_ROWS).with_notes(own_notes).as_document()


def lowest(report: MultilabelReport, what: str, rates: Array | None, n_rows: int) -> Table:
    if rates is None:
        return Table([], [])
    names = names_of(report, highest(-rates, rates < 1, n_rows))
    return Table([f"lowest {what}", what], [[name, percent(rates[column])] for column, name in names.items()])


def notes(report: MultilabelReport, ks: list[int]) -> Iterator[str]:
    if trivial := [k for k in ks if k >= report.n_classes]:
        yield f"Recall at {trivial[0]} is trivial: it covers every label."
    if report.n_unlabeled:
        yield "The figures at each k leave out the samples that have no true label."
    if report.average_precision is not None and (n_absent := np.count_nonzero(np.isnan(report.average_precision))):
        yield f"The mean AP by label leaves out {counted(int(n_absent), 'label')} with no positive."
    if (threshold := report.options["threshold"]) is None:
        yield "Per-label precision, recall and F1 need a threshold or a score type."
    elif report.per_class is not None:
        yield f"For the micro, macro and weighted means, a score above {threshold:g} predicts its label."

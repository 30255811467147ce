"""The single-label report's page: how good the model is, where it fails, and what a careful reader would add."""

import itertools
from collections.abc import Iterable, Iterator

from toprank._display.page import Cell, Page, Table
from toprank._display.shared import PAGE_ROWS, RATE_TITLES, SCREEN_ROWS, names_of, rates_table, some_ks, title
from toprank._display.text import amount, counted, decimal, percent
from toprank._reports.single_label import AtK, Report

MIN_NOTED_TIE_RANGE = 0.00005  # less would not show in two decimals of a percentage


def single_label_page(report: Report, n_rows: int = SCREEN_ROWS) -> Page:
    by_k = {k: report.at(k) for k in some_ks({1, *report.ks}, n_rows)}
    failures = binary_tables(report) if report.n_classes == 2 else failure_tables(report, n_rows)
    return Page(
        title(report, counted(report.n_classes, "class", "classes"), unpredicted=report.n_unpredicted),
        [
            [accuracy_table(report, by_k)],
            [rates_table({"macro": report.macro, "weighted": report.weighted}), figures_table(report)],
            failures,
        ],
        [*notes(report, by_k)],
    )


def single_label_document(report: Report, with_plots: bool, own_notes: Iterable[str]) -> str:
    page = single_label_page(report, PAGE_ROWS).with_notes(own_notes)
    if not with_plots:
        return page.as_document()
    from toprank._display.plots import pictures

    return page.as_document(pictures(report))


def accuracy_table(report: Report, by_k: dict[int, AtK]) -> Table:
    rows = []
    for k, at_k in by_k.items():
        is_trivial = k >= report.n_classes and at_k.top_k_accuracy == 1
        interval = "" if is_trivial else " to ".join(map(percent, at_k.interval))
        others = at_k.macro_top_k_accuracy, at_k.majority_baseline, at_k.random_baseline
        rows.append([f"top-{k}", percent(at_k.top_k_accuracy), interval, *map(percent, others)])
    return Table(["", "accuracy", "95% interval", "by class", "majority", "random"], rows)


def figures_table(report: Report) -> Table:
    calibration = report.calibration
    figures = {"MCC": report.mcc, "MRR": report.mrr if report.n_classes > 2 else None}
    figures |= {} if calibration is None else {"ECE": calibration.ece, "log loss": calibration.log_loss}
    known = {name: decimal(value) for name, value in figures.items() if value is not None}
    return Table([*known], [[*known.values()]], n_labels=0)


def binary_tables(report: Report) -> list[Table]:
    negative, positive = names_of(report, range(2)).values()
    table = report.per_class
    cells = [
        [amount(count.item()) for count in row] for row in ((table.tp[0], table.fp[1]), (table.fp[0], table.tp[1]))
    ]
    rates: list[list[Cell]] = [[name, percent(getattr(table, rate)[1])] for rate, name in RATE_TITLES.items()]
    return [
        Table(["true \\ predicted", negative, positive], [[negative, *cells[0]], [positive, *cells[1]]]),
        Table(["positive class:", positive], rates),
    ]


def failure_tables(report: Report, n_rows: int) -> list[Table]:
    largest_k = max(report.ks)
    has_room = n_rows > SCREEN_ROWS and largest_k < report.n_classes
    pairs = report.most_confused(n_rows, as_columns=True) if report.options["confusion"] else []
    worst = [one for one in report.worst_classes(n_rows, as_columns=True) if one.recall < 1]
    misses = report.near_misses(n_rows, as_columns=True) if has_room else []
    name = names_of(report, [column for pair in pairs for column in pair[:2]] + [one[0] for one in (*worst, *misses)])
    return [
        Table(["most confused", "taken for", "times"], [[name[a], name[b], amount(n)] for a, b, n in pairs], 2),
        Table(["lowest recall", "recall", "of"], [[name[c], percent(recall), amount(n)] for c, recall, n in worst]),
        Table(
            ["near misses", "top-1", f"top-{largest_k}", "of"],
            [[name[c], percent(recall), percent(recall + gain), amount(n)] for c, gain, recall, n in misses],
        ),
    ]


def notes(report: Report, by_k: dict[int, AtK]) -> Iterator[str]:
    if trivial := [k for k in by_k if k >= report.n_classes]:
        yield f"Top-{trivial[0]} is trivial: it covers every class."
    telling = {k: at_k for k, at_k in by_k.items() if k < report.n_classes or k == 1}
    yield from itertools.islice(baseline_notes(telling), 1)
    if ranges := tie_ranges(report, telling):
        yield f"Ties could move {' and '.join(ranges)}; here they go to the lower index."
    if report.options["score_type"] and report.tie_range is not None and report.calibration is None:
        mixed = ", or some batches had one score a row and others two" if report.n_classes == 2 else ""
        yield f"There is no calibration: some scores are NaN{mixed}."
    if report.calibration and (n_rows := report.calibration.n_zero_probability):
        yield f"The log loss is infinite: {counted(n_rows, 'sample')} gave the true class probability 0."


def baseline_notes(by_k: dict[int, AtK]) -> Iterator[str]:
    for k, at_k in by_k.items():
        majority = at_k.majority_baseline
        guess = "the most frequent class" if k == 1 else f"the {k} most frequent classes"
        if at_k.top_k_accuracy <= majority * (1 + 1e-12):
            yield f"Top-{k} accuracy does not beat the majority baseline: guessing {guess} gets {percent(majority)}."
        elif at_k.interval[0] <= majority:
            yield f"Top-{k} accuracy's lead over the majority baseline could be chance: that is within its interval."


def tie_ranges(report: Report, by_k: dict[int, AtK]) -> list[str]:
    """The first two accuracies that ties could move, and MRR."""
    ranges: list[str] = []
    for k, at_k in by_k.items():
        low, high = at_k.tie_range or (0, 0)
        if len(ranges) < 2 and high - low >= MIN_NOTED_TIE_RANGE:
            ranges.append(f"top-{k} from {percent(low)} to {percent(high)}")
    low, high = report.mrr_tie_range or (0, 0)
    if report.n_classes > 2 and high - low >= MIN_NOTED_TIE_RANGE:
        ranges.append(f"MRR from {decimal(low)} to {decimal(high)}")
    return ranges

"""The single-label report's page: how good the model is, where it fails, and what a careful reader would add."""

from collections.abc import Iterable, Iterator

from toprank._display.page import Cell, Page, Table
from toprank._display.shared import PAGE_ROWS, SCREEN_ROWS, names_of, rates_table, some_ks, title
from toprank._display.text import amount, counted, decimal, percent
from toprank._evaluation.outcomes import RATES
from toprank._evaluation.report import Report

MIN_NOTED_TIE_RANGE = 0.00005  # less would not show in two decimals of a percentage


def single_label_page(report: Report, n_rows: int = SCREEN_ROWS) -> Page:
    ks = some_ks([*{1, *report.top_k_accuracy}], n_rows)
    failures = binary_tables(report) if report.n_classes == 2 else failure_tables(report, n_rows)
    return Page(
        title(report, counted(report.n_classes, "class", "classes"), unpredicted=report.n_unpredicted),
        [
            [accuracy_table(report, ks)],
            [rates_table({"macro": report.macro, "weighted": report.weighted}), figures_table(report)],
            failures,
        ],
        [*notes(report, ks)],
    )


def single_label_document(report: Report, with_plots: bool, own_notes: Iterable[str]) -> str:
    page = single_label_page(report, PAGE_ROWS).with_notes(own_notes)
    if not with_plots:
        return page.as_document()
    from toprank._display.plots import pictures

    return page.as_document(pictures(report))


def accuracy_table(report: Report, ks: list[int]) -> Table:
    rows = []
    for k, share, majority in zip(ks, report._shares(ks)[0].tolist(), report._majority_shares(ks), strict=True):
        low, high = report._interval_of(share)
        interval = "" if k >= report.n_classes and share == 1 else f"{percent(low)} to {percent(high)}"
        others = report._macro_share(k), majority, min(k / report.n_classes, 1)
        rows.append([f"top-{k}", percent(share), interval, *map(percent, others)])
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
    rates: list[list[Cell]] = [[rate.replace("f1", "F1"), percent(getattr(table, rate)[1])] for rate in RATES]
    return [
        Table(["true \\ predicted", negative, positive], [[negative, *cells[0]], [positive, *cells[1]]]),
        Table(["positive class:", positive], rates),
    ]


def failure_tables(report: Report, n_rows: int) -> list[Table]:
    pairs = report._confused_columns(n_rows) if report._settings.confusion else []
    worst = [row for row in report._worst_columns(n_rows) if row[1] < 1]
    near = report._near_columns(n_rows) if n_rows > SCREEN_ROWS and max(report._ks) < report.n_classes else []
    name = names_of(report, [column for pair in pairs for column in pair[:2]] + [row[0] for row in worst + near])
    return [
        Table(["most confused", "taken for", "times"], [[name[a], name[b], amount(n)] for a, b, n in pairs], 2),
        Table(["lowest recall", "recall", "of"], [[name[c], percent(recall), amount(n)] for c, recall, n in worst]),
        Table(
            ["near misses", "top-1", f"top-{max(report._ks)}", "of"],
            [[name[c], percent(recall), percent(recall + gain), amount(n)] for c, gain, recall, n in near],
        ),
    ]


def notes(report: Report, ks: list[int]) -> Iterator[str]:
    if trivial := [k for k in ks if k >= report.n_classes]:
        yield f"Top-{trivial[0]} is trivial: it covers every class."
    telling = [k for k in ks if k < report.n_classes] or [1]
    figures = list(zip(telling, report._shares(telling).T.tolist(), report._majority_shares(telling), strict=True))
    for k, (share, _, _), majority in figures:
        guess = "the most frequent class" if k == 1 else f"the {k} most frequent classes"
        if share <= majority * (1 + 1e-12):
            yield f"Top-{k} accuracy does not beat the majority baseline: guessing {guess} gets {percent(majority)}."
            break
        if report._interval_of(share)[0] <= majority:
            yield f"Top-{k} accuracy's lead over the majority baseline could be chance: that is within its interval."
            break
    moved = [(k, low, high) for k, (_, low, high), _ in figures if high - low >= MIN_NOTED_TIE_RANGE]
    ranges = [f"top-{k} from {percent(low)} to {percent(high)}" for k, low, high in moved[:2]]
    low, high = report.mrr_tie_range or (0, 0)
    if report.n_classes > 2 and high - low >= MIN_NOTED_TIE_RANGE:
        ranges.append(f"MRR from {decimal(low)} to {decimal(high)}")
    if ranges:
        yield f"Ties could move {' and '.join(ranges)}; here they go to the lower index."
    if report._settings.score_type and report.tie_range is not None and report.calibration is None:
        mixed = ", or some batches had one score a row and others two" if report.n_classes == 2 else ""
        yield f"There is no calibration: some scores are NaN{mixed}."
    if report.calibration and (n_rows := report.calibration.n_zero_probability):
        yield f"The log loss is infinite: {counted(n_rows, 'sample')} gave the true class probability 0."

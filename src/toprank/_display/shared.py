"""The parts that the reports' pages have in common."""

from collections import Counter
from collections.abc import Iterable, Mapping

from toprank._display.page import Name, Table
from toprank._display.text import counted, percent, shortened
from toprank._metrics.outcomes import RATES, Averages
from toprank._reports.snapshot import Snapshot

SCREEN_ROWS, PAGE_ROWS = 5, 15
RATE_TITLES = {rate: rate for rate in RATES} | {"f1": "F1"}


def title(report: Snapshot, classes: str | None, rows: tuple[str, str] = ("sample", "samples"), **others: int) -> str:
    extras = [f"{number:,} {what}" for what, number in {"ignored": report.n_ignored, **others}.items() if number]
    samples = counted(report.n_samples, *(f"weighted {word}" if report.is_weighted else word for word in rows))
    return samples + (f", {classes}" if classes else "") + (f" ({', '.join(extras)})" if extras else "")


def names_of(report: Snapshot, columns: Iterable[int]) -> dict[int, Name]:
    """Names that read the same, whole or cut short, are tagged with their column."""
    names = {column: report.name_of(column) for column in columns}
    times = Counter(map(shortened, names.values()))
    return {column: Name(name, f" #{column}" * (times[shortened(name)] > 1)) for column, name in names.items()}


def some_ks(ks: Iterable[int], n_rows: int) -> list[int]:
    """The smallest that fit, and the largest."""
    ks = sorted(ks)
    return ks if len(ks) <= n_rows else [*ks[: n_rows - 1], ks[-1]]


def rates_table(averages: Mapping[str, Averages | None]) -> Table:
    rows = [[name, *map(percent, means.to_dict().values())] for name, means in averages.items() if means is not None]
    return Table(["", *RATE_TITLES.values()], rows)

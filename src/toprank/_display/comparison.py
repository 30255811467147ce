"""The page of a comparison between models."""

from typing import TYPE_CHECKING

from toprank._display.page import Cell, Name, Page, Table
from toprank._display.text import counted, percent, shortened

if TYPE_CHECKING:
    from toprank._reports.comparison import Comparison

MAX_P_VALUE = 0.05


def comparison_page(comparison: "Comparison") -> Page:
    rows: list[list[Cell]] = []
    names = [shortened(name) for name in comparison.accuracy]
    for place, (name, accuracy) in enumerate(comparison.accuracy.items()):
        low, high = comparison.difference_interval[name]
        tested = [
            f"{comparison.difference[name]:+.2%}",
            f"{low:+.2%} to {high:+.2%}",
            f"{comparison.p_value[name]:.2g}",
        ]
        shown = Name(str(name), f" #{place + 1}" * (names.count(names[place]) > 1))
        rows.append([shown, percent(accuracy), *(["baseline", "", ""] if name == comparison.baseline else tested)])
    table = Table(["model", "accuracy", "difference", "95% interval", "p"], rows)
    title = f"Top-{comparison.k} accuracy on {counted(comparison.n_samples, 'sample')}"
    return Page(title, [[table]], [verdict(comparison)])


def verdict(comparison: "Comparison") -> str:
    """Names a winner only if each test that it took part in bears its lead out."""
    best, baseline = comparison.best, comparison.baseline
    tested = [name for name in comparison.accuracy if name != baseline] if best == baseline else [best]
    for name in tested:
        # Ties count in the difference but not in the test, so the two can point opposite ways.
        agree = comparison.difference[name] * (comparison.n_fixed[name] - comparison.n_broken[name]) > 0
        if comparison.p_value[name] > MAX_P_VALUE or not agree:
            return "No model is clearly ahead: the lead could come from chance, or from how ties fall."
    untested = best != baseline and len(comparison.accuracy) > 2
    return f"The best is {shortened(best, 60)}{', though it was tested against the baseline alone' * untested}."

"""The page of a comparison between models."""

from typing import TYPE_CHECKING

from toprank._display.page import Cell, Name, Page, Table
from toprank._display.text import counted, percent, shortened

if TYPE_CHECKING:
    from toprank._compare import Comparison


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
    verdict = f"The best is {shortened(comparison.best, 60)}"
    if comparison.best != comparison.baseline and comparison.p_value[comparison.best] >= 0.05:
        verdict += ", but its lead over the baseline could be chance"
    table = Table(["model", "accuracy", "difference", "95% interval", "p"], rows)
    return Page(f"Top-{comparison.k} accuracy on {counted(comparison.n_samples, 'sample')}", [[table]], [f"{verdict}."])

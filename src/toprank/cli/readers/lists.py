"""Lists of numbers in one cell of text, as Python and NumPy print them: [0.1, 0.9] or [0.1 0.9]."""

import contextlib
from collections.abc import Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from toprank.cli.readers.base import MISSING, NUMBER
from toprank.cli.readers.cells import matches, refuse, without_missing

_LIST = rf"\[\s*(?:(?:{NUMBER.pattern}|\.\.\.)(?:[,\s]+(?:{NUMBER.pattern}|\.\.\.))*)?\s*\]"


def are_lists(cells: Sequence[str]) -> bool:
    first = next((cell for cell in cells if cell not in MISSING), "")
    return first.startswith("[") and bool(matches(pa.array([first]), _LIST).true_count)


def parse_lists(cells: Any) -> Any:
    cells = without_missing(cells)
    abbreviated = "its list was abbreviated with '...' when it was saved; save it again with .tolist(), or as Parquet"
    refuse(pc.match_substring(cells, "..."), cells, abbreviated)
    refuse(pc.invert(matches(cells, _LIST)), cells, "{} is not a list of numbers, as the first is; correct it")
    spaced = pc.utf8_trim(pc.replace_substring(cells, ",", " "), "[] \t\n")
    lists = pc.if_else(pc.equal(spaced, ""), pa.scalar([], pa.list_(pa.string())), pc.ascii_split_whitespace(spaced))
    with contextlib.suppress(pa.ArrowInvalid):
        return lists.cast(pa.list_(pa.int64()))
    return lists.cast(pa.list_(pa.float64()))


def first_lists(cells: Sequence[str]) -> list[Any]:
    """A fault in a list matters only if its column is read, so here it is passed over."""
    words = (None if cell in MISSING else cell.strip("[]").replace(",", " ").split() for cell in cells)
    return [
        row and [int(word) if word.lstrip("-").isdigit() else float(word) for word in filter(NUMBER.fullmatch, row)]
        for row in words
    ]

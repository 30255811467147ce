"""From Arrow's arrays to tidy text, lists and numbers, whichever format they came from."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toprank.cli.readers.base import MISSING, NUMBER, tidy


class CellError(Exception):
    """A fault at a position of an array. The table that made the array knows its line and column."""

    def __init__(self, position: int, problem: str) -> None:
        self.position, self.problem = position, problem


def refuse(is_wrong: Any, cells: Any, problem: str) -> None:
    """`problem` may have a {} for the first wrong cell."""
    if (position := pc.index(is_wrong, True).as_py()) >= 0:
        raise CellError(position, problem.format(repr(str(cells[position].as_py())[:40])))


def matches(cells: Any, pattern: str) -> Any:
    return pc.match_substring_regex(cells, f"^(?:{pattern})$")


def tidied(cells: Any) -> Any:
    if pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        return pc.utf8_trim_whitespace(cells)
    coded = cells.dictionary_encode()
    return pa.array(map(tidy, coded.dictionary.to_pylist()), pa.string()).take(coded.indices)


def without_missing(cells: Any) -> Any:
    return pc.if_else(pc.is_in(cells, pa.array(MISSING)), None, cells)


def is_list(kind: Any) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def parse_numbers(cells: Any) -> Any:
    try:
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        cells = without_missing(cells)
    for word, digit in (("true", "1"), ("false", "0")):
        cells = pc.if_else(pc.equal(pc.ascii_lower(cells), word), digit, cells)
    cure = "correct it, or leave its column out of the scores with --drop-column or --score-columns"
    refuse(pc.invert(matches(cells, NUMBER.pattern)), cells, f"{{}} is not a number; {cure}")
    return cells.cast(pa.float64())


def to_numbers(values: Any, shape: tuple[int, ...] = ()) -> Any:
    """A NumPy array of (rows, *shape), where `shape` is that of each row's list."""
    if shape:
        is_ragged = pc.not_equal(values.value_lengths(), shape[0])
        refuse(is_ragged, values, f"its list is not as long as the first, of {shape[0]:,}")
        present = np.flatnonzero(values.is_valid())
        try:
            items = to_numbers(values.flatten(), shape[1:]).reshape(len(present), *shape)
        except CellError as error:
            raise CellError(present[error.position // shape[0]], error.problem) from None
        if not values.null_count:
            return items
        rows = np.full((len(values), *shape), np.nan, np.result_type(items, np.float16))
        rows[present] = items
        return rows
    if pa.types.is_string(values.type):
        values = parse_numbers(values)
    elif pa.types.is_boolean(values.type):
        values = values.cast(pa.uint8())
    elif pa.types.is_decimal(values.type) or pa.types.is_null(values.type):
        values = values.cast(pa.float64())
    elif not (pa.types.is_integer(values.type) or pa.types.is_floating(values.type)):
        raise CellError(0, f"it holds {values.type}, not numbers; leave it out with --drop-column or --score-columns")
    return values.to_numpy(zero_copy_only=False)


def joined(chunks: list[Any]) -> Any:
    """One column, in a type that holds every chunk."""
    return pa.concat_tables([pa.table({"": chunk}) for chunk in chunks], promote_options="permissive").column(0)

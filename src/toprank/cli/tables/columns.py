"""One column of a table: where it is, and what its name and its first values allow it to be."""

import re
from typing import Any, Literal

from toprank.cli.messages import InputError, listing
from toprank.cli.readers.base import MISSING, NUMBER, Arrays, Table

ID_NAME = re.compile(r"|(?i:(.*[ _.-])?(u{0,2}id|idx|index)|level_\d+)|.*[a-z](I[Dd]|Idx|Index)")
LABEL_NAME = re.compile(r"(true[ _]?)?(labels?|targets?|class(es)?|names?)([ _]names?)?|y|y_true|truth", re.IGNORECASE)
BOOLEANS = {"true": 1, "false": 0}


def find(table: Table | Arrays, name: str) -> list[int]:
    """A flag may name a column in another case."""
    exact = [column for column, own in enumerate(table.names) if own == name]
    return exact or [column for column, own in enumerate(table.names) if own.casefold() == name.casefold()]


def position(table: Table, name: str) -> int:
    found = find(table, name)
    if not found:
        raise InputError(f"{table.path}: it has no column {name!r}; it has {listing(table.names)}")
    if len(found) > 1:
        raise InputError(f"{table.path}: it has more than one column {name!r}; rename them")
    return found[0]


def number(cell: Any) -> int | float | None:
    if not isinstance(cell, str):
        return cell if isinstance(cell, int | float) else float(cell) if hasattr(cell, "__float__") else None
    if not NUMBER.fullmatch(cell):
        return BOOLEANS.get(cell.lower())
    return int(cell) if cell.lstrip("+-").isdigit() else float(cell)


def first_numbers(table: Table, column: int) -> list[float]:
    return [value for value in map(number, table.head[column]) if value is not None and value == value]


def kind_of(table: Table, column: int) -> Literal["lists", "text", "whole", "fractions"]:
    """The first rows can show that a column has fractions. That it is whole, only all its rows can."""
    cells = [cell for cell in table.head[column] if cell is not None and cell not in MISSING]
    if any(isinstance(cell, list) for cell in cells):
        return "lists"
    if 2 * sum(number(cell) is None for cell in cells) > len(cells):
        return "text"
    values = first_numbers(table, column)
    return "whole" if values and all(value % 1 == 0 for value in values) else "fractions"


def is_binary(table: Table, column: int) -> bool:
    return {*first_numbers(table, column)} <= {0, 1}


def starts_distinct(table: Table, column: int) -> bool:
    return len(set(table.head[column])) == len(table.head[column])


def is_plainly_an_id(table: Table, column: int) -> bool:
    """A class may be called "id", or have no name, but then its scores have fractions or repeat."""
    if not ID_NAME.fullmatch(table.names[column]):
        return False
    kind = kind_of(table, column)
    return kind == "text" or (kind == "whole" and starts_distinct(table, column))

"""What the first rows of a CSV file say about it: its title, its header and its decimal mark."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from toprank.cli.messages import InputError
from toprank.cli.readers.base import Reading
from toprank.cli.readers.lines import NUMBER, is_header

INTEGER = re.compile(r"[-+]?\d+", re.ASCII)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Layout:
    header: list[str] | None
    rows: list[list[str]]  # the first rows of data
    n_skipped: int  # rows before them
    width: int


def find_layout(path: Path, rows: list[list[str]], how: Reading) -> Layout:
    """`rows` are the first that are not blank."""
    if not rows:
        raise InputError(f"{path}: it is empty")
    # Of two widths that are as common, a title's comes first and a cut-off row's is the smaller.
    width = max(Counter(map(len, rows)).items(), key=lambda pair: pair[::-1])[0]
    start = 0
    while start < len(rows) - 1 and may_be_title(rows[start], width):
        start += 1
    first, rest = rows[start], [row for row in rows[start + 1 :] if len(row) == width]
    if has_header(path, first, rest, how):
        return Layout(first + [""] * (width - len(first)), rest, start + 1, width)
    if start and len(rows[start - 1]) == width - 1 > 1 and all(rows[start - 1]) and how.header is not False:
        return Layout(["", *rows[start - 1]], [first, *rest], start, width)  # R names no column for its row names
    # With no header below it, a line that holds a number is more likely data that lacks some cells.
    start = next((place for place in range(start) if any(map(NUMBER.fullmatch, rows[place]))), start)
    return Layout(None, [row for row in rows[start:] if len(row) == width], start, width)


def may_be_title(row: list[str], width: int) -> bool:
    is_short = len(row) != width or (width > 1 and not any(row[1:]))
    return is_short and not NUMBER.fullmatch(row[0])


def has_header(path: Path, first: list[str], rest: list[list[str]], how: Reading) -> bool:
    if how.header is not None:
        return how.header
    if any(
        name.casefold() in map(str.casefold, first) and not NUMBER.fullmatch(name)
        for name in (*how.named, *how.drop_column)
    ):
        return True
    if any(NUMBER.fullmatch(cell) and not INTEGER.fullmatch(cell) for cell in first):
        return False
    columns = [
        [cell, *(row[column] for row in rest)] for column, cell in enumerate(first) if not rest or column < len(rest[0])
    ]
    if any(is_header(column, None) for column in columns if column[0]) or (first[0] == "" and counts_up(first[1:])):
        return True
    if any(cell and not NUMBER.fullmatch(cell) for cell in first):
        # A name above text, or above a column with a gap.
        return any(not NUMBER.fullmatch(top) and any(map(NUMBER.fullmatch, below)) for top, *below in columns if top)
    numbers = [cell for cell in first if cell]
    if len(numbers) < 2 or len(set(numbers)) < len(numbers) or not all(map(INTEGER.fullmatch, numbers)):
        return False
    all_whole = [all(INTEGER.fullmatch(cell) for cell in row if cell) for row in rest]
    if counts_up(numbers) and rest and not any(all_whole):
        return True
    if counts_up(numbers) or not any(all_whole):
        raise InputError(
            f"{path}: its first row ({', '.join(numbers[:4])}) could be names or data; pass --header or --no-header"
        )
    return False


def counts_up(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return bool(filled) and any(filled == [str(start + n) for n in range(len(filled))] for start in (0, 1))


def find_decimal(path: Path, layout: Layout, delimiter: str, how: Reading) -> str:
    if how.decimal is not None:
        return how.decimal
    cells = [cell for row in layout.rows for cell in row]
    if delimiter == "," and how.delimiter is None and layout.header is None and layout.width == 2:
        are_digits = all(INTEGER.fullmatch(whole) and fraction.isdigit() for whole, fraction in layout.rows)
        if are_digits and not set(cells) <= {"0", "1"}:
            raise InputError(
                f"{path}: {','.join(layout.rows[0])} could be two columns, or one number with a decimal comma; "
                "pass --delimiter ',' for two, or --delimiter ';' for one"
            )
    numbers = [cell for cell in cells if NUMBER.fullmatch(cell)]
    with_comma = [cell for cell in numbers if "," in cell]
    if with_comma and all(map(_GROUPED.fullmatch, with_comma)):
        raise InputError(
            f"{path}: the comma in {with_comma[0]} could mark decimals or thousands; for decimals, pass --decimal ,"
        )
    return "," if with_comma or (delimiter == ";" and not any("." in cell for cell in numbers)) else "."

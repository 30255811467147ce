"""What the first rows of a CSV file say about it: its title, its header and its decimal mark."""

import itertools
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from toprank.cli.messages import InputError
from toprank.cli.readers.base import Reading
from toprank.cli.readers.lines import NUMBER, is_header, is_value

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
    start = count_titles(rows, width, how)
    first, rest = rows[start], [row for row in rows[start + 1 :] if len(row) == width]
    if has_header(path, first, rest, how):
        # np.savetxt writes its header as a comment.
        return Layout([first[0].removeprefix("# "), *first[1:], *[""] * (width - len(first))], rest, start + 1, width)
    if start and len(rows[start - 1]) == width - 1 > 1 and all(rows[start - 1]) and how.header is not False:
        row_names = [row[0] for row in (first, *rest)]
        if len(set(row_names)) == len(row_names) and not any(map(is_fraction, row_names)):
            return Layout(["", *rows[start - 1]], [first, *rest], start, width)  # R names no column for its row names
        raise InputError(
            f"{path}: the line above its data has {width - 1} cells, but the data have {width}; "
            "if that line is a title, pass --no-header"
        )
    # With no header below it, a line that holds a number is more likely data that lacks some cells.
    start = next((place for place in range(start) if any(map(NUMBER.fullmatch, rows[place]))), start)
    return Layout(None, [row for row in rows[start:] if len(row) == width], start, width)


def count_titles(rows: list[list[str]], width: int, how: Reading) -> int:
    def is_all_text(row: list[str]) -> bool:
        return len(row) == width and all(cell and not is_value(cell) for cell in row)

    for start, (row, following) in enumerate(itertools.pairwise(rows)):
        is_short = len(row) != width or (width > 1 and not any(row[1:]))
        # One that is as wide as the table shows by the header below it.
        is_above_header = not names_a_column(row, how) and (
            names_a_column(following, how) or (is_all_text(following) and all(map(is_value, rows[-1])))
        )
        if is_fraction(row[0]) or not (is_short or (is_above_header and not any(map(is_fraction, row)))):
            return start
    return len(rows) - 1


def is_fraction(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) and not INTEGER.fullmatch(cell))


def names_a_column(row: list[str], how: Reading) -> bool:
    named = {name.casefold() for name in (*how.named, *how.drop_column) if not NUMBER.fullmatch(name)}
    return not named.isdisjoint(map(str.casefold, row))


def has_header(path: Path, first: list[str], rest: list[list[str]], how: Reading) -> bool:
    if how.header is not None or names_a_column(first, how):
        return how.header is not False
    if len(first) > 2 and counts_up([cell.removesuffix(".0") for cell in first]) and first[-1].endswith(".0"):
        raise ambiguous_header(path, first)
    if any(map(is_fraction, first)):
        return False
    columns = [column for column in zip(first, *rest, strict=False) if column[0]]
    if any(is_header([*column], None) for column in columns) or (first[0] == "" and counts_up(first[1:])):
        return True
    if not all(is_value(top) for top, *_ in columns):
        # A name above a column of numbers that has a gap.
        return any(not is_value(top) and any(map(is_value, below)) for top, *below in columns)
    numbers = [top for top, *_ in columns]
    if len(numbers) < 2 or len(set(numbers)) < len(numbers) or not all(map(INTEGER.fullmatch, numbers)):
        return False
    all_whole = [all(INTEGER.fullmatch(cell) for cell in row if cell) for row in rest]
    if counts_up(numbers) and rest and not any(all_whole):
        return True
    if counts_up(numbers) or not all(all_whole):
        raise ambiguous_header(path, numbers)
    return False


def ambiguous_header(path: Path, cells: list[str]) -> InputError:
    return InputError(
        f"{path}: its first row ({', '.join(cells[:4])}) could be names or data; pass --header or --no-header"
    )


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

"""What the first rows of a text file say about it: its title, its header and its decimal mark."""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from toprank.cli.messages import InputError
from toprank.cli.readers.base import MISSING, NUMBER, Dialect

_MAX_TITLES = 4
_INTEGER = re.compile(r"[-+]?[0-9]+")
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2},[0-9]{3}")
_LABEL_NAME = re.compile(r"(true[ _]?)?(labels?|targets?|class(es)?|names?)([ _]names?)?|y|y_true|truth")
_OTHER_NAME = re.compile(r"(.*_)?(id|index|file(name)?|path|label|pred(icted|ictions?)?)|image")


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell.replace(",", ".")))


def is_fraction(cell: str) -> bool:
    return is_number(cell) and not _INTEGER.fullmatch(cell)


def is_value(cell: str) -> bool:
    """Whether it is something other than a name."""
    is_list = cell.startswith("[") and is_number(cell[1:].lstrip()[:2].strip(",] ") + "0")
    return cell in MISSING or cell.lower() in ("true", "false") or is_number(cell) or is_list


def usual_width(widths: Iterable[int]) -> int:
    """Of two that are as common, a title's or a cut-off row's is the smaller."""
    counts = Counter(widths)
    return int(max(counts, key=lambda width: (counts[width], width), default=1))


def find_header(path: Path, rows: list[list[str]], dialect: Dialect) -> tuple[list[str] | None, int]:
    """The columns' names, and the number of rows above the data. `rows` are the first that are not blank."""
    width = usual_width(map(len, rows))
    start = count_titles(rows, width, dialect)
    table = [rows[start], *(row for row in rows[start + 1 :] if len(row) == width)]
    if has_header(path, table, dialect):
        first, *others = rows[start]
        return [first.removeprefix("# "), *others], start + 1  # np.savetxt writes its header as a comment
    above = rows[start - 1] if start and dialect.header is not False else []
    if len(above) == width + 1 and len(names := [cell for cell in above if cell not in ("#", "")]) == width > 1:
        return names, start  # after a comment's mark, or before a trailing delimiter
    if len(above) == width - 1 and all(above) and (width > 2 or holds_known_name([above, *table], dialect)):
        row_names = [row[0] for row in table]
        if width == 2 and dialect.delimiter is None and all(map(str.isdigit, (cell for row in table for cell in row))):
            raise InputError(
                f"{path}: {table[0]} could be a row's name and its value, or one number with a decimal comma; "
                "pass --delimiter with the file's own for two cells, or --delimiter ';' for one"
            )
        if not any(row[-1] for row in table):
            return above, start  # the data alone have a trailing delimiter
        if len(set(row_names)) == len(row_names) and not any(map(is_fraction, row_names)):
            return ["", *above], start  # R names no column for its row names
        raise InputError(
            f"{path}: the line above its data has {width - 1} cells, but the data have {width}; "
            "if that line is a title, pass --no-header"
        )
    # With no header below it, a line that holds a number, or one of two cells, is more likely data with a gap.
    is_data = (any(map(is_number, row)) or len(row) == width <= 2 for row in rows[:start])
    return None, next((place for place, found in enumerate(is_data) if found), start)


def count_titles(rows: list[list[str]], width: int, dialect: Dialect) -> int:
    if width == 1 and ["label"] in rows[:_MAX_TITLES]:
        return rows.index(["label"])
    for start, row in enumerate(rows[:-1]):
        following, *data = rows[start + 1 :]
        is_short = len(row) != width or (any(rows[-1][1:]) and not any(row[1:]))
        # One that is as wide as the table shows by the header below it.
        are_names = len(set(following)) == width > 1 and not any(map(is_value, following))
        is_above_header = not holds_known_name([row], dialect) and (
            holds_known_name([following, *data], dialect)
            or (are_names and data and all(is_value(cell) for cells in data for cell in cells))
        )
        if is_fraction(row[0]) or not (is_short or (is_above_header and not any(map(is_fraction, row)))):
            return start
    return len(rows) - 1


def holds_known_name(rows: list[list[str]], dialect: Dialect) -> bool:
    """Whether the first row does. Where more such names stand below it, they are labels."""
    names = {name for name in dialect.known_names if name and not is_number(name)}
    folded = {name.casefold() for name in names}
    return any(
        top.casefold() in folded and top not in below and names.isdisjoint(below)
        for top, *below in zip(*(row for row in rows if len(row) >= len(rows[0])), strict=False)
    )


def names_columns(table: list[list[str]], dialect: Dialect) -> bool:
    """Whether the first row holds a name that the flags give, or one that columns often have."""
    first, *rest = table
    usual = [_LABEL_NAME, _OTHER_NAME] if len(first) > 1 else [_LABEL_NAME]
    is_usual = any(pattern.fullmatch(cell.lower()) for pattern in usual for cell in first)
    recurs = any(set(filter(None, first)).intersection(row) for row in rest)
    return holds_known_name(table, dialect) or (is_usual and not recurs and not any(map(is_number, first)))


def has_header(path: Path, table: list[list[str]], dialect: Dialect) -> bool:
    first, *rest = table
    if dialect.header is not None or names_columns(table, dialect):
        return dialect.header is not False
    if len(first) > 2 and counts_up([cell.removesuffix(".0") for cell in first]) and first[-1].endswith(".0"):
        raise ambiguous_header(path, first)
    if any(map(is_fraction, first)):
        return False
    if first[0] == "" and (counts_up(first[1:]) or (len(first) > 1 and counts_up([row[0] for row in rest]))):
        return True  # pandas names no column for its index
    if not all(map(is_value, first)):
        columns = zip(*table, strict=False)
        return any(not is_value(top) and holds_values(below) and top not in below for top, *below in columns)
    numbers = [cell for cell in first if cell]
    if len(numbers) < 2 or len(set(numbers)) < len(numbers) or not all(map(_INTEGER.fullmatch, numbers)):
        return False
    has_fractions = [any(map(is_fraction, row)) for row in rest]
    if counts_up(numbers) and rest and all(has_fractions):
        return True
    if counts_up(numbers) or any(has_fractions):
        raise ambiguous_header(path, numbers)
    return False


def holds_values(column: list[str]) -> bool:
    """Labels may mix words with whole numbers, but a column with a fraction holds numbers, and perhaps a slip."""
    return any(map(is_fraction, column)) or (any(cell not in MISSING for cell in column) and all(map(is_value, column)))


def ambiguous_header(path: Path, cells: list[str]) -> InputError:
    return InputError(
        f"{path}: its first row ({', '.join(cells[:4])}) could be names or data; pass --header or --no-header"
    )


def counts_up(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return bool(filled) and any(filled == [str(start + n) for n in range(len(filled))] for start in (0, 1))


def check_two_columns(path: Path, rows: list[list[str]]) -> None:
    """For rows that were split at commas, with no header or flag to say that they should be."""
    are_digits = all(len(row) == 2 and _INTEGER.fullmatch(row[0]) and row[1].isdigit() for row in rows)
    if are_digits and not {cell for row in rows for cell in row} <= {"0", "1"}:
        raise InputError(
            f"{path}: {','.join(rows[0])} could be two columns, or one number with a decimal comma; "
            "pass --delimiter ',' for two, or --delimiter ';' for one"
        )


def find_decimal(path: Path, rows: list[list[str]], delimiter: str) -> str:
    with_comma = [cell for row in rows for cell in row if "," in cell and is_number(cell)]
    n_with_point = sum("." in cell and is_number(cell) for row in rows for cell in row)
    if n_with_point >= max(1, len(with_comma)):
        return "."
    if with_comma and all(map(_GROUPED.fullmatch, with_comma)):
        raise InputError(
            f"{path}: the comma in {with_comma[0]} could mark decimals or thousands; for decimals, pass --decimal ,"
        )
    return "," if with_comma or delimiter == ";" else "."

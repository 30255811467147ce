"""The one sniffer: of the ways in which a file could be written, it takes that which makes the neatest table."""

import itertools
from pathlib import Path

from toprank.cli.readers.base import Dialect
from toprank.cli.readers.layout import holds_known_name, is_value, names_columns, usual_width
from toprank.cli.readers.lists import are_lists
from toprank.cli.readers.syntax import ONE_COLUMN, Syntax, open_text, read_piece

_SAMPLE_LINES, _MIN_SAMPLE_LINES, _SAMPLE_CHARS = 200, 5, 1 << 18


def sniff(path: Path, dialect: Dialect) -> Syntax:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    with open_text(path, dialect.encoding) as file:
        filled = filter(str.strip, file)
        lines = [*itertools.islice(filled, _MIN_SAMPLE_LINES)]
        lines += itertools.islice(filled, min(_SAMPLE_LINES, _SAMPLE_CHARS // max(map(len, lines), default=1)))
    sample = "".join(lines).removesuffix("\n") + "\n"

    if dialect.delimiter or suffix == ".tsv":
        syntax = neatest(sample, dialect.delimiter or "\t")
    elif are_lists([line.strip() for line in lines[-1:]]):
        syntax = Syntax(ONE_COLUMN)
    else:
        # Of two that are as neat, the earlier is the less likely to be part of a cell.
        candidates = [neatest(sample, delimiter) for delimiter in "\t;|, " if delimiter in sample]
        tables = [syntax for syntax in candidates if is_table(sample, syntax, suffix, dialect)]
        default = neatest(sample, ONE_COLUMN)
        syntax = min(tables, key=lambda syntax: (syntax.delimiter == " ", untidiness(sample, syntax)), default=default)

    is_plain_list = suffix == ".txt" and syntax.delimiter == ONE_COLUMN and any(line[0] != '"' for line in lines)
    if is_plain_list or (syntax.delimiter == "\t" and suffix != ".csv" and has_lone_quote(path, dialect, syntax)):
        return Syntax(syntax.delimiter)
    return syntax


def neatest(sample: str, delimiter: str) -> Syntax:
    escapes = ("", "\\") if "\\" in sample else ("",)
    double, single = ([Syntax(delimiter, quote, escape) for escape in escapes] for quote in "\"'")
    # An apostrophe is too common to be a quote, unless each cell that starts with one also ends with one.
    candidates = double + [syntax for syntax in single if "'" in sample and syntax.has_simple_quotes(sample)]
    return min(candidates, key=lambda syntax: untidiness(sample, syntax))


def rows_of(sample: str, syntax: Syntax) -> list[list[str]]:
    rows = ([cell.strip() for cell in row] for row in syntax.reader(sample.split("\n")))
    return [*filter(any, rows)]


def untidiness(sample: str, syntax: Syntax) -> tuple[int, int, bool]:
    """The rows of an unusual width, the cells left with a quote or an escape, and whether a quote is out of place."""
    rows = rows_of(sample, syntax)
    width = usual_width(map(len, rows))
    n_left_over = sum(cell.startswith(('"', "'")) or '\\"' in cell for row in rows for cell in row)
    return sum(len(row) != width for row in rows), n_left_over, not syntax.has_simple_quotes(sample)


def is_table(sample: str, syntax: Syntax, suffix: str, dialect: Dialect) -> bool:
    """A label may hold spaces, and in a .txt commas too, so there an even width is not enough."""
    rows = rows_of(sample, syntax)
    width = usual_width(map(len, rows))
    if width == 1 or syntax.delimiter == "\t" or (suffix != ".txt" and syntax.delimiter != " "):
        return width > 1
    table = [row for row in rows if len(row) == width]
    n_numeric = sum(all(map(is_value, column)) for column in zip(*table[2:] or table[-1:], strict=True))
    has_numbers = n_numeric > (width / 2 if syntax.delimiter == " " else 0)
    has_quotes = sample.count(syntax.quote) >= 2 * len(table) and not any(untidiness(sample, syntax)[1:])
    has_names = names_columns(table, dialect) or holds_known_name(rows[:2], dialect)  # R's are one short
    return has_numbers or has_quotes or (suffix == ".txt" and has_names and 2 * len(table) > len(rows))


def has_lone_quote(path: Path, dialect: Dialect, syntax: Syntax) -> bool:
    with open_text(path, dialect.encoding) as file:
        return not all(map(syntax.has_simple_quotes, iter(lambda: read_piece(file), "")))

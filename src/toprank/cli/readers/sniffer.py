"""The one sniffer: of the ways in which a file could be written, it takes that which makes the neatest table."""

import dataclasses
import itertools
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toprank.cli.readers.base import Dialect
from toprank.cli.readers.layout import holds_known_name, is_value, names_columns, usual_width
from toprank.cli.readers.lists import are_lists
from toprank.cli.readers.syntax import ONE_COLUMN, Syntax, lines_of, open_text, read_piece

_SAMPLE_LINES, _MIN_SAMPLE_LINES, _SAMPLE_CHARS = 200, 5, 1 << 18


def sniff(path: Path, dialect: Dialect) -> Syntax:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    with open_text(path, dialect.encoding) as file:
        filled = filter(str.strip, file)
        lines = [*itertools.islice(filled, _MIN_SAMPLE_LINES)]
        lines += itertools.islice(filled, min(_SAMPLE_LINES, _SAMPLE_CHARS // max(map(len, lines), default=1)))
    sample = "".join(lines).replace("\0", "").removesuffix("\n") + "\n"

    if dialect.delimiter or suffix == ".tsv":
        syntax = neatest(sample, dialect.delimiter or "\t")
    elif are_lists(pa.array(map(str.strip, lines[-1:]), pa.string())):
        syntax = Syntax(ONE_COLUMN)
    else:
        # Of two that are as neat, the earlier is the less likely to be part of a cell.
        candidates = [neatest(sample, delimiter) for delimiter in "\t;|, " if delimiter in sample]
        tables = [syntax for syntax in candidates if is_table(sample, syntax, suffix, dialect)]
        default = neatest(sample, ONE_COLUMN)
        syntax = min(tables, key=lambda syntax: (syntax.delimiter == " ", untidiness(sample, syntax)), default=default)

    is_plain_list = suffix == ".txt" and syntax.delimiter == ONE_COLUMN and any(line[0] != '"' for line in lines)
    if is_plain_list or (syntax.delimiter == "\t" and suffix != ".csv" and has_lone_quote(path, dialect, syntax)):
        return dataclasses.replace(syntax, quote="")
    return syntax


def neatest(sample: str, delimiter: str) -> Syntax:
    quotes = "\"'" if "'" in sample else '"'
    escapes = (False, True) if "\\" in sample else (False,)
    candidates = [Syntax(delimiter, quote, has_escapes) for quote in quotes for has_escapes in escapes]
    return min(candidates, key=lambda syntax: untidiness(sample, syntax))


def untidiness(sample: str, syntax: Syntax) -> tuple[int, int]:
    """The number of rows of an unusual width, and of cells that are left with a quote or an escape."""
    rows = syntax.parse(sample)
    widths = rows.widths[~rows.is_blank]
    is_left_over = pc.match_substring_regex(rows.cells, r"""^["']|\\["']""")
    return int(np.sum(widths != usual_width(widths))), is_left_over.true_count


def is_table(sample: str, syntax: Syntax, suffix: str, dialect: Dialect) -> bool:
    """A label may hold spaces, and in a .txt commas too, so there an even width is not enough."""
    rows = syntax.parse(sample)
    width = usual_width(rows.widths[~rows.is_blank])
    if width == 1 or syntax.delimiter == "\t" or (suffix != ".txt" and syntax.delimiter != " "):
        return width > 1
    table = rows[(rows.widths == width) & ~rows.is_blank].to_lists()
    n_numeric = sum(all(map(is_value, column)) for column in zip(*table[2:] or table[-1:], strict=True))
    has_numbers = n_numeric > (width / 2 if syntax.delimiter == " " else 0)
    has_quotes = sample.count(syntax.quote) >= 2 * len(table) and not untidiness(sample, syntax)[1]
    has_names = names_columns(table, dialect) or holds_known_name(rows[:2].to_lists(), dialect)  # R's are one short
    return has_numbers or has_quotes or (suffix == ".txt" and has_names and 2 * len(table) > len(rows))


def has_lone_quote(path: Path, dialect: Dialect, syntax: Syntax) -> bool:
    """Whether any line of the whole file has quotes that do not pair up."""
    with open_text(path, dialect.encoding) as file:
        while text := read_piece(file):
            if syntax.has_escapes:
                text = text.replace("\\\\", "").replace(f"\\{syntax.quote}", "")
            if syntax.quote in text and (pc.count_substring(lines_of(text), syntax.quote).to_numpy() % 2).any():
                return True
    return False

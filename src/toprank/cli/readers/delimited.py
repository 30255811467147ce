"""CSV, TSV and .txt files, whose cells stay text until they are asked for as numbers."""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toprank.cli.messages import InputError, reading
from toprank.cli.readers import layout
from toprank.cli.readers.base import NUMBER, Dialect, head_rows, tidy
from toprank.cli.readers.batched import BatchedTable
from toprank.cli.readers.cells import matches, refuse, tidied
from toprank.cli.readers.lists import are_lists, first_lists, parse_lists
from toprank.cli.readers.sniffer import sniff
from toprank.cli.readers.syntax import open_text, read_piece

_UNNAMED = re.compile(r"Unnamed: \d+|__index_level_\d+__|\.\.\.\d+")
_GROUPED = r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}"

Rows = dict[int, list[str]]  # by the line on which each starts


def is_blank(cells: list[str]) -> bool:
    """A pair of quotes alone on its line is how one empty cell differs from a blank row."""
    return not "".join(cells).strip() and cells != [""]


class Delimited(BatchedTable):
    def __init__(self, path: Path, dialect: Dialect) -> None:
        self.path, self.encoding, self.n_rows = path, dialect.encoding, None
        with reading(path):
            self.syntax = sniff(path, dialect)
            first = self.first_rows()
        lines = [line for line, cells in first.items() if "".join(cells).strip()]
        if not lines:
            raise InputError(f"{path}: it is empty")
        rows = [[*map(tidy, first[line])] for line in lines[: head_rows(len(first[lines[-1]]))]]
        header, n_above = layout.find_header(path, rows, dialect)
        if n_above == len(rows):
            raise InputError(f"{path}: it has no rows of data")
        self.has_header = header is not None
        self.first_line = next(line for line in first if not n_above or line > lines[n_above - 1])
        self.width = layout.usual_width(map(len, rows[max(0, n_above - 1) :]))
        data = [row for row in rows[n_above:] if len(row) == self.width]
        if not data:
            raise self.width_error(lines[n_above], len(rows[n_above]), self.width)

        names = header or [str(number) for number in range(1, self.width + 1)]
        has_last_name = header is not None and any(header[self.width - 1 :])
        if self.width > 1 and not has_last_name and not any(row[-1] for row in data):
            names = names[: self.width - 1]  # a trailing delimiter
        self.names = ["" if _UNNAMED.fullmatch(name) else name for name in names]

        if self.syntax.delimiter == "," and not (dialect.delimiter or dialect.decimal or header):
            layout.check_two_columns(path, data)
        self.decimal = dialect.decimal or layout.find_decimal(path, data, self.syntax.delimiter)
        columns = [*zip(*data, strict=True)][: len(names)]
        self.holds_scores_alone = len(columns) > 1 and all(any(map(layout.is_fraction, cells)) for cells in columns)
        self.holds_lists = [*map(are_lists, columns)]
        self.head = [first_lists(cells) if are_lists(cells) else [*map(self.with_point, cells)] for cells in columns]

    def first_rows(self) -> Rows:
        rows: Rows = {}
        line, n_wanted = 1, 1
        with open_text(self.path, self.encoding) as file:
            while len(rows) < n_wanted and (text := read_piece(file, self.syntax.blanks, scale=1 / 16)):
                more, line = self.rows_of(text, file, line)
                rows |= more
                n_wanted = 2 * head_rows(max(map(len, more.values())))  # some may be blank
        return rows

    def with_point(self, cell: str) -> str:
        return cell.replace(self.decimal, ".") if layout.is_number(cell) else cell

    def pieces(self, columns: Sequence[int]) -> Iterator[tuple[list[Any], Any]]:
        """The columns of many rows of data, and the line on which each row starts."""
        first_line, n_rows, gaps = self.first_line, 0, list[int]()
        with reading(self.path), open_text(self.path, self.encoding) as file:
            for _ in range(1, first_line):
                file.readline()
            # Each column of each piece has a cost, so a wide table takes larger pieces.
            while text := read_piece(file, self.syntax.blanks, scale=min(8, 1 + self.width // 500)):
                if arrays := self.syntax.plain_columns(text, len(self.names), columns):
                    line_ends = np.flatnonzero(np.frombuffer(text.encode(), np.uint8) == ord("\n"))
                    yield arrays, first_line + np.flatnonzero(np.diff(line_ends, prepend=-1) > 1)
                    first_line, n_rows = first_line + len(line_ends), n_rows + len(arrays[0])
                    continue
                rows, first_line = self.rows_of(text, file, first_line)
                if data := self.data_among(rows, n_rows, gaps):
                    yield [pa.array([cells[column] for cells in data.values()]) for column in columns], [*data]
                    n_rows += len(data)
        self.gaps = gaps

    def rows_of(self, text: str, rest: Iterator[str], first_line: int) -> tuple[Rows, int]:
        """Those that start in `text`, which may end in the `rest`; and the line that follows them."""
        lines = [*io.StringIO(text)]
        reader = self.syntax.reader(itertools.chain(lines, rest), strict=not self.syntax.has_simple_quotes(text))
        rows, long_rows = {}, []
        while (start := reader.line_num) < len(lines):
            try:
                cells = next(reader)
            except csv.Error:
                raise self.quote_error(first_line + start) from None
            rows[first_line + start] = cells if lines[start].strip(" \n") else []
            if reader.line_num > start + 1:
                long_rows.append(first_line + start)
        if long_rows and all(self.syntax.is_many_rows(rows[line]) for line in long_rows):
            raise self.quote_error(long_rows[0])
        return rows, first_line + reader.line_num

    def data_among(self, rows: Rows, n_above: int, gaps: list[int]) -> Rows:
        """Among scores alone, a row of empty cells is data: it is how pandas writes NaN."""
        data, n_names = {}, len(self.names)
        last_filled = next((line for line in reversed(rows) if not is_blank(rows[line])), 0)
        for line, cells in rows.items():
            if not is_blank(cells):
                if len(cells) != n_names and (len(cells) != self.width or cells[-1].strip()):
                    raise self.width_error(line, len(cells), n_names)
                data[line] = cells
            elif max(1, len(cells)) == self.width and line < last_filled:
                if self.holds_scores_alone:
                    data[line] = cells
                else:
                    gaps.append(n_above + len(data))
        return data

    def quote_error(self, line: int) -> InputError:
        problem = "a quote is not closed at the end of its cell, so the rows below could become one cell"
        return InputError(f"{self.path}, line {line}: {problem}; close or remove it, or save the table as Parquet")

    def width_error(self, line: int, width: int, expected: int) -> InputError:
        return InputError(f"{self.path}, line {line}: the other rows have {expected:,} cells, but it has {width:,}")

    def batches(self, columns: Sequence[int], n_rows: int | None = None) -> Iterator[list[Any]]:
        return (arrays for arrays, _ in self.pieces(columns))

    def plain(self, values: Any, column: int) -> Any:
        cells = tidied(values)
        if self.holds_lists[column]:
            return parse_lists(cells)
        if self.decimal == ".":
            return cells
        cure = "the decimal mark is taken to be ','; if it is not, pass --decimal"
        refuse(matches(cells, _GROUPED), cells, f"{{}} is not a number; {cure}")
        pointed = pc.replace_substring(cells, ",", ".")
        return pc.if_else(matches(pointed, NUMBER.pattern), pointed, cells)

    def numbers(self, columns: Sequence[int]) -> Iterator[Any]:
        return (block.astype(float, copy=False) for block in super().numbers(columns))

    def place_of(self, row: int) -> str:
        for _, lines in self.pieces([0]):
            if row < len(lines):
                return f"line {lines[row]}"
            row -= len(lines)
        return "its end"

"""CSV, TSV and .txt files, whose cells stay text until they are asked for as numbers."""

import contextlib
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toprank.cli.messages import InputError, reading
from toprank.cli.readers import layout
from toprank.cli.readers.base import NUMBER, Dialect, Table, head_rows, tidy
from toprank.cli.readers.cells import CellError, joined, matches, refuse, tidied, to_numbers
from toprank.cli.readers.lists import are_lists, first_lists, parse_lists
from toprank.cli.readers.sniffer import sniff
from toprank.cli.readers.syntax import Rows

_UNNAMED = re.compile(r"Unnamed: \d+|__index_level_\d+__|\.\.\.\d+")
_GROUPED = r"[-+]?[1-9][0-9]{0,2}\.[0-9]{3}"


class Delimited(Table):
    def __init__(self, path: Path, dialect: Dialect) -> None:
        self.path, self.encoding, self.n_rows = path, dialect.encoding, None
        with reading(path):
            self.syntax = sniff(path, dialect)
            rows, lines = self.first_rows()
        header, n_above = layout.find_header(path, rows, dialect)
        if n_above == len(rows):
            raise InputError(f"{path}: it has no rows of data")
        self.has_header, self.first_line = header is not None, lines[n_above - 1] + 1 if n_above else 1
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
        self.head = self.head_of(data)

    def first_rows(self) -> tuple[list[list[str]], list[int]]:
        """Those that are not blank, and their lines."""
        rows: list[list[str]] = []
        lines: list[int] = []
        for batch in self.syntax.read(self.path, self.encoding):
            n_wanted = head_rows(batch.widths.max())
            first = batch[~batch.is_blank][: max(0, n_wanted - len(rows))]
            rows += [[*map(tidy, row)] for row in first.to_lists()]
            lines += first.lines.tolist()
            if len(rows) >= n_wanted:
                break
        if not rows:
            raise InputError(f"{self.path}: it is empty")
        return rows, lines

    def head_of(self, data: list[list[str]]) -> list[list[Any]]:
        n_columns = len(self.names)
        cells = self.with_points(pa.array([cell for row in data for cell in row[:n_columns]], pa.string())).to_pylist()
        head = [cells[column::n_columns] for column in range(n_columns)]
        bracketed = {place % n_columns for place, cell in enumerate(cells) if cell.startswith("[")}
        self.list_columns = {column for column in bracketed if are_lists(pa.array(head[column]))}
        for column in self.list_columns:
            head[column] = first_lists(pa.array(head[column]))
        return head

    def batches(self) -> Iterator[Rows]:
        """The rows of data. Among scores alone, a row of empty cells is one: it is how pandas writes NaN."""
        n_rows, gaps = 0, []
        with reading(self.path):
            for batch in self.syntax.read(self.path, self.encoding):
                rows = batch[batch.lines >= self.first_line]
                is_above_data = np.logical_or.accumulate(~rows.is_blank[::-1])[::-1]
                is_gap = rows.is_blank & is_above_data & (rows.widths == self.width)
                is_data = ~rows.is_blank | (is_gap & self.holds_scores_alone)
                gaps += (n_rows + np.cumsum(is_data)[is_gap & ~is_data]).tolist()
                if rows := rows[is_data]:
                    self.check_widths(rows)
                    yield rows
                    n_rows += len(rows)
        self.gaps = gaps

    def check_widths(self, rows: Rows) -> None:
        last_lengths = pc.binary_length(rows.cells).to_numpy()[rows.starts + rows.widths - 1]
        has_trailing_delimiter = (rows.widths == self.width) & (self.width > len(self.names)) & (last_lengths == 0)
        if wrong := rows[(rows.widths != len(self.names)) & ~has_trailing_delimiter]:
            raise self.width_error(wrong.lines[0], wrong.widths[0], len(self.names))

    def width_error(self, line: int, width: int, expected: int) -> InputError:
        return InputError(f"{self.path}, line {line}: the other rows have {expected:,} cells, but it has {width:,}")

    def cells_of(self, rows: Rows, columns: Sequence[int]) -> Any:
        return rows.cells.take((rows.starts[:, None] + np.asarray(columns)).ravel())

    def with_points(self, cells: Any) -> Any:
        if self.decimal == ".":
            return cells
        pointed = pc.replace_substring(cells, ",", ".")
        return pc.if_else(matches(pointed, NUMBER.pattern), pointed, cells)

    def values_of(self, rows: Rows, columns: Sequence[int]) -> Any:
        cells = self.cells_of(rows, columns)
        if len(columns) == 1 and columns[0] in self.list_columns:
            return parse_lists(cells)
        if self.decimal == ",":
            cure = "the decimal mark is taken to be ','; if it is not, pass --decimal"
            refuse(matches(cells, _GROUPED), cells, f"{{}} is not a number; {cure}")
        return self.with_points(cells)

    @contextlib.contextmanager
    def placing(self, rows: Rows, columns: Sequence[int]) -> Iterator[None]:
        try:
            yield
        except CellError as error:
            row, place = divmod(error.position, len(columns))
            name = self.names[columns[place]]
            raise InputError(f"{self.path}, line {rows.lines[row]}, column {name!r}: {error.problem}") from None

    def read(self, columns: Sequence[int]) -> list[Any]:
        chunks: list[list[Any]] = [[] for _ in columns]
        for rows in self.batches():
            for column, own in zip(columns, chunks, strict=True):
                with self.placing(rows, [column]):
                    values = self.values_of(rows, [column])
                own.append(values if column in self.list_columns else tidied(values))
        return [joined(own) for own in chunks]

    def numbers(self, columns: Sequence[int]) -> Iterator[Any]:
        shape = self.list_shape(columns)
        for rows in self.batches():
            with self.placing(rows, columns):
                yield to_numbers(self.values_of(rows, columns), shape).astype(float, copy=False).reshape(len(rows), -1)

    def place_of(self, row: int) -> str:
        for rows in self.batches():
            if row < len(rows):
                return f"line {rows.lines[row]}"
            row -= len(rows)
        return "its end"

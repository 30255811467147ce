"""CSV and TSV. CleverCSV sniffs the delimiter, and Arrow reads the cells as text, so that it guesses nothing."""

import csv
import functools
import itertools
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from toprank.cli.messages import InputError, reading
from toprank.cli.readers.base import Reading, Source
from toprank.cli.readers.layout import INTEGER, find_decimal, find_layout
from toprank.cli.readers.lines import BOOLEAN, NUMBER, tidy
from toprank.cli.readers.tables import Table

_FIRST_ROWS, _MIN_FIRST_ROWS, _FIRST_CELLS, _SNIFFED_CHARS = 200, 10, 100_000, 20_000
_PIECE_CHARS, _PIECE_CHARS_PER_COLUMN, _MAX_PIECE_CHARS = 1 << 22, 1 << 13, 1 << 26
_GROUPED = re.compile(r"[1-9]\d{0,2}\.\d{3}")


class Delimited(Table):
    def __init__(self, path: Path, how: Reading) -> None:
        super().__init__(path, how)
        self.delimiter = how.delimiter or self.sniff()
        with path.open(encoding=how.encoding) as text:
            self.spaces_quotes = f'"{self.delimiter} "' in text.readline()
        first: list[tuple[int, list[str]]] = []
        for line, row in itertools.islice(self.rows(), _FIRST_ROWS):
            first.append((line, row))
            if len(first) >= _MIN_FIRST_ROWS and len(first) * len(row) > _FIRST_CELLS:
                break
        self.layout = find_layout(path, [row for _, row in first], how)
        if not self.layout.rows:
            raise InputError(f"{path}: it has no rows of data")
        self.n_lines_skipped = first[self.layout.n_skipped - 1][0] if self.layout.n_skipped else 0
        self.decimal = find_decimal(path, self.layout, self.delimiter, how)
        self.names = self.layout.header or [str(number) for number in range(1, self.layout.width + 1)]

    def sniff(self) -> str:
        with self.path.open(encoding=self.how.encoding) as text:
            lines = [text.readline(), text.readline(), *text.readlines(_SNIFFED_CHARS)]
        # Spaces are a delimiter only as np.savetxt writes them, since a label may hold some.
        sample = "".join(line[:_SNIFFED_CHARS].rstrip("\n") + "\n" for line in lines if line.strip())
        if "\0" in sample:
            raise UnicodeError("it holds null bytes")
        dialect = clevercsv.Detector().detect(sample, delimiters=[",", ";", "\t", "|"]) if sample else None
        if dialect is None and sample:
            raise InputError(f"{self.path}: its delimiter is unclear; pass --delimiter")
        words = sample.rstrip().rpartition("\n")[2].split()
        return (
            dialect.delimiter
            if dialect and dialect.delimiter
            else " "
            if words[1:] and all(map(NUMBER.fullmatch, words))
            else ";"
        )

    def regular(self, line: str) -> str:
        """Without the spaces that align columns, or that keep a quote from opening its cell."""
        if self.delimiter == " ":
            return " ".join(line.split()) + "\n"
        return line.replace(f'{self.delimiter} "', f'{self.delimiter}"') if self.spaces_quotes else line

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """The rows that are not blank, each with the number of its last line."""
        with self.path.open(encoding=self.how.encoding, newline="") as text:
            reader = csv.reader(map(self.regular, text), delimiter=self.delimiter)
            for row in reader:
                if any(cells := [tidy(cell) for cell in row]):
                    yield reader.line_num, cells

    def place_of(self, row: int) -> str:
        return f"line {next(itertools.islice(self.rows(), self.layout.n_skipped + row, None))[0]}"

    def first_values(self, column: int) -> Any:
        cells = [row[column] for row in self.layout.rows if row[column]]
        is_numeric = cells and all(map(NUMBER.fullmatch, cells))
        return np.array([cell.replace(",", ".") for cell in cells], float) if is_numeric else None

    def first_texts(self, column: int) -> list[str]:
        return [row[column] for row in self.layout.rows]

    def is_written_whole(self, column: int) -> bool:
        return all(INTEGER.fullmatch(row[column]) for row in self.layout.rows)

    def is_index(self, column: int) -> bool:
        is_trailing = self.layout.header is None and not any(row[column] for row in self.layout.rows)
        return (is_trailing and column == self.layout.width - 1) or super().is_index(column)

    def column(self, key: str | None, flag: str) -> Source:
        columns = [self.single_column(key, flag)]
        with reading(self.path):
            pieces = [cells for _, cells in self.cells(columns)]
        coded = pa.concat_arrays(pieces).dictionary_encode()
        texts = [*map(tidy, coded.dictionary.to_pylist())]
        values = np.array(texts, object)[coded.indices.to_numpy()]
        if self.decimal == "," and (grouped := next(filter(_GROUPED.fullmatch, texts), None)):
            problem = f"the point in {grouped} could mark decimals or thousands; write it as the other numbers are"
            raise self.cell_error(values.tolist().index(grouped), columns[0], problem)
        return Source(self.path, lambda: [values], len(values), values, None, self.place_of, self.ids())

    def matrix(self, key: str | None, flag: str, are_scores: bool = True) -> Source:
        columns = self.class_columns(key, flag, are_scores)
        header = self.layout.header and [self.names[column] for column in columns]
        return Source(
            self.path, functools.partial(self.numbers, columns), None, None, header, self.place_of, self.ids()
        )

    def cells(self, columns: list[int]) -> Iterator[tuple[int, Any]]:
        """A block of rows at a time: the number of its first, and its text, column after column."""
        start = 0
        for text in self.pieces():
            table = self.parsed(text)
            chunks = [chunk for column in columns for chunk in table.column(column).chunks]
            cells = pc.utf8_trim_whitespace(pa.concat_arrays(chunks))
            empty = pc.binary_length(cells).to_numpy().reshape(len(columns), -1).T == 0
            if empty.any():
                row, place = np.argwhere(empty)[0]
                raise self.cell_error(start + row, columns[place], "the cell is empty")
            yield start, cells
            start += len(table)

    def pieces(self) -> Iterator[str]:
        """Whole rows of data, without the blank ones."""
        n_chars, blank = max(_PIECE_CHARS, _PIECE_CHARS_PER_COLUMN * self.layout.width), f'{self.delimiter} \t\n"\xa0'
        with self.path.open(encoding=self.how.encoding) as file:
            for _ in range(self.n_lines_skipped):
                file.readline()
            while lines := file.readlines(min(n_chars, _MAX_PIECE_CHARS)):
                # After an odd number of quotes, the last row goes on.
                n_quotes = sum(line.count('"') for line in lines)
                while n_quotes % 2 and (line := file.readline()):
                    lines.append(line)
                    n_quotes += line.count('"')
                if text := "".join(self.regular(line) for line in lines if line.strip(blank) or line.count('"') % 2):
                    yield text

    def parsed(self, text: str) -> Any:
        # Arrow's threads abort the process if they still hold a Python object when it exits.
        copy, names = pa.BufferOutputStream(), [str(column) for column in range(self.layout.width)]
        copy.write(text.encode() + b"\n")
        try:
            return pyarrow.csv.read_csv(
                copy.getvalue(),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=min(4 * len(text) + 1, 1 << 30)
                ),
                pyarrow.csv.ParseOptions(delimiter=self.delimiter, newlines_in_values=True),
                pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            )
        except pa.ArrowInvalid:
            for line, row in itertools.islice(self.rows(), self.layout.n_skipped, None):
                if len(row) != len(names):
                    problem = f"the other rows have {len(names):,} cells, but it has {len(row):,}"
                    raise InputError(f"{self.path}, line {line}: {problem}") from None
            raise

    def numbers(self, columns: list[int]) -> Iterator[Any]:
        for start, cells in self.cells(columns):
            # Under a decimal comma a point marks thousands, and must fail.
            text = (
                cells if self.decimal == "." else pc.replace_substring(pc.replace_substring(cells, ".", "?"), ",", ".")
            )
            if BOOLEAN.fullmatch(self.layout.rows[0][columns[0]]):
                text = pc.replace_substring(pc.replace_substring(pc.utf8_lower(text), "true", "1"), "false", "0")
            try:
                yield pc.cast(text, pa.float64()).to_numpy().reshape(len(columns), -1).T
            except pa.ArrowInvalid:
                pattern = f"^(?:{NUMBER.pattern.replace('[.,]', '[.]')})$"
                valid = pc.match_substring_regex(text, pattern, ignore_case=True).to_numpy(zero_copy_only=False)
                row, place = np.argwhere(~valid.reshape(len(columns), -1).T)[0]
                cell, name = cells[place * (len(cells) // len(columns)) + row].as_py(), self.names[columns[place]]
                cure = f"if the column holds no scores, pass --label-column {name!r} or --drop-column {name!r}"
                if start + row > 0:
                    cure = "correct it, or remove its line"
                if NUMBER.fullmatch(cell):
                    cure = f"the decimal mark is taken to be {self.decimal!r}; if it is not, pass --decimal"
                raise self.cell_error(start + row, columns[place], f"{cell[:40]!r} is not a number; {cure}") from None

    def cell_error(self, row: int, column: int, problem: str) -> InputError:
        return InputError(f"{self.path}, {self.place_of(int(row))}, column {self.names[column]!r}: {problem}")

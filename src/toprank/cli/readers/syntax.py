"""How delimited text is written. Python's `csv` reads it, and leaves to Arrow the pieces that are plain rows."""

import csv
import gzip
import io
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from toprank.cli.readers.cells import matches

PIECE_CHARS = 1 << 22
ONE_COLUMN = "\x1f"  # a delimiter that no text holds

csv.field_size_limit(2**31 - 1)


def open_text(path: Path, encoding: str) -> TextIO:
    file = gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # noqa: SIM115
    if b"\0" in file.peek(1) and b"\0" not in "a".encode(encoding):
        file.close()
        raise UnicodeError("it holds null bytes, as UTF-16 does")
    return io.TextIOWrapper(file, encoding)


def read_piece(file: TextIO, blank: str = "", scale: float = 1) -> str:
    """Whole lines. Only the last piece can end with a line of `blank` characters."""
    lines = [file.read(int(scale * PIECE_CHARS)), file.readline(), file.readline()]
    while lines[-1] and not lines[-1].strip(blank):
        lines.append(file.readline())
    text = "".join(lines)
    if "\0" in text:
        raise ValueError("it holds null bytes")
    return text if not text or text.endswith("\n") else text + "\n"


def in_arrow(text: str) -> Any:
    """A copy that Arrow owns: its threads abort the process if they still hold a Python object when it exits."""
    copy = pa.BufferOutputStream()
    copy.write(text.encode())
    return copy.getvalue()


@dataclass(frozen=True)
class Syntax:
    delimiter: str  # a space stands for any run of them
    quote: str = ""
    escape: str = ""

    @property
    def blanks(self) -> str:
        """What a row of empty cells can be made of."""
        return f"{self.delimiter}{self.quote} \t\xa0\n"

    def reader(self, lines: Iterable[str], strict: bool = False) -> Any:
        return csv.reader(
            (line.rstrip(" \n") + "\n" for line in lines) if self.delimiter == " " else lines,
            delimiter=self.delimiter,
            quotechar=self.quote or None,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape or None,
            skipinitialspace=True,
            strict=strict,
        )

    def has_simple_quotes(self, text: str) -> bool:
        """Whether every quote is part of a quoted cell that ends on its own line."""
        marks = self.quote + self.escape
        if not any(mark in text for mark in marks):
            return True
        quote, marks, ends = self.quote, re.escape(marks), rf"\x{ord(self.delimiter):02x}\n"
        escaped = r"|\\." if self.escape else ""
        apostrophe = "'?" if quote == "'" else ""
        quoted = rf"(?:{quote}(?:[^{marks}\n]{escaped})*{quote})+"
        bare = f"(?: |(?:[^ {marks}{ends}]{escaped}){apostrophe})*"
        return bool(matches(pa.array([text]), f"(?:(?: *{quoted} *|{bare})[{ends}])*").true_count)

    def plain_columns(self, text: str, width: int, columns: Sequence[int]) -> list[Any] | None:
        """Arrow is many times faster, but knows no line numbers, blank rows or padding, and lets stray quotes pass."""
        blanks = re.escape(self.blanks.removesuffix("\n"))
        blank_row = rf"(?m:^[{blanks}]*\n)" if width == 1 else rf"(?m:^[{blanks}]+\n)|^\n+$"  # Arrow skips empty lines
        padding = r"(?m:^ |  | $)" if self.delimiter == " " else f" {self.quote or ONE_COLUMN}"
        is_irregular = pc.match_substring_regex(pa.array([text]), f"{blank_row}|{padding}").true_count
        if is_irregular or not self.has_simple_quotes(text):
            return None
        data, names = in_arrow(text), [*map(str, range(width))]
        reading = pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names)
        parsing = pyarrow.csv.ParseOptions(
            delimiter=self.delimiter, quote_char=self.quote or False, escape_char=self.escape or False
        )
        converting = pyarrow.csv.ConvertOptions(
            check_utf8=False,
            column_types=dict.fromkeys(names, pa.string()),
            include_columns=[names[column] for column in columns],
        )
        try:
            return [column.chunk(0) for column in pyarrow.csv.read_csv(data, reading, parsing, converting).columns]
        except pa.ArrowInvalid:  # a row of another width
            return None

    def is_many_rows(self, cells: list[str]) -> bool:
        """Whether each line of a row would be a whole row by itself, as where two stray quotes pair up."""
        lines = filter(None, self.delimiter.join(cells).split("\n"))
        is_list = any(cell.startswith("[") and "\n" in cell for cell in cells)  # NumPy wraps a long one
        return not is_list and all(line.count(self.delimiter) == len(cells) - 1 for line in lines)

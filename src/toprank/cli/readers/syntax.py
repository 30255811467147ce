"""The one parser of delimited text. Arrow splits it, with the quoted cells set aside.

Arrow's own CSV reader needs rows of one width, knows no line numbers, and lets a stray quote swallow rows.
"""

import gzip
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toprank.cli.messages import InputError
from toprank.cli.readers.cells import matches

PIECE_CHARS = 1 << 22
ONE_COLUMN = "\x1f"  # a delimiter that no text holds
_QUOTED = "\0"  # stands in for a quoted cell
_ESCAPED = "\ufdd0\ufdd1\ufdd2"  # Unicode's noncharacters stand in for what a backslash escapes


def open_text(path: Path, encoding: str) -> TextIO:
    file = gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # noqa: SIM115
    if b"\0" in file.peek(1) and b"\0" not in "a".encode(encoding):
        file.close()
        raise UnicodeError("it holds null bytes, as UTF-16 does")
    return io.TextIOWrapper(file, encoding)


def read_piece(file: TextIO) -> str:
    """Whole lines."""
    text = file.read(PIECE_CHARS) + file.readline()
    if "\0" in text:
        raise ValueError("it holds null bytes")
    return text if not text or text.endswith("\n") else text + "\n"


def lines_of(text: str) -> Any:
    return pc.split_pattern(pa.array([text.removesuffix("\n")]), "\n").values


@dataclass(frozen=True)
class Rows:
    cells: Any  # trimmed, row after row
    starts: Any  # each row's first position in `cells`
    widths: Any
    lines: Any  # the line on which each starts
    is_blank: Any

    def __getitem__(self, which: Any) -> "Rows":
        return Rows(self.cells, self.starts[which], self.widths[which], self.lines[which], self.is_blank[which])

    def __len__(self) -> int:
        return len(self.starts)

    def to_lists(self) -> list[list[str]]:
        return [
            self.cells.slice(start, width).to_pylist() for start, width in zip(self.starts, self.widths, strict=True)
        ]


@dataclass(frozen=True)
class Syntax:
    delimiter: str  # a space stands for any run of them
    quote: str = ""
    has_escapes: bool = False

    def escapes(self) -> list[tuple[str, str]]:
        characters = ("\\", self.delimiter, *self.quote) if self.has_escapes else ()
        return list(zip(characters, _ESCAPED, strict=False))

    def set_quoted_aside(self, text: str) -> tuple[str, list[str]]:
        """Only a whole cell is quoted; any other quote is text. The last may be open, and take the last newline."""
        for character, stand_in in self.escapes():
            text = text.replace(f"\\{character}", stand_in)
        if not self.quote or self.quote not in text:
            return text, []
        quote, ends = self.quote, rf"\x{ord(self.delimiter):02x}\n"
        edge = f"[{ends}]"
        simple_cell = f"{quote}[^{quote}{ends}]+{quote}|[^{quote}{ends}]*"
        if matches(pa.array([text]), f"(?:(?:{simple_cell}){edge})*").true_count:
            return text.replace(quote, ""), []  # much faster, for writers that quote every string
        plain = '[^"]' if quote == '"' else r"[^'\n]"  # an apostrophe is too common to join lines
        parts = re.split(rf"({edge}) *+{quote}((?:{plain}++|{quote * 2})*+)(?:{quote}(?= *{edge})|\Z)", "\n" + text)
        quoted = parts[2::3]
        parts[2::3] = _QUOTED * len(quoted)
        return "".join(parts)[1:], quoted

    def parse(self, text: str, first_line: int = 1) -> Rows:
        masked, quoted = self.set_quoted_aside(text)
        lines = lines_of(masked)
        if self.delimiter == " ":
            rows = pc.ascii_split_whitespace(pc.ascii_trim_whitespace(lines))
        else:
            rows = pc.split_pattern(lines, self.delimiter)
        cells, starts = pc.utf8_trim_whitespace(rows.values), rows.offsets.to_numpy()[:-1]
        widths = rows.value_lengths().to_numpy()
        is_lone_quoted = np.asarray(pc.equal(lines, _QUOTED))  # "" is how one empty cell differs from a blank line
        n_lines = np.ones(len(rows), int)
        if quoted:
            contents = pc.replace_substring(pa.array(quoted), self.quote * 2, self.quote)
            is_quoted = pc.equal(cells, _QUOTED)
            cells = pc.replace_with_mask(cells, is_quoted, pc.utf8_trim_whitespace(contents))
            row_of_quoted = np.searchsorted(starts, np.flatnonzero(is_quoted), "right") - 1
            np.add.at(n_lines, row_of_quoted, pc.count_substring(contents, "\n").to_numpy())
        for character, stand_in in self.escapes():
            cells = pc.replace_substring(cells, stand_in, character)
        is_blank = (np.maximum.reduceat(pc.binary_length(cells).to_numpy(), starts) == 0) & ~is_lone_quoted
        return Rows(cells, starts, widths, first_line + np.cumsum(n_lines) - n_lines, is_blank)

    def read(self, path: Path, encoding: str) -> Iterator[Rows]:
        """Many rows at a time. Only the last batch can end with blank ones."""
        first_line = 1
        with open_text(path, encoding) as file:
            while text := read_piece(file):
                more, last = [], text[text.rfind("\n", 0, -1) + 1 :]
                is_open = self.ends_in_quotes(text)
                while (is_open or not last.strip(f'{self.delimiter}" \t\n')) and (last := file.readline()):
                    more.append(last)
                    is_open = self.ends_in_quotes(self.quote * is_open + last.removesuffix("\n") + "\n")
                text = "".join([text, *more]).removesuffix("\n") + "\n"
                rows = self.parse(text, first_line)
                if line := int(rows.lines[-1]) if is_open else self.stray_quote(text, rows):
                    problem = "a quote is not closed within it, so the rows below would become one cell"
                    cure = "close or remove the quote, or save the table as Parquet"
                    raise InputError(f"{path}, line {line}: {problem}; {cure}")
                yield rows
                first_line += text.count("\n")

    def ends_in_quotes(self, text: str) -> bool:
        return not self.set_quoted_aside(text)[0].endswith("\n")

    def stray_quote(self, text: str, rows: Rows) -> int | None:
        """The first line of a row of several lines, if every such line would be a whole row by itself."""
        n_lines = np.diff(rows.lines, append=rows.lines[0] + text.count("\n"))
        if n_lines.max() == 1 or '"[' in text:  # NumPy wraps a long list
            return None
        lines = lines_of(text)
        is_whole_row = pc.count_substring(lines, self.delimiter).to_numpy() == np.repeat(rows.widths - 1, n_lines)
        is_in_doubt = np.repeat(n_lines > 1, n_lines) & (pc.binary_length(lines).to_numpy() > 0)
        return int(rows.lines[n_lines > 1][0]) if is_whole_row[is_in_doubt].all() else None

"""What every reader gives: a table of columns, or arrays by name."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BLOCK_BYTES = 1 << 26
MAX_BLOCK_ROWS = 1 << 20
MISSING = ("", "NA", "#N/A", "N/A", "null", "NULL")  # how text spells a missing value
NUMBER = re.compile(r"[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity|nan))")


@dataclass(frozen=True)
class Dialect:
    """The flags that settle what a text file leaves open."""

    encoding: str = "utf-8-sig"
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    known_names: tuple[str, ...] = ()  # the columns that flags name: a row that holds one is the header


class Table(ABC):
    """Columns, by position. Text files give every cell as text, so that no reader guesses a type."""

    path: Path
    names: list[str]  # "" for a column with no name, such as pandas' bare index; "1", "2" and so on without a header
    has_header: bool
    n_rows: int | None  # where that is known before reading
    head: list[list[Any]]  # each column's first values, as Python objects
    gaps: Sequence[int] = ()  # once all is read: the rows above which a blank row was skipped that could be data

    @abstractmethod
    def read(self, columns: Sequence[int]) -> list[Any]:
        """Whole columns, as Arrow's chunked arrays. Text is trimmed, and its numbers have a decimal point."""

    @abstractmethod
    def numbers(self, columns: Sequence[int]) -> Iterator[Any]:
        """NumPy blocks of (rows, columns), or of (rows, ...) for one column of lists. What is missing is NaN."""

    def place_of(self, row: int) -> str:
        return f"row {row}"

    def list_shape(self, columns: Sequence[int]) -> tuple[int, ...]:
        """The shape of the first list, where `columns` is one column of lists; else ()."""
        shape: tuple[int, ...] = ()
        values = self.head[columns[0]] if len(columns) == 1 else []
        while values := next((value for value in values if isinstance(value, list) and value), []):
            shape += (len(values),)
        return shape


class Arrays(ABC):
    """Arrays by name. A file that holds one array without a name lists it as ""."""

    path: Path
    names: list[str]
    holds_labels_alone = False  # so that it cannot be the scores

    def place_of(self, row: int) -> str:
        return f"row {row}"

    @abstractmethod
    def array(self, name: str) -> Any:
        """On disk where the format allows. It has a `shape` of one axis or more, and takes a slice of rows."""


def tidy(text: str) -> str:
    """What looks the same is one label: an accent as part of its letter or after it, a no-break space or a space."""
    return unicodedata.normalize("NFC", text.strip().replace("\xa0", " "))


def block_rows(row_bytes: int) -> int:
    return max(1, min(BLOCK_BYTES // max(1, row_bytes), MAX_BLOCK_ROWS))


def head_rows(row_values: int) -> int:
    return max(10, min(200, 100_000 // max(1, row_values)))

"""Text with one value a line."""

import re
import unicodedata
from typing import Any

import numpy as np

from toprank.cli.messages import InputError, reading
from toprank.cli.readers.base import File, Source

NUMBER = re.compile(r"[-+]?((\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?|inf|infinity|nan)", re.IGNORECASE | re.ASCII)
BOOLEAN = re.compile("true|false", re.IGNORECASE)
LABEL_HEADER = re.compile(
    r"(true[ _]?)?(labels?|targets?|class(es)?|names?)([ _]names?)?|y|y_true|truth", re.IGNORECASE
)


class Lines(File):
    def numbered(self) -> list[tuple[int, str]]:
        """The lines that are not blank."""
        with reading(self.path):
            lines = self.path.read_text(self.how.encoding).split("\n")
        return [(number, tidy(line)) for number, line in enumerate(lines, 1) if line.strip()]

    def column(self, key: str | None, flag: str) -> Source:
        if key is not None:
            raise InputError(f"{self.path}: a .txt file holds one value a line, with no column {key!r}")
        lines = self.numbered()
        if lines and is_header([text for _, text in lines[:100]], self.how.header):
            del lines[0]
        values: Any = np.array([text for _, text in lines], object)
        return Source(self.path, lambda: [values], len(values), values, None, lambda row: f"line {lines[row][0]}")

    def matrix(self, key: str | None, flag: str, are_scores: bool = True) -> Source:
        from toprank.cli.readers.delimited import Delimited

        with reading(self.path):
            return Delimited(self.path, self.how).matrix(key, flag, are_scores)


def tidy(text: str) -> str:
    """An accent may be typed as part of its letter or after it; both are one label."""
    return unicodedata.normalize("NFC", text.strip())


def is_value(text: str) -> bool:
    return bool(NUMBER.fullmatch(text) or BOOLEAN.fullmatch(text))


def is_header(texts: list[str], stated: bool | None) -> bool:
    """Whether a column's first entry names it. A wrong guess shows, as a row count that differs."""
    first, *rest = texts
    if stated is not None or is_value(first) or first in rest:
        return bool(stated)
    return bool(LABEL_HEADER.fullmatch(first)) or (bool(rest) and all(map(is_value, rest)))

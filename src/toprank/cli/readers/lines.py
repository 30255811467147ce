"""Text with one record a line, many lines at a time, so that Python never loops over them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toprank.cli.messages import InputError, reading
from toprank.cli.readers.base import NUMBER
from toprank.cli.readers.cells import matches
from toprank.cli.readers.syntax import open_text, read_piece


@dataclass(frozen=True)
class Lines:
    """`text` is an Arrow array of trimmed lines, and `numbers` counts them from 1."""

    path: Path
    text: Any
    numbers: Any

    def __len__(self) -> int:
        return len(self.text)

    def where(self, is_kept: Any) -> "Lines":
        return self if is_kept.all() else Lines(self.path, self.text.filter(is_kept), self.numbers[is_kept])

    def filled(self) -> "Lines":
        return self.where(np.asarray(pc.binary_length(self.text)) > 0)

    def refuse(self, is_wrong: Any, problem: str, shown: Any = None, owners: Any = None) -> None:
        """`problem` has a {} for the first wrong one of `shown`. With several to a line, `owners` has their lines."""
        if (is_wrong := np.asarray(is_wrong)).any():
            place = int(is_wrong.argmax())
            value = pa.array((self.text if shown is None else shown)[place : place + 1])[0].as_py()
            line = self.numbers[place if owners is None else owners[place]]
            raise InputError(f"{self.path}, line {line}: {problem.format(repr(value)[:80])}")

    def as_numbers(self, cells: Any, noun: str) -> Any:
        """Of one cell from each line."""
        try:
            return cells.cast(pa.float64()).to_numpy()
        except pa.ArrowInvalid:
            self.refuse(pc.invert(matches(cells, NUMBER.pattern)), f"the {noun} {{}} is not a number", cells)
            raise


def read_lines(path: Path, encoding: str) -> Iterator[Lines]:
    n_read = 0
    with reading(path), open_text(path, encoding) as file:
        while piece := read_piece(file):
            # Files that were joined with cat keep their byte-order marks.
            text = pc.split_pattern(pa.array([piece.replace("\ufeff", "")]), "\n").flatten()[:-1]
            yield Lines(path, pc.ascii_trim_whitespace(text), np.arange(len(text)) + n_read + 1)
            n_read += len(text)

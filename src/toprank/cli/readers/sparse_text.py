"""The text files of the Extreme Classification Repository, as sparse matrices.

A matrix has the header `rows columns`, and then `label:value label:value` for each row.
A data set has the header `rows features labels`, and then `label,label feature:value feature:value`.
"""

import functools
import itertools
import re
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toprank.cli.messages import InputError, reading
from toprank.cli.readers.base import NUMBER, Arrays
from toprank.cli.readers.cells import matches
from toprank.cli.readers.lines import Lines, read_lines
from toprank.cli.readers.syntax import open_text

_INDEX = "[0-9]{1,18}"
_PAIRS = rf"{_INDEX}:{NUMBER.pattern}(?:\s+{_INDEX}:{NUMBER.pattern})*"
_LABELS = f"{_INDEX}(?:,{_INDEX})*"
_HEADER = re.compile(rf"{_INDEX}(?:\s+{_INDEX}){{1,2}}")
_MATRIX_ROW, _DATA_ROW = _PAIRS, rf"{_LABELS}|(?:{_LABELS}\s+)?{_PAIRS}"
_SAMPLE_LINES = 5


def open_sparse_text(path: Path, encoding: str) -> "SparseText | None":
    """None for other text. A table of numbers may start alike, but none of its rows would pass for one of these."""
    with open_text(path, encoding) as file:
        filled = ((number, line.strip()) for number, line in enumerate(file, 1) if line.strip())
        header_line, header = next(filled, (0, ""))
        if not _HEADER.fullmatch(header):
            return None
        sample = pa.array([line for _, line in itertools.islice(filled, _SAMPLE_LINES)], pa.string())
    found = SparseText(path, encoding, header_line, [*map(int, header.split())])
    return found if matches(sample, found.row_pattern).true_count else None


class SparseText(Arrays):
    def __init__(self, path: Path, encoding: str, header_line: int, counts: list[int]) -> None:
        self.path, self.names, self.encoding, self.header_line = path, [""], encoding, header_line
        self.n_rows, self.n_paired, self.n_labels = counts[0], counts[1], counts[-1]
        self.holds_labels_alone = len(counts) == 3
        self.row_pattern = _DATA_ROW if self.holds_labels_alone else _MATRIX_ROW

    def place_of(self, row: int) -> str:
        return f"line {self.header_line + 1 + row}"

    def array(self, name: str) -> Any:
        return self.matrix

    @functools.cached_property
    def matrix(self) -> Any:
        from scipy.sparse import vstack

        blocks, last_line = [], self.header_line + self.n_rows
        with reading(self.path):
            for lines in read_lines(self.path, self.encoding):
                filled = lines.filled()
                filled.refuse(filled.numbers > last_line, f"it is past the {self.n_rows:,} rows that the header counts")
                is_row = (self.header_line < lines.numbers) & (lines.numbers <= last_line)
                blocks.append(self.rows_in(lines.where(is_row)))
        matrix = vstack(blocks, format="csr")
        if matrix.shape[0] < self.n_rows:
            raise InputError(f"{self.path}: its header counts {self.n_rows:,} rows, but it has {matrix.shape[0]:,}")
        return matrix

    def rows_in(self, lines: Lines) -> Any:
        from scipy.sparse import csr_array

        form = "label,label feature:value feature:value" if self.holds_labels_alone else "label:value label:value"
        lines.refuse(pc.invert(matches(lines.text, f"|{self.row_pattern}")), f"{{}} is not of the form {form!r}")
        words = pc.ascii_split_whitespace(lines.text)
        owners, words = words.value_parent_indices().to_numpy(), words.flatten()
        is_pair = np.asarray(pc.match_substring(words, ":"))
        pairs, rows = pc.split_pattern(words.filter(is_pair), ":"), owners[is_pair]
        noun = "feature" if self.holds_labels_alone else "label"
        columns = indices(lines, pc.list_element(pairs, 0), rows, self.n_paired, noun)
        if self.holds_labels_alone:
            is_list = ~is_pair & (np.asarray(pc.binary_length(words)) > 0)
            lists = pc.split_pattern(words.filter(is_list), ",")
            rows = owners[is_list][lists.value_parent_indices().to_numpy()]
            columns, values = indices(lines, lists.flatten(), rows, self.n_labels, "label"), np.ones(len(rows))
        else:
            values = pc.list_element(pairs, 1).cast(pa.float64()).to_numpy()
        starts = rows.searchsorted(np.arange(len(lines) + 1))
        block = csr_array((values, columns, starts), shape=(len(lines), self.n_labels), copy=True)
        block.sort_indices()
        is_repeat = (np.diff(block.indices, prepend=-1) == 0) & (np.diff(rows, prepend=-1) == 0)
        lines.refuse(is_repeat, "the label {} is there twice; keep one", block.indices, rows)
        return block


def indices(lines: Lines, cells: Any, owners: Any, count: int, noun: str) -> Any:
    found = cells.cast(pa.int64()).to_numpy()
    problem = f"the {noun} {{}} is past the {count:,} that the header counts; {noun}s count from 0"
    lines.refuse(found >= count, problem, found, owners)
    return found

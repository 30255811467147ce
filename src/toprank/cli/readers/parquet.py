"""A Parquet file, or a folder of them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from toprank.cli.messages import InputError, listing, reading
from toprank.cli.readers.base import Dialect, block_rows, tidy
from toprank.cli.readers.batched import BatchedTable

_BARE_INDEX = re.compile(r"__index_level_\d+__")


class Part:
    """One file. pandas stores an index that counts evenly in the metadata alone; here it is a column again."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with reading(path), pq.ParquetFile(path) as file:
            self.n_rows, self.stored = file.metadata.num_rows, file.schema_arrow.names
            self.row_values = sum_values(file.metadata) // max(1, self.n_rows)
            indexes = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
        self.ranges = {}
        for index in indexes:
            if isinstance(index, dict) and index["name"] not in self.stored:
                values = range(index["start"], index["stop"], index["step"])
                if len(values) == self.n_rows:  # a filtered table keeps its old metadata
                    self.ranges[str(index["name"] or "__index_level_0__")] = values

    def batches(self, names: list[str], n_rows: int) -> Iterator[list[Any]]:
        start, stored = 0, [name for name in dict.fromkeys(names) if name not in self.ranges]
        # Without these options, Arrow holds a whole row group's bytes.
        with reading(self.path), pq.ParquetFile(self.path, pre_buffer=False, buffer_size=1 << 16) as file:
            for batch in file.iter_batches(n_rows, columns=stored or self.stored[:1]):
                arrays = dict(zip(batch.schema.names, batch.columns, strict=True))
                for name, values in self.ranges.items():
                    arrays[name] = pa.array(values.start + values.step * np.arange(start, start + len(batch)))
                yield [arrays[name] for name in names]
                start += len(batch)


class Parquet(BatchedTable):
    def __init__(self, path: Path, dialect: Dialect) -> None:
        with reading(path):
            parts = [*map(Part, files_in(path) if path.is_dir() else [path])]
        self.path, self.parts = path, [part for part in parts if part.n_rows]
        if not self.parts:
            raise InputError(f"{path}: it has no rows of data")
        first = self.parts[0]
        if twice := [name for name, count in Counter(first.stored).items() if count > 1]:
            raise InputError(f"{path}: it has more than one column {twice[0]!r}; rename them")
        held = [{*part.stored, *part.ranges} for part in self.parts]
        shared = set.intersection(*held)
        for part in self.parts:
            if extra := [name for name in part.stored if name not in shared and not _BARE_INDEX.fullmatch(name)]:
                raise InputError(f"{part.path}: not every file of its folder has its columns {listing(extra)}")
        self.fields = [name for name in (*first.stored, *first.ranges) if name in shared]
        self.names = ["" if _BARE_INDEX.fullmatch(name) else tidy(name) for name in self.fields]
        self.n_rows = sum(part.n_rows for part in self.parts)
        self.head = self.read_head(first.row_values)

    def batches(self, columns: Sequence[int], n_rows: int | None = None) -> Iterator[list[Any]]:
        names = [self.fields[column] for column in columns]
        for part in self.parts:
            yield from part.batches(names, n_rows or block_rows(8 * part.row_values))


def sum_values(metadata: Any) -> int:
    """Each item of a list counts."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return sum(group.column(column).num_values for group in groups for column in range(group.num_columns))


def files_in(folder: Path) -> list[Path]:
    """In numeric order, without _SUCCESS and the like."""
    paths = [path for path in folder.iterdir() if not path.name.startswith(("_", "."))]
    if subfolder := next(filter(Path.is_dir, paths), None):
        raise InputError(f"{folder}: it holds the folder {subfolder.name!r}; name the files to read, in their order")
    files = [path for path in paths if path.suffix.lower() in (".parquet", ".parq", ".pq", "")]
    if not files:
        raise InputError(f"{folder}: it is a folder with no Parquet files; name the files to read")
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(40), path.name))

"""A matrix that shards hold, as blocks of rows or whole: scores, or multi-label truth."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from toprank.cli.messages import InputError, listing
from toprank.cli.readers.base import BLOCK_BYTES, Table, block_rows
from toprank.cli.readers.sliced import Sliced
from toprank.cli.shards import Shards, check_row_shape, is_sparse
from toprank.cli.tables.columns import is_binary
from toprank.cli.tables.score_columns import Known, ScoreColumns, score_columns
from toprank.cli.tables.suspects import Audit, check_looks


class Scores:
    def __init__(self, shards: Shards, known: Known, is_truth: bool = False) -> None:
        self.shards = shards
        self.parts: list[Any] = []  # for each file, its array or its ScoreColumns
        self.audit: Audit | None = None
        for shard, file in enumerate(shards.files):
            if isinstance(file, Table):
                self.parts.append(score_columns(file, shards.free_columns(file), known))
            else:
                self.parts.append(shards.array_in(file, known.key, "--label-key" if is_truth else "--key"))
                shards.lengths[shard] = self.parts[-1].shape[0]
        chosen = [(file, part) for file, part in zip(shards.files, self.parts, strict=True) if isinstance(file, Table)]
        self.named = [(table, part) for table, part in chosen if part.names]
        check_same_names(self.named)
        for table, part in chosen[:1]:
            # In multi-label truth, a column of 0 and 1 is a label whatever its name.
            suspects = [column for column in part.unnamed if not (is_truth and is_binary(table, column))]
            if suspects:
                check_looks(table, part.columns, suspects)
                self.audit = Audit(table, part.columns, suspects)

    def blocks(self) -> Iterator[Any]:
        first = None
        for shard, file in enumerate(self.shards.files):
            for block in self.blocks_of(shard):
                first = block if first is None else first
                check_row_shape(file.path, block, first)
                yield block
                first = np.empty((0, *block.shape[1:]))

    def blocks_of(self, shard: int) -> Iterator[Any]:
        file, part, length = self.shards.files[shard], self.parts[shard], 0
        if not isinstance(file, Table):
            yield from array_blocks(part)
            return
        for block in filter(len, file.numbers(part.columns)):
            if self.audit is not None and block.shape[1:] == (len(self.audit.columns),):
                self.audit.add(block)
            length += len(block)
            yield block
        self.shards.lengths[shard] = length

    def whole(self) -> Any:
        parts = [
            np.concatenate([*self.blocks_of(shard)] or [[]]) if isinstance(part, ScoreColumns) else part
            for shard, part in enumerate(self.parts)
        ]
        return self.shards.joined(parts)

    def name_of(self, column: int) -> str | int:
        """As the file's header has it."""
        if not self.named:
            return column
        table, part = self.named[0]
        return str(table.names[part.columns[column]])

    @property
    def n_axes(self) -> int:
        return len(getattr(self.parts[0], "shape", (0, 0)))

    def has_classes_first(self, axis: int | None) -> bool:
        """Whether the class axis is the one along which files are cut into blocks."""
        if axis in (None, -1) or axis not in (0, -self.n_axes):
            return False
        if len(self.parts) > 1:
            raise InputError("shards are joined along their first axis, so the classes cannot lie along it")
        return True


def array_blocks(array: Any) -> Iterator[Any]:
    row_bytes = math.prod(array.shape[1:]) * array.dtype.itemsize
    # Where a few rows would touch the whole file, toprank cuts it up better itself.
    if is_sparse(array) or (isinstance(array, Sliced) and (array.chunks or row_bytes > BLOCK_BYTES)):
        yield array
        return
    for start in range(0, array.shape[0], step := block_rows(row_bytes)):
        yield array[start : start + step]


def check_same_names(named: list[tuple[Any, ScoreColumns]]) -> None:
    """Of tables that hold the same classes: shards, models, or scores and their multi-label truth."""
    for table, part in named[1:]:
        first_table, first = named[0]
        if part.names != first.names:
            theirs, ours = listing(part.names or []), listing(first.names or [])
            raise InputError(f"{table.path}: its columns are {theirs}, but those of {first_table.path} are {ours}")

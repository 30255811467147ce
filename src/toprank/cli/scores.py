"""A matrix that shards hold, as blocks of rows or whole: scores, or multi-label truth."""

import dataclasses
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from toprank.cli.heads import Head
from toprank.cli.messages import InputError, listing
from toprank.cli.readers.base import BLOCK_BYTES, Table, block_rows
from toprank.cli.readers.sliced import Index, Sliced
from toprank.cli.shards import Shards, check_row_shape, is_sparse
from toprank.cli.tables.columns import is_binary
from toprank.cli.tables.score_columns import Known, ScoreColumns, candidates, score_columns
from toprank.cli.tables.suspects import Audit, check_looks


class Scores:
    """With a `head`, the shards hold features, and the matrix is their product with it."""

    def __init__(self, shards: Shards, known: Known, head: Head | None = None, is_truth: bool = False) -> None:
        self.shards, self.head = shards, head
        find_columns = feature_columns if head else score_columns
        self.parts: list[Any] = []  # for each file, its array or its ScoreColumns
        self.audit: Audit | None = None
        for shard, file in enumerate(shards.files):
            if isinstance(file, Table):
                self.parts.append(find_columns(file, shards.free_columns(file), known))
            elif file.holds_labels_alone and not is_truth:
                raise InputError(f"{file.path}: it is a data set, with labels and no scores; it belongs after --labels")
            else:
                self.parts.append(shards.array_in(file, known.key, "--label-key" if is_truth else "--key"))
                shards.lengths[shard] = self.parts[-1].shape[0]
        chosen = [(file, part) for file, part in zip(shards.files, self.parts, strict=True) if isinstance(file, Table)]
        self.named = [(table, part) for table, part in chosen if part.names]
        check_same_names(self.named)
        if head:
            self.named = []  # the names of features say nothing of the classes
        for table, part in chosen[:1]:
            # In multi-label truth, a column of 0 and 1 is a label whatever its name.
            suspects = [column for column in part.unnamed if not (is_truth and is_binary(table, column))]
            if suspects:
                check_looks(table, part.columns, suspects)
                self.audit = Audit(table, part.columns, suspects)

    def blocks(self) -> Iterator[Any]:
        first = None
        for shard, file in enumerate(self.shards.files):
            is_piecemeal = self.head and isinstance(file, Table)
            for block in gathered(self.blocks_of(shard)) if is_piecemeal else self.blocks_of(shard):
                first = block if first is None else first
                check_row_shape(file.path, block, first)
                yield self.scored(block)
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
        return self.scored(self.shards.joined(parts))

    def scored(self, rows: Any) -> Any:
        return self.head.applied_to(rows, self.shards.name) if self.head else rows

    def name_of(self, column: int) -> str | int:
        """As the file's header has it."""
        if not self.named:
            return column
        table, part = self.named[0]
        return str(table.names[part.columns[column]])

    @property
    def n_axes(self) -> int:
        return len(getattr(self.parts[0], "shape", (0, 0)))

    def n_classes(self, axis: int | None) -> int:
        file, part = self.shards.files[0], self.parts[0]
        if self.head:
            return int(self.head.weights.shape[0])
        shape = (0, *(file.list_shape(part.columns) or [len(part.columns)])) if isinstance(file, Table) else part.shape
        return int(shape[-1 if axis is None else axis % len(shape)])

    def has_classes_first(self, axis: int | None) -> bool:
        """Whether the class axis is the one along which files are cut into blocks."""
        if axis in (None, -1) or axis not in (0, -self.n_axes):
            return False
        if len(self.parts) > 1:
            raise InputError("shards are joined along their first axis, so the classes cannot lie along it")
        return True


def feature_columns(table: Table, free: list[int], known: Known) -> ScoreColumns:
    """Every column of numbers, with numbered names in their order. One too many shows against the head's shape."""
    unlabeled = dataclasses.replace(known, labels=set(), classes=None)
    columns = candidates(table, free, unlabeled)
    return score_columns(table, columns, dataclasses.replace(unlabeled, keep_columns=True))


def gathered(blocks: Iterator[Any]) -> Iterator[Any]:
    """A text file gives a few rows at a time, and each block of features costs a pass over all the weights."""
    held = []
    for block in blocks:
        held.append(block)
        if sum(map(len, held)) >= block_rows(block[0].nbytes):
            yield np.concatenate(held)
            held = []
    if held:
        yield np.concatenate(held)


def rows_between(array: Any, start: int, end: int) -> Any:
    """More than a block's worth stays on disk: a few features a row may stand beside a million exclusions."""
    if end - start == array.shape[0]:
        return array
    shape = (end - start, *array.shape[1:])
    if not isinstance(array, Sliced) or math.prod(shape) * array.dtype.itemsize <= BLOCK_BYTES:
        return array[start:end]

    def read(index: Index) -> Any:
        rows, *others = index
        return array[start + rows.start : start + rows.stop, *others]

    return dataclasses.replace(array, shape=shape, read=read)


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

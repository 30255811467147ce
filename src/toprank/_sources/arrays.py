"""Dense arrays: those that must be read a block at a time, and those that the kernel reads in place."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from toprank._inputs.labels import Labels
from toprank._inputs.libraries import Array, selection_like
from toprank._inputs.scores import BlockedArray, cuts
from toprank._kernel.rank.consumer import RowConsumer
from toprank._kernel.rank.scan import scan
from toprank._kernel.select.selection import select
from toprank._sources.blocks import ScoreBlock
from toprank._sources.source import ScoreSource, Selection, Visitor

MAX_VIEW_ROWS = 1 << 20  # in one block, to keep Ctrl-C quick


class ChunkedSource(ScoreSource):
    """On a disk or a device, or in a dtype that has to be converted."""

    def __init__(self, array: BlockedArray, given: Any) -> None:
        self.array, self.given = array, given
        self.shape, self.dtype, self.axis, self.name = array.shape, array.dtype, array.axis, array.name

    def blocks(self) -> Iterator[ScoreBlock]:
        return (ScoreBlock(index, self.shape, self.array.read) for index in self.array.indices())

    def in_own_library(self, values: Array, indices: Array) -> tuple[Any, Any]:
        if self.given is self.array.whole:
            return values, indices
        return selection_like(self.given, values, indices, self.axis)


class MemorySource(ChunkedSource):
    @property
    def whole(self) -> Array:
        assert self.array.whole is not None
        return self.array.whole

    def blocks(self) -> Iterator[ScoreBlock]:
        # Large views are quicker to count. But integers may be converted, and more axes may be copied to flatten them.
        if len(self.shape) != 2 or self.dtype.kind in "biu" or not self.whole.size:
            return super().blocks()
        columns = slice(0, self.shape[1])
        return (ScoreBlock((rows, columns), self.shape, self.array.read) for rows in cuts(self.shape[0], MAX_VIEW_ROWS))

    def top_k(self, k: int, smallest: bool, n_threads: int, visit: Visitor | None = None) -> Selection:
        if visit is not None:
            for block in self.blocks():
                visit(block)
        return Selection._make(select(self.whole, k, smallest, n_threads))

    def row_stats(self, labels: Labels, consumer: RowConsumer, n_threads: int) -> None:
        scan(self.whole, labels.columns, labels.keep, consumer, n_threads)

    def to_float64(self) -> Array:
        return np.require(self.whole, np.float64, ["C", "A"])

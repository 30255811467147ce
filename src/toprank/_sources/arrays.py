"""Dense arrays, of any library."""

from collections.abc import Iterator

import numpy as np

from toprank._inputs.labels import Labels
from toprank._inputs.libraries import Array
from toprank._inputs.scores import BlockedArray, cuts
from toprank._kernel.rank.consumer import RowConsumer
from toprank._kernel.rank.scan import scan
from toprank._kernel.select.selection import select
from toprank._sources.blocks import ScoreBlock
from toprank._sources.source import ScoreSource, Selection, Visitor

MAX_VIEW_ROWS = 1 << 20  # in one block, to keep Ctrl-C quick


class ArraySource(BlockedArray, ScoreSource):
    """The kernel reads it `whole` where it can. On a disk or a device, or in another dtype, it goes by blocks."""

    def blocks(self) -> Iterator[ScoreBlock]:
        indices = self.indices()
        # Large views are quicker to count. But integers may be converted, and more axes may be copied to flatten them.
        if self.whole is not None and self.whole.ndim == 2 and self.whole.size and self.dtype.kind not in "biu":
            indices = ((rows, slice(0, self.shape[1])) for rows in cuts(self.shape[0], MAX_VIEW_ROWS))
        return (ScoreBlock(index, self.shape, self.read) for index in indices)

    def top_k(self, k: int, smallest: bool, n_threads: int, visit: Visitor | None = None) -> Selection:
        if self.whole is None:
            return super().top_k(k, smallest, n_threads, visit)
        if visit is not None:
            for block in self.blocks():
                visit(block)
        return select(self.whole, k, smallest, n_threads, self.excluded)

    def row_stats(self, labels: Labels, consumer: RowConsumer, n_threads: int) -> None:
        if self.whole is None:
            super().row_stats(labels, consumer, n_threads)
        else:
            scan(self.whole, labels.columns, labels.keep, consumer, n_threads, self.excluded)

    def to_float64(self) -> Array:
        return super().to_float64() if self.whole is None else np.require(self.whole, np.float64, ["C", "A"])

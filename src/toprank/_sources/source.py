"""The interface to every kind of scores, with one default over blocks for each question."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from toprank._inputs.errors import Option, OptionValueError, RowError, Wording, row_index
from toprank._inputs.label_sets import LabelSets
from toprank._inputs.labels import Labels
from toprank._inputs.libraries import Array, selection_like
from toprank._inputs.scores import Found, find_first
from toprank._kernel.rank.consumer import RowConsumer
from toprank._kernel.rank.scan import scan_blocks
from toprank._kernel.select.selection import select, select_again
from toprank._sources.blocks import ScoreBlock

MAX_HELD_BYTES = 1 << 26  # of blocks that were read early, for their labels' scores
NAN_PROBLEM: Wording = (
    "is NaN, which usually means a broken model; to rank NaN after every number, pass ",
    Option("nan_policy", "last"),
)

Visitor: TypeAlias = Callable[[ScoreBlock], None]


# Each row's best scores and their columns, class axis last, and whether any score is NaN.
Selection: TypeAlias = tuple[Array, Array, bool]


class ScoreSource:
    """Scores with the class axis last. A subclass gives `blocks`, and may answer the rest in a quicker way."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    axis: int  # where the caller has the classes
    name = "scores"
    excluded: LabelSets | None = None  # for each row, the columns that `top_k` and `row_stats` take to be absent

    @property
    def may_lack_scores(self) -> bool:
        """Whether a row may have fewer scores than there are classes."""
        return self.excluded is not None

    def blocks(self) -> Iterator[ScoreBlock]:
        """Boxes that tile the scores, in C order. Listing them reads nothing."""
        raise NotImplementedError

    def top_k(self, k: int, smallest: bool, n_threads: int, visit: Visitor | None = None) -> Selection:
        """`visit` sees every block, so that a caller who needs those too does not read them again.

        A row with fewer than k scores ends in indices of -1, whose values are not set.
        """
        shape = (*self.shape[:-1], k)
        values, indices, saw_nan = np.empty(shape, self.dtype), np.empty(shape, np.int64), False
        for block in self.blocks():
            rows, start = block.rows, block.columns.start
            excluded = None if self.excluded is None else self.excluded.within(block)
            best, columns, has_nan = select(block.scores, min(k, block.scores.shape[-1]), smallest, n_threads, excluded)
            found = best, np.add(columns, start, out=columns, where=columns >= 0), has_nan
            if start:
                so_far = values[rows][..., :start], indices[rows][..., :start], False
                found = joined(so_far, found, k, smallest, n_threads)
            filled = (*rows, slice(found[0].shape[-1]))
            values[filled], indices[filled] = found[:2]
            saw_nan |= has_nan
            if visit is not None:
                visit(block)
        return values, indices, saw_nan

    def row_stats(self, labels: Labels, consumer: RowConsumer, n_threads: int) -> None:
        """Hands `consumer` the stats of each row's label."""
        label_scores = np.zeros((*labels.row_shape, 1), self.dtype)

        def blocks() -> Iterator[tuple[int, int, Array]]:
            for _, same_rows in itertools.groupby(self.blocks(), lambda block: block.first_row):
                band = [*same_rows]
                if len(band) > 1:
                    read_label_scores(band, labels, label_scores)
                for block in band:
                    yield block.first_row, block.columns.start, block.scores
                    block.forget()

        scan_blocks(blocks(), self.shape, label_scores, labels.columns, labels.keep, consumer, n_threads, self.excluded)

    def to_float64(self) -> Array:
        """All the scores, contiguous."""
        whole = np.empty(self.shape)
        for block in self.blocks():
            whole[block.index] = block.scores
        return whole

    def in_callers_library(self, scores: Any, values: Array, indices: Array) -> tuple[Any, Any]:
        """A selection from the `scores` that this source was opened on, with their class axis."""
        return selection_like(scores, values, indices, self.axis)

    def error_at(self, found: Found, problem: Wording) -> RowError:
        return RowError(self.name, row_index(found[0], self.shape[:-1]), problem, found[1])

    def check_no_nan(self, keep: Array | None = None, first_column: int = 0) -> None:
        """For where the kernel saw one, perhaps in a row that is not kept."""
        if found := find_first(self.blocks(), np.isnan, keep, self.excluded):
            raise self.error_at((found[0], first_column + found[1], found[2]), NAN_PROBLEM)
        if keep is None:
            raise OptionValueError(Option(self.name), " held a NaN, and changed while it was being read")


def read_label_scores(band: list[ScoreBlock], labels: Labels, label_scores: Array) -> None:
    """A rank cannot be counted before the label's score is known, so the blocks that hold labels are read first."""
    rows, n_held_bytes = band[0].rows, 0
    columns = labels.columns.reshape(label_scores.shape)[rows]
    is_kept = True if labels.keep is None else labels.keep.reshape(label_scores.shape)[rows]
    for block in band:
        inside = is_kept & (columns >= block.columns.start) & (columns < block.columns.stop)
        if inside.any():
            own = np.take_along_axis(block.scores, np.where(inside, columns - block.columns.start, 0), axis=-1)
            np.copyto(label_scores[rows], own, where=inside)
            n_held_bytes += block.scores.nbytes
            if n_held_bytes > MAX_HELD_BYTES:
                block.forget()


def joined(one: Selection, other: Selection, k: int, smallest: bool, n_threads: int) -> Selection:
    """The best k of two selections from different columns."""
    (our_values, ours, our_nan), (their_values, theirs, their_nan) = one, other
    values, indices = np.concatenate([our_values, their_values], axis=-1), np.concatenate([ours, theirs], axis=-1)
    if ours.size and theirs.size and ours.max() > theirs.min():
        # A tie goes to the earlier place, which must be the lower column.
        order = indices.argsort()
        values, indices = np.take_along_axis(values, order, -1), np.take_along_axis(indices, order, -1)
    values, indices = select_again(values, indices, min(k, values.shape[-1]), smallest, n_threads)
    return values, indices, our_nan or their_nan

"""Sparse scores, in which a label without one was not retrieved."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from toprank._inputs.errors import SCORES, OptionTypeError
from toprank._inputs.label_sets import LabelSets
from toprank._inputs.libraries import Array
from toprank._inputs.predictions import EMPTY
from toprank._inputs.scores import Found, Index, Test, readable_dtype
from toprank._inputs.sparse import as_csr, refuse_repeats, rows_of
from toprank._kernel.count.curves import Curves
from toprank._kernel.select.selection import select
from toprank._sources.blocks import ScoreBlock, is_above
from toprank._sources.source import ScoreSource, Selection, Visitor

BAND_SCORES = 1 << 20


class SparseBlock(ScoreBlock):
    """Whole rows, as a CSR matrix whose columns are in order. What is excluded is not stored."""

    def find(self, test: Test, keep: Array | None, excluded: LabelSets | None = None) -> Found | None:
        passed, rows = test(self.scores.data), self.first_row + rows_of(self.scores)
        places = np.flatnonzero(passed & (True if keep is None else keep[rows]))[:1]
        return next(((int(rows[at]), int(self.scores.indices[at]), self.scores.data[at].item()) for at in places), None)

    def extremes(self, n_threads: int) -> Array:
        return np.asarray(self.scores.data)

    def scores_of(self, sets: LabelSets) -> tuple[Any, Array]:
        band = self.scores
        stored = (self.first_row + rows_of(band)) * band.shape[1] + band.indices
        members = slice(sets.starts[self.first_row], sets.starts[self.first_row + band.shape[0]])
        places = np.searchsorted(stored, sets.cells[members]).clip(max=len(stored) - 1)
        is_stored = stored[places] == sets.cells[members]
        return members.start + np.flatnonzero(is_stored), band.data[places[is_stored]]

    def weight_above(self, threshold: float, weightings: Array | None) -> tuple[Array, Array]:
        above = is_above(self.scores.data, threshold)
        if weightings is None:
            columns, counts = np.unique(self.scores.indices[above], return_counts=True)
            return columns, counts[None]
        columns, positions = np.unique(self.scores.indices[above], return_inverse=True)
        weights = weightings[:, self.first_row + rows_of(self.scores)[above]]
        sums = [np.bincount(positions, some, len(columns)) for some in weights]
        return columns, np.reshape(sums, (len(weightings), len(columns)))

    def count_into(self, curves: Curves, weights: Array | None) -> None:
        by_label = self.scores.tocsc()
        some = None if weights is None else weights[self.first_row :][by_label.indices]
        curves.count_lists(by_label.data, by_label.indptr.astype(np.int64), some)


class SparseSource(ScoreSource):
    def __init__(self, scores: Any, axis: Any) -> None:
        if scores.format == "bsr":
            raise OptionTypeError(
                SCORES,
                " is in BSR format, where the zeros that pad a block would count as retrieved; "
                "convert it to CSR, and drop them with SciPy's eliminate_zeros",
            )
        self.matrix = as_csr(scores, axis, "scores")
        self.shape, self.axis = self.matrix.shape[-scores.ndim :], axis % scores.ndim
        self.dtype = readable_dtype(self.matrix.dtype, "scores")

    @property
    def may_lack_scores(self) -> bool:
        return True

    def blocks(self) -> Iterator[ScoreBlock]:
        """Rows that store nothing may lie in no block."""
        n_rows, n_classes = self.matrix.shape
        starts = np.searchsorted(self.matrix.indptr, np.arange(0, self.matrix.nnz, BAND_SCORES), "right") - 1
        for start, end in itertools.pairwise(np.union1d(starts, [n_rows]).tolist()):
            yield SparseBlock((slice(start, end), slice(0, n_classes)), self.matrix.shape, self._read)

    def _read(self, index: Index) -> Any:
        band = self.matrix[index[0]]  # a copy
        band.sort_indices()
        if not band.has_canonical_format:
            refuse_repeats(rows_of(band) * band.shape[1] + band.indices, band.shape[1], index[0].start, "scores")
        return band if self.excluded is None else without(band, index[0].start, self.excluded)

    def top_k(self, k: int, smallest: bool, n_threads: int, visit: Visitor | None = None) -> Selection:
        """As wide as the longest row, if that is less than k. A row that has fewer scores has EMPTY places."""
        lengths = np.diff(self.matrix.indptr)
        shape = len(lengths), min(k, int(lengths.max(initial=1)))
        values, indices, saw_nan = np.zeros(shape, self.dtype), np.full(shape, EMPTY), False
        for block in self.blocks():
            band, lengths = block.scores, np.diff(block.scores.indptr)
            saw_nan |= bool(np.isnan(band.data).any())
            # Rows of about one length are selected together, so that padding them costs little.
            sizes = np.frexp(lengths)[1]
            for size in np.unique(sizes[lengths > 0]):
                rows = np.flatnonzero(sizes == size)
                best, columns = best_of_rows(band, rows, k, smallest, n_threads)
                filled = block.first_row + rows, slice(best.shape[1])
                values[filled], indices[filled] = best, columns
            if visit is not None:
                visit(block)
        shape_given = (*self.shape[:-1], shape[1])
        return values.reshape(shape_given), indices.reshape(shape_given), saw_nan


def without(band: Any, first_row: int, excluded: LabelSets) -> Any:
    absent = excluded.cells[excluded.starts[first_row] : excluded.starts[first_row + band.shape[0]]]
    if not len(absent):
        return band
    stored = (first_row + rows_of(band)) * band.shape[1] + band.indices
    kept = np.flatnonzero(absent.take(absent.searchsorted(stored), mode="clip") != stored)
    return type(band)((band.data[kept], band.indices[kept], kept.searchsorted(band.indptr)), band.shape)


def best_of_rows(band: Any, rows: Array, k: int, smallest: bool, n_threads: int) -> tuple[Array, Array]:
    starts = band.indptr[rows, None]
    lengths = band.indptr[rows + 1, None] - starts
    places = np.arange(lengths.max())
    last = np.nan if band.dtype.kind == "f" else band.data.max() if smallest else band.data.min()
    padded = np.where(places < lengths, band.data.take(starts + places, mode="clip"), last)
    best, chosen, _ = select(padded, min(k, len(places)), smallest, n_threads)
    return best, np.where(chosen < lengths, band.indices.take(starts + chosen, mode="clip"), EMPTY)

"""What multi-label evaluation asks of sparse scores, in which a label without one was not retrieved."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from toprank._inputs.errors import SCORES, OptionTypeError, RowError
from toprank._inputs.label_sets import LabelSets
from toprank._inputs.libraries import Array
from toprank._inputs.predictions import EMPTY
from toprank._inputs.probabilities import is_improbable, range_problem
from toprank._inputs.scores import NAN_PROBLEM, readable_dtype
from toprank._inputs.settings import Settings
from toprank._inputs.sparse import as_csr, refuse_repeats, rows_of
from toprank._kernel.curves import Curves
from toprank._kernel.selection import select
from toprank._multilabel.dense import is_above

BAND_SCORES = 1 << 20


class SparseScores:
    def __init__(self, scores: Any, settings: Settings) -> None:
        if scores.format == "bsr":
            raise OptionTypeError(
                SCORES,
                " is in BSR format, where the zeros that pad a block would count as retrieved; "
                "convert it to CSR, and drop them with SciPy's eliminate_zeros",
            )
        self.matrix, self.settings = as_csr(scores, settings.axis, "scores"), settings
        self.shape = self.matrix.shape[-scores.ndim :]
        self.dtype = readable_dtype(self.matrix.dtype, "scores")

    def _bands(self, in_order: bool) -> Iterator[tuple[int, Any]]:
        """Private copies of some rows at a time, each with its first row."""
        starts = np.searchsorted(self.matrix.indptr, np.arange(0, self.matrix.nnz, BAND_SCORES), "right") - 1
        for start, end in itertools.pairwise(np.union1d(starts, [self.matrix.shape[0]])):
            band = self.matrix[start:end]
            if in_order:
                band.sort_indices()
            yield int(start), band

    def best(self, k: int, keep: Array | None) -> Array:
        """Checks the scores, and returns each row's best k columns, with empty places where it has fewer."""
        lengths = np.diff(self.matrix.indptr)
        best = np.full((len(lengths), min(k, int(lengths.max(initial=1)))), EMPTY)
        for first_row, band in self._bands(in_order=True):
            self._check(band, first_row, keep)
            lengths = np.diff(band.indptr)
            # Rows of about one length are selected together, so that padding them costs little.
            sizes = np.frexp(lengths)[1]
            for size in np.unique(sizes[lengths > 0]):
                rows = np.flatnonzero(sizes == size)
                found = self._best_of_rows(band, band.indptr[rows, None], lengths[rows, None], k)
                best[first_row + rows, : found.shape[1]] = found
        return best

    def _best_of_rows(self, band: Any, starts: Array, lengths: Array, k: int) -> Array:
        places = np.arange(lengths.max())
        last = np.nan if self.dtype.kind == "f" else band.data.min()
        padded = np.where(places < lengths, band.data.take(starts + places, mode="clip"), last)
        chosen = select(padded, min(k, len(places)), False, self.settings.n_threads)[1]
        return np.where(chosen < lengths, band.indices.take(starts + chosen, mode="clip"), EMPTY)

    def _check(self, band: Any, first_row: int, keep: Array | None) -> None:
        if not band.has_canonical_format:
            refuse_repeats(rows_of(band) * self.shape[-1] + band.indices, self.shape[-1], first_row, "scores")
        wrong = np.isnan(band.data) & (not self.settings.allow_nan)
        if self.settings.score_type == "probabilities":
            wrong |= is_improbable(band.data)
        if wrong.any() and keep is not None:
            wrong &= keep[first_row + rows_of(band)]
        if wrong.any():
            place = wrong.argmax()
            problem = NAN_PROBLEM if np.isnan(band.data[place]) else range_problem(band.data[place])
            raise RowError("scores", (first_row + int(rows_of(band)[place]),), problem, int(band.indices[place]))

    def of_positives(self, truth: LabelSets) -> tuple[Array, Array | None]:
        """The true labels' scores, and which of them have one."""
        found, retrieved = np.zeros(len(truth.cells), self.dtype), np.zeros(len(truth.cells), bool)
        for first_row, band in self._bands(in_order=True):
            stored = (first_row + rows_of(band)) * self.shape[-1] + band.indices
            some = slice(truth.starts[first_row], truth.starts[first_row + band.shape[0]])
            places = np.searchsorted(stored, truth.cells[some]).clip(max=len(stored) - 1)
            found[some], retrieved[some] = band.data[places], stored[places] == truth.cells[some]
        return found, retrieved

    def predicted(self, weights: Array | None) -> tuple[Array, Array]:
        """The labels that some score predicts, and the weight of those scores."""
        above = np.flatnonzero(is_above(self.matrix.data[: self.matrix.nnz], self.settings.cut))
        if weights is None:
            return np.unique(self.matrix.indices[above], return_counts=True)
        labels, positions = np.unique(self.matrix.indices[above], return_inverse=True)
        rows = np.searchsorted(self.matrix.indptr, above, "right") - 1
        return labels, np.bincount(positions, weights[rows], len(labels)).astype(weights.dtype)

    def count_into(self, curves: Curves, weights: Array | None) -> None:
        for first_row, band in self._bands(in_order=False):
            by_label = band.tocsc()
            some = None if weights is None else weights[first_row:][by_label.indices]
            curves.count_lists(by_label.data, by_label.indptr.astype(np.int64), some)

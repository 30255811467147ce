"""Counts for the classes that occur. At a million classes, formulas over all would cost as much as the scan."""

import bisect
from typing import Any

import numpy as np

from toprank._inputs.libraries import Array
from toprank._inputs.predictions import EMPTY
from toprank._inputs.settings import Settings
from toprank._kernel.count.runs import margins, row_starts
from toprank._metrics.lazy import lazy, read_only
from toprank._metrics.outcomes import Outcomes
from toprank._totals.totals import Totals

_MIN_SPARSITY = 32  # classes to a pair, from which sorting the pairs' classes beats a pass over all classes


class ClassTable:
    """Its arrays go by position, which `column_at` turns into a class's column."""

    def __init__(self, totals: Totals, settings: Settings) -> None:
        self.n_threads, self.has_confusion, self.ks = settings.n_threads, settings.confusion, sorted(settings.k)
        self.sums, self.n_classes, self.weighted = totals.sums, totals.header.n_classes, totals.header.weighted
        self.pairs: tuple[Array, Array, Array] = self.sums["confusion"].entries(self.weighted)

    @lazy
    def columns(self) -> Array | None:
        """The classes that the arrays cover, in order, among them all that occur; None stands for every class."""
        if len(self.pairs[0]) * _MIN_SPARSITY > self.n_classes:
            return None
        occurring = np.union1d(self.pairs[0], self.pairs[1])
        return np.asarray(occurring[(occurring != EMPTY) & (occurring != self.n_classes)])

    def positions(self, columns: Array) -> Array:
        if self.columns is None:
            return columns
        return np.where(columns == EMPTY, EMPTY, np.searchsorted(self.columns, columns)).astype(np.int32)

    def column_at(self, position: int) -> int:
        return int(position if self.columns is None else self.columns[position])

    @lazy
    def _margins(self) -> Array:
        true, predicted, count = self.pairs
        length = self.n_classes if self.columns is None else len(self.columns)
        return margins((self.positions(true), self.positions(predicted), count), length, self.n_threads)

    @lazy
    def outcomes(self) -> Outcomes:
        tp, fn, fp = self._margins[:, :-1]
        total = (tp.sum() + fn.sum()).item()
        if not self.weighted:
            return Outcomes(tp, fp, fn, total, None)
        tn = total - tp - fn - fp
        # Taking away more than half may leave little but rounding. A row involves two classes, so at most three do.
        for position in np.flatnonzero(tn < total / 2).tolist():
            tn[position] = self._weight_without(position)
        return Outcomes(tp, fp, fn, total, tn)

    def _weight_without(self, position: int) -> float:
        """Of the rows in which a class is neither true nor predicted."""
        if self.has_confusion:
            (true, predicted, count), column = self.pairs, self.column_at(position)
            return float(count[(true != column) & (predicted != column)].sum())
        # Only the margins were kept. The other classes' mistakes lie within both their misses and their false alarms.
        own_fp = self._margins[2, position]
        other_tp, other_fn, other_fp = np.delete(self._margins[:, :-1], position, axis=1).sum(axis=1)
        return float(other_tp + np.clip(other_fn - own_fp, 0, other_fp + self.unpredicted))

    @lazy
    def unpredicted(self) -> float:
        # Without a confusion matrix, wrong predictions lie in the last place of both rows.
        return max(0.0, float(self._margins[2, -1] - self._margins[1, -1])) if self.sums["n_unpredicted"] else 0.0

    def position_of(self, column: int) -> int:
        """Out of range for a class that the arrays do not cover."""
        return column if self.columns is None else int(next(iter(np.flatnonzero(self.columns == column)), -1))

    def hits(self, k: int) -> Array:
        """Each class's rows that are within k."""
        true, first_hit_k, count = self._first_hits
        within = first_hit_k < bisect.bisect_right(self.ks, k)
        return np.add(self.outcomes.tp, np.bincount(true[within], count[within], len(self.outcomes.tp)))

    @lazy
    def _first_hits(self) -> tuple[Array, Array, Array]:
        """The misses at top-1, by class and by the place among the sorted ks of the first that holds them."""
        true, first_hit_k, count = self.sums["first_hits"].entries(self.weighted)
        return self.positions(true), first_hit_k, count

    def spread(self, values: Array, fill: float = 0) -> Array:
        """An array of the table as one over all classes."""
        if self.columns is None:
            return values
        whole = np.full(self.n_classes, fill) if fill else np.zeros(self.n_classes, values.dtype)
        whole[self.columns] = values
        return whole

    def hits_of_all_classes(self, ks: tuple[int, ...]) -> dict[int, Array]:
        return {k: self.spread(self.hits(k)) for k in ks}

    def confusion(self) -> Any:
        from scipy.sparse import csr_array

        true, predicted, count = self.pairs
        if self.sums["n_unpredicted"]:
            true, predicted, count = (values[predicted != EMPTY] for values in self.pairs)
        starts = row_starts(true, self.n_classes)
        parts = count, predicted.astype(starts.dtype, copy=False), starts
        # The constructor would copy arrays that are views.
        matrix = csr_array((self.n_classes, self.n_classes), dtype=count.dtype)
        matrix.data, matrix.indices, matrix.indptr = (read_only(part.view()) for part in parts)
        matrix.has_canonical_format = True
        return matrix

"""Consumers that apply a tie rule: to give each row's results, or to count the rows within each k."""

cimport numpy as cnp
from libc.math cimport NAN
from libc.stdint cimport int64_t

import numpy as np

from toprank._kernel.rank.consumer cimport DROPPED, EMPTY, RowConsumer, TileStats
from toprank._kernel.simd cimport WANT_SUM, RowStats, round_up

cnp.import_array()

TIE_RULES = ("first", "last", "optimistic", "pessimistic", "expected")

cdef enum:
    FIRST, LAST, OPTIMISTIC, PESSIMISTIC, EXPECTED

cdef enum:
    ROW_COST = 100


cdef inline int64_t n_ahead(const RowStats* stats, int64_t row, int ties) noexcept nogil:
    """The classes that are certain to come before the label."""
    cdef int64_t n_above = stats.n_above[row]
    if ties == FIRST:
        return n_above + stats.n_tied_before[row]
    if ties == LAST:
        return n_above + stats.n_tied[row] - 1 - stats.n_tied_before[row]
    return n_above + stats.n_tied[row] - 1 if ties == PESSIMISTIC else n_above


cdef class Ranks(RowConsumer):
    cdef readonly cnp.ndarray ranks
    cdef int ties

    def __init__(self, int64_t n_rows, str ties):
        self.ranks, self.ties, self.row_cost = np.empty(n_rows), TIE_RULES.index(ties), ROW_COST

    cdef void take(self, const TileStats* rows, int worker) noexcept nogil:
        cdef RowStats stats = rows.stats
        cdef double* ranks = <double*>cnp.PyArray_DATA(self.ranks) + rows.first_row
        cdef double rank
        cdef int64_t row
        for row in range(rows.n_rows):
            rank = n_ahead(&stats, row, self.ties) + 1
            if self.ties == EXPECTED:
                rank += (stats.n_tied[row] - 1) / 2.0
            ranks[row * rows.row_step] = NAN if stats.label[row] == DROPPED else rank


cdef class RowRecords(Ranks):
    """Beside each row's rank: the size of its tie and its prediction; with a score type, its confidence and loss."""

    cdef readonly cnp.ndarray n_tied, predicted, confidence, loss

    def __init__(self, int64_t n_rows, str ties, str score_type):
        super().__init__(n_rows, ties)
        self.want_predictions(score_type)
        self.n_tied, self.predicted = np.empty(n_rows, np.int64), np.empty(n_rows, np.int64)
        if score_type is not None:
            self.confidence, self.loss = np.empty(n_rows), np.empty(n_rows)

    cdef void take(self, const TileStats* rows, int worker) noexcept nogil:
        Ranks.take(self, rows, worker)
        cdef RowStats stats = rows.stats
        cdef int64_t slot, row
        cdef bint is_dropped, is_known
        for slot in range(rows.n_rows):
            row, is_dropped = rows.first_row + slot * rows.row_step, stats.label[slot] == DROPPED
            (<int64_t*>cnp.PyArray_DATA(self.n_tied))[row] = 0 if is_dropped else stats.n_tied[slot]
            (<int64_t*>cnp.PyArray_DATA(self.predicted))[row] = EMPTY if is_dropped else stats.best_column[slot]
            if self.wanted >= WANT_SUM:
                is_known = not is_dropped and stats.sum_exp[slot] == stats.sum_exp[slot]
                (<double*>cnp.PyArray_DATA(self.confidence))[row] = stats.confidence[slot] if is_known else NAN
                (<double*>cnp.PyArray_DATA(self.loss))[row] = stats.loss[slot] if is_known else NAN


cdef class Hits(RowConsumer):
    cdef cnp.ndarray ks, weights, sums
    cdef int ties

    def __init__(self, ks, str ties, cnp.ndarray weights):
        """`weights` is float64, flat and contiguous, or None."""
        self.ks, self.weights = np.array(ks, np.int64), weights
        self.ties, self.row_cost = TIE_RULES.index(ties), ROW_COST
        # A row of sums for each worker, padded to keep them off each other's cache lines.
        self.sums = np.zeros((1, round_up(len(ks) + 17, 16)))

    def totals(self):
        """The weight of the judged rows, then that of the hits at each k."""
        return self.sums.sum(axis=0)[:len(self.ks) + 1].tolist()

    cdef int open(self, int n_workers) except -1:
        self.sums = self.widened(self.sums, n_workers)
        return 0

    cdef void take(self, const TileStats* rows, int worker) noexcept nogil:
        cdef double* sums = <double*>cnp.PyArray_GETPTR2(self.sums, worker, 0)
        cdef const int64_t* ks = <int64_t*>cnp.PyArray_DATA(self.ks)
        cdef int64_t i
        sums[0] += self.weigh_hits(rows, 1LL << 62)
        for i in range(cnp.PyArray_DIM(self.ks, 0)):
            sums[i + 1] += self.weigh_hits(rows, ks[i])

    cdef double weigh_hits(self, const TileStats* rows, int64_t k) noexcept nogil:
        cdef RowStats stats = rows.stats
        cdef int64_t row, count = 0
        cdef double total = 0, hit
        cdef int ties = self.ties
        if self.weights is None and ties != EXPECTED:
            # In sign bits, which any instruction set can vectorise.
            for row in range(rows.n_rows):
                count += <size_t>((n_ahead(&stats, row, ties) - k) & ~stats.label[row]) >> 63
            return count
        for row in range(rows.n_rows):
            if stats.label[row] == DROPPED:
                continue
            hit = n_ahead(&stats, row, ties) < k
            if ties == EXPECTED and stats.n_tied[row] > 1:
                hit *= min(1.0, (k - stats.n_above[row]) / <double>stats.n_tied[row])
            if self.weights is not None:
                hit *= (<double*>cnp.PyArray_DATA(self.weights))[rows.first_row + row * rows.row_step]
            total += hit
        return total

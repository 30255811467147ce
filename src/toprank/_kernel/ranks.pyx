"""Sinks that apply a tie rule: to give each row's rank, or to count the rows within each k."""

cimport numpy as cnp
from libc.math cimport NAN
from libc.stdint cimport int64_t

import numpy as np

from toprank._kernel.scan cimport DROPPED, Sink, Verdicts
from toprank._kernel.simd cimport Standings, round_up

cnp.import_array()

TIE_RULES = ("first", "last", "optimistic", "pessimistic", "expected")

cdef enum:
    FIRST, LAST, OPTIMISTIC, PESSIMISTIC, EXPECTED

cdef enum:
    ROW_COST = 100


cdef inline int64_t n_ahead(const Standings* standings, int64_t row, int ties) noexcept nogil:
    """The classes that are certain to come before the label."""
    cdef int64_t n_above = standings.n_above[row]
    if ties == FIRST:
        return n_above + standings.n_tied_before[row]
    if ties == LAST:
        return n_above + standings.n_tied[row] - 1 - standings.n_tied_before[row]
    return n_above + standings.n_tied[row] - 1 if ties == PESSIMISTIC else n_above


cdef class Ranks(Sink):
    cdef readonly cnp.ndarray ranks
    cdef int ties

    def __init__(self, int64_t n_rows, str ties):
        self.ranks, self.ties, self.row_cost = np.empty(n_rows), TIE_RULES.index(ties), ROW_COST

    cdef void take(self, const Verdicts* verdicts, int worker) noexcept nogil:
        cdef Standings standings = verdicts.standings
        cdef double* ranks = <double*>cnp.PyArray_DATA(self.ranks) + verdicts.first_row
        cdef double rank
        cdef int64_t row
        for row in range(verdicts.n_rows):
            rank = n_ahead(&standings, row, self.ties) + 1
            if self.ties == EXPECTED:
                rank += (standings.n_tied[row] - 1) / 2.0
            ranks[row * verdicts.row_step] = NAN if standings.label[row] == DROPPED else rank


cdef class Hits(Sink):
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

    cdef int open(self, int n_workers, int64_t n_rows) except -1:
        self.sums = self.widened(self.sums, n_workers)
        return 0

    cdef void take(self, const Verdicts* verdicts, int worker) noexcept nogil:
        cdef double* sums = <double*>cnp.PyArray_GETPTR2(self.sums, worker, 0)
        cdef const int64_t* ks = <int64_t*>cnp.PyArray_DATA(self.ks)
        cdef int64_t i
        sums[0] += self.weigh_hits(verdicts, 1LL << 62)
        for i in range(cnp.PyArray_DIM(self.ks, 0)):
            sums[i + 1] += self.weigh_hits(verdicts, ks[i])

    cdef double weigh_hits(self, const Verdicts* verdicts, int64_t k) noexcept nogil:
        cdef Standings standings = verdicts.standings
        cdef int64_t row, count = 0
        cdef double total = 0, hit
        cdef int ties = self.ties
        if self.weights is None and ties != EXPECTED:
            # In sign bits, which any instruction set can vectorise.
            for row in range(verdicts.n_rows):
                count += <size_t>((n_ahead(&standings, row, ties) - k) & ~standings.label[row]) >> 63
            return count
        for row in range(verdicts.n_rows):
            if standings.label[row] == DROPPED:
                continue
            hit = n_ahead(&standings, row, ties) < k
            if ties == EXPECTED and standings.n_tied[row] > 1:
                hit *= min(1.0, (k - standings.n_above[row]) / <double>standings.n_tied[row])
            if self.weights is not None:
                hit *= (<double*>cnp.PyArray_DATA(self.weights))[verdicts.first_row + row * verdicts.row_step]
            total += hit
        return total

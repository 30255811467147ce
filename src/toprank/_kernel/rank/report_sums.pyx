"""The consumer behind the evaluator: each row's predicted class, and weighted sums over the rows."""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

import numpy as np

from toprank._kernel.rank.consumer cimport DROPPED, EMPTY, UNRANKED, RowConsumer, TileStats
from toprank._kernel.runtime.memory cimport new_words
from toprank._kernel.simd cimport WANT_PREDICTION, RowStats, round_up

cnp.import_array()

# One number each. `totals` says when each is known.
ctypedef struct Sums:
    double n_unpredicted, reciprocal_rank, reciprocal_rank_ties_lose, reciprocal_rank_ties_gain
    double loss, n_infinite_losses

cdef enum:
    N_EXACT_RANKS = 100
    # Tied labels are ranked under three rules, and the others once.
    UNTIED = 0
    TIED_FIRST, TIED_PESSIMISTIC, TIED_OPTIMISTIC, N_RULES

cdef enum:
    WEIGHT, CONFIDENCE, RIGHT, N_BIN_SUMS

cdef double[2] AS_DOUBLE = [0, 1]  # a cast would compile to a branch that cannot be predicted

CURVE_LENGTH = N_EXACT_RANKS


@cython.final
cdef class RankBins:
    """A bin for each rank up to CURVE_LENGTH, one up to each larger k, and one for the rest."""

    cdef readonly cnp.ndarray edges
    cdef cnp.ndarray first_hit_ks
    cdef int64_t n_bins
    cdef const int64_t* edge
    cdef const int64_t* first_hit_k

    def __init__(self, ks):
        ks = np.array([min(k, UNRANKED - 1) for k in sorted(ks)], np.int64)
        self.edges = np.union1d(np.arange(1, N_EXACT_RANKS + 1), ks)
        self.n_bins = len(self.edges) + 1
        # For each bin but the first, the position of the smallest k that it is within.
        self.first_hit_ks = np.append(np.searchsorted(ks, self.edges), len(ks))
        self.first_hit_ks[self.first_hit_ks == len(ks)] = self.first_hit_ks[0] = EMPTY
        self.edge = <int64_t*>cnp.PyArray_DATA(self.edges)
        self.first_hit_k = <int64_t*>cnp.PyArray_DATA(self.first_hit_ks)

    cdef int64_t bin_of(self, int64_t rank) noexcept nogil:
        cdef int64_t low = min(rank - 1, <int64_t>N_EXACT_RANKS), high = self.n_bins - 1
        while high > N_EXACT_RANKS and rank > N_EXACT_RANKS and low < high:
            if self.edge[(low + high) // 2] < rank:
                low = (low + high) // 2 + 1
            else:
                high = (low + high) // 2
        return low


@cython.final
cdef class ReportSums(RowConsumer):
    """For each row, `predicted` is a class, and `first_hit_k` the position of the least k that makes a miss a hit."""

    cdef readonly cnp.ndarray predicted, first_hit_k
    cdef RankBins rank_bins
    cdef cnp.ndarray weights
    # A row for each worker: a Sums, the weights by rule and rank, and the sums by confidence.
    cdef cnp.ndarray memory
    cdef int64_t n_bins, ranks_start, bins_start

    def __init__(self, RankBins rank_bins, int64_t n_rows, cnp.ndarray weights, int64_t n_bins, str score_type):
        self.rank_bins, self.weights, self.n_bins = rank_bins, weights, n_bins
        self.predicted, self.first_hit_k = new_words(n_rows), new_words(n_rows)
        self.want_predictions(score_type)
        self.ranks_start = sizeof(Sums) // sizeof(double)
        self.bins_start = self.ranks_start + N_RULES * rank_bins.n_bins
        # Padded to keep the workers off each other's cache lines.
        cdef cnp.npy_intp[2] shape = [1, round_up(self.bins_start + N_BIN_SUMS * n_bins + 16, 16)]
        self.memory = cnp.PyArray_ZEROS(2, shape, cnp.NPY_DOUBLE, False)

    @property
    def is_near_miss(self):
        """The rows that have a `first_hit_k`."""
        cdef cnp.npy_intp row, n_rows = len(self.first_hit_k)
        cdef cnp.ndarray flags = cnp.PyArray_EMPTY(1, &n_rows, cnp.NPY_BOOL, False)
        cdef const int64_t* first_hit_k = <int64_t*>cnp.PyArray_DATA(self.first_hit_k)
        cdef char* is_near_miss = cnp.PyArray_BYTES(flags)
        for row in range(n_rows):
            is_near_miss[row] = first_hit_k[row] != EMPTY
        return flags

    def totals(self, bint from_scores):
        """The workers' sums, added up, by name. Those that the rows could not supply are left out."""
        cdef cnp.ndarray memory = self.added_up()
        cdef Sums sums = (<Sums*>cnp.PyArray_DATA(memory))[0]
        cdef int64_t n = self.rank_bins.n_bins
        cdef bint is_calibrated = self.wanted != WANT_PREDICTION and not self.saw_nan
        totals = {
            "ranks": memory[self.ranks_start + TIED_FIRST * n:self.ranks_start + TIED_PESSIMISTIC * n],
            "n_unpredicted": sums.n_unpredicted,
            "reciprocal_rank": sums.reciprocal_rank,
        }
        if from_scores:
            totals["tied_ranks"] = memory[self.ranks_start + TIED_PESSIMISTIC * n:self.bins_start].reshape(2, n)
            totals["reciprocal_rank_ties_lose"] = sums.reciprocal_rank_ties_lose
            totals["reciprocal_rank_ties_gain"] = sums.reciprocal_rank_ties_gain
        if is_calibrated:
            bins = memory[self.bins_start:self.bins_start + N_BIN_SUMS * self.n_bins].reshape(self.n_bins, N_BIN_SUMS)
            totals["binary_bins" if self.binary else "confidence_bins"] = bins
        if is_calibrated and from_scores:
            totals["loss"], totals["n_infinite_losses"] = sums.loss, sums.n_infinite_losses
        return totals

    cdef cnp.ndarray added_up(self):
        """The workers' rows as one, in which each tie rule counts the untied labels too."""
        cdef cnp.npy_intp length = cnp.PyArray_DIM(self.memory, 1)
        cdef cnp.ndarray memory = cnp.PyArray_ZEROS(1, &length, cnp.NPY_DOUBLE, False)
        cdef double* total = <double*>cnp.PyArray_DATA(memory)
        cdef int64_t worker, rule, i, n = self.rank_bins.n_bins
        # NumPy would warn where losses add up to infinity, which is their right sum.
        for worker in range(len(self.memory)):
            for i in range(length):
                total[i] += (<double*>cnp.PyArray_GETPTR2(self.memory, worker, 0))[i]
        for rule in range(TIED_FIRST, N_RULES):
            for i in range(self.ranks_start, self.ranks_start + n):
                total[rule * n + i] += total[UNTIED * n + i]
        return memory

    cdef int open(self, int n_workers) except -1:
        self.memory = self.widened(self.memory, n_workers)
        return 0

    cdef void take(self, const TileStats* rows, int worker) noexcept nogil:
        cdef RowStats stats = rows.stats
        cdef double* memory = <double*>cnp.PyArray_GETPTR2(self.memory, worker, 0)
        cdef double* by_rank = memory + self.ranks_start
        cdef Sums sums = (<Sums*>memory)[0]
        cdef int64_t* predicted = <int64_t*>cnp.PyArray_DATA(self.predicted)
        cdef int64_t* first_hit_k = <int64_t*>cnp.PyArray_DATA(self.first_hit_k)
        cdef const double* weights = NULL if self.weights is None else <double*>cnp.PyArray_DATA(self.weights)
        cdef int64_t slot, row, rank, bin
        cdef double weight
        cdef bint is_calibrated = self.wanted != WANT_PREDICTION
        cdef double* bin_sums
        # Found first, in a slot that has served: on some processors, a sum whose address is late holds up the next row.
        cdef int64_t* bins = stats.worst_key
        for slot in range(rows.n_rows if is_calibrated else 0):
            bins[slot] = self.bins_start + N_BIN_SUMS * self.confidence_bin(stats.confidence[slot])
        for slot in range(rows.n_rows):
            row = rows.first_row + slot * rows.row_step
            if stats.label[slot] == DROPPED:
                predicted[row] = first_hit_k[row] = EMPTY
                continue
            weight = weights[row] if weights else 1
            rank = stats.n_above[slot] + stats.n_tied_before[slot] + 1
            bin = self.rank_bins.bin_of(rank)
            predicted[row], first_hit_k[row] = stats.best_column[slot], self.rank_bins.first_hit_k[bin]
            if stats.best_column[slot] == EMPTY:
                sums.n_unpredicted += 1
            sums.reciprocal_rank += 0 if rank == UNRANKED else weight / rank
            if stats.n_tied[slot] == 1:
                by_rank[bin] += weight
            else:
                self.add_tie(&sums, by_rank, weight, rank, stats.n_above[slot], stats.n_tied[slot])
            if is_calibrated and weight != 0:  # a loss may be infinite
                bin_sums = memory + bins[slot]
                bin_sums[WEIGHT] += weight
                bin_sums[CONFIDENCE] += weight * max(0.0, min(stats.confidence[slot], 1.0))
                bin_sums[RIGHT] += weight * AS_DOUBLE[(stats.label[slot] if self.binary else rank) == 1]
                sums.loss += weight * stats.loss[slot]
                if stats.loss[slot] == INFINITY:
                    sums.n_infinite_losses += 1
        (<Sums*>memory)[0] = sums

    cdef inline void add_tie(
        self, Sums* sums, double* by_rank, double weight, int64_t rank, int64_t n_above, int64_t n_tied
    ) noexcept nogil:
        cdef int64_t best = n_above + 1, worst = n_above + n_tied, n = self.rank_bins.n_bins
        by_rank[TIED_FIRST * n + self.rank_bins.bin_of(rank)] += weight
        by_rank[TIED_PESSIMISTIC * n + self.rank_bins.bin_of(worst)] += weight
        by_rank[TIED_OPTIMISTIC * n + self.rank_bins.bin_of(best)] += weight
        sums.reciprocal_rank_ties_lose += weight / rank - weight / worst
        sums.reciprocal_rank_ties_gain += weight / best - weight / rank

    cdef int64_t confidence_bin(self, double confidence) noexcept nogil:
        cdef double n_bins = self.n_bins
        if not 0 < confidence <= 1:
            return self.n_bins - 1 if confidence > 1 else 0
        # The product can round across an edge, so the edge itself decides.
        cdef int64_t nearest_edge = <int64_t>(confidence * n_bins + 0.5)
        return nearest_edge - (confidence <= nearest_edge / n_bins)

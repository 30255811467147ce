"""The sink behind the evaluator: each row's predicted class, and weighted sums by rank and by confidence."""

cimport cython
from libc.math cimport INFINITY

import numpy as np

from toprank._kernel.memory cimport new_words
from toprank._kernel.scan cimport DROPPED, Verdicts
from toprank._kernel.simd cimport WANT_PREDICTION, WANT_SOFTMAX, WANT_SUM, Standings, round_up

cnp.import_array()

cdef enum:
    N_EXACT_RANKS = 100
    # The rows of `by_rank`: tied labels are ranked under three rules, and the others once.
    UNTIED = 0
    TIED_FIRST, TIED_PESSIMISTIC, TIED_OPTIMISTIC, N_RULES

cdef enum:
    WEIGHT, CONFIDENCE, RIGHT, N_BIN_SUMS

cdef enum:
    HEADER = 16  # doubles that hold a Sums

cdef double[2] AS_DOUBLE = [0, 1]  # a cast would compile to a branch that cannot be predicted

CURVE_LENGTH = N_EXACT_RANKS
SUM_SLACK = 0.05
# The 1e-7 is for rounding: a float32 0.95 is not meant to be more than 0.05 from 1.
cdef double probability_slack = 0.01 + 1e-7, sum_slack = SUM_SLACK + 1e-7
cdef double min_probability = -probability_slack, max_probability = 1 + probability_slack
PROBABILITY_RANGE = min_probability, max_probability


@cython.final
cdef class Ladder:
    """Ranks sorted onto rungs: one for each up to CURVE_LENGTH, one up to each larger k, and one for the rest."""

    def __init__(self, ks):
        ks = np.array([min(k, UNRANKED - 1) for k in sorted(ks)], np.int64)
        self.edges = np.union1d(np.arange(1, N_EXACT_RANKS + 1), ks)
        self.n_rungs, self.only_k = len(self.edges) + 1, ks[0] if len(ks) == 1 else 0
        # For each rung but the first, the position of the smallest k that it is within.
        self.nears = np.append(np.searchsorted(ks, self.edges), len(ks))
        self.nears[self.nears == len(ks)] = self.nears[0] = EMPTY
        self.edge, self.near = <int64_t*>cnp.PyArray_DATA(self.edges), <int64_t*>cnp.PyArray_DATA(self.nears)

    cdef int64_t rung_of(self, int64_t rank) noexcept nogil:
        cdef int64_t low = min(rank - 1, <int64_t>N_EXACT_RANKS), high = self.n_rungs - 1
        while high > N_EXACT_RANKS and rank > N_EXACT_RANKS and low < high:
            if self.edge[(low + high) // 2] < rank:
                low = (low + high) // 2 + 1
            else:
                high = (low + high) // 2
        return low


@cython.final
cdef class Grades(Sink):
    """For each row, `predicted` is a class, and `near` the position of the smallest k that turns a miss into a hit.

    With a single k, `tie_chance` is the chance that the label is within it where a tie decides that, and elsewhere 0.
    """

    def __init__(self, Ladder ladder, int64_t n_rows, cnp.ndarray weights, int64_t n_bins, str score_type):
        self.ladder, self.weights, self.n_bins = ladder, weights, n_bins
        self.weight = NULL if weights is None else <double*>cnp.PyArray_DATA(weights)
        self.predicted, self.near = new_words(n_rows), new_words(n_rows)
        self.predicted_at = <int64_t*>cnp.PyArray_DATA(self.predicted)
        self.near_at = <int64_t*>cnp.PyArray_DATA(self.near)
        if ladder.only_k:
            self.tie_chance = np.zeros(n_rows)
            self.tie_chance_at = <double*>cnp.PyArray_DATA(self.tie_chance)
        self.wanted = WANT_PREDICTION if score_type is None else WANT_SOFTMAX if score_type == "logits" else WANT_SUM
        self.row_cost = 200 if score_type is None else 400
        # A row for each worker, padded to keep them off each other's cache lines.
        self.memory = np.zeros((1, round_up(HEADER + N_RULES * ladder.n_rungs + N_BIN_SUMS * n_bins + 16, 16)))

    def totals(self):
        """The workers' sums, added up.

        They are the weights by rung under four rules; each bin's weight, confidence and hits; the sum of 1 / rank,
        with what ties could take from it and add to it; the sum of the losses; and how many losses are infinite.
        """
        cdef int64_t first_bin = HEADER + N_RULES * self.ladder.n_rungs
        memory = self.memory[0].copy()
        cdef double* total = <double*>cnp.PyArray_DATA(memory)
        cdef int64_t worker, i
        # NumPy would warn where losses add up to infinity, which is their right sum.
        for worker in range(1, len(self.memory)):
            for i in range(first_bin + N_BIN_SUMS * self.n_bins):
                total[i] += (<double*>cnp.PyArray_GETPTR2(self.memory, worker, 0))[i]
        bins = memory[first_bin:first_bin + N_BIN_SUMS * self.n_bins].reshape(self.n_bins, N_BIN_SUMS)
        by_rank = memory[HEADER:first_bin].reshape(N_RULES, self.ladder.n_rungs)
        cdef const Sums* sums = <Sums*>total
        reciprocal_ranks = sums.reciprocal_rank, sums.ties_could_lose, sums.ties_could_gain
        return by_rank, bins, reciprocal_ranks, sums.loss, <int64_t>sums.n_infinite_losses

    def refusal(self):
        """The first row that holds no probabilities, and its sum; or None."""
        cdef Sums* sums
        first = None
        for worker in range(len(self.memory)):
            sums = self.sums_of(worker)
            if sums.refused_row and (first is None or sums.refused_row <= first[0]):
                first = sums.refused_row - 1, sums.refused_sum
        return first

    cdef int open(self, int n_workers, int64_t n_rows) except -1:
        self.memory = self.widened(self.memory, n_workers)
        return 0

    cdef Sums* sums_of(self, int worker) noexcept nogil:
        cdef Sums* sums = <Sums*>cnp.PyArray_GETPTR2(self.memory, worker, 0)
        sums.by_rank = <double*>sums + HEADER
        sums.bins = sums.by_rank + N_RULES * self.ladder.n_rungs
        return sums

    cdef void take(self, const Verdicts* verdicts, int worker) noexcept nogil:
        cdef Standings standings = verdicts.standings
        cdef Sums* sums = self.sums_of(worker)
        cdef int64_t slot, row, rank
        # Found first, in a slot that has served: on some processors, a sum whose address is late holds up the next row.
        cdef int64_t* bins = standings.worst_key
        for slot in range(verdicts.n_rows if self.wanted != WANT_PREDICTION else 0):
            bins[slot] = self.bin_of(standings.confidence[slot])
        for slot in range(verdicts.n_rows):
            row = verdicts.first_row + slot * verdicts.row_step
            if standings.label[slot] == DROPPED:
                self.drop(row)
                continue
            rank = standings.n_above[slot] + standings.n_tied_before[slot] + 1
            self.grade(sums, row, standings.best_column[slot], rank, standings.n_above[slot], standings.n_tied[slot])
            if self.wanted == WANT_PREDICTION:
                continue
            if self.wanted == WANT_SUM and (
                is_improbable(standings.best[slot]) or is_improbable(standings.worst[slot])
                or abs(standings.mass[slot] - 1) > sum_slack
            ):
                self.refuse(sums, row, standings.mass[slot])
            self.calibrate(sums, row, bins[slot], standings.confidence[slot], rank == 1, standings.loss[slot])

    cdef void drop(self, int64_t row) noexcept nogil:
        self.predicted_at[row] = self.near_at[row] = EMPTY

    cdef void grade(
        self, Sums* sums, int64_t row, int64_t predicted, int64_t rank, int64_t n_above, int64_t n_tied
    ) noexcept nogil:
        cdef double weight = self.weight[row] if self.weight else 1
        cdef int64_t rung = self.ladder.rung_of(rank), n_rungs = self.ladder.n_rungs
        self.predicted_at[row], self.near_at[row] = predicted, self.ladder.near[rung]
        sums.reciprocal_rank += 0 if rank == UNRANKED else weight / rank
        if n_tied == 1:
            sums.by_rank[UNTIED * n_rungs + rung] += weight
        else:
            sums.by_rank[TIED_FIRST * n_rungs + rung] += weight
            self.grade_tie(sums, row, weight, rank, n_above, n_tied)

    cdef void grade_tie(
        self, Sums* sums, int64_t row, double weight, int64_t rank, int64_t n_above, int64_t n_tied
    ) noexcept nogil:
        cdef int64_t best = n_above + 1, worst = n_above + n_tied, k = self.ladder.only_k
        sums.by_rank[TIED_PESSIMISTIC * self.ladder.n_rungs + self.ladder.rung_of(worst)] += weight
        sums.by_rank[TIED_OPTIMISTIC * self.ladder.n_rungs + self.ladder.rung_of(best)] += weight
        sums.ties_could_lose += weight / rank - weight / worst
        sums.ties_could_gain += weight / best - weight / rank
        if k and best <= k < worst:
            self.tie_chance_at[row] = (k - n_above) / <double>n_tied

    cdef int64_t bin_of(self, double confidence) noexcept nogil:
        cdef double n_bins = self.n_bins
        if not 0 < confidence <= 1:
            return self.n_bins - 1 if confidence > 1 else 0
        # The product can round across an edge, so the edge itself decides.
        cdef int64_t nearest_edge = <int64_t>(confidence * n_bins + 0.5)
        return nearest_edge - (confidence <= nearest_edge / n_bins)

    cdef void calibrate(
        self, Sums* sums, int64_t row, int64_t bin, double confidence, bint is_right, double loss
    ) noexcept nogil:
        cdef double weight = self.weight[row] if self.weight else 1
        if weight == 0:
            return  # even if the loss is infinite
        sums.bins[bin * N_BIN_SUMS + WEIGHT] += weight
        sums.bins[bin * N_BIN_SUMS + CONFIDENCE] += weight * max(0.0, min(confidence, 1.0))
        sums.bins[bin * N_BIN_SUMS + RIGHT] += weight * AS_DOUBLE[is_right]
        sums.loss += weight * loss
        if loss == INFINITY:
            sums.n_infinite_losses += 1

    cdef void refuse(self, Sums* sums, int64_t row, double total) noexcept nogil:
        if sums.refused_row == 0 or row < sums.refused_row:
            sums.refused_row, sums.refused_sum = row + 1, total


cdef bint is_improbable(double score) noexcept nogil:
    return score < min_probability or score > max_probability

cimport numpy as cnp
from libc.math cimport exp
from libc.stdint cimport int64_t, uint8_t

from toprank._kernel.runtime.threads cimport Job
from toprank._kernel.simd cimport Loops, RowStats


cdef enum:
    DROPPED = -1  # in place of a label
    EMPTY = -1  # in place of a predicted class, or of a k
    UNRANKED = 0x7fffffffffffffff  # the rank of a class that a list of predictions leaves out
    N_FIELDS = 13  # of RowStats


ctypedef struct TileStats:
    # Some rows' stats. The rows' numbers are first_row, first_row + row_step, ...
    RowStats stats
    int64_t n_rows, first_row, row_step


cdef class RowConsumer:
    cdef int wanted
    cdef double row_cost
    cdef readonly bint saw_bad_label, saw_nan, binary
    cdef readonly tuple improbable
    cdef public cnp.ndarray n_candidates

    cdef void want_predictions(self, str score_type) noexcept
    cdef int open(self, int n_workers) except -1
    cdef cnp.ndarray widened(self, cnp.ndarray sums, int n_workers)
    cdef void take(self, const TileStats* rows, int worker) noexcept nogil


cdef class RowJob(Job):
    cdef RowConsumer consumer
    cdef const int64_t* labels
    cdef const uint8_t* keep
    cdef int64_t n_classes

    cdef void start(self, int64_t n_classes, cnp.ndarray labels, cnp.ndarray keep, RowConsumer consumer) noexcept
    cdef void read_labels(self, int64_t first_row, int64_t row_step, int64_t n_rows, int64_t* labels) noexcept nogil
    cdef void deliver(self, const TileStats* rows, const Loops* loops, int worker) noexcept nogil
    cdef int64_t n_candidates(self, const TileStats* rows, int64_t slot) noexcept nogil
    cdef void renormalise(self, const TileStats* rows, const Loops* loops) noexcept nogil
    cdef void check_probabilities(self, const TileStats* rows) noexcept nogil


cdef inline RowStats stats_in(char* memory, int64_t n) noexcept nogil:
    cdef int64_t* slots = <int64_t*>memory
    cdef double* reals = <double*>memory
    return RowStats(
        slots, slots + n, slots + 2 * n, slots + 3 * n, slots + 4 * n, slots + 5 * n, slots + 6 * n, slots + 7 * n,
        reals + 8 * n, reals + 9 * n, reals + 10 * n, reals + 11 * n, reals + 12 * n,
    )


cdef inline double joined_sum_exp(double total, double best, double other_total, double other_best) noexcept nogil:
    """For two sets of scores, each with its best and its sum of exp(score - best) less the best's own 1."""
    if other_best > best:
        total, best, other_total, other_best = other_total, other_best, total, best
    return total + (1 + other_total) * (exp(other_best - best) if other_best < best else 1)

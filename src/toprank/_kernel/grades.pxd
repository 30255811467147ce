cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from toprank._kernel.scan cimport Sink


cdef enum:
    EMPTY = -1  # in place of a predicted class, or of a k
    UNRANKED = 0x7fffffffffffffff  # the rank of a class that a list of predictions leaves out


ctypedef struct Sums:
    # One worker's totals. `by_rank` and `bins` lie right after it.
    double reciprocal_rank, ties_could_lose, ties_could_gain, loss, n_infinite_losses
    int64_t refused_row  # from 1; 0 if none was
    double refused_sum
    double* by_rank
    double* bins


@cython.final
cdef class Ladder:
    cdef readonly cnp.ndarray edges
    cdef cnp.ndarray nears
    cdef int64_t n_rungs, only_k  # 0 if there are several
    cdef const int64_t* edge
    cdef const int64_t* near

    cdef int64_t rung_of(self, int64_t rank) noexcept nogil


@cython.final
cdef class Grades(Sink):
    cdef readonly cnp.ndarray predicted, near, tie_chance
    cdef readonly bint binary
    cdef Ladder ladder
    cdef cnp.ndarray weights, memory
    cdef int64_t n_bins
    cdef const double* weight
    cdef int64_t* predicted_at
    cdef int64_t* near_at
    cdef double* tie_chance_at

    cdef Sums* sums_of(self, int worker) noexcept nogil
    cdef void drop(self, int64_t row) noexcept nogil
    cdef void grade(
        self, Sums* sums, int64_t row, int64_t predicted, int64_t rank, int64_t n_above, int64_t n_tied
    ) noexcept nogil
    cdef void grade_tie(
        self, Sums* sums, int64_t row, double weight, int64_t rank, int64_t n_above, int64_t n_tied
    ) noexcept nogil
    cdef int64_t bin_of(self, double confidence) noexcept nogil
    cdef void calibrate(
        self, Sums* sums, int64_t row, int64_t bin, double confidence, bint is_right, double loss
    ) noexcept nogil
    cdef void refuse(self, Sums* sums, int64_t row, double total) noexcept nogil


cdef bint is_improbable(double score) noexcept nogil

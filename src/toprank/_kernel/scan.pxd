cimport numpy as cnp
from libc.stdint cimport int64_t

from toprank._kernel.simd cimport Standings


cdef enum:
    DROPPED = -1  # in place of a label


ctypedef struct Verdicts:
    # What a scan found out about some rows. Their numbers are first_row, first_row + row_step, ...
    Standings standings
    int64_t n_rows, first_row, row_step


cdef class Sink:
    cdef int wanted
    cdef double row_cost

    cdef int open(self, int n_workers, int64_t n_rows) except -1
    cdef cnp.ndarray widened(self, cnp.ndarray sums, int n_workers)
    cdef void take(self, const Verdicts* verdicts, int worker) noexcept nogil

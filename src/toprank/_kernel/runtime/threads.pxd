cimport numpy as cnp
from libc.stdint cimport int64_t


cdef int count_workers(double cost, int n_threads) except -1


cdef class Job:
    cdef object owned  # set by a job that holds all the memory it touches, and so may outlive its caller

    cdef void run(self, int64_t unit, int worker, char* scratch) noexcept nogil
    cdef int run_all(self, int64_t n_units, double cost, int n_workers, int64_t scratch_bytes) except -1
    cpdef void run_round(
        self, int64_t first, int64_t share, int64_t n_units, int n_workers, cnp.ndarray memory, int64_t stride
    ) noexcept

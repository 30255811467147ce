from libc.stdint cimport int64_t


cdef int count_workers(double cost, int n_threads) except -1


cdef class Job:
    cdef void run(self, int64_t unit, int worker, char* scratch) noexcept nogil
    cdef int run_all(self, int64_t n_units, double cost, int n_workers, int64_t scratch_bytes) except -1

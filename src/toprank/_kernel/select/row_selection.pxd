from libc.stdint cimport int64_t

from toprank._kernel.runtime.exclusions cimport Excluded
from toprank._kernel.select.heap cimport Heap
from toprank._kernel.simd cimport Entry, Format


ctypedef struct Workspace:
    # Buffers that one row after another can use.
    char* maxima
    int64_t maxima_bytes
    char* groups
    int64_t groups_bytes
    Entry* spare  # as large as a pool


ctypedef struct Best:
    # The best k scores of a row so far: in the heap or, where that has any capacity, in the pool.
    int64_t k
    Heap heap
    Entry* pool
    int64_t n_pooled, pool_capacity
    int64_t floor  # once `full`, what a score has to beat
    bint full


cdef int64_t groups_for(int64_t k) noexcept nogil
cdef bint feed(
    Best* best, const Format* format, const char* scores, int64_t n, int64_t first_column, const Workspace* workspace
) noexcept nogil
cdef bint feed_except(
    Best* best, const Format* format, const char* scores, int64_t n, int64_t first_column, const Workspace* workspace,
    Excluded excluded,
) noexcept nogil
cdef int64_t finish(Best* best, const Workspace* workspace) noexcept nogil

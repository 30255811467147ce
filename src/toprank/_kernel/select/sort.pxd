from libc.stdint cimport int64_t

from toprank._kernel.simd cimport Entry


cdef void sort_entries(Entry* entries, int64_t n, Entry* spare) noexcept nogil

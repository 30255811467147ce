cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from toprank._kernel.simd cimport Balance


@cython.final
cdef class Screening:
    cdef int arithmetic
    cdef Balance balance
    cdef cnp.ndarray arrays, memory
    cdef char* groups
    cdef int64_t group_rows, group_bytes, block_classes, block_bytes

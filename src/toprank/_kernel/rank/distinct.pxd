# Checks a list of predicted classes, with a hash set that lives in the caller's scratch memory.

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memset

from toprank._kernel.simd cimport bit_length


cdef inline int64_t class_set_bytes(int64_t n) noexcept nogil:
    return (<int64_t>8 << bit_length(n)) * sizeof(int32_t)


cdef inline bint are_distinct_classes(
    const int64_t* listed, int64_t n, int64_t n_classes, char* scratch
) noexcept nogil:
    """Empty places, -1, may repeat."""
    cdef int32_t* slots = <int32_t*>scratch
    cdef int bits = bit_length(n) + 3
    cdef int64_t place, slot
    memset(slots, 0xff, class_set_bytes(n))
    for place in range(n):
        if listed[place] == -1:
            continue
        if <uint64_t>listed[place] >= <uint64_t>n_classes:
            return False
        slot = (<uint64_t>listed[place] * 0x9e3779b97f4a7c15ULL) >> (64 - bits)
        while slots[slot] != -1:
            if slots[slot] == listed[place]:
                return False
            slot = (slot + 1) & ((<int64_t>1 << bits) - 1)
        slots[slot] = <int32_t>listed[place]
    return True

"""Finds the distinct values among fixed-width strings, without making a Python object of each."""

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcmp, memcpy

import numpy as np

from toprank._kernel.simd cimport bit_length

cnp.import_array()


def factorize(cnp.ndarray strings):
    """For a flat array of fewer than 2^31: the distinct strings, and each string's position among them."""
    cdef int64_t row, slot, n = len(strings), n_distinct = 0, size = cnp.PyArray_ITEMSIZE(strings)
    cdef int bits = bit_length(n) + 1
    codes, firsts = np.empty(n, np.int32), np.empty(n, np.int32)
    cdef int32_t[::1] code_of = codes, first_of = firsts, table = np.full(1 << bits, -1, np.int32)
    cdef const char* string
    for row in range(n):
        string = <char*>cnp.PyArray_GETPTR1(strings, row)
        slot = hash_of(string, size) >> (64 - bits)
        while table[slot] >= 0 and memcmp(string, cnp.PyArray_GETPTR1(strings, first_of[table[slot]]), size):
            slot = (slot + 1) & ((1LL << bits) - 1)
        if table[slot] < 0:
            table[slot], first_of[n_distinct] = n_distinct, row
            n_distinct += 1
        code_of[row] = table[slot]
    return strings[firsts[:n_distinct]], codes


cdef inline uint64_t hash_of(const char* string, int64_t size) noexcept:
    cdef uint64_t word, mixed = 0
    cdef int64_t start
    for start in range(0, size, 8):
        word = 0
        if start + 8 <= size:
            memcpy(&word, string + start, 8)
        else:
            memcpy(&word, string + start, size - start)
        mixed = (mixed ^ (mixed >> 29) ^ word) * 0x9e3779b97f4a7c15ULL
    return mixed

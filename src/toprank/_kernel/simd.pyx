"""Chooses the instruction set, and the loops that read a dtype."""

cimport numpy as cnp
from libc.stdint cimport uint64_t, uintptr_t

import os

cnp.import_array()


cdef extern from *:
    """
    #include "loops.h"
    #if defined(__linux__)
    #include <sys/auxv.h>
    #endif

    /* setup.py defines BUILT_LEVELS, as one LEVEL(...) for each instruction set that it compiled. */
    #define LEVEL(name, can_run) if (can_run) { extern const Loops loops_##name[]; visit(#name, loops_##name); }
    static void visit_runnable_levels(void (*visit)(const char *, const Loops *)) { BUILT_LEVELS }
    """
    void visit_runnable_levels(void (*visit)(const char*, const Loops*) noexcept)


cdef dict table_addresses = {}
cdef str level_in_use
cdef const Loops* table


cdef void add_level(const char* name, const Loops* loops) noexcept:
    table_addresses[name.decode()] = <uintptr_t>loops


visit_runnable_levels(add_level)
LEVELS = tuple(table_addresses)


def level():
    return level_in_use


def use(name):
    global level_in_use, table
    if name not in LEVELS:
        raise ValueError(f"TOPRANK_SIMD is {name!r}, but this CPU runs only {', '.join(LEVELS)}")
    level_in_use = name
    table = <const Loops*><uintptr_t>table_addresses[name]


use(os.environ.get("TOPRANK_SIMD") or LEVELS[len(LEVELS) - 1])


cdef Format format_numbered(int number) noexcept nogil:
    return Format(&table[number], &table[table[number].key_format], 0)


cdef Format format_of(dtype, bint reverse) except *:
    cdef cnp.dtype described = dtype
    cdef int size = described.itemsize, width = (size >= 2) + (size >= 4) + (size >= 8)
    cdef int64_t sign = <int64_t>(<uint64_t>1 << (8 * size - 1))
    cdef Format chosen
    if described.kind in b"biu":
        chosen = format_numbered(INT8 + width)
        chosen.flip = (0 if described.kind == c"i" else sign) ^ -<int64_t>reverse
        return chosen
    if size == 2:
        chosen = format_numbered(FLOAT16 if described.type_num == cnp.NPY_FLOAT16 else BFLOAT16)
    elif size == 4 or size == 8:
        chosen = format_numbered(FLOAT32 if size == 4 else FLOAT64)
    else:
        raise TypeError(f"the kernel cannot read {dtype}")
    chosen.flip = sign if reverse else 0
    return chosen

"""Chooses the instruction set, and the loops that read a dtype."""

cimport numpy as cnp
from libc.stdint cimport uint64_t

import os

cnp.import_array()


cdef extern from *:
    """
    #include "loops.h"
    #if defined(TOPRANK_X86)
    #define HAS(feature) __builtin_cpu_supports(feature)
    #define HAS_AVX2 (HAS("avx2") && HAS("fma") && HAS("bmi") && HAS("bmi2"))
    #define HAS_AVX512 (HAS_AVX2 && HAS("avx512f") && HAS("avx512bw") && HAS("avx512dq") && HAS("avx512vl"))
    #define RUNNABLE_AVX2 (HAS_AVX2 ? loops_avx2 : NULL)
    #define RUNNABLE_AVX512 (HAS_AVX512 ? loops_avx512 : NULL)
    #else
    #define RUNNABLE_AVX2 NULL
    #define RUNNABLE_AVX512 NULL
    #endif
    """
    const Loops* loops_baseline
    const Loops* RUNNABLE_AVX2
    const Loops* RUNNABLE_AVX512


cdef const Loops* tables[3]
tables[0] = loops_baseline
tables[1] = RUNNABLE_AVX2
tables[2] = RUNNABLE_AVX512
cdef int level_in_use = 0

LEVELS = tuple([name for number, name in enumerate(("baseline", "avx2", "avx512")) if tables[number] != NULL])


def level():
    return LEVELS[level_in_use]


def use(name):
    global level_in_use
    if name not in LEVELS:
        raise ValueError(f"TOPRANK_SIMD is {name!r}, but this CPU runs only {', '.join(LEVELS)}")
    level_in_use = LEVELS.index(name)


use(os.environ.get("TOPRANK_SIMD") or LEVELS[len(LEVELS) - 1])


cdef Format format_numbered(int number) noexcept nogil:
    cdef const Loops* table = tables[level_in_use]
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

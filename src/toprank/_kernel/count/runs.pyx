"""Reads and merges runs: the (firsts, seconds, counts) that `count_pairs` returns."""

cimport numpy as cnp
from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint64_t

import numpy as np

from toprank._kernel.simd cimport BATCH
from toprank._kernel.runtime.threads cimport Job, count_workers

cnp.import_array()

cdef enum:
    PAIR_COST = 40

ctypedef fused Count:
    int64_t
    double

ctypedef struct Run:
    int32_t* firsts
    int32_t* seconds
    void* counts
    int64_t n


cdef Run opened(run) except *:
    firsts, seconds, counts = run
    return Run(
        <int32_t*>cnp.PyArray_DATA(firsts), <int32_t*>cnp.PyArray_DATA(seconds), cnp.PyArray_DATA(counts), len(counts)
    )


cdef inline int64_t key_at(Run run, int64_t i) noexcept nogil:
    return (<int64_t>run.firsts[i] << 32) + run.seconds[i] if i < run.n else 1LL << 62


def merged(one, other):
    """A new run that holds both."""
    dtype = np.promote_types(one[2].dtype, other[2].dtype)
    one, other = [(run[0], run[1], run[2].astype(dtype, copy=False)) for run in (one, other)]
    cdef Run a = opened(one), b = opened(other)
    result = np.empty(a.n + b.n, np.int32), np.empty(a.n + b.n, np.int32), np.empty(a.n + b.n, dtype)
    cdef Run out = opened(result)
    cdef bint weighted = dtype.kind == "f"
    with nogil:
        out.n = merge(a, b, out, <double*>out.counts) if weighted else merge(a, b, out, <int64_t*>out.counts)
    for array in result:
        array.resize(out.n, refcheck=False)
    return result


cdef int64_t merge(Run a, Run b, Run out, Count* counts) noexcept nogil:
    cdef int64_t i = 0, j = 0, n = 0
    while i < a.n or j < b.n:
        if key_at(a, i) <= key_at(b, j):
            out.firsts[n], out.seconds[n], counts[n] = a.firsts[i], a.seconds[i], (<Count*>a.counts)[i]
            if key_at(a, i) == key_at(b, j):
                counts[n] += (<Count*>b.counts)[j]
                j += 1
            i += 1
        else:
            out.firsts[n], out.seconds[n], counts[n] = b.firsts[j], b.seconds[j], (<Count*>b.counts)[j]
            j += 1
        n += 1
    return n


def margins(run, int64_t n, int n_threads):
    """For each value below `n`: the count on the diagonal, and the rest of its row and of its column.

    A last column takes what lies outside: a first of `n`, and a second of -1.
    """
    cdef Margins job = Margins.__new__(Margins)
    sums = np.zeros(3 * (n + 1) + 1, run[2].dtype)  # the last is where the columns' sums drop the diagonal
    job.pairs, job.n, job.sums, job.weighted = opened(run), n, cnp.PyArray_DATA(sums), sums.dtype.kind == "f"
    cdef double cost = job.pairs.n * PAIR_COST
    job.run_all(2, cost, count_workers(cost, n_threads), 0)
    return sums[:3 * (n + 1)].reshape(3, n + 1)


cdef class Margins(Job):
    cdef Run pairs
    cdef int64_t n
    cdef void* sums
    cdef bint weighted

    cdef void run(self, int64_t unit, int worker, char* scratch) noexcept nogil:
        if self.weighted:
            add_margins(self.pairs, <double*>self.sums, self.n, unit)
        else:
            add_margins(self.pairs, <int64_t*>self.sums, self.n, unit)


cdef void add_margins(Run run, Count* sums, int64_t n, bint of_rows) noexcept nogil:
    cdef int64_t start
    for start in range(run.n // BATCH):
        add_batch(run, start * BATCH, BATCH, sums, n, of_rows)
    for start in range(run.n & -BATCH, run.n):
        add_batch(run, start, 1, sums, n, of_rows)


cdef inline void add_batch(Run run, int64_t start, int64_t length, Count* sums, int64_t n, bint of_rows) noexcept nogil:
    cdef const Count* counts = <Count*>run.counts + start
    cdef int64_t slots[BATCH]
    cdef int64_t i, first = run.firsts[start], second = run.seconds[start], last = start + length - 1
    cdef Count total = 0
    # Most batches of a long row lie within it, and on one side of the diagonal.
    cdef bint plain = first == run.firsts[last] and (first < second or (second >= 0 and run.seconds[last] < first))
    if plain and of_rows:
        for i in range(length):
            total += counts[i]
        sums[n + 1 + first] += total
        return
    for i in range(length):
        first, second = run.firsts[start + i], run.seconds[start + i]
        if plain:
            slots[i] = 2 * (n + 1) + second
        elif of_rows:
            slots[i] = first + (n + 1) * (first != second)
        else:
            slots[i] = 2 * (n + 1) + min(<uint64_t>second, <uint64_t>n) + (n + 1 - second) * (first == second)
    for i in range(length):
        sums[slots[i]] += counts[i]


def row_starts(const int32_t[::1] firsts, int64_t n):
    """Where each first below `n` starts, and where the last ends: a sparse matrix's index pointer."""
    if len(firsts) > min(32 * n, INT32_MAX):
        starts = np.searchsorted(firsts, np.arange(n + 1, dtype=np.int32))
        return starts if len(firsts) > INT32_MAX else starts.astype(np.int32)
    ends = np.zeros(n + 1, np.int32)
    cdef int32_t[::1] slots = ends
    cdef int64_t i, end = 0
    for i in range(len(firsts)):
        slots[firsts[i] + 1] = i + 1
    for i in range(n + 1):
        slots[i] = end = max(end, slots[i])
    return ends

"""Counts the distinct (first, second) pairs in two arrays: in a table where that is small, and else by sorting."""

cimport cython
cimport numpy as cnp
from libc.stdint cimport INT64_MIN, int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memset

import numpy as np

from toprank._kernel.runtime.memory cimport new_words
from toprank._kernel.simd cimport INT64, Census, Entry, Loops, Pairs, bit_length, format_numbered, round_up
from toprank._kernel.select.sort cimport sort_entries
from toprank._kernel.runtime.threads cimport Job, count_workers

cnp.import_array()

MAX_ROWS = 1 << 24  # in one call: it bounds the scratch memory and the wait for Ctrl-C

cdef enum:
    BLOCK = 64
    MAX_CELLS = 1 << 22  # in all workers' tables together
    CELLS_PER_ROW = 4  # a row costs a sort about as much as four cells cost a table
    MAX_COPIED_CELLS = 256  # a table this small is kept four times, so that a row need not wait for the last
    GROUP_ROWS = 1 << 13  # as many as sort within the second-level cache
    MAX_GROUPS = 1024
    TABLE_COST = 30
    SORT_COST = 300

ctypedef fused Cell:
    uint32_t
    double


def count_pairs(
    cnp.ndarray first, cnp.ndarray second, cnp.ndarray keep, cnp.ndarray weights, int64_t n_first, int64_t n_second,
    int n_threads,
):
    """Returns (firsts, seconds, counts) in order, and how many kept rows have a second of -1, and an unequal pair.

    Returns None if a kept pair is out of range: a first starts from 0, and a second from -1. The arrays are
    contiguous: int64, int64, boolean or None, and float64 or None. Pairs that weigh nothing are left out.
    """
    cdef int64_t n_rows = len(first), n_cells = n_first * (n_second + 1)
    cdef int64_t n_tables = min(n_rows * CELLS_PER_ROW, <int64_t>MAX_CELLS) // n_cells
    cdef Counting job = Table.__new__(Table) if n_tables else Sorting.__new__(Sorting)
    job.pairs.first, job.pairs.second = <int64_t*>cnp.PyArray_DATA(first), <int64_t*>cnp.PyArray_DATA(second)
    job.pairs.n_first, job.pairs.n_second = n_first, n_second
    job.pairs.keep = NULL if keep is None else <uint8_t*>cnp.PyArray_DATA(keep)
    job.weights = NULL if weights is None else <double*>cnp.PyArray_DATA(weights)
    job.loops, job.n_rows = format_numbered(INT64).loops, n_rows
    job.n_workers = count_workers(n_rows * (TABLE_COST if n_tables else SORT_COST), n_threads)
    job.n_workers = min(job.n_workers, n_tables or MAX_GROUPS)
    return job.count()


ctypedef union Count:
    int64_t rows
    double weight


cdef enum Phase:
    READ, SCATTER, REDUCE, WRITE


cdef class Counting(Job):
    """Workers READ a share of the rows each. Then they REDUCE groups of firsts to distinct pairs, and WRITE those."""

    cdef Pairs pairs
    cdef const double* weights
    cdef const Loops* loops
    cdef int64_t n_rows, n_groups
    cdef int n_workers
    cdef Phase phase
    cdef cnp.ndarray tables  # an equal part for each share to count in
    cdef Census censuses[MAX_GROUPS]  # by share
    cdef int64_t ends[MAX_GROUPS + 1]  # of each group's pairs in the result
    cdef int32_t* firsts
    cdef int32_t* seconds
    cdef Count* counts

    cdef object count(self):
        cdef int64_t i, n_empty = 0, n_unequal = 0
        self.prepare()
        self.run_phase(READ, self.n_workers, 0)
        for i in range(self.n_workers):
            if self.censuses[i].out_of_range:
                return None
            n_empty, n_unequal = n_empty + self.censuses[i].n_empty, n_unequal + self.censuses[i].n_unequal
        cdef int64_t scratch_bytes = self.gather()
        self.run_phase(REDUCE, self.n_groups, scratch_bytes)
        for i in range(self.n_groups):
            self.ends[i + 1] += self.ends[i]
        cdef int64_t n = self.ends[self.n_groups]
        words = new_words(2 * n)
        halves, counts = words[n:].view(np.int32), words[:n].view(float) if self.weights else words[:n]
        firsts, seconds = halves[:n], halves[n:]
        self.firsts, self.seconds = <int32_t*>cnp.PyArray_DATA(firsts), <int32_t*>cnp.PyArray_DATA(seconds)
        self.counts = <Count*>cnp.PyArray_DATA(counts)
        self.run_phase(WRITE, self.n_groups, scratch_bytes)
        return (firsts, seconds, counts), n_empty, n_unequal

    cdef int prepare(self) except -1:
        """Sets the cells' numbering, `n_groups` and `tables`."""
        raise NotImplementedError

    cdef int64_t gather(self) except -1:
        """Does what is left before REDUCE, and returns the scratch bytes that a group needs."""
        return 0

    cdef bint count_share(self, int64_t start, int64_t end, int64_t share) noexcept nogil:
        """Does all of a share's READ if that is plain counting, and says whether it did."""
        return False

    cdef void take(self, const int64_t* cells, int64_t first_row, int64_t n, int64_t share) noexcept nogil:
        pass

    cdef void finish_group(self, int64_t group, char* scratch) noexcept nogil:
        pass

    cdef int run_phase(self, Phase phase, int64_t n_units, int64_t scratch_bytes) except -1:
        self.phase = phase
        return self.run_all(n_units, 0, self.n_workers, scratch_bytes)

    cdef void run(self, int64_t unit, int worker, char* scratch) noexcept nogil:
        if self.phase >= REDUCE:
            self.finish_group(unit, scratch)
            return
        cdef int64_t cells[BLOCK]
        cdef int64_t n, row = unit * self.n_rows // self.n_workers, end = (unit + 1) * self.n_rows // self.n_workers
        cdef Census census = Census(0, 0, 0)
        cdef int64_t table_bytes = cnp.PyArray_NBYTES(self.tables) // self.n_workers
        if self.phase == READ:
            memset(cnp.PyArray_BYTES(self.tables) + unit * table_bytes, 0, table_bytes)
            if self.count_share(row, end, unit):
                return
        while row < end:
            n = min(end - row, <int64_t>BLOCK)
            self.loops.cells_of(&self.pairs, row, n, cells, &census)
            if census.out_of_range:
                break
            self.take(cells, row, n, unit)
            row += n
        self.censuses[unit] = census


@cython.final
cdef class Table(Counting):
    # Before each table lie a cell for the rows that are not kept, and the diagonal, which so stays in the cache.
    cdef void* origin
    cdef int64_t n_copies, stride, copy

    cdef int prepare(self) except -1:
        self.pairs.width, self.n_groups = self.pairs.n_second + 1, self.n_workers
        self.pairs.diagonal_apart = True
        cdef int64_t n_cells = self.pairs.n_first * self.pairs.width, n_before = self.pairs.n_first + 1
        self.n_copies, self.stride = 4 if n_cells <= MAX_COPIED_CELLS else 1, round_up(n_cells + n_before, 32) + 32
        self.copy = self.stride if self.n_copies > 1 else 0
        self.tables = new_words(self.n_workers * self.n_copies * self.stride // (1 if self.weights else 2))
        self.origin = cnp.PyArray_BYTES(self.tables) + n_before * (8 if self.weights else 4)
        return 0

    cdef bint count_share(self, int64_t start, int64_t end, int64_t share) noexcept nogil:
        cdef uint32_t* counts = <uint32_t*>self.origin + share * self.n_copies * self.stride
        if self.weights == NULL:
            self.loops.count_cells(&self.pairs, start, end, 0, self.copy, counts, &self.censuses[share])
        return self.weights == NULL

    cdef void take(self, const int64_t* cells, int64_t first_row, int64_t n, int64_t share) noexcept nogil:
        cdef int64_t i, start = share * self.n_copies * self.stride, copy = self.copy
        for i in range(n):
            (<double*>self.origin)[start + (i & 3) * copy + cells[i]] += self.weights[first_row + i]

    cdef void finish_group(self, int64_t group, char* scratch) noexcept nogil:
        if self.weights:
            finish_rows(self, <double*>self.origin, group)
        else:
            finish_rows(self, <uint32_t*>self.origin, group)


cdef void finish_rows(Table job, Cell* tables, int64_t group) noexcept nogil:
    cdef int64_t width = job.pairs.width, stride = job.stride, copy, cell, first, second, slot, n_found = 0
    cdef int64_t start = group * job.pairs.n_first // job.n_groups
    cdef int64_t end = (group + 1) * job.pairs.n_first // job.n_groups
    if job.phase == REDUCE:
        for copy in range(1, job.n_workers * job.n_copies):
            for cell in range(start * width, end * width):
                tables[cell] += tables[copy * stride + cell]
        for copy in range(job.n_workers * job.n_copies):
            for first in range(start, min(end, width - 1)):
                tables[first * width + first + 1] += tables[copy * stride - 2 - first]
        for cell in range(start * width, end * width):
            n_found += tables[cell] != 0
        job.ends[group + 1] = n_found
        return
    cdef int32_t* firsts = job.firsts
    cdef int32_t* seconds = job.seconds
    cdef Count* counts = job.counts
    cdef Cell count
    slot, n_found = job.ends[group], job.ends[group + 1]
    for first in range(start, end):
        for second in range(width):
            if slot == n_found:
                return
            # An empty cell is written too, and overwritten by the next.
            count, firsts[slot], seconds[slot] = tables[first * width + second], first, second - 1
            if Cell is double:
                counts[slot].weight = count
            else:
                counts[slot].rows = count
            slot += count != 0


@cython.final
cdef class Sorting(Counting):
    # An entry's key is its cell, negated for a sort that puts the highest first. Its index is a Count.
    cdef cnp.ndarray memory
    cdef int64_t n_before, stride
    cdef Entry* entries
    cdef int width_bits, group_bits  # a cell's first is cell >> width_bits, and its group cell >> group_bits
    cdef int64_t starts[MAX_GROUPS + 1]  # of each group's entries

    cdef int prepare(self) except -1:
        cdef int64_t n_wanted = min(self.n_rows // GROUP_ROWS + 1, <int64_t>MAX_GROUPS)
        cdef int shift = bit_length(self.pairs.n_first // n_wanted)
        self.width_bits = bit_length(self.pairs.n_second)
        self.pairs.width, self.group_bits = 1LL << self.width_bits, self.width_bits + shift
        self.n_groups = ((self.pairs.n_first - 1) >> shift) + 1
        # Most rows are right, and a table takes those quicker than the sort.
        self.pairs.diagonal_apart = not self.weights and self.pairs.n_first * self.n_workers <= 2 * self.n_rows
        self.n_before = 1 + self.pairs.n_first * self.pairs.diagonal_apart
        self.stride = round_up(self.n_before + self.n_groups, 32) + 32
        self.tables = new_words(self.n_workers * self.stride // 2)
        return 0

    cdef uint32_t* slots(self, int64_t share) noexcept nogil:
        """By group: a number of rows, and then where the next one goes. Negative cells are counted before them."""
        return <uint32_t*>cnp.PyArray_DATA(self.tables) + share * self.stride + self.n_before

    cdef int64_t gather(self) except -1:
        cdef int64_t group, share, size, largest = 0, total = 0
        for group in range(self.n_groups):
            for share in range(self.n_workers):
                size, self.slots(share)[group] = self.slots(share)[group], total
                total += size
            self.starts[group + 1], largest = total, max(largest, total - self.starts[group])
        self.memory = new_words(2 * total + 2)
        self.entries = <Entry*>cnp.PyArray_DATA(self.memory)
        self.run_phase(SCATTER, self.n_workers, 0)
        return max(largest, (self.pairs.diagonal_apart << (self.group_bits - self.width_bits)) + 1) * sizeof(Entry)

    cdef bint count_share(self, int64_t start, int64_t end, int64_t share) noexcept nogil:
        self.loops.count_cells(&self.pairs, start, end, self.group_bits, 0, self.slots(share), &self.censuses[share])
        return True

    cdef void take(self, const int64_t* cells, int64_t first_row, int64_t n, int64_t share) noexcept nogil:
        cdef uint32_t* slots = self.slots(share)
        cdef const int64_t* weights = <int64_t*>self.weights
        cdef int64_t i, n_listed = 0, group_bits = self.group_bits
        cdef int64_t listed[BLOCK]
        cdef int64_t targets[BLOCK]
        for i in range(n):
            listed[n_listed] = i
            n_listed += cells[i] >= 0
        for i in range(n_listed):
            targets[i] = slots[cells[listed[i]] >> group_bits]
            slots[cells[listed[i]] >> group_bits] += 1
        for i in range(n_listed):
            self.entries[targets[i]] = Entry(-cells[listed[i]], weights[first_row + listed[i]] if weights else 1)

    cdef void finish_group(self, int64_t group, char* scratch) noexcept nogil:
        cdef Entry* entries = self.entries + self.starts[group]
        cdef int64_t n = self.starts[group + 1] - self.starts[group]
        if self.phase == REDUCE:
            sort_entries(entries, n, <Entry*>scratch)
            n = join_equal(entries, n, self.weights != NULL)
            self.ends[group + 1] = n + self.list_diagonal(group, <Entry*>scratch)
            return
        cdef const Entry* diagonal = <Entry*>scratch
        cdef int64_t n_diagonal = self.list_diagonal(group, <Entry*>scratch), slot, start = self.ends[group]
        cdef const Entry* end = entries + self.ends[group + 1] - start - n_diagonal
        cdef int64_t width_bits = self.width_bits, last_column = self.pairs.width - 1, is_other, key
        cdef int32_t* firsts = self.firsts
        cdef int32_t* seconds = self.seconds
        cdef Count* counts = self.counts
        for slot in range(start, self.ends[group + 1]):
            is_other = (entries < end) & (entries.key > diagonal.key)
            key = (entries.key & -is_other) | (diagonal.key & (is_other - 1))
            counts[slot].rows = (entries.index & -is_other) | (diagonal.index & (is_other - 1))
            firsts[slot], seconds[slot] = -key >> width_bits, (-key & last_column) - 1
            entries, diagonal = entries + is_other, diagonal + 1 - is_other

    cdef int64_t list_diagonal(self, int64_t group, Entry* listed) noexcept nogil:
        """Lists the group's part of a diagonal that was kept apart, then a key below all. Returns its length."""
        cdef int64_t first, share, count, n = 0, shift = self.group_bits - self.width_bits, width = self.pairs.width
        cdef const uint32_t* counts = self.slots(0) - 2
        for first in range(group << shift, min((group + 1) << shift, self.n_before - 1)):
            count = 0
            for share in range(self.n_workers):
                count += counts[share * self.stride - first]
            listed[n] = Entry(-(first * width + first + 1), count)
            n += count != 0
        listed[n].key = INT64_MIN
        return n


cdef inline int64_t added(int64_t one, int64_t other, bint weighted) noexcept nogil:
    """The sum of two Counts."""
    cdef Count total, term
    if not weighted:
        return one + other
    total.rows, term.rows = one, other
    total.weight += term.weight
    return total.rows


cdef int64_t join_equal(Entry* entries, int64_t n, bint weighted) noexcept nogil:
    """Adds up the sorted entries that share a key, and returns how many are left."""
    cdef int64_t i, is_last, total = 0, n_left = 0
    for i in range(n):
        total, is_last = added(total, entries[i].index, weighted), i + 1 == n or entries[i + 1].key != entries[i].key
        entries[n_left] = Entry(entries[i].key, total)
        n_left += is_last & (total != 0)
        total &= is_last - 1
    return n_left

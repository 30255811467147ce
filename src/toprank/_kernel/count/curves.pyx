"""Exact precision-recall curves, in memory that follows the positives.

Each label's positive scores are sorted, and every score is counted at the first of them that it reaches.
"""

cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

import numpy as np

from toprank._kernel.runtime.matrix cimport Matrix
from toprank._kernel.runtime.memory cimport new_words
from toprank._kernel.simd cimport MAX_VECTOR_BYTES, Entry, Format, Row, RowStats, Tile, ceil_div, format_of
from toprank._kernel.select.sort cimport sort_entries
from toprank._kernel.runtime.threads cimport Job, count_workers

cnp.import_array()

cdef enum:
    MAX_TILE_LABELS = 32
    UNIT_STEPS = 1 << 12
    STEP_COST = 300
    SCORE_COST = 60


cdef enum Task:
    SORT, COUNT_MATRIX, COUNT_LISTS


@cython.final
cdef class Curves(Job):
    cdef Format format
    cdef int n_threads
    cdef int64_t n_labels, unit_labels
    cdef int64_t[::1] starts, tree_starts  # by label
    cdef cnp.ndarray step_memory, tree_memory, counts
    cdef Entry* steps  # a positive's key, and its weight in place of an index
    cdef char* trees
    # What is being counted.
    cdef Task task
    cdef const double* weights
    cdef Matrix matrix
    cdef int64_t first_label
    cdef const char* listed
    cdef const int64_t[::1] list_starts

    def __init__(
        self, cnp.ndarray scores, const int64_t[::1] labels, const double[::1] weights, int64_t n_labels, int n_threads
    ):
        """Takes the positives' scores, contiguous, with their labels and their weights or None."""
        cdef int64_t i, label, largest = 0, n = len(labels)
        self.format, self.n_labels, self.n_threads = format_of(scores.descr, False), n_labels, n_threads
        self.starts = np.concatenate([[0], np.cumsum(np.bincount(labels, minlength=n_labels))])
        self.tree_starts = np.zeros(n_labels + 1, np.int64)
        for label in range(n_labels):
            i = self.starts[label + 1] - self.starts[label]
            largest = max(largest, i)
            self.tree_starts[label + 1] = self.tree_starts[label] + self.format.loops.build_tree(NULL, i, NULL)
        self.tree_memory = new_words((self.tree_starts[n_labels] + MAX_VECTOR_BYTES) // 8)
        self.trees = cnp.PyArray_BYTES(self.tree_memory)
        self.trees += -<size_t>self.trees % <size_t>MAX_VECTOR_BYTES
        self.step_memory, self.counts = new_words(2 * n), new_words(n)
        self.counts.fill(0)
        self.steps = <Entry*>cnp.PyArray_DATA(self.step_memory)
        self.group_by_label(scores, labels, weights)
        self.owned = self.step_memory
        self.run_by_label(SORT, n, STEP_COST, largest * sizeof(Entry))
        self.owned = None

    cdef int group_by_label(self, cnp.ndarray scores, const int64_t[::1] labels, const double[::1] weights) except -1:
        cdef int64_t i, slot, n = len(labels)
        if n == 0:
            return 0
        cdef int64_t[::1] keys = new_words(n), slots = np.array(self.starts)
        cdef Tile column = Tile(cnp.PyArray_BYTES(scores), n, 1, self.format.loops.size, 0, 0, self.format.flip, 0, 0)
        cdef RowStats stats
        stats.label, stats.label_key = <int64_t*>&labels[0], &keys[0]
        self.format.loops.label_keys(&column, &stats)
        for i in range(n):
            slot, slots[labels[i]] = slots[labels[i]], slots[labels[i]] + 1
            self.steps[slot].key = keys[i]
            (<double*>&self.steps[slot].index)[0] = 1 if weights is None else weights[i]
        return 0

    def count_matrix(self, cnp.ndarray scores, int64_t first_label, cnp.ndarray weights):
        """Counts (rows, labels) scores. `weights` is contiguous float64, by row, or None."""
        if cnp.PyArray_SIZE(scores) == 0:
            return
        cdef Matrix matrix = Matrix.__new__(Matrix)
        matrix.lay_out(scores.T, False, None)
        cdef double cost = <double>cnp.PyArray_SIZE(scores) * SCORE_COST
        cdef int n_workers = count_workers(cost, self.n_threads)
        # Equal shares of whole labels, so that no two workers add to one count.
        cdef int64_t n_tiles = n_workers * ceil_div(matrix.n_rows, n_workers * MAX_TILE_LABELS)
        matrix.cut(False, n_workers, ceil_div(matrix.n_rows, n_tiles), matrix.n_columns, matrix.n_columns)
        self.task, self.matrix, self.first_label = COUNT_MATRIX, matrix, first_label
        self.weights = NULL if weights is None else <double*>cnp.PyArray_DATA(weights)
        self.run_all(matrix.n_tiles, cost, n_workers, matrix.stage_bytes)

    def count_lists(self, cnp.ndarray scores, const int64_t[::1] starts, cnp.ndarray weights):
        """Counts contiguous scores that are grouped by label, as a CSC matrix's are. `weights` is by score, or None."""
        self.listed, self.list_starts = cnp.PyArray_BYTES(scores), starts
        self.weights = NULL if weights is None else <double*>cnp.PyArray_DATA(weights)
        self.run_by_label(COUNT_LISTS, len(scores), SCORE_COST, 0)

    def precision_sums(self):
        """For each label, the sum over its positives of their weight times the precision at their score."""
        result = np.zeros(self.n_labels)
        cdef double[::1] sums = result
        cdef const double* counts = <double*>cnp.PyArray_DATA(self.counts)
        cdef int64_t label, step, end
        cdef double found, retrieved, tied
        for label in range(self.n_labels):
            found = retrieved = tied = 0
            end = self.starts[label + 1]
            for step in range(self.starts[label], end):
                tied += (<double*>&self.steps[step].index)[0]
                retrieved += counts[step]
                if tied > 0 and (step + 1 == end or self.steps[step + 1].key != self.steps[step].key):
                    found += tied
                    sums[label] += tied * (found / retrieved)
                    tied = 0
        return result

    cdef int run_by_label(self, Task task, int64_t n_items, double item_cost, int64_t scratch_bytes) except -1:
        cdef double cost = n_items * item_cost
        self.task, self.unit_labels = task, max(1, self.n_labels * UNIT_STEPS // (n_items + 1))
        cdef int64_t n_units = ceil_div(self.n_labels, self.unit_labels)
        return self.run_all(n_units, cost, count_workers(cost, self.n_threads), scratch_bytes)

    cdef void run(self, int64_t unit, int worker, char* scratch) noexcept nogil:
        cdef int64_t label, start, n
        if self.task == COUNT_MATRIX:
            self.count_tile(unit, scratch)
            return
        for label in range(unit * self.unit_labels, min((unit + 1) * self.unit_labels, self.n_labels)):
            if self.task == SORT:
                start, n = self.starts[label], self.starts[label + 1] - self.starts[label]
                sort_entries(self.steps + start, n, <Entry*>scratch)
                self.format.loops.build_tree(self.steps + start, n, self.trees + self.tree_starts[label])
            else:
                start, n = self.list_starts[label], self.list_starts[label + 1] - self.list_starts[label]
                self.count(label, self.listed + start * self.format.loops.size, n, start)

    cdef void count_tile(self, int64_t number, char* stage) noexcept nogil:
        cdef Tile tile, piece
        cdef int64_t i, start = 0, first_label = self.first_label + self.matrix.tile(number, &tile)
        while start < tile.n_columns:
            piece = self.matrix.piece(&tile, start, tile.n_columns, stage)
            for i in range(tile.n_rows):
                self.count(first_label + i, piece.data + i * piece.row_stride, piece.n_columns, start)
            start += piece.n_columns

    cdef void count(self, int64_t label, const char* scores, int64_t n, int64_t first_weight) noexcept nogil:
        cdef Row row = Row(scores, n, self.format.flip)
        cdef int64_t start = self.starts[label], n_steps = self.starts[label + 1] - start
        cdef const double* weights = self.weights + first_weight if self.weights else NULL
        if n and n_steps:
            self.format.loops.count_at_thresholds(
                &row, self.trees + self.tree_starts[label], n_steps, weights,
                <double*>cnp.PyArray_DATA(self.counts) + start,
            )

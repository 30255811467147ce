"""Each row's best k scores of a product, and where its label stands. Only what survives a screen is scored exactly.

The rows fall into bands, and each feed's classes into parts. A unit of work is one band and one part. Each part keeps
its own state for each row, and sees its classes in order, so ties need no more than the heap's own rule.
"""

cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, NAN, exp
from libc.stdint cimport INT64_MAX, INT64_MIN, int32_t, int64_t

import numpy as np

from toprank._kernel.product.exact cimport Factors, exact_score, factors_of, with_bias
from toprank._kernel.product.screening cimport Screening
from toprank._kernel.rank.consumer cimport joined_sum_exp
from toprank._kernel.runtime.threads cimport Job, count_workers
from toprank._kernel.select.heap cimport Heap, entry_at, is_worse, key_of, offer, push, replace_worst, score_of
from toprank._kernel.simd cimport (
    MAX_BLOCK_CLASSES, MAX_GROUP_ROWS, Entry, Question, Screen, Survivor, Weights, ceil_div, clamp, round_up,
)

cnp.import_array()

cdef enum:
    MAX_CELLS = MAX_GROUP_ROWS * MAX_BLOCK_CLASSES
    # Each band packs the weights anew, which costs what 60 rows do. Each part fills heaps anew, for 16 classes a place.
    MIN_BAND_ROWS = 512
    PLACE_CLASSES = 16

cdef enum Sum:
    NO_SUM, PLAIN_SUM, SOFTMAX_SUM

cdef enum RowKind:
    ORDINARY, ALL_ZERO, HOLDS_NAN

ctypedef struct RowState:
    Heap heap
    int64_t n_tied, n_tied_before, first_nan
    int64_t next_excluded, end_excluded  # positions in the list of excluded columns
    double sum_exp, worst


@cython.final
cdef class Search(Job):
    cdef const double[:, ::1] features
    cdef const signed char[::1] kinds
    cdef const int64_t[::1] labels, excluded
    cdef const double[::1] own
    cdef int64_t k, n_rows
    cdef readonly int64_t n_parts
    cdef int64_t n_bands
    cdef bint is_narrow, has_labels
    cdef Sum sum
    # By part and row.
    cdef cnp.ndarray heaps, state_memory
    cdef double[:, ::1] kth  # -inf until a heap is full
    cdef int64_t[:, ::1] n_above
    # What is being fed.
    cdef Factors factors
    cdef Screening screening
    cdef int64_t first_column
    cdef int64_t[::1] n_scored  # by unit

    def __init__(
        self, features, int64_t n_classes, bint is_narrow, int64_t k, int n_threads,
        excluded=None, labels=None, score_type=None,
    ):
        """`excluded` holds each row's start and end in a list of columns, and that list.

        `labels` holds their columns and their scores. A `score_type` needs them, and needs k to be 1.
        """
        self.excluded = None
        self.features, self.n_rows, self.is_narrow, self.k = features, len(features), is_narrow, k
        self.kinds = (np.isnan(features).any(axis=1) * HOLDS_NAN + ~features.any(axis=1) * ALL_ZERO).astype(np.int8)
        self.sum = NO_SUM if score_type is None else SOFTMAX_SUM if score_type == "logits" else PLAIN_SUM
        self.has_labels = labels is not None
        if self.has_labels:
            self.labels, self.own = labels[0], np.concatenate([labels[1], np.zeros(MAX_GROUP_ROWS)])
        cdef double cost = <double>n_classes * (features.shape[1] + 16) * (4 + self.n_rows / 8.0)
        cdef int n_workers = count_workers(cost, n_threads)
        self.n_bands = max(self.n_rows // MIN_BAND_ROWS, self.n_rows * k * PLACE_CLASSES // n_classes)
        self.n_bands = clamp(min(self.n_bands, self.n_rows // MAX_GROUP_ROWS), 1, n_workers)
        while n_workers % self.n_bands:
            self.n_bands -= 1
        self.n_parts = n_workers // self.n_bands
        self.n_scored = np.zeros(n_workers, np.int64)
        self.start_rows(excluded)

    cdef int start_rows(self, excluded) except -1:
        shape = self.n_parts, self.n_rows + MAX_GROUP_ROWS
        self.kth, self.n_above = np.full(shape, -INFINITY), np.zeros(shape, np.int64)
        self.heaps = np.empty((self.n_parts, self.n_rows, 2, self.k), np.int64)
        self.state_memory = np.zeros(self.n_parts * self.n_rows * sizeof(RowState) // 8, np.int64)
        cdef const int64_t[::1] starts, ends
        if excluded is not None:
            starts, ends, self.excluded = excluded
        cdef int64_t slot
        cdef int64_t* keys
        cdef RowState* state
        for slot in range(self.n_parts * self.n_rows):
            state, keys = self.states(0) + slot, <int64_t*>cnp.PyArray_DATA(self.heaps) + 2 * self.k * slot
            state.heap, state.first_nan, state.worst = Heap(keys, keys + self.k, 0, False), INT64_MAX, INFINITY
            if excluded is not None:
                state.next_excluded, state.end_excluded = starts[slot % self.n_rows], ends[slot % self.n_rows]
        return 0

    cdef inline RowState* states(self, int64_t part) noexcept nogil:
        return <RowState*>cnp.PyArray_DATA(self.state_memory) + part * self.n_rows

    def start_from(self, floors):
        """Takes it that each row has k scores that reach its floor. One that has not will end below it, and wrong."""
        np.asarray(self.kth)[:, :self.n_rows] = floors

    def feed(self, weights, bias, int64_t first_column, Screening screening):
        """Takes the next classes. Returns how many scores were computed exactly: without a screening, all."""
        self.factors = factors_of(self.features, weights, bias, self.is_narrow)
        self.screening, self.first_column = screening, first_column
        cdef int64_t list_bytes = MAX_CELLS * (sizeof(Survivor) + sizeof(int32_t)), n_units = len(self.n_scored)
        self.run_all(n_units, 0, n_units, screening.block_bytes + list_bytes if screening else 0)
        return sum(self.n_scored)

    cdef void run(self, int64_t unit, int worker, char* scratch) noexcept nogil:
        cdef int64_t band = unit // self.n_parts, part = unit % self.n_parts, row, column, n_scored = 0
        cdef int64_t band_rows = round_up(ceil_div(self.n_rows, self.n_bands), MAX_GROUP_ROWS)
        cdef int64_t first_row = band * band_rows, end_row = min(first_row + band_rows, self.n_rows)
        cdef Weights whole = self.factors.weights, block = whole
        cdef int64_t start = part * whole.n_classes // self.n_parts, end = (part + 1) * whole.n_classes // self.n_parts
        cdef const Screen* screen = NULL
        if self.screening is not None:
            screen = &self.factors.loops.screens[self.screening.arithmetic]
        while start < end and first_row < end_row:
            block.data = whole.data + start * whole.stride
            if whole.bias:
                block.bias = whole.bias + start
            block.n_classes = min(end - start, self.screening.block_classes if screen else <int64_t>MAX_GROUP_ROWS)
            if screen:
                screen.pack_block(&self.screening.balance, &block, scratch)
            row = first_row
            while row < end_row:
                if screen:
                    n_scored += self.screen_group(screen, part, row, end_row, start, block.n_classes, scratch)
                    row += screen.group_rows
                    continue
                for column in range(start, start + block.n_classes):
                    n_scored += self.take(part, row, column, NAN, self.has_labels)
                row += 1
            start += block.n_classes
        self.n_scored[unit] = n_scored

    cdef int64_t screen_group(
        self, const Screen* screen, int64_t part, int64_t row, int64_t end_row, int64_t start, int64_t n_classes,
        char* block,
    ) noexcept nogil:
        cdef Survivor* survivors = <Survivor*>(block + self.screening.block_bytes)
        cdef int32_t* cells = <int32_t*>(survivors + MAX_CELLS)
        cdef double sums[MAX_GROUP_ROWS]
        cdef double bases[MAX_GROUP_ROWS]
        cdef int64_t i, n_scored = 0, n_rows = min(screen.group_rows, end_row - row)
        cdef int64_t first_column = self.first_column + start
        cdef Question question
        question.n_rows, question.n_classes = n_rows, n_classes
        question.kth, question.own, question.n_above = NULL, NULL, &self.n_above[part, row]
        if self.k:
            question.kth = &self.kth[part, row]
        if self.has_labels:
            question.own = &self.own[row]
        question.sum_exp, question.sum_base = &sums[0] if self.sum == SOFTMAX_SUM else NULL, &bases[0]
        question.excluded = cells
        question.n_excluded = self.list_excluded(self.states(part) + row, n_rows, first_column, n_classes, cells)
        cdef const char* group = self.screening.groups + row // screen.group_rows * self.screening.group_bytes
        cdef int64_t n_survivors = screen.sift(self.factors.depth, group, block, &question, survivors)
        for i in range(n_rows if self.sum == SOFTMAX_SUM else 0):
            if sums[i] > 0:
                self.states(part)[row + i].sum_exp += sums[i] * exp(bases[i] - question.kth[i])
        for i in range(n_survivors):
            # The k-th score may have risen since the screen read it.
            if survivors[i].is_unsure or self.sum or not survivors[i].highest < question.kth[survivors[i].row]:
                n_scored += self.take(
                    part, row + survivors[i].row, start + survivors[i].column, survivors[i].highest,
                    survivors[i].is_unsure,
                )
        return n_scored

    cdef inline int64_t list_excluded(
        self, RowState* states, int64_t n_rows, int64_t start, int64_t n_classes, int32_t* cells
    ) noexcept nogil:
        cdef int64_t row, place, n = 0
        for row in range(n_rows if self.excluded is not None else 0):
            place = self.excluded_from(states + row, start)
            while place < states[row].end_excluded and self.excluded[place] < start + n_classes:
                cells[n] = (self.excluded[place] - start) * MAX_GROUP_ROWS + row
                place, n = place + 1, n + 1
        return n

    cdef inline int64_t excluded_from(self, RowState* state, int64_t column) noexcept nogil:
        """Moves on to a row's first excluded column that is not before `column`."""
        while state.next_excluded < state.end_excluded and self.excluded[state.next_excluded] < column:
            state.next_excluded += 1
        return state.next_excluded

    cdef inline bint take(
        self, int64_t part, int64_t row, int64_t place, double highest, bint is_unsure
    ) noexcept nogil:
        """Scores the class at `place` of the feed exactly. Returns whether that took a dot product."""
        cdef RowState* state = self.states(part) + row
        cdef int64_t column = self.first_column + place
        if self.excluded_from(state, column) < state.end_excluded and self.excluded[state.next_excluded] == column:
            return False
        # A bound that is a number shows that the weights are finite.
        cdef bint is_known = self.kinds[row] == HOLDS_NAN or (self.kinds[row] == ALL_ZERO and highest == highest)
        cdef double score
        if is_known:
            score = with_bias(&self.factors, NAN if self.kinds[row] == HOLDS_NAN else 0.0, place)
        else:
            score = exact_score(&self.factors, row, place)
        if score != score:
            state.first_nan = min(state.first_nan, column)
        if is_unsure:
            self.n_above[part, row] += score > self.own[row]
            state.n_tied += score == self.own[row]
            state.n_tied_before += (score == self.own[row]) & (column < self.labels[row])
        if self.sum == PLAIN_SUM:
            state.sum_exp, state.worst = state.sum_exp + score, min(state.worst, score)
        elif self.sum == SOFTMAX_SUM and state.heap.size:
            state.sum_exp = joined_sum_exp(state.sum_exp, self.kth[part, row], 0, score)
        if self.k and not score < self.kth[part, row]:
            offer(&state.heap, self.k, Entry(key_of(score), column))
            if state.heap.size == self.k and entry_at(&state.heap, 0).key != INT64_MIN:
                self.kth[part, row] = score_of(entry_at(&state.heap, 0).key)
        return not is_known

    def results(self):
        """The parts, joined. A place that no class fills has index -1, and a row without a NaN has `first_nan` -1."""
        cdef Joining job = Joining.__new__(Joining)
        job.search = self
        job.values = values = np.full((self.n_rows, self.k), -INFINITY)
        job.indices = indices = np.full((self.n_rows, self.k), -1, np.int64)
        job.counts = counts = np.empty((3, self.n_rows), np.int64)
        job.sums = sums = np.empty((2, self.n_rows))
        cdef double cost = 2000.0 * self.n_rows * self.k
        job.run_all(self.n_rows, cost, count_workers(cost, len(self.n_scored)), 0)
        names = "values", "indices", "n_above", "n_tied", "n_tied_before", "first_nan", "sum_exp", "worst"
        n_above = np.sum(self.n_above, axis=0)[:self.n_rows]
        return dict(zip(names, [values, indices, n_above, *counts, *sums]))


@cython.final
cdef class Joining(Job):
    cdef Search search
    cdef double[:, ::1] values, sums
    cdef int64_t[:, ::1] indices, counts

    cdef void run(self, int64_t row, int worker, char* scratch) noexcept nogil:
        cdef RowState* total = self.search.states(0) + row
        cdef int64_t part
        for part in range(1, self.search.n_parts):
            self.absorb(total, self.search.states(part) + row)
        self.counts[0, row], self.counts[1, row] = total.n_tied, total.n_tied_before
        self.counts[2, row] = -1 if total.first_nan == INT64_MAX else total.first_nan
        self.sums[0, row], self.sums[1, row] = total.sum_exp, total.worst
        cdef Entry worst
        while total.heap.size:
            worst, total.heap.size = entry_at(&total.heap, 0), total.heap.size - 1
            self.values[row, total.heap.size], self.indices[row, total.heap.size] = score_of(worst.key), worst.index
            replace_worst(&total.heap, entry_at(&total.heap, total.heap.size))

    cdef void absorb(self, RowState* total, const RowState* other) noexcept nogil:
        total.n_tied, total.n_tied_before = total.n_tied + other.n_tied, total.n_tied_before + other.n_tied_before
        total.first_nan, total.worst = min(total.first_nan, other.first_nan), min(total.worst, other.worst)
        if self.search.sum == SOFTMAX_SUM and total.heap.size and other.heap.size:
            total.sum_exp = joined_sum_exp(
                total.sum_exp, score_of(entry_at(&total.heap, 0).key),
                other.sum_exp, score_of(entry_at(&other.heap, 0).key),
            )
        else:
            total.sum_exp += other.sum_exp
        cdef int64_t place
        for place in range(other.heap.size):
            if total.heap.size < self.search.k:
                push(&total.heap, entry_at(&other.heap, place))
            elif is_worse(entry_at(&total.heap, 0), entry_at(&other.heap, place)):
                replace_worst(&total.heap, entry_at(&other.heap, place))

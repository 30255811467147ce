"""One read of a matrix that finds where each row's label stands, and hands that to a sink."""

cimport numpy as cnp
from libc.math cimport NAN, exp
from libc.stdint cimport uint8_t, uint64_t
from libc.string cimport memcpy

import numpy as np

from toprank._kernel.matrix cimport Matrix
from toprank._kernel.memory cimport new_words
from toprank._kernel.simd cimport MAX_VECTOR_BYTES, WANT_RANK, WANT_SOFTMAX, WANT_SUM, Loops, Tile, ceil_div, round_up
from toprank._kernel.threads cimport Job, count_workers

cnp.import_array()

cdef enum:
    MAX_ACROSS_VECTORS = 6  # rows shorter than this many vectors are quicker with one row in each lane
    MAX_TILE_ROWS = 256
    MAX_ADJACENT_TILE_ROWS = 2048
    MIN_PART = 1024
    # A piece that is read a second time, for its mass, has to stay in the second-level cache.
    WEIGHED_ROW_BYTES = 1 << 16
    WEIGHED_TILE_BYTES = 1 << 18
    WEIGHED_TILE_ROWS = 512
    MASS_COST = 2  # against that of reading the score
    N_FIELDS = 13  # of Standings
    N_COUNTERS = 8  # vectors that `rank_across` keeps for each vector of rows


cdef class Sink:
    """Takes verdicts from several threads at once."""

    cdef int open(self, int n_workers, int64_t n_rows) except -1:
        return 0

    cdef cnp.ndarray widened(self, cnp.ndarray sums, int n_workers):
        """`sums` with a row for each worker."""
        if n_workers <= len(sums):
            return sums
        cdef cnp.ndarray wider = np.zeros((n_workers, sums.shape[1]))
        memcpy(cnp.PyArray_DATA(wider), cnp.PyArray_DATA(sums), cnp.PyArray_NBYTES(sums))
        return wider

    cdef void take(self, const Verdicts* verdicts, int worker) noexcept nogil:
        pass


def scan(cnp.ndarray scores, cnp.ndarray labels, cnp.ndarray keep, Sink sink, int n_threads):
    """Returns whether a kept row's label is out of range, and whether a kept row holds a NaN.

    `labels` is int64, `keep` is boolean or None, and both are flat and contiguous.
    """
    cdef Scan job = Scan.__new__(Scan)
    job.start(cnp.PyArray_DIM(scores, cnp.PyArray_NDIM(scores) - 1), labels, keep, sink)
    if cnp.PyArray_SIZE(scores):
        job.scan(scores, None, n_threads)
    return job.saw_bad_label, job.saw_nan


def scan_blocks(blocks, tuple shape, cnp.ndarray label_scores, labels, keep, Sink sink, int n_threads):
    """`scan` over (first row, first column, scores) blocks, which come left to right.

    Blocks narrower than the whole need `label_scores`: each row's score for its label.
    """
    cdef Scan job = Scan.__new__(Scan)
    job.start(shape[len(shape) - 1], labels, keep, sink)
    if label_scores is not None:
        job.label_scores = cnp.PyArray_BYTES(label_scores)
        memory = new_words(N_FIELDS * len(labels))
        job.so_far = standings_in(cnp.PyArray_BYTES(memory), len(labels))
    for job.first_row, job.first_column, block in blocks:
        job.scan(block, shape, n_threads)
    return job.saw_bad_label, job.saw_nan


cdef inline Standings standings_in(char* memory, int64_t n) noexcept nogil:
    cdef int64_t* slots = <int64_t*>memory
    cdef double* reals = <double*>memory
    return Standings(
        slots, slots + n, slots + 2 * n, slots + 3 * n, slots + 4 * n, slots + 5 * n, slots + 6 * n, slots + 7 * n,
        reals + 8 * n, reals + 9 * n, reals + 10 * n, reals + 11 * n, reals + 12 * n,
    )


cdef class Scan(Job):
    cdef Matrix matrix
    cdef const int64_t* labels
    cdef const uint8_t* keep
    cdef int64_t n_classes, first_row, first_column
    cdef Sink sink
    cdef bint saw_bad_label, saw_nan
    cdef int64_t capacity, standings_bytes
    cdef char* parts  # each unit's standings, where rows are split between threads
    # Where rows are split between blocks:
    cdef const char* label_scores
    cdef Standings so_far

    cdef void start(self, int64_t n_classes, cnp.ndarray labels, cnp.ndarray keep, Sink sink) noexcept:
        self.n_classes, self.sink = n_classes, sink
        self.labels = <int64_t*>cnp.PyArray_DATA(labels)
        self.keep = NULL if keep is None else <uint8_t*>cnp.PyArray_DATA(keep)

    cdef int scan(self, cnp.ndarray scores, tuple whole_shape, int n_threads) except -1:
        cdef Matrix matrix = Matrix.__new__(Matrix)
        matrix.lay_out(scores, False, whole_shape)
        self.matrix = matrix
        cdef const Loops* loops = matrix.format.loops
        cdef bint weighed = self.sink.wanted >= WANT_SUM
        cdef double row_cost = matrix.n_columns * loops.size * (1.0 + MASS_COST * weighed) + self.sink.row_cost
        cdef double cost = matrix.n_rows * row_cost
        cdef bint short_rows = matrix.n_columns < MAX_ACROSS_VECTORS * loops.n_row_lanes
        cdef bint across = (matrix.rows_adjacent or short_rows) and self.n_classes < 2**31
        cdef int64_t max_rows = MAX_ADJACENT_TILE_ROWS if matrix.rows_adjacent else MAX_TILE_ROWS
        cdef int64_t max_width = loops.max_rank_width
        if weighed:
            max_rows = min(max_rows, WEIGHED_TILE_ROWS, matrix.run.length + loops.n_row_lanes)
            max_width = (WEIGHED_TILE_BYTES // max_rows if across else WEIGHED_ROW_BYTES) // loops.size
        matrix.cut(across, count_workers(cost, n_threads), max_rows, max_width, MIN_PART)
        self.sink.open(matrix.n_workers, matrix.n_rows)
        # An odd number of cache lines apart, the fields spread over the whole cache.
        self.capacity = round_up(matrix.max_tile_rows, 16) + 8
        self.standings_bytes = N_FIELDS * self.capacity * sizeof(int64_t)
        cdef int64_t n_units = matrix.n_tiles * matrix.n_parts, tile
        cdef int64_t counters_bytes = ceil_div(self.capacity, loops.n_row_lanes) * N_COUNTERS * MAX_VECTOR_BYTES
        cdef int64_t scratch_bytes = matrix.stage_bytes + 2 * self.standings_bytes + counters_bytes
        parts = new_words(n_units * N_FIELDS * self.capacity) if matrix.n_parts > 1 else None
        self.parts = NULL if parts is None else cnp.PyArray_BYTES(parts)
        self.run_all(n_units, cost, matrix.n_workers, scratch_bytes)
        for tile in range(matrix.n_tiles if self.parts else 0):
            self.join_parts(tile)
        return 0

    cdef void run(self, int64_t unit, int worker, char* scratch) noexcept nogil:
        cdef const Loops* loops = self.matrix.format.loops
        cdef char* stage = scratch + 2 * self.standings_bytes
        cdef char* memory = self.parts + unit * self.standings_bytes if self.parts else scratch
        cdef Standings total = standings_in(memory, self.capacity)
        cdef Standings later = standings_in(scratch + self.standings_bytes, self.capacity)
        cdef Tile tile, piece
        cdef int64_t first_row = self.first_row + self.matrix.tile(unit // self.matrix.n_parts, &tile)
        cdef int64_t row, part = unit % self.matrix.n_parts
        cdef int64_t start = self.matrix.part_start(part), end = self.matrix.part_start(part + 1), column = start
        cdef Standings* out
        self.read_labels(tile, first_row, &total)
        later.label, later.label_key = total.label, total.label_key
        while column < end:
            piece = self.matrix.piece(&tile, column, end, stage)
            piece.first_column += self.first_column
            out = &total if column == start else &later
            if self.matrix.across:
                loops.rank_across(&piece, self.sink.wanted, stage + self.matrix.stage_bytes, out)
            else:
                loops.rank_along(&piece, self.sink.wanted, NULL if column == start else total.best_key, out)
            if self.sink.wanted >= WANT_SUM:
                loops.weigh(&piece, self.sink.wanted, self.matrix.across, out)
                loops.decode(out.best_key, tile.n_rows, out.best)
            for row in range(tile.n_rows if column != start else 0):
                self.absorb(&total, row, &later, row)
            column += piece.n_columns
        if self.parts == NULL:
            self.deliver(&total, tile.n_rows, first_row, worker)

    cdef void join_parts(self, int64_t number) noexcept nogil:
        cdef Tile tile
        cdef int64_t row, part, first_row = self.first_row + self.matrix.tile(number, &tile)
        cdef char* memory = self.parts + number * self.matrix.n_parts * self.standings_bytes
        cdef Standings total = standings_in(memory, self.capacity), later
        for part in range(1, self.matrix.n_parts):
            later = standings_in(memory + part * self.standings_bytes, self.capacity)
            for row in range(tile.n_rows):
                self.absorb(&total, row, &later, row)
        self.deliver(&total, tile.n_rows, first_row, 0)

    cdef void read_labels(self, Tile tile, int64_t first_row, const Standings* out) noexcept nogil:
        cdef int64_t slot, label, step = self.matrix.run.step, size = self.matrix.format.loops.size
        cdef uint64_t n_classes = self.n_classes
        cdef const int64_t* source = self.labels + first_row
        cdef const uint8_t* keep = self.keep + first_row if self.keep else NULL
        cdef int64_t* labels = out.label
        for slot in range(tile.n_rows):
            label = source[slot * step]
            if keep and not keep[slot * step]:
                label = DROPPED
            elif <uint64_t>label >= n_classes:
                self.saw_bad_label, label = True, DROPPED
            labels[slot] = label
        if self.label_scores:
            tile.data, tile.row_stride, tile.column_stride = self.label_scores + first_row * size, step * size, 0
        self.matrix.format.loops.label_keys(&tile, out)

    cdef void absorb(self, const Standings* total, int64_t row, const Standings* later, int64_t slot) noexcept nogil:
        """Adds a row's standing among later columns to that among earlier ones."""
        if total.label[row] == DROPPED:
            return
        total.n_above[row] += later.n_above[slot]
        total.n_tied[row] += later.n_tied[slot]
        total.n_tied_before[row] += later.n_tied_before[slot]
        total.worst_key[row] = min(total.worst_key[row], later.worst_key[slot])
        if self.sink.wanted == WANT_SUM:
            total.mass[row] += later.mass[slot]
        elif self.sink.wanted == WANT_SOFTMAX:
            total.mass[row] = joined_mass(total.mass[row], total.best[row], later.mass[slot], later.best[slot])
        if self.sink.wanted != WANT_RANK and later.best_key[slot] > total.best_key[row]:
            total.best_key[row], total.best_column[row] = later.best_key[slot], later.best_column[slot]
            total.best[row] = later.best[slot]

    cdef void deliver(self, const Standings* total, int64_t n_rows, int64_t first_row, int worker) noexcept nogil:
        cdef Verdicts verdicts = Verdicts(total[0], n_rows, first_row, self.matrix.run.step)
        cdef int64_t row, nan_key = self.matrix.format.loops.nan_key
        if self.label_scores:
            self.carry(&verdicts)
            if self.first_column + self.matrix.n_columns < self.n_classes:
                return
        for row in range(n_rows if self.matrix.format.loops.has_nan else 0):
            if total.worst_key[row] <= nan_key and total.label[row] != DROPPED:
                self.saw_nan = True
                if total.label_key[row] <= nan_key:
                    total.n_above[row], total.n_tied[row], total.n_tied_before[row] = self.n_classes - 1, 1, 0
                if self.sink.wanted != WANT_RANK and total.best_key[row] <= nan_key:
                    total.best_column[row] = -1
                total.mass[row] = NAN
        if self.sink.wanted >= WANT_SUM:
            self.matrix.format.loops.appraise(total, n_rows, self.sink.wanted)
        self.sink.take(&verdicts, worker)

    cdef void carry(self, const Verdicts* verdicts) noexcept nogil:
        """Brings these verdicts, and `so_far`, up to date with each other."""
        cdef int64_t slot, row
        for slot in range(verdicts.n_rows):
            row = verdicts.first_row + slot * verdicts.row_step
            if self.first_column == 0:
                copy_standing(&self.so_far, row, &verdicts.standings, slot)
            else:
                self.absorb(&self.so_far, row, &verdicts.standings, slot)
                copy_standing(&verdicts.standings, slot, &self.so_far, row)


cdef inline double joined_mass(double mass, double best, double other_mass, double other_best) noexcept nogil:
    if other_best > best:
        mass, best, other_mass, other_best = other_mass, other_best, mass, best
    return mass + (1 + other_mass) * (exp(other_best - best) if other_best < best else 1)


cdef void copy_standing(const Standings* target, int64_t row, const Standings* source, int64_t slot) noexcept nogil:
    cdef int field
    for field in range(N_FIELDS):
        (<int64_t**>target)[field][row] = (<int64_t**>source)[field][slot]

"""The best k of every row of a matrix."""

cimport numpy as cnp
from libc.stdint cimport int64_t

from types import SimpleNamespace

import numpy as np

from toprank._kernel.select.heap cimport Heap
from toprank._kernel.runtime.exclusions cimport Excluded, Exclusions, excluded_between, exclusions_in
from toprank._kernel.runtime.matrix cimport Matrix
from toprank._kernel.select.row_selection cimport Best, Workspace, feed_except, finish, groups_for
from toprank._kernel.simd cimport COLLECT_STEP, MAX_VECTOR_BYTES, Entry, Loops, Tile, ceil_div, clamp, round_up
from toprank._kernel.runtime.threads cimport Job, count_workers

cnp.import_array()

cdef enum:
    EMPTY = -1  # in place of a column
    MAX_HEAP_K = 12  # above this, sorting a pool of survivors beats the heap
    MAX_LANE_K = 64  # an insertion takes k steps
    LANE_TOP_K_BYTES = 1 << 17
    MAX_TILE_ROWS = 1024
    MAX_GROUPED_EXCLUSIONS = 1 << 14  # a row with more goes without a floor, which keeps the workspace small
    MAXIMA_BYTES = 1 << 19
    ALL_MAXIMA_BYTES = 1 << 24
    # In the unit of the threads module; fitted on 10 to 1,000 classes and k from 1 to 20, with AVX2.
    ROW_COST = 500  # along a row: 25 ns, and as much again for each score selected
    VECTOR_COST = 66  # across rows: 3.3 ns for each vector, and 0.6 ns for each place that it passes
    PLACE_COST = 12
    EXCLUSION_COST = 200


def select(cnp.ndarray scores, int64_t k, bint smallest, int n_threads, excluded=None):
    """Returns (values, indices, whether a score is NaN). NaN comes last, and k is at most the row's length.

    Where `excluded` leaves a row fewer than k, its last indices are EMPTY, and their values are not set.
    """
    cdef cnp.npy_intp shape[64]
    cdef int axis, n_axes = cnp.PyArray_NDIM(scores)
    for axis in range(n_axes):
        shape[axis] = cnp.PyArray_DIM(scores, axis)
    cdef Selection job = Selection.__new__(Selection)
    cdef bint empty = k == 0 or cnp.PyArray_SIZE(scores) == 0
    if not empty:
        job.plan(scores, k, smallest, n_threads, excluded)
    shape[n_axes - 1] = k if empty else k * job.matrix.n_parts
    cdef cnp.ndarray values = cnp.PyArray_EMPTY(n_axes, shape, cnp.PyArray_TYPE(scores), False)
    cdef cnp.ndarray indices = cnp.PyArray_EMPTY(n_axes, shape, cnp.NPY_INT64, False)
    if empty:
        return values, indices, False
    job.values, job.indices = cnp.PyArray_BYTES(values), <int64_t*>cnp.PyArray_DATA(indices)
    job.owned = values, indices
    job.run_all(job.matrix.n_tiles * job.matrix.n_parts, job.cost, job.matrix.n_workers, job.scratch_bytes)
    if job.matrix.n_parts > 1:
        values, indices = select_again(values, indices, k, smallest, n_threads)
    return values, indices, job.saw_nan


def select_again(values, indices, int64_t k, bint smallest, int n_threads):
    """The best k of earlier selections that were joined in column order, so that ties still go to the lower."""
    cdef cnp.ndarray chosen, known = cnp.PyArray_GETCONTIGUOUS(indices)
    values, chosen, _ = select(values, k, smallest, n_threads, empty_places(known))
    cdef int64_t* places = <int64_t*>cnp.PyArray_DATA(chosen)
    cdef const int64_t* columns = <int64_t*>cnp.PyArray_DATA(known)
    cdef int64_t row, slot, width = cnp.PyArray_DIM(known, cnp.PyArray_NDIM(known) - 1)
    for row in range(cnp.PyArray_SIZE(chosen) // max(k, 1)):
        for slot in range(row * k, (row + 1) * k):
            if places[slot] != EMPTY:
                places[slot] = columns[row * width + places[slot]]
    return values, chosen


cdef empty_places(cnp.ndarray indices):
    """As exclusions, or None. No value could stand in for them, since any may be a real score."""
    cdef const int64_t* columns = <int64_t*>cnp.PyArray_DATA(indices)
    cdef int64_t slot, signs = 0, size = cnp.PyArray_SIZE(indices)
    for slot in range(size):
        signs |= columns[slot]
    if signs >= 0:
        return None
    width, cells = cnp.PyArray_DIM(indices, cnp.PyArray_NDIM(indices) - 1), np.flatnonzero(indices == EMPTY)
    return SimpleNamespace(starts=cells.searchsorted(np.arange(0, size + 1, width)), columns=cells % width)


cdef class Selection(Job):
    cdef Matrix matrix
    cdef Exclusions exclusions
    cdef int64_t k
    cdef double cost
    cdef char* values
    cdef int64_t* indices
    cdef bint saw_nan
    # Scratch holds the stage, then either the lanes' best k or the workspace and `n_open` rows' states.
    cdef int64_t scratch_bytes, maxima_bytes, groups_bytes, pool_capacity, n_open, state_bytes

    cdef int plan(self, cnp.ndarray scores, int64_t k, bint smallest, int n_threads, excluded) except -1:
        cdef Matrix matrix = Matrix.__new__(Matrix)
        matrix.lay_out(scores, smallest, None)
        self.matrix, self.k, self.exclusions = matrix, k, exclusions_in(excluded)
        cdef const Loops* loops = matrix.format.loops
        cdef double n = matrix.n_columns, n_per_vector = min(loops.n_row_lanes, matrix.run.length)
        cdef double along_cost = n * loops.size + (k + 1) * ROW_COST
        cdef double across_cost = n * (VECTOR_COST + k * PLACE_COST) / n_per_vector
        cdef bint across = k <= MAX_LANE_K and (across_cost < along_cost or matrix.rows_adjacent)
        self.cost = matrix.n_rows * min(along_cost, across_cost)
        if self.exclusions.starts:
            across, self.cost = False, matrix.n_rows * along_cost + len(excluded.columns) * EXCLUSION_COST
        cdef int64_t lane_bytes = 2 * k * MAX_VECTOR_BYTES
        matrix.cut(
            across,
            count_workers(self.cost, n_threads),
            min(MAX_TILE_ROWS, LANE_TOP_K_BYTES // lane_bytes * loops.n_row_lanes) if across else MAX_TILE_ROWS,
            matrix.n_columns,
            # A narrower part would leave most of the work to the merge.
            max(16 * k, 1024),
        )
        self.scratch_bytes = matrix.stage_bytes
        if across:
            self.scratch_bytes += ceil_div(matrix.max_tile_rows, loops.n_row_lanes) * lane_bytes
        else:
            self.scratch_bytes += self.size_workspace(np.diff(excluded.starts).max() if self.exclusions.starts else 0)
        return 0

    cdef int64_t size_workspace(self, int64_t most_excluded) noexcept:
        cdef Matrix matrix = self.matrix
        cdef int64_t size = matrix.format.loops.size, part_width = ceil_div(matrix.n_columns, matrix.n_parts)
        cdef int64_t n_groups = groups_for(self.k + min(most_excluded, MAX_GROUPED_EXCLUSIONS))
        self.groups_bytes = round_up(min(n_groups, matrix.piece_width) * size, MAX_VECTOR_BYTES)
        self.maxima_bytes = clamp(matrix.piece_width * size, 1024, MAXIMA_BYTES)
        self.maxima_bytes = min(self.maxima_bytes, ALL_MAXIMA_BYTES // matrix.n_workers)
        self.maxima_bytes = round_up(max(self.maxima_bytes, 2 * self.groups_bytes), MAX_VECTOR_BYTES)
        self.n_open = matrix.max_tile_rows if matrix.piece_width < part_width else 1
        self.state_bytes = sizeof(Best) + self.k * sizeof(int64_t)
        if self.k > MAX_HEAP_K:
            self.pool_capacity = min(self.k + self.k // 2, part_width) + 2 * COLLECT_STEP
            self.state_bytes = sizeof(Best) + self.pool_capacity * sizeof(Entry)
        return (
            self.maxima_bytes + self.groups_bytes + self.pool_capacity * sizeof(Entry) + self.n_open * self.state_bytes
        )

    cdef void run(self, int64_t unit, int worker, char* scratch) noexcept nogil:
        cdef Tile tile
        cdef int64_t part = unit % self.matrix.n_parts, width = self.k * self.matrix.n_parts
        cdef int64_t first_row = self.matrix.tile(unit // self.matrix.n_parts, &tile)
        cdef int64_t slot = first_row * width + part * self.k
        cdef int64_t start = self.matrix.part_start(part), end = self.matrix.part_start(part + 1)
        cdef int64_t row_step = self.matrix.run.step * width
        cdef bint saw_nan
        if self.matrix.across:
            saw_nan = self.select_across(&tile, start, end, self.indices + slot, row_step, scratch)
        else:
            saw_nan = self.select_along(&tile, first_row, start, end, self.indices + slot, row_step, scratch)
        if saw_nan:
            self.saw_nan = True
        cdef const Loops* loops = self.matrix.format.loops
        if self.exclusions.starts == NULL:  # or else `take_found` took them
            loops.take(&tile, self.k, self.indices + slot, self.values + slot * loops.size, row_step)

    cdef bint select_across(
        self, const Tile* tile, int64_t start, int64_t end, int64_t* indices, int64_t row_step, char* stage
    ) noexcept nogil:
        cdef const Loops* loops = self.matrix.format.loops
        cdef char* lane_top_k = stage + self.matrix.stage_bytes
        cdef int64_t column = start
        cdef bint saw_nan = False
        cdef Tile piece
        while column < end:
            piece = self.matrix.piece(tile, column, end, stage)
            piece.first_column -= start
            saw_nan |= loops.select_across(&piece, self.k, lane_top_k)
            column += piece.n_columns
        loops.read_lane_top_k(lane_top_k, tile.n_rows, self.k, start, indices, row_step)
        return saw_nan

    cdef bint select_along(
        self, const Tile* tile, int64_t first_row, int64_t start, int64_t end, int64_t* indices, int64_t row_step,
        char* stage,
    ) noexcept nogil:
        cdef char* maxima = stage + self.matrix.stage_bytes
        cdef char* groups = maxima + self.maxima_bytes
        cdef Workspace workspace = Workspace(
            maxima, self.maxima_bytes, groups, self.groups_bytes, <Entry*>(groups + self.groups_bytes)
        )
        cdef char* states = <char*>(workspace.spare + self.pool_capacity)
        cdef int64_t row, n_found, piece_end, column = start, step = self.matrix.run.step
        cdef bint saw_nan = False
        cdef Tile piece
        cdef Best* best
        cdef Heap heap
        cdef Excluded excluded = Excluded(NULL, 0)
        while column < end:
            piece = self.matrix.piece(tile, column, end, stage)
            piece_end = column + piece.n_columns
            for row in range(tile.n_rows):
                best = <Best*>(states + min(row, self.n_open - 1) * self.state_bytes)
                if column == start:
                    heap = Heap(best + 1, indices + row * row_step, 0, False)
                    best[0] = Best(self.k, heap, <Entry*>(best + 1), 0, self.pool_capacity, 0, False)
                if self.exclusions.starts:
                    excluded = excluded_between(self.exclusions, first_row + row * step, column, piece_end)
                saw_nan |= feed_except(
                    best, &self.matrix.format, piece.data + row * piece.row_stride, piece.n_columns, column, &workspace,
                    excluded,
                )
                if piece_end == end:
                    n_found = finish(best, &workspace)
                    if self.exclusions.starts:
                        self.take_found(tile[0], row, best.heap.indices, n_found)
            column = piece_end
        return saw_nan

    cdef void take_found(self, Tile tile, int64_t row, int64_t* indices, int64_t n_found) noexcept nogil:
        """Takes the values of a row that may have fewer than k."""
        cdef const Loops* loops = self.matrix.format.loops
        cdef int64_t slot
        for slot in range(n_found, self.k):
            indices[slot] = EMPTY
        tile.data, tile.n_rows = tile.data + row * tile.row_stride, 1
        loops.take(&tile, n_found, indices, self.values + (indices - self.indices) * loops.size, 0)

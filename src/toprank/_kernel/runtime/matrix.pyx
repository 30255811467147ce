"""Cuts an array of any layout into rectangles that the vector loops can read.

Rows are numbered in C order. A tile is a few rows that lie evenly spaced. Its columns fall into
parts, which different threads may take, and a part is read a piece at a time. The loops read a piece
along its rows or across them, and where its scores are not adjacent in that direction, the piece is
first staged: copied to a buffer that stays in the cache.
"""

cimport cython
from libc.stdlib cimport llabs

from toprank._kernel.simd cimport MAX_VECTOR_BYTES, ceil_div, clamp, format_of, round_up

cnp.import_array()

cdef enum:
    MIN_RUN = 16
    SWEEP = 8  # columns read side by side, each a stream for the prefetcher
    ACROSS_STAGE_BYTES = 1 << 14  # half of a first-level cache
    ALONG_TILE_BYTES = 1 << 16
    ALONG_STAGE_BYTES = 1 << 21
    ALL_STAGES_BYTES = 1 << 24
    INTERLEAVED_BYTES = 128  # of each column, staged at once where rows share cache lines
    MAX_UNIT_BYTES = 1 << 28  # keeps Ctrl-C quick, and a part's columns within 32 bits


@cython.final
cdef class Matrix:
    cdef int lay_out(self, cnp.ndarray array, bint reverse, tuple whole_shape) except -1:
        """If `array` is a block of a larger one, its rows are numbered as far apart as they lie in the whole."""
        cdef int axis, last = cnp.PyArray_NDIM(array) - 1
        cdef int64_t length, stride, step = 1, size = cnp.PyArray_ITEMSIZE(array)
        cdef Axis* inner = NULL
        self.array = array
        self.data = cnp.PyArray_BYTES(array)
        self.format = format_of(array.descr, reverse)
        self.n_columns = cnp.PyArray_DIM(array, last)
        self.column_stride = cnp.PyArray_STRIDE(array, last)
        self.n_rows = 1
        for axis in range(last - 1, -1, -1):
            length, stride = cnp.PyArray_DIM(array, axis), cnp.PyArray_STRIDE(array, axis)
            if inner != NULL and stride == inner.length * inner.stride and step == inner.length * inner.step:
                inner.length *= length
            elif length != 1:
                inner = &self.outer[self.n_outer]
                inner[0] = Axis(length, stride, step)
                self.n_outer += 1
            self.n_rows *= length
            step *= length if whole_shape is None else <int64_t>whole_shape[axis]

        self.run = Axis(1, 0, 1)
        for axis in range(self.n_outer):
            if makes_better_run(self.outer[axis], self.run):
                self.outer[axis], self.run = self.run, self.outer[axis]
        self.columns_adjacent = self.column_stride == size
        self.rows_adjacent = self.run.stride == size and self.run.length >= self.format.loops.n_row_lanes
        return 0

    cdef void cut(self, bint across, int n_workers, int64_t max_rows, int64_t max_width, int64_t min_part) noexcept:
        """Sizes the tiles, parts and pieces: at most `max_rows` by `max_width`, in parts of `min_part` or more."""
        cdef int64_t size = self.format.loops.size, row_bytes = self.n_columns * size
        cdef int64_t lanes = self.format.loops.n_row_lanes if across else 1
        self.across, self.n_workers = across, n_workers
        self.staged = not (self.rows_adjacent if across else self.columns_adjacent)
        if across:
            self.tile_rows = ACROSS_STAGE_BYTES // row_bytes if self.staged else max_rows
        elif self.staged and llabs(self.run.stride) < llabs(self.column_stride):
            self.tile_rows = INTERLEAVED_BYTES // size
        else:
            self.tile_rows = ALONG_TILE_BYTES // row_bytes
        self.tile_rows = max(min(self.tile_rows, max_rows, self.run.length + lanes - 1) // lanes, 1) * lanes
        # The last tile of a run takes in a remainder too small to fill a vector.
        self.tiles_per_run = max(self.run.length - lanes, 0) // self.tile_rows + 1
        self.max_tile_rows = self.tile_rows + lanes - 1
        self.n_tiles = self.n_rows // self.run.length * self.tiles_per_run

        self.n_parts = ceil_div(row_bytes, MAX_UNIT_BYTES // self.tile_rows)
        if self.n_tiles * self.n_parts < 8 * n_workers:
            while self.n_tiles * self.n_parts % n_workers:
                self.n_parts += 1
        self.n_parts = clamp(self.n_columns // min_part, 1, self.n_parts)

        self.piece_width = min(max_width, ceil_div(self.n_columns, self.n_parts))
        if self.staged:
            self.piece_width = clamp(
                min(ALONG_STAGE_BYTES, ALL_STAGES_BYTES // n_workers) // (self.max_tile_rows * size),
                1, self.piece_width,
            )
            # An odd number of cache lines apart, staged lines spread over the whole cache.
            self.stage_stride = size * (self.max_tile_rows if across else self.piece_width)
            self.stage_stride = round_up(self.stage_stride, MAX_VECTOR_BYTES) | MAX_VECTOR_BYTES
            self.stage_bytes = self.stage_stride * (self.piece_width if across else self.max_tile_rows)

    cdef int64_t tile(self, int64_t number, Tile* tile) noexcept nogil:
        """Describes a tile, and returns the number of its first row. The others follow `run.step` apart."""
        cdef int64_t rest = number // self.tiles_per_run, along = number % self.tiles_per_run, position
        cdef int64_t start = along * self.tile_rows, first_row = start * self.run.step
        cdef const char* data = self.data + start * self.run.stride
        cdef int axis
        for axis in range(self.n_outer):
            position, rest = rest % self.outer[axis].length, rest // self.outer[axis].length
            data += position * self.outer[axis].stride
            first_row += position * self.outer[axis].step
        tile[0] = Tile(
            data, self.run.length - start if along == self.tiles_per_run - 1 else self.tile_rows, self.n_columns,
            self.run.stride, self.column_stride, 0, self.format.flip, 0, 0,
        )
        return first_row

    cdef int64_t part_start(self, int64_t part) noexcept nogil:
        return part * (self.n_columns // self.n_parts) + min(part, self.n_columns % self.n_parts)

    cdef Tile piece(self, const Tile* tile, int64_t start, int64_t end, char* stage) noexcept nogil:
        """The tile's next columns from `start`, short of `end`, ready for the loops."""
        cdef int64_t size = self.format.loops.size
        cdef Tile piece = tile[0]
        piece.data += start * tile.column_stride
        piece.first_column = start
        piece.n_columns = piece.sweep = min(end - start, self.piece_width)
        if not self.staged:
            if piece.n_columns > 2 * SWEEP:
                piece.sweep, piece.ahead = SWEEP, SWEEP * tile.column_stride
            else:
                piece.ahead = 8 * MAX_VECTOR_BYTES
            return piece
        if self.across:
            self.format.loops.copy_lines(
                piece.data, piece.n_columns, tile.column_stride, tile.n_rows, tile.row_stride, stage, self.stage_stride
            )
            piece.row_stride, piece.column_stride = size, self.stage_stride
            piece.ahead = <size_t>piece.data + tile.n_rows * tile.row_stride - <size_t>stage
        else:
            self.format.loops.copy_lines(
                piece.data, tile.n_rows, tile.row_stride, piece.n_columns, tile.column_stride, stage, self.stage_stride
            )
            piece.row_stride, piece.column_stride = self.stage_stride, size
        piece.data = stage
        return piece


cdef bint makes_better_run(Axis axis, Axis run) noexcept:
    """Tiles run down the densest axis, of those that are long enough to pay for a tile."""
    if min(axis.length, run.length) < MIN_RUN:
        return axis.length > run.length
    return llabs(axis.stride) < llabs(run.stride)

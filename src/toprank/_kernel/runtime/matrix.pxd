cimport cython
cimport numpy as cnp
from libc.stdint cimport int64_t

from toprank._kernel.simd cimport Format, Tile


ctypedef struct Axis:
    int64_t length
    int64_t stride  # in bytes
    int64_t step  # in row numbers


@cython.final
cdef class Matrix:
    cdef cnp.ndarray array
    cdef const char* data
    cdef Format format
    cdef int64_t n_rows, n_columns, column_stride
    cdef Axis run
    cdef Axis outer[64]
    cdef int n_outer
    cdef bint columns_adjacent, rows_adjacent

    cdef bint across, staged
    cdef int n_workers
    cdef int64_t tile_rows, max_tile_rows, tiles_per_run, n_tiles, n_parts, piece_width, stage_stride, stage_bytes

    cdef int lay_out(self, cnp.ndarray array, bint reverse, tuple whole_shape) except -1
    cdef void cut(self, bint across, int n_workers, int64_t max_rows, int64_t max_width, int64_t min_part) noexcept
    cdef int64_t tile(self, int64_t number, Tile* tile) noexcept nogil
    cdef int64_t part_start(self, int64_t part) noexcept nogil
    cdef Tile piece(self, const Tile* tile, int64_t start, int64_t end, char* stage) noexcept nogil

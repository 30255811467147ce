# Reads a row as if its excluded columns had been deleted. A score's *place* is its column, less those before it.

from libc.stdint cimport int64_t
from libc.string cimport memcpy

from toprank._kernel.runtime.exclusions cimport Excluded, count_below
from toprank._kernel.simd cimport Tile

cdef enum:
    # A call to a loop costs as much as copying a few kilobytes, so shorter stretches are gathered first.
    MIN_IN_PLACE_BYTES = 1 << 12
    GATHERED_BYTES = 1 << 15


ctypedef struct Remaining:
    # What is still to be read of one row of a piece.
    Excluded excluded
    const char* origin  # where column 0 would lie
    int64_t column, end, n_skipped
    Tile stretch  # one row, whose `first_column` is a place
    char gathered[GATHERED_BYTES]


cdef inline int64_t place_of(Excluded excluded, int64_t column) noexcept nogil:
    return column - count_below(excluded, column, 0)


cdef inline int64_t column_at(Excluded excluded, int64_t place) noexcept nogil:
    return place + count_below(excluded, place + 1, 1)


cdef inline const char* origin_of(const Tile* piece, int64_t row) noexcept nogil:
    return piece.data + row * piece.row_stride - piece.first_column * piece.column_stride


cdef inline void open_row(Remaining* rest, const Tile* piece, int64_t row, Excluded excluded) noexcept nogil:
    """For a piece whose columns lie side by side, and the columns that are excluded within it."""
    rest.excluded, rest.n_skipped, rest.origin = excluded, 0, origin_of(piece, row)
    rest.column, rest.end = piece.first_column, piece.first_column + piece.n_columns
    rest.stretch = piece[0]
    rest.stretch.n_rows = 1


cdef inline bint next_stretch(Remaining* rest) noexcept nogil:
    """Points `rest.stretch` to the next remaining scores, side by side. Returns whether there are any."""
    cdef Excluded excluded = rest.excluded
    cdef int64_t column = rest.column, end = rest.end, n_skipped = rest.n_skipped, size = rest.stretch.column_stride
    cdef int64_t stop, n_bytes, n = 0
    cdef bint in_place = False
    rest.stretch.data, rest.stretch.first_column = rest.gathered, column - n_skipped
    while column < end and not in_place:
        stop = min(excluded.columns[n_skipped], end) if n_skipped < excluded.n else end
        n_bytes = (stop - column) * size
        in_place = n_bytes >= MIN_IN_PLACE_BYTES or (n == 0 and stop == end)
        if n and (in_place or n * size + n_bytes > GATHERED_BYTES):
            break
        if in_place:
            rest.stretch.data = rest.origin + column * size
        else:
            memcpy(rest.gathered + n * size, rest.origin + column * size, n_bytes)
        n, column, n_skipped = n + stop - column, stop + 1, n_skipped + 1
    rest.column, rest.n_skipped, rest.stretch.n_columns = column, n_skipped, n
    return n > 0

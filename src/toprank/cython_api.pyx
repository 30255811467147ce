"""The kernel's row functions, for Cython and Numba callers. cython_api.pxd states their contract."""

from toprank._kernel.select.heap cimport Heap
from toprank._kernel.select.row_selection cimport Best, Workspace, feed, finish
from toprank._kernel.simd cimport (
    FLOAT32, FLOAT64, MAX_VECTOR_BYTES, WANT_RANK, Format, RowStats, Tile, format_numbered,
)

cdef enum:
    HOLDS_NAN = -1
    BAD_ARGUMENT = -2
    MAXIMA_BYTES = 1 << 14
    GROUPS_BYTES = 1 << 13


cdef Py_ssize_t top_k_row_f32(
    const float* row, Py_ssize_t n, Py_ssize_t k, float* values, int64_t* indices
) noexcept nogil:
    return top_k_row(format_numbered(FLOAT32), <char*>row, n, k, <char*>values, indices)


cdef Py_ssize_t top_k_row_f64(
    const double* row, Py_ssize_t n, Py_ssize_t k, double* values, int64_t* indices
) noexcept nogil:
    return top_k_row(format_numbered(FLOAT64), <char*>row, n, k, <char*>values, indices)


cdef Py_ssize_t label_rank_row_f32(const float* row, Py_ssize_t n, Py_ssize_t label) noexcept nogil:
    return label_rank_row(format_numbered(FLOAT32), <char*>row, n, label)


cdef Py_ssize_t label_rank_row_f64(const double* row, Py_ssize_t n, Py_ssize_t label) noexcept nogil:
    return label_rank_row(format_numbered(FLOAT64), <char*>row, n, label)


cdef Py_ssize_t top_k_row(
    Format format, const char* row, int64_t n, int64_t k, char* values, int64_t* indices
) noexcept nogil:
    k = min(k, n)
    if k <= 0:
        return BAD_ARGUMENT if k else 0
    if row == NULL or values == NULL or indices == NULL:
        return BAD_ARGUMENT
    cdef char memory[MAXIMA_BYTES + GROUPS_BYTES + MAX_VECTOR_BYTES]
    cdef char* maxima = memory + -<size_t>memory % <size_t>MAX_VECTOR_BYTES
    cdef Workspace workspace = Workspace(maxima, MAXIMA_BYTES, maxima + MAXIMA_BYTES, GROUPS_BYTES, NULL)
    # The heap lives in the caller's outputs, with keys in place of the values.
    cdef Best best = Best(k, Heap(values, indices, 0, format.loops.size == 4), NULL, 0, 0, 0, False)
    if feed(&best, &format, row, n, 0, &workspace):
        return HOLDS_NAN
    finish(&best, &workspace)
    cdef Tile tile = Tile(row, 1, n, 0, format.loops.size, 0, 0, 0, 0)
    format.loops.take(&tile, k, indices, values, k)
    return k


cdef Py_ssize_t label_rank_row(Format format, const char* row, int64_t n, int64_t label) noexcept nogil:
    if row == NULL or not 0 <= label < n:
        return BAD_ARGUMENT
    cdef int64_t key, n_above = 0, n_tied_before = 0, n_tied, worst_key = 0, rank = 1
    cdef RowStats stats
    stats.label, stats.label_key, stats.worst_key = &label, &key, &worst_key
    stats.n_above, stats.n_tied_before, stats.n_tied = &n_above, &n_tied_before, &n_tied
    cdef Tile piece = Tile(row, 1, 0, 0, format.loops.size, 0, 0, 0, 0)
    format.loops.label_keys(&piece, &stats)
    while piece.first_column < n:
        piece.data = row + piece.first_column * format.loops.size
        piece.n_columns = min(n - piece.first_column, format.loops.max_rank_width)
        format.loops.rank_along(&piece, WANT_RANK, NULL, &stats)
        if worst_key <= format.loops.nan_key:
            return HOLDS_NAN
        rank += n_above + n_tied_before
        piece.first_column += piece.n_columns
    return rank

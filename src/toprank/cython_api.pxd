# toprank for other compiled code: one row a call, on the calling thread, allocating nothing.
#
# `row` holds `n` scores side by side. The higher score is better, and equal scores go to the lower index.
# Every function returns -1 for a NaN in the row, and -2 for a bad argument: a null pointer, a negative
# `n` or `k`, or a label outside the row. Each takes up to 32 KB of stack.

from libc.stdint cimport int64_t


# Writes the best min(k, n), best first, and returns how many. The outputs need room for that many and must
# not overlap the row; after an error they hold nothing of use.
cdef Py_ssize_t top_k_row_f32(
    const float* row, Py_ssize_t n, Py_ssize_t k, float* values, int64_t* indices
) noexcept nogil
cdef Py_ssize_t top_k_row_f64(
    const double* row, Py_ssize_t n, Py_ssize_t k, double* values, int64_t* indices
) noexcept nogil

# Returns the label's rank, from 1.
cdef Py_ssize_t label_rank_row_f32(const float* row, Py_ssize_t n, Py_ssize_t label) noexcept nogil
cdef Py_ssize_t label_rank_row_f64(const double* row, Py_ssize_t n, Py_ssize_t label) noexcept nogil

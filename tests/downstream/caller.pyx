"""Another library's extension, which calls toprank inside its own parallel loop."""

from cython cimport floating
from cython.parallel cimport prange
from libc.stdint cimport int64_t

import numpy as np

from toprank.cython_api cimport label_rank_row_f32, label_rank_row_f64, top_k_row_f32, top_k_row_f64


def select_and_rank(const floating[:, ::1] scores, Py_ssize_t k, const int64_t[::1] labels, int n_threads):
    """Returns values, indices, and each row's two return codes. Without labels it only selects."""
    cdef Py_ssize_t row, n_rows = scores.shape[0], n = scores.shape[1], room = max(1, min(k, n))
    cdef floating[:, ::1] values = np.zeros((n_rows, room), np.asarray(scores).dtype)
    cdef int64_t[:, ::1] indices = np.zeros((n_rows, room), np.int64), codes = np.zeros((2, n_rows), np.int64)
    for row in prange(n_rows, nogil=True, num_threads=n_threads):
        if floating is float:
            codes[0, row] = top_k_row_f32(&scores[row, 0], n, k, &values[row, 0], &indices[row, 0])
            codes[1, row] = 0 if labels is None else label_rank_row_f32(&scores[row, 0], n, labels[row])
        else:
            codes[0, row] = top_k_row_f64(&scores[row, 0], n, k, &values[row, 0], &indices[row, 0])
            codes[1, row] = 0 if labels is None else label_rank_row_f64(&scores[row, 0], n, labels[row])
    return np.asarray(values), np.asarray(indices), *np.asarray(codes)

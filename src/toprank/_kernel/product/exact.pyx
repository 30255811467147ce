"""A product's scores by their definition.

Features and a bias are contiguous float64. Weights are aligned float32 or float64, each row of them contiguous.
"""

import numpy as np

from toprank._kernel.runtime.threads cimport Job, count_workers
from toprank._kernel.simd cimport FLOAT32, FLOAT64, ceil_div, format_numbered

cnp.import_array()

cdef enum:
    UNIT_ROWS = 64
    UNIT_WEIGHTS = 1 << 14


cdef Factors factors_of(const double[:, ::1] features, cnp.ndarray weights, cnp.ndarray bias, bint is_narrow) except *:
    cdef const double* bias_data = NULL if bias is None else <double*>cnp.PyArray_DATA(bias)
    return Factors(
        features=&features[0, 0],
        weights=Weights(cnp.PyArray_BYTES(weights), bias_data, len(weights), cnp.PyArray_STRIDE(weights, 0)),
        loops=format_numbered(FLOAT64 if cnp.PyArray_ITEMSIZE(weights) == 8 else FLOAT32).loops,
        depth=features.shape[1],
        is_narrow=is_narrow,
    )


def paired_scores(features, weights, bias, bint is_narrow):
    """The score of each row of features with the same row of weights."""
    cdef Factors factors = factors_of(features, weights, bias, is_narrow)
    scores = np.empty(len(features))
    cdef double[::1] out = scores
    cdef int64_t row
    for row in range(len(out)):
        out[row] = exact_score(&factors, row, row)
    return scores


def all_scores(features, weights, bias, bint is_narrow, int n_threads):
    cdef AllScores job = AllScores.__new__(AllScores)
    job.factors = factors_of(features, weights, bias, is_narrow)
    job.scores = scores = np.empty((len(features), len(weights)))
    job.unit_columns = ceil_div(UNIT_WEIGHTS, job.factors.depth + 1)
    cdef int64_t n_units = ceil_div(len(features), UNIT_ROWS) * ceil_div(len(weights), job.unit_columns)
    cdef double cost = 2.0 * scores.size * (job.factors.depth + 50)
    job.run_all(n_units, cost, count_workers(cost, n_threads), 0)
    return scores


cdef class AllScores(Job):
    cdef Factors factors
    cdef double[:, ::1] scores
    cdef int64_t unit_columns

    cdef void run(self, int64_t unit, int worker, char* scratch) noexcept nogil:
        cdef int64_t row, column, n_bands = ceil_div(self.scores.shape[0], UNIT_ROWS)
        cdef int64_t first_row = unit % n_bands * UNIT_ROWS, first_column = unit // n_bands * self.unit_columns
        for row in range(first_row, min(first_row + UNIT_ROWS, self.scores.shape[0])):
            for column in range(first_column, min(first_column + self.unit_columns, self.scores.shape[1])):
                self.scores[row, column] = exact_score(&self.factors, row, column)

"""Looks each row's listed classes up among its true ones, and sums what is found by each depth."""

cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t

import numpy as np

from toprank._kernel.rank.distinct cimport are_distinct_classes, class_set_bytes
from toprank._kernel.simd cimport ceil_div
from toprank._kernel.runtime.threads cimport Job, count_workers

cnp.import_array()

cdef enum:
    FOUND, SHARE_FOUND, GAIN, ANY_FOUND, N_SUMS

cdef enum:
    UNIT_PLACES = 1 << 14
    PLACE_COST = 100


def sum_hits(
    const int64_t[:, ::1] listed, const int64_t[::1] starts, const int64_t[::1] true, cnp.ndarray weights,
    const int64_t[::1] depths, const double[::1] gains, int n_threads,
):
    """Weighted sums, with a row for each of the rising `depths`, over the rows that have a true class.

    They are of the true classes found, their share of all, their gain as a share of the most possible, and 1 if there
    is any. A row's true classes are sorted, and lie between two `starts`. `gains` says what each place is worth.
    """
    cdef Hits job = Hits.__new__(Hits)
    job.listed, job.starts, job.true, job.depths, job.gains = listed, starts, true, depths, gains
    job.most_gain = np.concatenate([[0], np.cumsum(gains)])
    job.weights = NULL if weights is None else <double*>cnp.PyArray_DATA(weights)
    job.unit_rows = ceil_div(UNIT_PLACES, len(gains))
    cdef double cost = <double>listed.shape[0] * len(gains) * PLACE_COST
    cdef int n_workers = count_workers(cost, n_threads)
    # Padded to keep the workers off each other's cache lines.
    job.sums = sums = np.zeros((n_workers, len(depths) + 4, N_SUMS))
    job.run_all(ceil_div(listed.shape[0], job.unit_rows), cost, n_workers, 0)
    return sums.sum(axis=0)[:len(depths)]


def lists_are_valid(const int64_t[:, ::1] listed, const uint8_t[::1] keep, int64_t n_classes):
    """Whether each kept row holds distinct classes and empty places alone."""
    cdef char[::1] scratch = np.empty(class_set_bytes(listed.shape[1]), np.int8)
    cdef int64_t row
    for row in range(listed.shape[0]):
        if keep is None or keep[row]:
            if not are_distinct_classes(&listed[row, 0], listed.shape[1], n_classes, &scratch[0]):
                return False
    return True


cdef class Hits(Job):
    cdef const int64_t[:, ::1] listed
    cdef const int64_t[::1] starts, true, depths
    cdef const double[::1] gains, most_gain
    cdef const double* weights
    cdef double[:, :, ::1] sums
    cdef int64_t unit_rows

    cdef void run(self, int64_t unit, int worker, char* scratch) noexcept nogil:
        cdef int64_t row
        for row in range(unit * self.unit_rows, min((unit + 1) * self.unit_rows, self.listed.shape[0])):
            if self.starts[row + 1] > self.starts[row]:
                self.add_row(row, &self.sums[worker, 0, 0])

    cdef void add_row(self, int64_t row, double* sums) noexcept nogil:
        cdef const int64_t* true = &self.true[self.starts[row]]
        cdef const int64_t* listed = &self.listed[row, 0]
        cdef int64_t i, place = 0, n_found = 0, n_true = self.starts[row + 1] - self.starts[row]
        cdef double gain = 0, found = 0, before, weight = self.weights[row] if self.weights else 1
        for i in range(self.depths.shape[0]):
            while place < min(self.depths[i], self.listed.shape[1]):
                n_found += holds(true, n_true, listed[place])
                before, found = found, n_found
                gain += (found - before) * self.gains[place]
                place += 1
            sums[i * N_SUMS + FOUND] += weight * found
            sums[i * N_SUMS + SHARE_FOUND] += weight * (found / n_true)
            sums[i * N_SUMS + GAIN] += weight * (gain / self.most_gain[min(self.depths[i], n_true)])
            sums[i * N_SUMS + ANY_FOUND] += weight * min(found, 1.0)


cdef inline bint holds(const int64_t* ordered, int64_t n, int64_t value) noexcept nogil:
    while n > 1:
        ordered += (n >> 1) & -<int64_t>(ordered[n >> 1] <= value)
        n -= n >> 1
    return ordered[0] == value

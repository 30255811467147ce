"""Looks each row's listed classes up among its relevant ones, and works out the figures at each depth."""

cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t
from libc.stdlib cimport qsort

import numpy as np

from toprank._kernel.rank.distinct cimport are_distinct_classes, class_set_bytes
from toprank._kernel.simd cimport ceil_div
from toprank._kernel.runtime.threads cimport Job, count_workers

cnp.import_array()

FIGURES = ("hits_at", "recall_at", "ndcg_at", "any_hit_at", "mrr_at", "map_at", "capped_map_at")

cdef enum:
    HITS, RECALL, NDCG, ANY_HIT, RECIPROCAL_RANK, AVERAGE_PRECISION, CAPPED_AVERAGE_PRECISION, N_FIGURES

cdef enum:
    UNIT_PLACES = 1 << 14
    PLACE_COST = 100


def sum_figures(
    const int64_t[:, ::1] listed, relevance, const double[::1] weights, const int64_t[::1] depths, int n_threads,
    int64_t[:, ::1] members=None, double[:, :, ::1] by_row=None,
):
    """The weighted sums of the rows' `FIGURES` and of their squares, as (2, figures, depths), for rising `depths`.

    `relevance` is a `LabelSets`. `members` takes each hit's position in it, in the shape of `listed`, and `by_row`
    takes the figures, as (rows, depths, figures). Neither is written where there is no hit.
    """
    cdef Hits job = Hits.__new__(Hits)
    cdef int64_t n_places = depths[len(depths) - 1]
    job.listed, job.starts, job.relevant, job.depths = listed, relevance.starts, relevance.columns, depths
    job.weights, job.members, job.by_row, job.grades = weights, members, by_row, relevance.values
    if job.grades is not None:
        job.best_grades = largest_first(relevance.values, job.starts)
    places = np.arange(1.0, n_places + 1)
    job.reciprocals = 1 / places
    job.discounts = discounts = 1 / np.log2(places + 1)
    job.most_gain = discounts.cumsum()
    job.unit_rows = ceil_div(UNIT_PLACES, n_places)
    cdef double cost = <double>listed.shape[0] * n_places * PLACE_COST
    cdef int n_workers = count_workers(cost, n_threads)
    # Padded to keep the workers off each other's cache lines.
    job.sums = sums = np.zeros((n_workers, len(depths) + 2, 2, N_FIGURES))
    job.run_all(ceil_div(listed.shape[0], job.unit_rows), cost, n_workers, 0)
    return sums.sum(axis=0)[:len(depths)].transpose(1, 2, 0)


def largest_first(values, const int64_t[::1] starts):
    """A copy in which each row, between two `starts`, is in falling order."""
    ordered = np.array(values, np.float64)
    cdef double* first = <double*>cnp.PyArray_DATA(ordered)
    cdef int64_t row
    with nogil:
        for row in range(starts.shape[0] - 1):
            qsort(first + starts[row], starts[row + 1] - starts[row], sizeof(double), falling)
    return ordered


cdef int falling(const void* one, const void* other) noexcept nogil:
    cdef double first = (<const double*>one)[0], second = (<const double*>other)[0]
    return (first < second) - (first > second)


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
    cdef const int64_t[::1] starts, relevant, depths
    cdef const double[::1] weights, grades, best_grades, reciprocals, discounts, most_gain
    cdef int64_t[:, ::1] members
    cdef double[:, :, ::1] by_row
    cdef double[:, :, :, ::1] sums
    cdef int64_t unit_rows

    cdef void run(self, int64_t unit, int worker, char* scratch) noexcept nogil:
        cdef int64_t row
        for row in range(unit * self.unit_rows, min((unit + 1) * self.unit_rows, self.listed.shape[0])):
            if self.starts[row + 1] > self.starts[row]:
                self.add_row(row, &self.sums[worker, 0, 0, 0])

    cdef void add_row(self, int64_t row, double* sums) noexcept nogil:
        cdef int64_t start = self.starts[row], n_relevant = self.starts[row + 1] - start
        cdef const int64_t* relevant = &self.relevant[start]
        cdef const int64_t* listed = &self.listed[row, 0]
        cdef bint is_graded = self.grades is not None, notes_members = self.members is not None
        cdef double weight = 1 if self.weights is None else self.weights[row]
        cdef int64_t i, j, at, n_possible, place = 0, ideal_place = 0, n_hits = 0, n_before_first = 0
        cdef double hit, hits = 0, gain = 0, ideal_gain = 0, precisions = 0, grade = 1
        cdef double[N_FIGURES] figures
        for i in range(self.depths.shape[0]):
            # Hits come at random, so this counts by arithmetic where it could branch.
            while place < min(self.depths[i], self.listed.shape[1]):
                at = last_not_above(relevant, n_relevant, listed[place])
                n_hits += relevant[at] == listed[place]
                n_before_first += n_hits == 0
                hit, hits = n_hits - hits, n_hits
                if is_graded:
                    grade = self.grades[start + at] / self.best_grades[start]  # so that no sum overflows
                gain += hit * grade * self.discounts[place]
                precisions += hit * hits * self.reciprocals[place]
                if notes_members and hit:
                    self.members[row, place] = start + at
                place += 1
            if n_hits == 0:
                continue

            n_possible = min(self.depths[i], n_relevant)
            if is_graded:
                while ideal_place < n_possible:
                    grade = self.best_grades[start + ideal_place] / self.best_grades[start]
                    ideal_gain += grade * self.discounts[ideal_place]
                    ideal_place += 1
            else:
                ideal_gain = self.most_gain[n_possible - 1]
            figures[<int>HITS] = hits
            figures[<int>RECALL] = hits / n_relevant
            figures[<int>NDCG] = gain / ideal_gain
            figures[<int>ANY_HIT] = 1
            figures[<int>RECIPROCAL_RANK] = self.reciprocals[n_before_first]
            figures[<int>AVERAGE_PRECISION] = precisions / n_relevant
            figures[<int>CAPPED_AVERAGE_PRECISION] = precisions / n_possible
            for j in range(N_FIGURES):
                sums[2 * i * N_FIGURES + j] += weight * figures[j]
                sums[(2 * i + 1) * N_FIGURES + j] += weight * figures[j] * figures[j]
            if self.by_row is not None:
                for j in range(N_FIGURES):
                    self.by_row[row, i, j] = figures[j]


cdef inline int64_t last_not_above(const int64_t* ordered, int64_t n, int64_t value) noexcept nogil:
    """Its position, or 0 if all are above."""
    cdef const int64_t* found = ordered
    while n > 1:
        found += (n >> 1) & -<int64_t>(found[n >> 1] <= value)
        n -= n >> 1
    return found - ordered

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
    takes the figures, as (rows, depths, figures). A miss is not written, nor a row with nothing relevant.
    """
    cdef Hits job = Hits.__new__(Hits)
    cdef int64_t n_places = depths[len(depths) - 1]
    job.listed, job.starts, job.relevant, job.depths = listed, relevance.starts, relevance.columns, depths
    job.weights, job.members, job.by_row, job.grades = weights, members, by_row, relevance.values
    if job.grades is not None:
        job.best_grades = largest_first(relevance.values, job.starts)
    places = np.arange(1.0, n_places + 2)  # a row without a hit looks one further
    job.reciprocals = 1 / places
    job.discounts = discounts = 1 / np.log2(places + 1)
    job.most_gain = discounts.cumsum()
    job.n_listed, job.unit_rows = min(listed.shape[1], n_places), ceil_div(UNIT_PLACES, n_places)
    cdef double cost = <double>listed.shape[0] * n_places * PLACE_COST
    cdef int n_workers = count_workers(cost, n_threads)
    # Padded to keep the workers off each other's cache lines.
    job.sums = sums = np.zeros((n_workers, len(depths) + 2, N_FIGURES, 2))
    job.run_all(ceil_div(listed.shape[0], job.unit_rows), cost, n_workers, job.n_listed * sizeof(int64_t))
    return sums.sum(axis=0)[:len(depths)].transpose(2, 1, 0)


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
    cdef int64_t n_listed, unit_rows

    cdef void run(self, int64_t unit, int worker, char* scratch) noexcept nogil:
        cdef int64_t row, first = unit * self.unit_rows, end = min(first + self.unit_rows, self.listed.shape[0])
        cdef double* sums = &self.sums[worker, 0, 0, 0]
        cdef int64_t* positions = <int64_t*>scratch
        cdef bint is_graded = self.grades is not None
        cdef bint notes_members = self.members is not None, notes_figures = self.by_row is not None
        for row in range(first, end):
            if self.starts[row + 1] == self.starts[row]:
                continue
            # The constants let the compiler make a loop without the options.
            if not (is_graded or notes_members or notes_figures):
                add_row(self, row, sums, positions, False, False, False)
            else:
                add_row(self, row, sums, positions, is_graded, notes_members, notes_figures)


cdef inline void add_row(
    Hits job, int64_t row, double* sums, int64_t* positions, bint is_graded, bint notes_members, bint notes_figures
) noexcept nogil:
    """Hits come at random, so this counts by arithmetic where it could branch."""
    cdef int64_t start = job.starts[row], n_relevant = job.starts[row + 1] - start
    cdef const int64_t* relevant = &job.relevant[start]
    cdef const int64_t* listed = &job.listed[row, 0]
    cdef double weight = 1 if job.weights is None else job.weights[row]
    cdef int64_t i, j, at, n_possible, place = 0, ideal_place = 0, n_hits = 0, n_before_first = 0
    cdef double hit, hits = 0, gain = 0, ideal_gain = 0, precisions = 0, grade = 1
    cdef double[N_FIGURES] figures
    search(relevant, n_relevant, listed, job.n_listed, positions)
    for i in range(job.depths.shape[0]):
        while place < min(job.depths[i], job.n_listed):
            at = positions[place]
            n_hits += relevant[at] == listed[place]
            n_before_first += n_hits == 0
            hit, hits = n_hits - hits, n_hits
            if is_graded:
                grade = job.grades[start + at] / job.best_grades[start]  # so that no sum overflows
            gain += hit * grade * job.discounts[place]
            precisions += hit * hits * job.reciprocals[place]
            if notes_members and hit:
                job.members[row, place] = start + at
            place += 1

        n_possible = min(job.depths[i], n_relevant)
        if is_graded:
            while ideal_place < n_possible:
                grade = job.best_grades[start + ideal_place] / job.best_grades[start]
                ideal_gain += grade * job.discounts[ideal_place]
                ideal_place += 1
        else:
            ideal_gain = job.most_gain[n_possible - 1]
        figures[<int>HITS] = hits
        figures[<int>RECALL] = hits / n_relevant
        figures[<int>NDCG] = gain / ideal_gain
        figures[<int>ANY_HIT] = n_hits > 0
        figures[<int>RECIPROCAL_RANK] = figures[<int>ANY_HIT] * job.reciprocals[n_before_first]
        figures[<int>AVERAGE_PRECISION] = precisions / n_relevant
        figures[<int>CAPPED_AVERAGE_PRECISION] = precisions / n_possible
        for j in range(N_FIGURES):
            add_with_square(sums + 2 * (i * N_FIGURES + j), weight, figures[j])
            if notes_figures:
                job.by_row[row, i, j] = figures[j]


cdef inline void add_with_square(double* sums, double weight, double value) noexcept nogil:
    sums[0] += weight * value
    sums[1] += weight * value * value


cdef inline void search(
    const int64_t* ordered, int64_t n_ordered, const int64_t* values, int64_t n_values, int64_t* positions
) noexcept nogil:
    """For each value, the last position that is not above it, or 0. The searches go in step, so that they overlap."""
    cdef int64_t i, half = n_ordered >> 1
    for i in range(n_values):
        positions[i] = half & -<int64_t>(ordered[half] <= values[i])
    n_ordered -= half
    while n_ordered > 1:
        half = n_ordered >> 1
        for i in range(n_values):
            positions[i] += half & -<int64_t>(ordered[positions[i] + half] <= values[i])
        n_ordered -= half

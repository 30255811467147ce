"""Grades rows that come without a score matrix: binary scores, and lists of predicted classes.

All arrays are contiguous. Labels and predictions are int64, and scores and confidences float64.
"""

cimport numpy as cnp
from libc.math cimport exp, log, log1p
from libc.stdint cimport int64_t, uint8_t, uint64_t

from toprank._kernel.distinct cimport are_distinct_classes, class_set_bytes
from toprank._kernel.grades cimport EMPTY, UNRANKED, Grades, Sums, is_improbable
from toprank._kernel.simd cimport WANT_SOFTMAX, WANT_SUM, ceil_div
from toprank._kernel.threads cimport Job, count_workers

cnp.import_array()

cdef enum:
    UNIT_VALUES = 1 << 14
    VALUE_COST = 60


def grade_binary(cnp.ndarray scores, double threshold, labels, keep, Grades grades, int n_threads):
    """Returns whether a kept row's label is out of range, and whether a kept row's score is NaN."""
    cdef Binary job = Binary.__new__(Binary)
    job.scores, job.threshold = <double*>cnp.PyArray_DATA(scores), threshold
    grades.binary = True
    job.grade_all(labels, keep, 2, 1, grades, 0, n_threads)
    return job.saw_bad_label, job.saw_nan


def grade_predictions(
    cnp.ndarray predictions, cnp.ndarray confidence, int64_t n_classes, labels, keep, Grades grades, int n_threads
):
    """Returns whether a kept row's label is out of range, and whether its predictions are, or repeat a class."""
    cdef Predictions job = Predictions.__new__(Predictions)
    cdef int64_t width = cnp.PyArray_DIM(predictions, 1)
    job.predictions = <int64_t*>cnp.PyArray_DATA(predictions)
    job.confidence = NULL if confidence is None else <double*>cnp.PyArray_DATA(confidence)
    job.grade_all(labels, keep, n_classes, width, grades, class_set_bytes(width), n_threads)
    return job.saw_bad_label, job.saw_bad_prediction


cdef class Rows(Job):
    cdef Grades grades
    cdef const int64_t* labels
    cdef const uint8_t* keep
    cdef int64_t n_rows, n_classes, width, unit_rows
    cdef bint saw_bad_label

    cdef int grade_all(
        self, cnp.ndarray labels, cnp.ndarray keep, int64_t n_classes, int64_t width, Grades grades,
        int64_t scratch_bytes, int n_threads,
    ) except -1:
        self.grades, self.n_rows, self.n_classes, self.width = grades, len(labels), n_classes, width
        self.labels = <int64_t*>cnp.PyArray_DATA(labels)
        self.keep = NULL if keep is None else <uint8_t*>cnp.PyArray_DATA(keep)
        self.unit_rows = ceil_div(UNIT_VALUES, width)
        cdef double cost = self.n_rows * (grades.row_cost + width * VALUE_COST)
        cdef int n_workers = count_workers(cost, n_threads)
        grades.open(n_workers, self.n_rows)
        return self.run_all(ceil_div(self.n_rows, self.unit_rows), cost, n_workers, scratch_bytes)

    cdef void run(self, int64_t unit, int worker, char* scratch) noexcept nogil:
        cdef Sums* sums = self.grades.sums_of(worker)
        cdef int64_t row
        for row in range(unit * self.unit_rows, min((unit + 1) * self.unit_rows, self.n_rows)):
            if self.keep and not self.keep[row]:
                self.grades.drop(row)
            elif <uint64_t>self.labels[row] >= <uint64_t>self.n_classes:
                self.saw_bad_label = True
            else:
                self.grade(sums, row, self.labels[row], scratch)

    cdef void grade(self, Sums* sums, int64_t row, int64_t label, char* scratch) noexcept nogil:
        pass


cdef class Binary(Rows):
    cdef const double* scores
    cdef double threshold
    cdef bint saw_nan

    cdef void grade(self, Sums* sums, int64_t row, int64_t label, char* scratch) noexcept nogil:
        cdef double score = self.scores[row], odds, probability, loss
        if score != score:
            self.saw_nan = True
            self.grades.grade(sums, row, EMPTY, 2, 1, 1)
            return
        cdef int64_t predicted = score > self.threshold, rank = 1 + (predicted != label)
        cdef bint tied = score == self.threshold
        self.grades.grade(sums, row, predicted, rank, 0, 1 + tied)
        if self.grades.wanted == WANT_SOFTMAX:
            odds = exp(-abs(score))
            probability = (1.0 if score > 0 else odds) / (1 + odds)
            loss = max(0.0, score * (1 - 2 * label)) + log1p(odds)
        elif self.grades.wanted == WANT_SUM:
            if is_improbable(score):
                self.grades.refuse(sums, row, score)
            probability = max(0.0, min(score, 1.0))
            loss = -log(probability) if label else -log1p(-probability)
        else:
            return
        self.grades.calibrate(sums, row, self.grades.bin_of(probability), probability, label == 1, loss)


cdef class Predictions(Rows):
    cdef const int64_t* predictions
    cdef const double* confidence
    cdef bint saw_bad_prediction

    cdef void grade(self, Sums* sums, int64_t row, int64_t label, char* scratch) noexcept nogil:
        cdef const int64_t* listed = self.predictions + row * self.width
        cdef int64_t place, rank = UNRANKED
        cdef double confidence
        if not are_distinct_classes(listed, self.width, self.n_classes, scratch):
            self.saw_bad_prediction = True
        for place in range(self.width):
            rank = place + 1 if listed[place] == label else rank
        self.grades.grade(sums, row, listed[0], rank, 0, 1)
        if self.confidence:
            confidence = self.confidence[row]
            self.grades.calibrate(sums, row, self.grades.bin_of(confidence), confidence, rank == 1, 0)

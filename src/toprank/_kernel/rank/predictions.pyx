"""Rows' stats that need no score matrix: from binary scores, from predicted classes, or made elsewhere.

All arrays are flat and contiguous. Counts and classes are int64, and scores float64.
"""

cimport numpy as cnp
from libc.math cimport NAN, exp, log, log1p
from libc.stdint cimport int64_t
from libc.string cimport memcpy

import numpy as np

from toprank._kernel.rank.consumer cimport DROPPED, EMPTY, N_FIELDS, UNRANKED, RowJob, TileStats, stats_in
from toprank._kernel.rank.distinct cimport are_distinct_classes, class_set_bytes
from toprank._kernel.runtime.threads cimport count_workers
from toprank._kernel.simd cimport FLOAT64, WANT_SOFTMAX, WANT_SUM, Loops, RowStats, Tile, clamp, format_numbered

cnp.import_array()

cdef enum:
    TILE_ROWS = 256
    CAPACITY = TILE_ROWS + 8  # an odd number of cache lines apart, the fields spread over the whole cache
    STATS_BYTES = N_FIELDS * CAPACITY * 8
    MAX_TILE_VALUES = 1 << 14
    VALUE_COST = 60


def feed_binary(cnp.ndarray scores, double threshold, labels, keep, consumer, int n_threads):
    cdef Binary job = Binary.__new__(Binary)
    job.scores, job.threshold = <double*>cnp.PyArray_DATA(scores), threshold
    job.start(2, labels, keep, consumer)
    job.consumer.binary = True
    job.feed_all(0, len(labels), 1, 0, n_threads)


def feed_predictions(
    cnp.ndarray predictions, cnp.ndarray confidence, int64_t n_classes, labels, keep, consumer, int n_threads
):
    """Returns whether a kept row's predictions are out of range, or repeat a class."""
    cdef Predictions job = Predictions.__new__(Predictions)
    job.predictions, job.width = <int64_t*>cnp.PyArray_DATA(predictions), cnp.PyArray_DIM(predictions, 1)
    job.confidence = NULL if confidence is None else <double*>cnp.PyArray_DATA(confidence)
    job.start(n_classes, labels, keep, consumer)
    job.feed_all(0, len(labels), job.width, class_set_bytes(job.width), n_threads)
    return job.saw_bad_prediction


def feed_stats(stats, int64_t first_row, int64_t n_classes, labels, keep, consumer, int n_threads):
    """For the `RowStats` of the rows from `first_row` on. `labels` and `keep` are those of all the rows."""
    cdef Replay job = Replay.__new__(Replay)
    job.counts = np.array([stats.n_above, stats.n_tied, stats.n_tied_before, stats.best_column], np.int64)
    worst = np.where(stats.has_nan, np.nan, stats.worst_score)
    job.scores = np.array([stats.label_score, stats.best_score, worst, stats.sum_exp], float)
    if not 0 <= first_row <= len(labels) - job.counts.shape[1]:
        raise ValueError("these stats are of rows that have no labels")
    job.start(n_classes, labels, keep, consumer)
    job.feed_all(first_row, job.counts.shape[1], 1, 0, n_threads)


cdef class Feed(RowJob):
    cdef int64_t first_row, n_rows, tile_rows

    cdef int feed_all(
        self, int64_t first_row, int64_t n_rows, int64_t width, int64_t scratch_bytes, int n_threads
    ) except -1:
        self.first_row, self.n_rows, self.tile_rows = first_row, n_rows, clamp(MAX_TILE_VALUES // width, 1, TILE_ROWS)
        cdef double cost = n_rows * (self.consumer.row_cost + width * VALUE_COST)
        cdef int n_workers = count_workers(cost, n_threads)
        self.consumer.open(n_workers)
        cdef int64_t n_tiles = (n_rows + self.tile_rows - 1) // self.tile_rows
        return self.run_all(n_tiles, cost, n_workers, STATS_BYTES + scratch_bytes)

    cdef void run(self, int64_t unit, int worker, char* scratch) noexcept nogil:
        cdef int64_t start = unit * self.tile_rows, n_rows = min(self.tile_rows, self.n_rows - start)
        cdef TileStats rows = TileStats(stats_in(scratch, CAPACITY), n_rows, self.first_row + start, 1)
        self.read_labels(rows.first_row, 1, n_rows, rows.stats.label)
        self.feed(&rows, worker, scratch + STATS_BYTES)

    cdef void feed(self, const TileStats* rows, int worker, char* scratch) noexcept nogil:
        pass


cdef class Binary(Feed):
    """A row's confidence is class 1's probability."""

    cdef const double* scores
    cdef double threshold

    cdef void feed(self, const TileStats* rows, int worker, char* scratch) noexcept nogil:
        cdef RowStats stats = rows.stats
        cdef const double* scores = self.scores + rows.first_row
        cdef double score, odds, threshold = self.threshold
        cdef int64_t slot, label, is_tied
        for slot in range(rows.n_rows):
            score, label = scores[slot], stats.label[slot]
            is_tied = score == threshold
            stats.best_column[slot], stats.n_tied[slot] = score > threshold, 1 + is_tied
            stats.n_above[slot] = (stats.best_column[slot] ^ label) & ~is_tied
            stats.n_tied_before[slot], stats.sum_exp[slot] = is_tied & label, 1
            if score != score and label != DROPPED:
                self.consumer.saw_nan = True
                stats.best_column[slot], stats.n_above[slot], stats.sum_exp[slot] = EMPTY, 1, NAN
        for slot in range(rows.n_rows if self.consumer.wanted >= WANT_SUM else 0):
            score, label = scores[slot], stats.label[slot]
            if self.consumer.wanted == WANT_SOFTMAX:
                odds = exp(-abs(score))
                stats.confidence[slot] = (1.0 if score > 0 else odds) / (1 + odds)
                stats.loss[slot] = max(0.0, score * (1 - 2 * label)) + log1p(odds)
            else:
                stats.best[slot] = stats.worst[slot] = score
                stats.confidence[slot] = score = max(0.0, min(score, 1.0))
                stats.loss[slot] = -log(score) if label else -log1p(-score)
        self.check_probabilities(rows)
        self.consumer.take(rows, worker)


cdef class Predictions(Feed):
    cdef const int64_t* predictions
    cdef const double* confidence
    cdef int64_t width
    cdef bint saw_bad_prediction

    cdef void feed(self, const TileStats* rows, int worker, char* scratch) noexcept nogil:
        cdef RowStats stats = rows.stats
        cdef const int64_t* listed
        cdef int64_t slot, place, n_above
        for slot in range(rows.n_rows):
            listed, n_above = self.predictions + (rows.first_row + slot) * self.width, UNRANKED - 1
            if stats.label[slot] != DROPPED and not are_distinct_classes(listed, self.width, self.n_classes, scratch):
                self.saw_bad_prediction = True
            for place in range(self.width):
                n_above = place if listed[place] == stats.label[slot] else n_above
            stats.n_above[slot], stats.n_tied[slot], stats.n_tied_before[slot] = n_above, 1, 0
            stats.best_column[slot], stats.loss[slot] = listed[0], 0
            stats.confidence[slot] = self.confidence[rows.first_row + slot] if self.confidence else 0
        self.consumer.take(rows, worker)


cdef class Replay(Feed):
    cdef const int64_t[:, ::1] counts
    cdef const double[:, ::1] scores

    cdef void feed(self, const TileStats* rows, int worker, char* scratch) noexcept nogil:
        cdef const Loops* loops = format_numbered(FLOAT64).loops
        cdef RowStats stats = rows.stats, keys = stats
        cdef int64_t start = rows.first_row - self.first_row, n_bytes = rows.n_rows * sizeof(double), field
        cdef (int64_t*)[4] counts = [stats.n_above, stats.n_tied, stats.n_tied_before, stats.best_column]
        cdef (int64_t*)[3] all_keys = [stats.label_key, stats.best_key, stats.worst_key]
        cdef Tile column = Tile(NULL, rows.n_rows, 1, sizeof(double), 0, 0, 0, 0, 0)
        for field in range(4):
            memcpy(counts[field], &self.counts[field, start], n_bytes)
        for field in range(3):
            column.data, keys.label_key = <char*>&self.scores[field, start], all_keys[field]
            loops.label_keys(&column, &keys)
        memcpy(stats.best, &self.scores[1, start], n_bytes)
        memcpy(stats.sum_exp, &self.scores[3, start], n_bytes)
        self.deliver(rows, loops, worker)

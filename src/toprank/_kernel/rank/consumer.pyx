"""The one way from rows' stats to a result, whoever made them. The rules for NaN and for probabilities stand here."""

from libc.math cimport NAN, log
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

import numpy as np

from toprank._kernel.simd cimport WANT_PREDICTION, WANT_RANK, WANT_SOFTMAX, WANT_SUM

cnp.import_array()

SUM_SLACK = 0.05
# The 1e-7 is for rounding: a float32 0.95 is not meant to be more than 0.05 from 1.
cdef double probability_slack = 0.01 + 1e-7, sum_slack = SUM_SLACK + 1e-7
PROBABILITY_RANGE = -probability_slack, 1 + probability_slack


cdef class RowConsumer:
    """Takes rows' stats from several threads at once.

    Afterwards it says whether a judged row had a bad label or a NaN. `improbable` holds the first row that should
    have been probabilities and was not, and its sum.

    Where columns are excluded, the caller first sets `n_candidates`: how many each row has left, as contiguous int64.
    """

    @property
    def needs_best(self):
        return self.wanted != WANT_RANK

    @property
    def score_type(self):
        return "logits" if self.wanted == WANT_SOFTMAX else "probabilities" if self.wanted == WANT_SUM else None

    cdef void want_predictions(self, str score_type) noexcept:
        self.wanted = WANT_PREDICTION if score_type is None else WANT_SOFTMAX if score_type == "logits" else WANT_SUM
        self.row_cost = 200 if score_type is None else 400

    cdef int open(self, int n_workers) except -1:
        return 0

    cdef cnp.ndarray widened(self, cnp.ndarray sums, int n_workers):
        """`sums` with a row for each worker."""
        if n_workers <= len(sums):
            return sums
        cdef cnp.ndarray wider = np.zeros((n_workers, sums.shape[1]))
        memcpy(cnp.PyArray_DATA(wider), cnp.PyArray_DATA(sums), cnp.PyArray_NBYTES(sums))
        return wider

    cdef void take(self, const TileStats* rows, int worker) noexcept nogil:
        pass


cdef class RowJob(Job):
    """Makes rows' stats for a consumer. `labels` is int64, `keep` boolean or None, and both are flat and contiguous."""

    cdef void start(self, int64_t n_classes, cnp.ndarray labels, cnp.ndarray keep, RowConsumer consumer) noexcept:
        self.n_classes, self.consumer = n_classes, consumer
        self.labels = <int64_t*>cnp.PyArray_DATA(labels)
        self.keep = NULL if keep is None else <uint8_t*>cnp.PyArray_DATA(keep)

    cdef void read_labels(self, int64_t first_row, int64_t row_step, int64_t n_rows, int64_t* labels) noexcept nogil:
        cdef int64_t slot, label
        cdef uint64_t n_classes = self.n_classes
        cdef const int64_t* source = self.labels + first_row
        cdef const uint8_t* keep = self.keep + first_row if self.keep else NULL
        for slot in range(n_rows):
            label = source[slot * row_step]
            if keep and not keep[slot * row_step]:
                label = DROPPED
            elif <uint64_t>label >= n_classes:
                self.consumer.saw_bad_label, label = True, DROPPED
            labels[slot] = label

    cdef void deliver(self, const TileStats* rows, const Loops* loops, int worker) noexcept nogil:
        """Takes the stats of whole rows, whose keys are in the format of `loops`."""
        cdef RowStats stats = rows.stats
        cdef int64_t slot, nan_key = loops.nan_key
        cdef int wanted = self.consumer.wanted
        for slot in range(rows.n_rows if loops.has_nan else 0):
            if stats.worst_key[slot] <= nan_key and stats.label[slot] != DROPPED:
                self.consumer.saw_nan = True
                if stats.label_key[slot] <= nan_key:
                    stats.n_above[slot] = self.n_candidates(rows, slot) - 1
                    stats.n_tied[slot], stats.n_tied_before[slot] = 1, 0
                if wanted != WANT_RANK and stats.best_key[slot] <= nan_key:
                    stats.best_column[slot] = EMPTY
                stats.sum_exp[slot] = NAN
        if wanted >= WANT_SUM:
            loops.to_losses(&stats, rows.n_rows, wanted)
            self.check_probabilities(rows)
        if wanted == WANT_SUM and self.consumer.n_candidates is not None:
            self.renormalise(rows, loops)
        self.consumer.take(rows, worker)

    cdef int64_t n_candidates(self, const TileStats* rows, int64_t slot) noexcept nogil:
        if self.consumer.n_candidates is None:
            return self.n_classes
        return (<int64_t*>cnp.PyArray_DATA(self.consumer.n_candidates))[rows.first_row + slot * rows.row_step]

    cdef void renormalise(self, const TileStats* rows, const Loops* loops) noexcept nogil:
        """Probabilities that are all 0 share the whole, as logits that are all -inf do."""
        cdef RowStats stats = rows.stats
        cdef int64_t slot
        cdef double own, best, total
        loops.decode(stats.label_key, rows.n_rows, stats.loss)
        for slot in range(rows.n_rows):
            own, best, total = stats.loss[slot], stats.best[slot], stats.sum_exp[slot]
            if total <= 0:
                own, best, total = 1, 1, self.n_candidates(rows, slot)
            stats.confidence[slot], stats.loss[slot] = best / total, 0 - log(max(0.0, min(own / total, 1.0)))

    cdef void check_probabilities(self, const TileStats* rows) noexcept nogil:
        cdef RowStats stats = rows.stats
        cdef int64_t slot
        cdef bint is_whole = self.consumer.n_candidates is None
        for slot in range(rows.n_rows if self.consumer.wanted == WANT_SUM else 0):
            if stats.label[slot] != DROPPED and (
                is_improbable(stats.best[slot]) or is_improbable(stats.worst[slot])
                or (abs(stats.sum_exp[slot] - 1) > sum_slack and (is_whole or stats.sum_exp[slot] > 1))
            ):
                note_improbable(self.consumer, rows.first_row + slot * rows.row_step, stats.sum_exp[slot])
                return


cdef void note_improbable(RowConsumer consumer, int64_t row, double total) noexcept with gil:
    # Apart, since a function that may need the GIL takes it on every call.
    consumer.improbable = min(consumer.improbable or (row, total), (row, total))


cdef inline bint is_improbable(double score) noexcept nogil:
    return score < -probability_slack or score > 1 + probability_slack

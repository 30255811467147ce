"""The best documents of a query's dict, found without making an array of its scores."""

from cpython.dict cimport PyDict_Next
from cpython.float cimport PyFloat_AS_DOUBLE
from cpython.object cimport PyObject
from libc.stdint cimport int64_t

import numpy as np

from toprank._kernel.select.heap cimport Heap, entry_at, key_of, offer, replace_worst
from toprank._kernel.simd cimport Entry


class BadScoreError(Exception):
    """Its argument is the document."""


cdef class BestDocuments:
    cdef int64_t depth
    cdef bint allow_nan
    cdef int64_t[:, ::1] memory

    def __init__(self, int64_t depth, bint allow_nan):
        self.depth, self.allow_nan, self.memory = depth, allow_nan, np.empty((2, depth + 1), np.int64)

    def of(self, dict scores, excluded):
        """The best `depth`, best first, and whether a tie decided a place. A tie goes to the one listed first."""
        cdef Heap heap = Heap(&self.memory[0, 0], &self.memory[1, 0], 0, False)
        cdef list entered = []
        cdef Py_ssize_t position = 0
        cdef PyObject* document
        cdef PyObject* value
        cdef double score
        while PyDict_Next(scores, &position, &document, &value):
            if type(<object>value) is float:
                score = PyFloat_AS_DOUBLE(<object>value)
            else:
                score = as_score(<object>document, <object>value, excluded)
            # One more than is listed shows a tie at the last place.
            if heap.size > self.depth and score == score and key_of(score) <= entry_at(&heap, 0).key:
                continue
            if excluded is not None and <object>document in excluded:
                continue
            if score != score and not self.allow_nan:
                raise BadScoreError(<object>document)
            offer(&heap, self.depth + 1, Entry(key_of(score), len(entered)))
            entered.append(<object>document)

        cdef list best = [None] * heap.size
        cdef Entry worst
        cdef bint is_tie_broken = False
        while heap.size:
            worst, heap.size = entry_at(&heap, 0), heap.size - 1
            best[heap.size] = entered[worst.index]
            replace_worst(&heap, entry_at(&heap, heap.size))
            is_tie_broken |= heap.size > 0 and entry_at(&heap, 0).key == worst.key
        return best[:self.depth], is_tie_broken


cdef double as_score(document, value, excluded) except? -1:
    if excluded is not None and document in excluded:
        return 0
    if isinstance(value, int | np.integer) and abs(int(value)) > 2**53:
        raise BadScoreError(document)
    try:
        return value
    except (TypeError, ValueError, RuntimeError):
        raise BadScoreError(document) from None

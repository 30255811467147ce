"""Scores whose values matter, and not only their order."""

import numpy as np

from toprank._inputs.errors import Option, RowError, Wording, row_index
from toprank._inputs.libraries import Array
from toprank._inputs.scores import Scores
from toprank._kernel.grades import PROBABILITY_RANGE, SUM_SLACK

_SCORE_TYPE = Option("score_type")
_CURE: Wording = ("if these are logits, pass ", Option("score_type", "logits"))


def read_as_floats(scores: Scores) -> None:
    """Has integer scores converted, a block at a time."""
    if scores.dtype.kind not in "biu":
        return
    if scores.dtype.itemsize == 8 and (found := scores.find(lambda block: (block > 2**53) | (block < -(2**53)))):
        cure = ("leave out ", _SCORE_TYPE, " and ", Option("threshold"))
        problem = (f"is {found[2]}, too large to be exact as a float; ", *cure)
        raise RowError(scores.name, row_index(found[0], scores.shape[:-1]), problem, found[1])
    scores.whole, scores.dtype = None, np.dtype(np.float64)


def is_improbable(scores: Array) -> Array:
    low, high = map(np.float64, PROBABILITY_RANGE)
    with np.errstate(invalid="ignore"):
        return np.asarray((scores < low) | (scores > high))


def range_problem(score: float) -> Wording:
    return (f"is {score:.6g}, but ", _SCORE_TYPE, " says probabilities, from 0 to 1; ", *_CURE)


def range_error(scores: Scores, keep: Array | None) -> RowError | None:
    """Names the first score that cannot be a probability."""
    found = scores.find(is_improbable, keep)
    return found and RowError(scores.name, row_index(found[0], scores.shape[:-1]), range_problem(found[2]), found[1])


def probability_error(scores: Scores, row: int, total: float) -> RowError:
    """Says why a row that the kernel refused holds no probabilities."""
    only_row = np.arange(np.prod(scores.shape[:-1], dtype=np.int64)) == row
    problem = (
        *(f"sums to {total:.6g}, but probabilities sum to within {SUM_SLACK} of 1; ", *_CURE),
        *(", and if each class has its own probability, use ", Option("evaluate_multilabel")),
    )
    return range_error(scores, only_row) or RowError(scores.name, row_index(row, scores.shape[:-1]), problem)

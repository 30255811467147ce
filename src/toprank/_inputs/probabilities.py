"""Scores whose values matter, and not only their order."""

import numpy as np

from toprank._inputs.errors import RowError, row_index
from toprank._inputs.libraries import Array
from toprank._inputs.scores import Scores
from toprank._kernel.grades import PROBABILITY_SLACK, SUM_SLACK

_CURE = "if these are logits, pass score_type='logits'"


def read_as_floats(scores: Scores) -> None:
    """Has integer scores converted, a block at a time."""
    if scores.dtype.kind not in "biu":
        return
    if scores.dtype.itemsize == 8 and (found := scores.find(lambda block: (block > 2**53) | (block < -(2**53)))):
        problem = f"is {found[2]}, too large to be exact as a float; leave out score_type and threshold"
        raise RowError(scores.name, row_index(found[0], scores.shape[:-1]), problem, found[1])
    scores.whole, scores.dtype = None, np.dtype(np.float64)


def range_error(scores: Scores, keep: Array | None) -> RowError | None:
    """Names the first score that cannot be a probability."""
    low, high = np.float64(-PROBABILITY_SLACK), np.float64(1 + PROBABILITY_SLACK)
    found = scores.find(lambda block: (block < low) | (block > high), keep)
    if found is None:
        return None
    problem = f"is {found[2]:.6g}, but score_type says probabilities, from 0 to 1; {_CURE}"
    return RowError(scores.name, row_index(found[0], scores.shape[:-1]), problem, found[1])


def probability_error(scores: Scores, row: int, total: float) -> RowError:
    """Says why a row that the kernel refused holds no probabilities."""
    only_row = np.arange(np.prod(scores.shape[:-1], dtype=np.int64)) == row
    problem = (
        f"sums to {total:.6g}, but probabilities sum to within {SUM_SLACK} of 1; {_CURE}, "
        "and if each class has its own probability, see evaluate_multilabel"
    )
    return range_error(scores, only_row) or RowError(scores.name, row_index(row, scores.shape[:-1]), problem)

"""Scores whose values matter, and not only their order."""

import functools
import math
from collections.abc import Iterator

import numpy as np

from toprank._inputs.errors import Option, RowError, Wording, row_index
from toprank._inputs.exact import EXACT_IN_FLOAT64
from toprank._inputs.libraries import Array
from toprank._inputs.scores import Found, Index, find_first
from toprank._kernel.rank.consumer import PROBABILITY_RANGE, SUM_SLACK
from toprank._sources.blocks import ScoreBlock
from toprank._sources.source import ScoreSource

_SCORE_TYPE = Option("score_type")
_CURE: Wording = ("if these are logits, pass ", Option("score_type", "logits"))


def as_floats(source: ScoreSource) -> ScoreSource:
    return IntegersAsFloats(source) if source.dtype.kind in "biu" else source


class IntegersAsFloats(ScoreSource):
    def __init__(self, integers: ScoreSource) -> None:
        self.integers, self.dtype = integers, np.dtype(np.float64)
        self.shape, self.axis, self.name = integers.shape, integers.axis, integers.name
        self.excluded = integers.excluded

    def blocks(self) -> Iterator[ScoreBlock]:
        for block in self.integers.blocks():
            yield ScoreBlock(block.index, self.shape, functools.partial(self._read, block))

    def _read(self, block: ScoreBlock, index: Index) -> Array:
        if block.scores.itemsize == 8 and (found := block.find(is_inexact, None, self.excluded)):
            cure = ("leave out ", _SCORE_TYPE, " and ", Option("threshold"))
            raise self.error_at(found, (f"is {found[2]}, too large to be exact as a float; ", *cure))
        floats: Array = block.scores.astype(np.float64)
        block.forget()
        return floats


def is_inexact(integers: Array) -> Array:
    return (integers > EXACT_IN_FLOAT64) | (integers < -EXACT_IN_FLOAT64)


def is_improbable(scores: Array) -> Array:
    low, high = map(np.float64, PROBABILITY_RANGE)
    with np.errstate(invalid="ignore"):
        return np.asarray((scores < low) | (scores > high))


def range_error(source: ScoreSource, found: Found) -> RowError:
    return source.error_at(
        found, (f"is {found[2]:.6g}, but ", _SCORE_TYPE, " says probabilities, from 0 to 1; ", *_CURE)
    )


def probability_error(source: ScoreSource, row: int, total: float) -> RowError:
    """Says why a row that the kernel refused holds no probabilities."""
    is_row = np.arange(math.prod(source.shape[:-1])) == row
    if found := find_first(source.blocks(), is_improbable, is_row, source.excluded):
        return range_error(source, found)
    problem = (
        *(f"sums to {total:.6g}, but probabilities sum to within {SUM_SLACK} of 1; ", *_CURE),
        *(", and if each class has its own probability, use ", Option("evaluate_multilabel")),
    )
    return RowError(source.name, row_index(row, source.shape[:-1]), problem)

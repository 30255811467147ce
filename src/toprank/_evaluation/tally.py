"""Counts of pairs, in memory that follows the distinct pairs."""

import functools
from typing import TypeAlias

import numpy as np

from toprank._inputs.libraries import Array
from toprank._kernel.pairs import MAX_ROWS, count_pairs
from toprank._kernel.runs import merged

# Distinct pairs in order, as (firsts, seconds, counts). No run is ever changed, so evaluators and reports share them.
Run: TypeAlias = tuple[Array, Array, Array]
# Runs that add up to the counts. Each is several times as long as the next, so a batch joins only short ones.
Tally: TypeAlias = tuple[Run, ...]

_GROWTH = 4


class OutOfRangeError(ValueError):
    """A pair is outside the table. The caller knows which argument to blame."""


def tally_pairs(
    first: Array, second: Array, keep: Array | None, weights: Array | None, shape: tuple[int, int], n_threads: int
) -> tuple[Tally, int, int]:
    """The tally of the kept rows, how many of them have -1 for their second, and how many an unequal pair."""
    tally: Tally = ()
    n_empty = n_unequal = 0
    for start in range(0, len(first), MAX_ROWS):
        rows = slice(start, start + MAX_ROWS)
        kept, weighed = None if keep is None else keep[rows], None if weights is None else weights[rows]
        counted = count_pairs(first[rows], second[rows], kept, weighed, *shape, n_threads)
        if counted is None:
            raise OutOfRangeError
        tally = add_tallies(tally, counted[:1]) if start else counted[:1]
        n_empty, n_unequal = n_empty + counted[1], n_unequal + counted[2]
    return tally, n_empty, n_unequal


def add_tallies(one: Tally, other: Tally) -> Tally:
    if not other:
        return one
    runs: list[Run] = []
    for run in sorted((*one, *other), key=_length, reverse=True):
        while runs and _length(runs[-1]) <= _GROWTH * _length(run):
            run = merged(runs.pop(), run)
        runs += [run] if _length(run) else []
    return tuple(runs)


def as_one_run(tally: Tally, weighted: bool) -> Run:
    nothing = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.int64)
    firsts, seconds, counts = functools.reduce(merged, reversed(tally)) if tally else nothing
    return firsts, seconds, counts.astype(np.float64 if weighted else np.int64, copy=False)


def _length(run: Run) -> int:
    return len(run[2])

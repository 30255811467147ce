"""Counts of pairs, in memory that follows the distinct pairs."""

import functools
from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from toprank._inputs.libraries import Array
from toprank._kernel.count.pairs import MAX_ROWS, count_pairs
from toprank._kernel.count.runs import merged

Entries: TypeAlias = tuple[Array, Array, Array]  # distinct pairs in order: int32 firsts and seconds, and their counts

MAX_PENDING_ROWS, MAX_PENDING_BATCHES = 2048, 64
_GROWTH = 4


class OutOfRangeError(ValueError):
    """A pair is outside the table. The caller knows which argument to blame."""


# Pairs that are not yet counted, in contiguous arrays: firsts, seconds, which rows to keep, and their weights.
PairRows: TypeAlias = tuple[Array, Array, Array | None, Array | None]


class PairCounts:
    """An immutable sparse table of `shape`. A first starts from 0, and a second from -1.

    It is a sum of sorted runs, each several times as long as the next, so a batch merges with short ones alone.
    Small batches wait, since they cost less to count together.
    """

    __slots__ = ("_pending", "_runs", "shape")

    def __init__(
        self, shape: tuple[int, int], runs: tuple[Entries, ...] = (), pending: tuple[PairRows, ...] = ()
    ) -> None:
        self.shape, self._runs, self._pending = shape, runs, pending

    def __add__(self, other: "PairCounts") -> "PairCounts":
        runs = _balanced((*self._runs, *other._runs)) if other._runs else self._runs
        total = PairCounts(self.shape, runs, pending := self._pending + other._pending)
        return total._counted() if len(pending) >= MAX_PENDING_BATCHES else total

    def entries(self, weighted: bool | None = None) -> Entries:
        """The counts are float64 if `weighted` and int64 if not; by default, whichever they were counted in."""
        nothing = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0, np.int64)
        runs = self._counted()._runs
        firsts, seconds, counts = functools.reduce(merged, reversed(runs)) if runs else nothing
        dtype = counts.dtype if weighted is None else np.float64 if weighted else np.int64
        return firsts, seconds, counts.astype(dtype, copy=False)

    def _counted(self) -> "PairCounts":
        if not self._pending:
            return self
        return PairCounts(self.shape, self._runs) + count_now(_concatenated(self._pending), self.shape, 1).counts


class Census(NamedTuple):
    counts: PairCounts
    n_empty: int  # the kept rows whose second is -1
    n_unequal: int


def count_now(rows: PairRows, shape: tuple[int, int], n_threads: int) -> Census:
    runs: tuple[Entries, ...] = ()
    n_empty = n_unequal = 0
    for start in range(0, len(rows[0]), MAX_ROWS):
        some: list[Any] = [part if part is None else part[start : start + MAX_ROWS] for part in rows]
        first, second, keep, weights = some
        counted = count_pairs(first, second, keep, weights, *shape, n_threads)
        if counted is None:
            raise OutOfRangeError
        runs = _balanced([*runs, counted[0]])
        n_empty, n_unequal = n_empty + counted[1], n_unequal + counted[2]
    return Census(PairCounts(shape, runs), n_empty, n_unequal)


def count_soon(rows: PairRows, shape: tuple[int, int], n_threads: int) -> PairCounts:
    """For pairs that are known to be in range. The arrays of a small batch are kept, so no one may change them."""
    if len(rows[0]) <= MAX_PENDING_ROWS:
        return PairCounts(shape, (), (rows,))
    return count_now(rows, shape, n_threads).counts


def _balanced(runs: Iterable[Entries]) -> tuple[Entries, ...]:
    kept: list[Entries] = []
    for run in sorted(runs, key=lambda run: len(run[0]), reverse=True):
        while kept and len(kept[-1][0]) <= _GROWTH * len(run[0]):
            run = merged(kept.pop(), run)
        kept += [run] if len(run[0]) else []
    return tuple(kept)


def _concatenated(batches: tuple[PairRows, ...]) -> PairRows:
    def filled(parts: tuple[Array | None, ...], dtype: type) -> Array | None:
        if all(part is None for part in parts):
            return None
        pairs = zip(firsts, parts, strict=True)
        return np.concatenate([np.ones(len(first), dtype) if part is None else part for first, part in pairs])

    firsts, seconds, keeps, weights = zip(*batches, strict=True)
    return (np.concatenate(firsts), np.concatenate(seconds), filled(keeps, bool), filled(weights, float))

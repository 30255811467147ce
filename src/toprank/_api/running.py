"""The best k of a matrix that never exists whole."""

from typing import Any, NamedTuple, Self

from toprank._api.locks import ProcessLock
from toprank._api.selection import TopK
from toprank._inputs.libraries import Array
from toprank._inputs.names import check_row_order, rows_and_classes
from toprank._inputs.options import (
    Integer,
    Mode,
    NanPolicy,
    allows_nan,
    check_integer,
    check_mergeable,
    check_threads,
    wants_smallest,
)
from toprank._kernel.runtime.threads import default_count
from toprank._sources.reading import open_scores
from toprank._sources.source import Selection, joined

MAX_OFFSET = 2**62


class Seen(NamedTuple):
    best: Selection
    spans: tuple[tuple[int, int], ...]  # of columns, in order, with a gap after each
    row_names: Any  # a frame's index, or None


class RunningTopK:
    """Select the k best of each row of a matrix that comes as blocks of columns, and never exists whole.

    The blocks may come in any order, and the result is what `top_k` would give: equal scores go to the lower index.

    Parameters
    ----------
    k : int
        How many to keep of each row.
    mode : {"largest", "smallest"}, default "largest"
        Whether the largest scores are the best, or the smallest, as with distances.
    nan_policy : {"raise", "last"}, default "raise"
        Whether a NaN score is an error, or ranks after every number.
    n_threads : int, optional
        The most threads to use. The default is half of the cores, which leaves room for a matrix product's threads.

    Examples
    --------
    >>> running = RunningTopK(2)
    >>> running.update([[5.0, 9.0]], offset=2)
    >>> running.update([[1.0, 5.0]], offset=0)
    >>> running.result().indices
    array([[3, 1]])
    """

    def __init__(
        self, k: Integer, *, mode: Mode = "largest", nan_policy: NanPolicy = "raise", n_threads: Integer | None = None
    ) -> None:
        self._k, self._smallest = check_integer("k", k, 0), wants_smallest(mode)
        self._allow_nan, self._n_threads = allows_nan(nan_policy), check_threads(n_threads)
        self._seen: Seen | None = None
        self._lock = ProcessLock()

    def update(self, block: Any, *, offset: Integer) -> None:
        """Take in a block of columns. A block that overlaps an earlier one is an error.

        Parameters
        ----------
        block : array-like of shape (..., columns)
            Some neighbouring columns of the matrix. Every block has the same rows and the same dtype.
        offset : int
            The index of the block's first column in the whole matrix.

        Examples
        --------
        >>> running = RunningTopK(1)
        >>> running.update([[3, 8], [6, 2]], offset=0)
        >>> running.update([[5], [7]], offset=2)
        >>> running.result().indices.tolist()
        [[1], [2]]
        """
        scores, start = open_scores(block, -1, "block"), check_integer("offset", offset, 0, MAX_OFFSET)
        row_names = rows_and_classes(block, -1)[0] if len(scores.shape) == 2 else None
        # A matrix product usually comes before and after, and on every core its idle threads and ours would fight.
        width, n_threads = scores.shape[-1], self._n_threads or max(1, default_count() // 2)
        values, indices, saw_nan = scores.top_k(min(self._k, width), self._smallest, n_threads)
        if saw_nan and not self._allow_nan:
            scores.check_no_nan(first_column=start)
        spans = ((start, start + width),) if width else ()
        self._add([Seen((values, indices + start, saw_nan), spans, row_names)])

    def merge(self, *others: Self) -> Self:
        """Take in the columns that others have seen. The others stay as they are.

        Parameters
        ----------
        *others : RunningTopK
            They have the same `k`, `mode` and `nan_policy`, and have seen other columns of the same rows.

        Returns
        -------
        RunningTopK
            This one, which now covers the others' columns too.

        Examples
        --------
        >>> left, right = RunningTopK(2), RunningTopK(2)
        >>> left.update([[1, 7]], offset=0)
        >>> right.update([[9, 3]], offset=2)
        >>> left.merge(right).result().indices
        array([[2, 1]])
        """
        check_mergeable(self, others)
        for other in others:
            if (self._k, self._smallest, self._allow_nan) != (other._k, other._smallest, other._allow_nan):
                raise ValueError("cannot merge RunningTopKs that differ in k, mode or nan_policy")
        self._add([seen for other in others if (seen := other._seen) is not None])
        return self

    def result(self) -> TopK:
        """Give the best k so far. Every column from 0 to the last must have been seen.

        Returns
        -------
        TopK
            `values` and `indices`, best first, as NumPy arrays of shape (..., min(k, columns)).

        Examples
        --------
        >>> running = RunningTopK(2)
        >>> running.update([4, 9, 6], offset=0)
        >>> running.result()
        TopK(values=array([9, 6]), indices=array([1, 2]))
        """
        seen = self._seen
        if seen is None:
            raise ValueError("there is no result yet: update has not been called")
        edges = [0, *(edge for span in seen.spans for edge in span)]
        for end, start in zip(edges[::2], edges[1::2], strict=False):
            if start > end:
                raise ValueError(f"there is a gap: columns {end} to {start - 1} are missing; check each block's offset")
        return TopK(seen.best[0].copy(), seen.best[1].copy())

    def _add(self, parts: list[Seen]) -> None:
        with self._lock.here():
            seen = self._seen
            for part in parts:
                seen = part if seen is None else self._joined(seen, part)
            self._seen = seen

    def _joined(self, one: Seen, other: Seen) -> Seen:
        check_same_rows(one.best[0], other.best[0])
        check_row_order("this block", other.row_names, "an earlier one", one.row_names)
        spans: list[tuple[int, int]] = []
        for start, end in sorted(one.spans + other.spans):
            if spans and start < spans[-1][1]:
                raise ValueError(f"blocks overlap from column {start}; check each block's offset")
            spans.append((spans.pop()[0] if spans and start == spans[-1][1] else start, end))
        best = joined(one.best, other.best, self._k, self._smallest, self._n_threads)
        return Seen(best, tuple(spans), other.row_names if one.row_names is None else one.row_names)


def check_same_rows(before: Array, now: Array) -> None:
    if before.shape[:-1] != now.shape[:-1]:
        raise ValueError(
            f"block has rows of shape {now.shape[:-1]}, but earlier ones {before.shape[:-1]}; each needs the same rows"
        )
    if before.dtype != now.dtype:
        raise TypeError(f"block has dtype {now.dtype}, but earlier ones {before.dtype}; convert them to one")

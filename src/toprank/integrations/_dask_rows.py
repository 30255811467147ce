"""Scores as blocks of whole rows, each with its part of the other arguments."""

import math
from collections.abc import Callable
from typing import Any

import dask
import dask.array as da

import toprank
from toprank.integrations import _dask_blocks as blocks
from toprank.integrations._dask_exclusions import cut_exclusions

_PRODUCT_ROWS = 4096  # enough to repay a task's pass over all the weights


def is_spread(scores: Any) -> bool:
    """Whether the work goes to the workers."""
    return isinstance(scores, toprank.Product) or blocks.is_lazy(scores)


class RowBlocks:
    """`array` holds the scores, or the features of a product with `head`. `chunks` are those of the rows alone."""

    def __init__(self, scores: Any, axis: int, label_shape: tuple[int, ...] | None = None) -> None:
        self.head: tuple[Any, ...] = ()
        if isinstance(scores, toprank.Product):
            if blocks.checked_axis(scores, axis) != scores.ndim - 1:
                raise ValueError(f"axis is {axis}, but a Product has its classes along the last axis")
            # One key for each, which all the tasks share.
            self.head = tuple(
                dask.delayed(blocks.ready_to_cut(part), traverse=False) for part in (scores.weights, scores.bias)
            )
            array = _as_chunks(scores.features)
            self.shape, self.dtype = (*array.shape[:-1], scores.shape[-1]), scores.dtype
        else:
            array = blocks.as_dask_array(scores)
            self.shape, self.dtype = array.shape, array.dtype
        is_binary = not self.head and array.ndim == 1 and label_shape in (array.shape, (*array.shape, 1))
        # Binary scores lack their class axis, which would come after the rows'.
        self.class_axis = 1 if is_binary else blocks.checked_axis(array, axis)
        if not is_binary and array.numblocks[self.class_axis] > 1:
            row_chunks = {} if self.head else dict.fromkeys(range(array.ndim), "auto")
            array = array.rechunk({**row_chunks, self.class_axis: -1})
        self.array, self.chunks = array, array.chunks[: self.class_axis] + array.chunks[self.class_axis + 1 :]

    @property
    def sizes(self) -> list[int]:
        """How many rows each block has."""
        return [math.prod(cut.stop - cut.start for cut in rows) for rows in blocks.slices(self.chunks)]

    def map(self, function: Callable[..., Any], exclude: Any, classes: Any = None, **by_row: Any) -> list[Any]:
        """The delayed `function(scores, **arguments)` of each block, in C order."""
        parts = {name: blocks.cut_like(values, self.chunks, self.class_axis, name) for name, values in by_row.items()}
        if exclude is not None:
            parts["exclude"] = cut_exclusions(exclude, self.chunks, self.class_axis, self.shape, classes)
        return [
            dask.delayed(blocks.placed)(
                rows, _applied, function, block, *self.head, **{name: parts[name][place] for name in parts}
            )
            for place, (block, rows) in enumerate(
                zip(self.array.to_delayed().flat, blocks.slices(self.chunks), strict=True)
            )
        ]


def _as_chunks(features: Any) -> Any:
    """Only a Dask array's own chunks say how the work should be shared."""
    features = blocks.ready_to_cut(features)
    if isinstance(features, da.Array):
        return features
    limit = _PRODUCT_ROWS * max(1, features.shape[-1]) * features.dtype.itemsize
    wanted = ("auto",) * (len(features.shape) - 1) + (-1,)
    return da.from_array(features, da.core.normalize_chunks(wanted, features.shape, limit, features.dtype), name=False)


def _applied(function: Callable[..., Any], block: Any, *head: Any, **arguments: Any) -> Any:
    # A Product that was a task's result would carry a copy of the weights from worker to worker.
    return function(toprank.Product(block, *head) if head else block, **arguments)

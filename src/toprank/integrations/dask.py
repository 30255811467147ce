"""Evaluation and selection over Dask arrays, on whichever scheduler is in use."""

import copy
import itertools
from collections.abc import Iterator
from typing import Any

import dask
import dask.array as da
import numpy as np

import toprank

_FAN_IN = 8


def evaluate(
    scores: Any, y_true: Any, k: Any = None, *, where: Any = None, sample_weight: Any = None, **options: Any
) -> toprank.Report:
    """`toprank.evaluate`, with one state for each block of rows, merged in a tree on the workers.

    Dask already runs a task on each core, so `n_threads` defaults to 1.
    """
    empty = dask.delayed(toprank.Evaluator(k, **_single_threaded(options)), traverse=False)
    scores, y_true = _with_known_chunks(scores), _with_known_chunks(y_true)
    is_binary = scores.ndim == 1 and y_true.shape in (scores.shape, (*scores.shape, 1))
    scores = scores[:, None] if is_binary else _class_axis_at(scores, options.get("axis", -1))
    axis = 1 if is_binary else options.get("axis", -1) % scores.ndim
    if scores.numblocks[axis] > 1:
        scores = scores.rechunk({**dict.fromkeys(range(scores.ndim), "auto"), axis: -1})
    row_chunks = scores.chunks[:axis] + scores.chunks[axis + 1 :]
    given = {"y_true": y_true, "where": where, "sample_weight": sample_weight}
    by_row = {name: _blocks_like(scores, axis, values, name) for name, values in given.items() if values is not None}
    blocks = (scores[:, 0] if is_binary else scores).to_delayed().ravel()
    states = [
        dask.delayed(_updated)(empty, block, origin, **{name: parts[place] for name, parts in by_row.items()})
        for place, (block, origin) in enumerate(zip(blocks, _origins(row_chunks), strict=True))
    ]
    report: toprank.Report = _merged_in_a_tree(states).compute().report()
    return report


def top_k(scores: Any, k: int, *, axis: int = -1, **options: Any) -> toprank.TopK:
    """`toprank.top_k` as lazy arrays. Classes that are split across chunks are never joined."""
    empty = toprank.RunningTopK(k, **_single_threaded(options))
    scores = da.moveaxis(_class_axis_at(_with_known_chunks(scores), axis), axis, -1)
    offsets, width = [offset for (offset,) in _origins(scores.chunks[-1:])], min(k, scores.shape[-1])
    name = f"top-k-{dask.base.tokenize(scores.name, k, options)}"
    bands = scores.to_delayed().reshape(-1, len(offsets))
    results = []
    for band, origin in zip(bands, _origins(scores.chunks[:-1]), strict=True):
        states = [
            dask.delayed(_updated)(empty, block, origin, offset=offset)
            for block, offset in zip(band, offsets, strict=True)
        ]
        results.append(_merged_in_a_tree(states).result())

    def part(place: int, dtype: Any) -> Any:
        pieces = [dask.delayed(_part)(result, place, dtype) for result in results]
        indices = itertools.product(*map(range, scores.numblocks[:-1]))
        layer = {(f"{name}-{place}", *index, 0): piece.key for index, piece in zip(indices, pieces, strict=True)}
        graph = dask.highlevelgraph.HighLevelGraph.from_collections(f"{name}-{place}", layer, pieces)
        return da.moveaxis(da.Array(graph, f"{name}-{place}", (*scores.chunks[:-1], (width,)), dtype), -1, axis)

    return toprank.TopK(part(0, scores.dtype), part(1, np.int64))


def _single_threaded(options: dict[str, Any]) -> dict[str, Any]:
    return options | ({"n_threads": 1} if options.get("n_threads") is None else {})


def _with_known_chunks(array: Any) -> Any:
    if not dask.is_dask_collection(array):
        if not hasattr(array, "chunks"):
            has_text = isinstance(array, list) and any(isinstance(item, str) for item in array)
            array = np.asanyarray(array, object if has_text else None)  # or NumPy would turn -100 into text too
        return da.from_array(array, -1 if array.dtype.kind not in "biuf" else "auto", name=False)
    array = da.asarray(array)
    return array.copy().compute_chunk_sizes() if np.isnan(array.size) else array


def _class_axis_at(scores: Any, axis: int) -> Any:
    if not isinstance(axis, int | np.integer) or not -scores.ndim <= axis < scores.ndim:
        raise ValueError(f"axis is {axis}, but scores has shape {scores.shape}")
    return scores


def _origins(chunks: tuple[tuple[int, ...], ...]) -> Iterator[tuple[int, ...]]:
    return itertools.product(*([0, *itertools.accumulate(lengths[:-1])] for lengths in chunks))


def _blocks_like(scores: Any, axis: int, values: Any, name: str) -> Any:
    """The blocks of `values` that go with those of `scores`."""
    values, chunks = _with_known_chunks(values), list(scores.chunks)
    shape = list(scores.shape)
    if values.ndim == scores.ndim:
        chunks[axis] = shape[axis] = values.shape[axis]
    else:
        del chunks[axis], shape[axis]
    if values.shape != tuple(shape):
        raise ValueError(
            f"{name} has shape {values.shape}, but needs one value for each row of scores, of shape {scores.shape}"
        )
    return values.rechunk(tuple(chunks)).to_delayed().ravel()


def _updated(empty: Any, block: Any, origin: tuple[int, ...], **arguments: Any) -> Any:
    """A copy of an empty Evaluator or RunningTopK that has taken in one block."""
    state = copy.copy(empty)
    try:
        state.update(block, **arguments)
    except toprank.RowError as error:
        raise error.shifted(*origin) from None
    return state


def _part(result: toprank.TopK, place: int, dtype: Any) -> Any:
    return result[place].astype(dtype, copy=False)


def _merged_in_a_tree(states: list[Any]) -> Any:
    while len(states) > 1:
        states = [dask.delayed(_merged)(*states[start : start + _FAN_IN]) for start in range(0, len(states), _FAN_IN)]
    return states[0]


def _merged(first: Any, *others: Any) -> Any:
    # A task may run twice, so it must not change its inputs.
    return copy.copy(first).merge(*others)

"""Arguments as Dask's blocks. A block stays in its own library, so that it keeps its names, nulls and mask."""

import itertools
import sys
import uuid
from collections.abc import Callable
from typing import Any, TypeAlias

import dask
import dask.array as da
import ml_dtypes
import numpy as np

import toprank

Chunks: TypeAlias = tuple[tuple[int, ...], ...]


def is_lazy(array: Any) -> bool:
    return dask.is_dask_collection(array) or isinstance(getattr(array, "chunks", None), tuple)


def _is_dask_frame(value: Any) -> bool:
    """Whether it is a DataFrame or a Series of Dask's."""
    return dask.is_dask_collection(value) and hasattr(value, "map_partitions")


def gathered_unless_by_row(scores: Any, axis: int) -> Any:
    """A frame's partitions are blocks of rows only if its classes run across it."""
    return scores.compute() if _is_dask_frame(scores) and axis not in (-1, 1) else scores


def as_dask_array(lazy: Any) -> Any:
    """An array whose chunks have known sizes. The blocks of a frame are still pandas' own."""
    if _is_dask_frame(lazy):
        from dask.dataframe.utils import make_meta

        lengths = tuple(lazy.map_partitions(len).compute())
        chunks = (lengths, (len(lazy.columns),)) if lazy.ndim == 2 else (lengths,)
        return assembled(lazy.to_delayed(), chunks, toprank.top_k(make_meta(lazy), 0).values.dtype)
    if not dask.is_dask_collection(lazy):
        return da.from_array(lazy, name=False)
    array = da.asarray(lazy)
    return array.copy().compute_chunk_sizes() if np.isnan(array.size) else array


def assembled(pieces: list[Any], chunks: Chunks, dtype: Any) -> Any:
    """The Dask array whose blocks, in C order, are some delayed values."""
    name = f"toprank-{uuid.uuid4().hex}"
    places = np.ndindex(*map(len, chunks))
    layer = {(name, *place): piece.key for place, piece in zip(places, pieces, strict=True)}
    return da.Array(dask.highlevelgraph.HighLevelGraph.from_collections(name, layer, pieces), name, chunks, dtype)


def slices(chunks: Chunks) -> list[tuple[slice, ...]]:
    """Where each block lies, in C order."""
    edges = (itertools.pairwise([0, *itertools.accumulate(lengths)]) for lengths in chunks)
    return list(itertools.product(*([slice(*pair) for pair in pairs] for pairs in edges)))


def checked_axis(scores: Any, axis: int) -> int:
    if not isinstance(axis, int | np.integer) or not -scores.ndim <= axis < scores.ndim:
        raise ValueError(f"axis is {axis}, but scores has shape {scores.shape}")
    return int(axis % scores.ndim)


def placed(rows: tuple[slice, ...], function: Callable[..., Any], /, *arguments: Any, **keywords: Any) -> Any:
    """Calls `function` on a block. An error then names its row in the whole array."""
    try:
        return function(*arguments, **keywords)
    except toprank.RowError as error:
        raise error.shifted(*(cut.start for cut in rows)) from None


def ready_to_cut(values: Any) -> Any:
    """Labels, a mask or weights in a form that has a known shape, and can be sent to a worker."""
    if _is_dask_frame(values):
        return values.compute()
    if dask.is_dask_collection(values):
        return as_dask_array(values)
    torch = sys.modules.get("torch")
    if torch is None or not isinstance(values, torch.Tensor):
        return values
    # PyTorch does not hand over the floats that NumPy lacks, but float32 holds each of them exactly.
    narrow = getattr(ml_dtypes, str(values.dtype).removeprefix("torch."), None)
    return values.numpy(force=True) if narrow is None else values.float().numpy(force=True).astype(narrow)


def shape_of(values: Any) -> tuple[int, ...]:
    if hasattr(values, "shape"):
        return tuple(values.shape)
    if isinstance(values, str | bytes) or not hasattr(values, "__len__"):
        return ()
    return (len(values), *(shape_of(values[0]) if isinstance(values, list | tuple) and values else ()))


def cut_like(values: Any, row_chunks: Chunks, class_axis: int, name: str) -> list[Any]:
    """The delayed blocks of `values` that go with the scores' blocks of rows."""
    shape, chunks = shape_of(values), row_chunks
    if len(shape) == len(row_chunks) + 1:
        chunks = (*row_chunks[:class_axis], (shape[class_axis],), *row_chunks[class_axis:])
    if shape != tuple(map(sum, chunks)):
        raise ValueError(
            f"{name} has shape {shape}, but needs one value for each row of scores, "
            f"whose rows have shape {tuple(map(sum, row_chunks))}"
        )
    if isinstance(values, da.Array):
        return list(values.rechunk(chunks).to_delayed().flat)
    whole = dask.delayed(values, traverse=False)
    return [dask.delayed(_cut)(whole, _open_ended(index, shape)) for index in slices(chunks)]


def _open_ended(index: tuple[slice, ...], shape: tuple[int, ...]) -> tuple[slice, ...]:
    """With no end to the last block, a list that is longer than its neighbours is refused and not trimmed."""
    return tuple(
        slice(cut.start, None) if cut.stop == length else cut for cut, length in zip(index, shape, strict=True)
    )


def _cut(values: Any, index: tuple[slice, ...]) -> Any:
    if not index:
        return values
    if isinstance(values, list | tuple):
        return [_cut(row, index[1:]) for row in values[index[0]]]
    is_rows_alone = all(cut == slice(0, None) for cut in index[1:])  # Arrow takes one slice, and no tuple
    return getattr(values, "iloc", values)[index[0] if is_rows_alone else index]


def check_indexes(scores: Any, by_row: dict[str, Any]) -> None:
    """No block can see that two pandas indexes differ in order, so toprank is shown stand-ins that have them whole."""
    indexes = {name: values.index for name, values in by_row.items() if hasattr(values, "iloc")}
    if indexes and _is_dask_frame(scores):
        indexes["scores"] = scores.index.compute()
    if len(indexes) < 2:
        return
    import pandas as pd

    n_rows = len(next(iter(indexes.values())))
    stand_ins: dict[str, Any] = {"scores": np.ones((n_rows, 2)), "y_true": np.ones(n_rows, int)}
    for name, index in indexes.items():
        column = pd.Series(True if name == "where" else 1, index)
        stand_ins[name] = pd.DataFrame(stand_ins[name], index) if name == "scores" else column
    toprank.Evaluator().update(**stand_ins)

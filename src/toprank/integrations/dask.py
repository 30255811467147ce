"""Evaluation and selection over Dask arrays and frames, on whichever scheduler is in use."""

import copy
import functools
from typing import Any, Literal

import dask
import dask.array as da
import numpy as np

import toprank
from toprank.integrations import _dask_blocks as blocks
from toprank.integrations._dask_rows import RowBlocks, is_spread

_FAN_IN = 8


def evaluate(
    scores: Any,
    y_true: Any,
    k: Any = None,
    *,
    exclude: Any = None,
    where: Any = None,
    sample_weight: Any = None,
    score_type: Literal["logits", "probabilities"] | None = None,
    threshold: float | None = None,
    n_classes: int | None = None,
    class_names: Any = None,
    n_bins: int = 15,
    confusion: bool = True,
    axis: int = -1,
    classes: Any = None,
    ignore_index: Any = None,
    nan_policy: Literal["raise", "last"] = "raise",
    n_threads: int | None = None,
) -> toprank.Report:
    """`toprank.evaluate`, with one state for each block of rows, merged in a tree on the workers.

    Parameters
    ----------
    scores : Dask array or frame of shape (..., classes), or (rows,) for binary scores
        A chunked array, such as Zarr's, serves too, and so does a `toprank.Product`, whose rows are spread over the
        workers. Other scores in this process's memory are evaluated here.
    y_true : array-like of shape (...), or one-hot in the shape of `scores`
        Each row's label. It may be lazy or not, and chunked in any way.
    k : int or sequence of int, optional
        The k of each top-k accuracy. The default is (1, 5).
    exclude : label sets, optional
        For each row, the columns that are no candidates. It may be lazy or not, and chunked in any way.
    where : array-like of bool, of shape (...), optional
        The rows to judge.
    sample_weight : array-like of shape (...), optional
        Each row's weight.
    score_type : {"logits", "probabilities"}, optional
        What the scores are. It turns on the log loss and calibration.
    threshold : float, optional
        Where class 1 begins, for binary scores.
    n_classes : int, optional
        The number of classes that the scores must have.
    class_names : sequence of str, optional
        What to print for each class.
    n_bins : int, default 15
        The number of calibration bins.
    confusion : bool, default True
        Whether to count each pair of a true and a predicted class.
    axis : int, default -1
        The axis of the classes.
    classes : sequence of shape (classes,), optional
        The label of each column, if labels are not column indices.
    ignore_index : label, optional
        The label of rows to drop.
    nan_policy : {"raise", "last"}, default "raise"
        Whether a NaN score is an error, or ranks after every number.
    n_threads : int, optional
        The most threads for each task. The default is 1, since Dask already runs a task on each core.

    Returns
    -------
    toprank.Report

    Examples
    --------
    >>> import dask.array as da
    >>> evaluate(da.eye(4, chunks=2), [0, 1, 2, 0]).accuracy
    0.75
    """
    scores = blocks.gathered_unless_by_row(scores, axis)
    evaluator = toprank.Evaluator(
        k,
        score_type=score_type,
        threshold=threshold,
        n_classes=n_classes,
        class_names=class_names,
        n_bins=n_bins,
        confusion=confusion,
        axis=axis,
        classes=classes,
        ignore_index=ignore_index,
        nan_policy=nan_policy,
        n_threads=1 if n_threads is None and is_spread(scores) else n_threads,
    )
    given = {"y_true": y_true, "where": where, "sample_weight": sample_weight}
    by_row = {name: blocks.ready_to_cut(values) for name, values in given.items() if values is not None}
    if not is_spread(scores):
        evaluator.update(scores, exclude=exclude, **by_row)
        return evaluator.report()

    rows = RowBlocks(scores, axis, blocks.shape_of(by_row["y_true"]))
    empty = dask.delayed(evaluator, traverse=False)
    results = rows.map(dask.delayed(functools.partial)(_updated, empty), exclude, classes, **by_row)
    states = [state for state, size in zip(results, rows.sizes, strict=True) if size]
    blocks.check_indexes(scores, by_row | {"exclude": exclude})
    report: toprank.Report = _merged_in_a_tree(states or [empty]).compute().report()
    return report


def top_k(
    scores: Any,
    k: int,
    *,
    exclude: Any = None,
    axis: int = -1,
    mode: Literal["largest", "smallest"] = "largest",
    nan_policy: Literal["raise", "last"] = "raise",
    n_threads: int | None = None,
) -> toprank.TopK:
    """`toprank.top_k` as lazy arrays. Classes that are split across chunks are joined only for `exclude`.

    Parameters
    ----------
    scores : Dask array or frame of shape (..., classes)
        A chunked array, such as Zarr's, serves too, and so does a `toprank.Product`, whose rows are spread over the
        workers. Other scores in this process's memory are read here and now.
    k : int
        How many to keep of each row.
    exclude : label sets, optional
        For each row, the columns that are no candidates. It may be lazy or not, and chunked in any way.
    axis : int, default -1
        The axis of the classes.
    mode : {"largest", "smallest"}, default "largest"
        Which scores are the best.
    nan_policy : {"raise", "last"}, default "raise"
        Whether a NaN score is an error, or ranks after every number.
    n_threads : int, optional
        The most threads for each task. The default is 1, since Dask already runs a task on each core.

    Returns
    -------
    toprank.TopK
        `values` and `indices`, best first: Dask arrays in the shape of `scores`, with min(k, classes) along `axis`.

    Examples
    --------
    >>> import dask.array as da
    >>> top_k(da.from_array([[0.2, 0.45, 0.25, 0.1]], chunks=2), 3).indices.compute()
    array([[1, 2, 0]])
    """
    scores = blocks.gathered_unless_by_row(scores, axis)
    options: dict[str, Any] = {"mode": mode, "nan_policy": nan_policy, "n_threads": n_threads}
    if not is_spread(scores):
        best = toprank.top_k(scores, k, exclude=exclude, axis=axis, **options)
        return toprank.TopK(*(da.from_array(np.asarray(blocks.ready_to_cut(part)), name=False) for part in best))

    options["n_threads"] = 1 if n_threads is None else n_threads
    empty = toprank.RunningTopK(k, **options)  # it checks the options now, and not in a task
    if exclude is None and not isinstance(scores, toprank.Product):
        array = blocks.as_dask_array(scores)
        if blocks.checked_axis(array, axis) != array.ndim - 1:
            array = da.moveaxis(array, axis, -1)
        results, row_chunks = _best_over_chunks(array, empty), array.chunks[:-1]
        n_classes, dtype = array.shape[-1], array.dtype
    else:
        rows = RowBlocks(scores, axis)
        results = rows.map(functools.partial(_best_last, k=k, axis=axis, **options), exclude=exclude)
        row_chunks, n_classes, dtype = rows.chunks, rows.shape[axis], rows.dtype
        blocks.check_indexes(scores, {"exclude": exclude})
    chunks = (*row_chunks, (min(k, n_classes),))
    values = blocks.assembled([result.values.astype(dtype) for result in results], chunks, dtype)
    indices = blocks.assembled([result.indices for result in results], chunks, np.int64)
    return toprank.TopK(da.moveaxis(values, -1, axis), da.moveaxis(indices, -1, axis))


def _best_over_chunks(array: Any, empty: toprank.RunningTopK) -> list[Any]:
    """For each block of rows, the delayed best of all its chunks of classes, which lie along the last axis."""
    offsets = [columns.start for (columns,) in blocks.slices(array.chunks[-1:])]
    results = []
    for band, rows in zip(array.to_delayed().reshape(-1, len(offsets)), blocks.slices(array.chunks[:-1]), strict=True):
        states = [
            dask.delayed(blocks.placed)(rows, _updated, empty, block, offset=offset)
            for block, offset in zip(band, offsets, strict=True)
        ]
        results.append(_merged_in_a_tree(states).result())
    return results


def _best_last(block: Any, axis: int, **arguments: Any) -> toprank.TopK:
    best = toprank.top_k(block, axis=axis, **arguments)
    return toprank.TopK(*(np.moveaxis(part, axis, -1) for part in best))


def _updated(empty: Any, block: Any, **arguments: Any) -> Any:
    """A copy of an empty Evaluator or RunningTopK that has taken in one block."""
    state = copy.copy(empty)
    state.update(block, **arguments)
    return state


def _merged_in_a_tree(states: list[Any]) -> Any:
    while len(states) > 1:
        states = [dask.delayed(_merged)(*states[start : start + _FAN_IN]) for start in range(0, len(states), _FAN_IN)]
    return states[0]


def _merged(first: Any, *others: Any) -> Any:
    # A task may run twice, so it must not change its inputs.
    return copy.copy(first).merge(*others)

"""Cuts `exclude` into blocks of rows. The whole decides its form, since a few rows of ids can look like a matrix."""

import contextlib
import math
from typing import Any

import dask
import dask.array as da
import numpy as np

from toprank.integrations import _dask_blocks as blocks

_SETS = "to list each row's labels, pass sets or a sparse matrix"


def cut_exclusions(
    exclude: Any, row_chunks: blocks.Chunks, class_axis: int, shape: tuple[int, ...], classes: Any
) -> list[Any]:
    """The delayed blocks that go with those of scores of this shape."""
    if hasattr(exclude, "tocsr"):
        return blocks.cut_like(exclude.tocsr(), row_chunks, class_axis, "exclude")
    exclude = _as_array(blocks.ready_to_cut(exclude))
    given, row_shape = blocks.shape_of(exclude), tuple(map(sum, row_chunks))
    padding = set() if classes is not None and -1 in np.asarray(classes, object) else {-1}
    if given == shape or len(given) != len(shape):
        pieces = blocks.cut_like(exclude, row_chunks, class_axis, "exclude")
        is_ragged = given != shape and exclude.dtype == object
        return [dask.delayed(_as_sets)(piece, padding) for piece in pieces] if is_ragged else pieces

    # A row's ids lie along the class axis, or along the last.
    axes = [axis for axis in {class_axis, len(row_shape)} if given[:axis] + given[axis + 1 :] == row_shape]
    if not axes or (len(axes) > 1 and given[-1] > 1):
        raise ValueError(
            f"exclude has shape {given}, but needs that of the scores, {shape}, or one axis of ids "
            f"beside that of their rows, {row_shape}; {_SETS}"
        )
    ids = exclude if isinstance(exclude, da.Array) else np.asanyarray(exclude)
    pieces = blocks.cut_like(np.moveaxis(ids, axes[0], -1), row_chunks, len(row_shape), "exclude")
    is_doubtful = dask.delayed(_is_zeros_and_ones(ids))
    return [dask.delayed(_as_plainly_ids)(piece, is_doubtful, class_axis, padding) for piece in pieces]


def _as_array(exclude: Any) -> Any:
    """Nested lists, or a column of lists, as a rectangle or else as an array with a collection for each row."""
    if isinstance(exclude, da.Array | np.ma.MaskedArray) or len(getattr(exclude, "shape", ())) > 1:
        return exclude
    nested = exclude.tolist() if hasattr(exclude, "tolist") else exclude
    with contextlib.suppress(ValueError):
        if (array := np.asarray(nested)).dtype.kind in "biu":
            return array
    return np.array(nested, object)


def _is_zeros_and_ones(ids: Any) -> Any:
    return ((ids == 0) | (ids == 1)).all()


def _as_plainly_ids(ids: Any, is_doubtful: bool, class_axis: int, padding: set[int]) -> Any:
    """Sets, where toprank could misread the block. `is_doubtful` is said of the whole."""
    if is_doubtful and (ids.shape[-1] > 1 or ids.dtype == bool):
        raise ValueError(f"exclude holds only 0 and 1, but not in the shape of the scores; {_SETS}")
    if class_axis == ids.ndim - 1 and not _is_zeros_and_ones(ids):
        return ids
    lists = ids.reshape(math.prod(ids.shape[:-1]), ids.shape[-1]).tolist()
    return _as_sets(np.fromiter(lists, object).reshape(ids.shape[:-1]), padding)


def _as_sets(rows: Any, padding: set[int]) -> Any:
    """Each row's list or array becomes a set. Anything else is for toprank to read or refuse."""
    plain = (row.tolist() if hasattr(row, "tolist") else row for row in rows.flat)
    sets = (set(row) - padding if isinstance(row, list | tuple | range) else row for row in plain)
    return np.fromiter(sets, object).reshape(rows.shape)

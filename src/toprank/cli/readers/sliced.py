"""Arrays that stay on disk, and are read a slice at a time."""

import bisect
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from toprank.cli.messages import InputError, reading

Index = tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class Sliced:
    """An array in the form in which toprank reads h5py's and Zarr's."""

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read: Callable[[Index], Any]  # is given a slice for every axis: within bounds, not empty, and with no step
    chunks: tuple[int, ...] | None = None  # only where a few rows would touch much of the file

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: slice | Index) -> Any:
        cuts = index if isinstance(index, tuple) else (index,)
        cuts += (slice(None),) * (len(self.shape) - len(cuts))
        spans = [range(length)[cut] for cut, length in zip(cuts, self.shape, strict=True)]
        if any(span.step != 1 for span in spans):
            raise IndexError("an array on disk takes only slices with no step")
        if not all(spans):
            return np.empty([len(span) for span in spans], self.dtype)
        return self.read(tuple(slice(span.start, span.stop) for span in spans))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.array(self[:], dtype, copy=copy or None)


def on_disk(
    path: Path, shape: Sequence[int], dtype: Any, read: Callable[[Index], Any], chunks: tuple[int, ...] | None = None
) -> Sliced:
    """An array of a file, which takes the blame for whatever `read` raises."""
    if not shape:
        raise InputError(f"{path}: it holds a single value, not one for each row")
    return Sliced(tuple(shape), np.dtype(dtype), reading(path)(read), chunks)


def concatenated(parts: Sequence[Any]) -> Sliced:
    """Dense arrays with rows of one shape, joined along the first axis."""
    parts = [part for part in parts if part.shape[0]] or parts[:1]
    starts = [0, *itertools.accumulate(part.shape[0] for part in parts)]
    dtype = _common_dtype({part.dtype for part in parts})

    def read(index: Index) -> Any:
        rows, *others = index
        touched = range(bisect.bisect_right(starts, rows.start) - 1, bisect.bisect_left(starts, rows.stop))
        pieces = [parts[i][slice(max(rows.start - starts[i], 0), rows.stop - starts[i]), *others] for i in touched]
        pieces = [piece.astype(dtype, copy=False) for piece in pieces]
        return np.concatenate(pieces) if pieces[1:] else pieces[0]

    chunks = next((part.chunks for part in parts if isinstance(part, Sliced) and part.chunks), None)
    return Sliced((starts[-1], *parts[0].shape[1:]), dtype, read, chunks)


def _common_dtype(dtypes: set[np.dtype[Any]]) -> np.dtype[Any]:
    if len(dtypes) == 1:
        return dtypes.pop()
    # NumPy promotes the floats of ml_dtypes badly or not at all, and uint64 with int64 to a float that rounds both.
    common = np.result_type(*(np.float32 if dtype.type.__module__ == "ml_dtypes" else dtype for dtype in dtypes))
    return np.dtype(object) if common.kind == "f" and all(dtype.kind in "biu" for dtype in dtypes) else common

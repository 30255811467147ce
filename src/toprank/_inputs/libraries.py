"""Arrays of any library, in NumPy: whole, or a block at a time."""

import sys
from typing import Any

import numpy as np

from toprank._inputs.errors import Option, OptionTypeError, OptionValueError
from toprank._inputs.frames import frame_block, frame_needs_blocks, is_pandas_frame, is_tabular, tabular_to_numpy
from toprank._inputs.kinds import Array as Array
from toprank._inputs.kinds import is_a
from toprank._inputs.lists import LISTS, list_to_numpy
from toprank._inputs.tensors import is_tensor, tensor_block, tensor_needs_blocks, tensor_selection, tensor_to_numpy

_FRAME_BLOCK_ROWS = 4096


def is_sparse(value: object) -> bool:
    if type(value) is np.ndarray:
        return False
    return is_a(value, "scipy.sparse", "sparray") or is_a(value, "scipy.sparse", "spmatrix")


def is_cupy(value: object) -> bool:
    return is_a(value, "cupy", "ndarray")


def to_numpy(value: Any, name: str) -> Array:
    """The whole of `value` in NumPy: a view where there can be one."""
    if type(value) is np.ndarray:
        return value
    if is_tensor(value):
        return tensor_to_numpy(value, name)
    if is_sparse(value):
        raise sparse_error(name)
    if is_cupy(value):
        return np.asarray(value.get())
    if is_a(value, "dask.array", "Array"):
        return to_numpy(value.compute(), name)  # NumPy would get a masked one without its mask
    try:
        if isinstance(value, LISTS):
            array = list_to_numpy(value)
        else:
            array = tabular_to_numpy(value) if is_tabular(value) else np.asanyarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise OptionValueError(Option(name), f" is not a rectangular array that NumPy can read: {error}") from error
    if is_a(array, "numpy.ma", "MaskedArray"):
        raise TypeError(f"{name} is a masked array, whose mask would be lost; pass {name}.filled(...), and use where=")
    return np.asarray(array)


def sparse_error(name: str) -> TypeError:
    if name != "scores":
        return OptionTypeError(Option(name), " is sparse, but must be dense here; SciPy's toarray converts it")
    return OptionTypeError(
        *(Option(name), " is sparse, which only ", Option("top_k"), " and ", Option("evaluate_multilabel"), " read;"),
        " with one true label in each row, the hit rate at k is the top-k accuracy.",
        " Otherwise make it dense, some rows at a time",
    )


def needs_blocks(value: Any) -> bool:
    """Whether `to_numpy` would copy all of an array that can be sliced instead."""
    if type(value) is np.ndarray:
        return False
    if is_tensor(value):
        return tensor_needs_blocks(value)
    if is_tabular(value):
        return is_pandas_frame(value) and frame_needs_blocks(value)
    return is_cupy(value) or (hasattr(value, "chunks") and hasattr(value, "shape"))


def chunk_shape(value: Any) -> tuple[int, ...]:
    """The unit in which an array is stored, which it is wasteful to read a part of."""
    if is_pandas_frame(value):
        return _FRAME_BLOCK_ROWS, 1
    chunks = getattr(value, "chunks", None) or (1,) * len(value.shape)
    return tuple(int(np.max(sizes)) for sizes in chunks)


def read_block(value: Any, index: tuple[slice, ...], name: str) -> Array:
    if is_tensor(value):
        return tensor_block(value, index, name)
    return frame_block(value, index, name) if is_pandas_frame(value) else to_numpy(value[index], name)


def value_range(source: Any, dtype: np.dtype[Any]) -> tuple[Any, Any]:
    """The lowest and the highest value that `source` can hold, when it is read as `dtype`."""
    if dtype.kind in "biu":
        return (False, True) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    if getattr(getattr(source, "dtype", None), "itemsize", None) != 1:
        return -np.inf, np.inf
    import ml_dtypes

    # Most of its one-byte types have no infinity. PyTorch gives its own the same names.
    narrow = getattr(ml_dtypes, str(source.dtype).removeprefix("torch."), np.int8)
    with np.errstate(invalid="ignore"):
        every_value = np.arange(256, dtype=np.uint8).view(narrow).astype(dtype)
    return np.nanmin(every_value), np.nanmax(every_value)


def selection_like(source: Any, values: Array, indices: Array, axis: int) -> tuple[Any, Any]:
    """A selection from `source`, in its library and dtype and on its device."""
    if isinstance(source, np.ndarray):
        is_alike = values.dtype == source.dtype or source.dtype.hasobject
        return values if is_alike else values.astype(source.dtype), indices
    if is_cupy(source):
        with source.device:
            return sys.modules["cupy"].asarray(values), sys.modules["cupy"].asarray(indices)
    return tensor_selection(source, values, indices, axis) if is_tensor(source) else (values, indices)

"""Arrays of any library, in NumPy: whole, or a block at a time."""

from typing import Any

import numpy as np

from toprank._inputs.kinds import Array as Array
from toprank._inputs.kinds import is_a
from toprank._inputs.tensors import is_tensor, tensor_block, tensor_needs_blocks, tensor_selection, tensor_to_numpy

_FRAME_BLOCK_ROWS = 4096


def is_sparse(value: object) -> bool:
    return is_a(value, "scipy.sparse", "sparray") or is_a(value, "scipy.sparse", "spmatrix")


def to_numpy(value: Any, name: str) -> Array:
    """The whole of `value` in NumPy: a view where there can be one."""
    if type(value) is np.ndarray:
        return value
    if is_tensor(value):
        return tensor_to_numpy(value, name)
    if is_sparse(value):
        raise TypeError(f"{name} is sparse, which only evaluate_multilabel reads; pass {name}.toarray()")
    try:
        array: Array = np.asanyarray(value)
    except (ValueError, TypeError, RuntimeError) as error:
        raise ValueError(f"{name} is not a rectangular array that NumPy can read: {error}") from error
    first = value[0] if isinstance(value, list | tuple) and value else array
    if is_a(first, "numpy.ma", "MaskedArray"):
        raise TypeError(f"{name} is a masked array, whose mask would be lost; pass {name}.filled(...), and use where=")
    # NumPy would turn the numbers in a list of text into text.
    return (
        np.array(value, object) if array.dtype.kind in "US" and isinstance(value, list | tuple) else np.asarray(array)
    )


def needs_blocks(value: Any) -> bool:
    """Whether `to_numpy` would copy all of an array that can be sliced instead."""
    if type(value) is np.ndarray:
        return False
    if is_tensor(value):
        return tensor_needs_blocks(value)
    if is_a(value, "pandas", "DataFrame"):
        corner = value.iloc[:1]
        return not np.may_share_memory(corner.to_numpy(), corner.to_numpy())
    return hasattr(value, "chunks") and hasattr(value, "shape")


def chunk_shape(value: Any) -> tuple[int, ...]:
    """The unit in which an array is stored, which it is wasteful to read a part of."""
    if is_a(value, "pandas", "DataFrame"):
        return _FRAME_BLOCK_ROWS, 1
    chunks = getattr(value, "chunks", None) or (1,) * len(value.shape)
    return tuple(int(np.max(sizes)) for sizes in chunks)


def read_block(value: Any, index: tuple[slice, ...], name: str) -> Array:
    if is_tensor(value):
        return tensor_block(value, index, name)
    if not is_a(value, "pandas", "DataFrame"):
        block = value[index]
        # Dask would hand over a masked block without its mask.
        return to_numpy(block.compute() if is_a(block, "dask.array", "Array") else block, name)
    frame = value.iloc[index]
    # Every block must come in one dtype, whichever columns it holds.
    dtypes = [getattr(dtype, "numpy_dtype", dtype) for dtype in set(value.dtypes)] or [np.dtype(float)]
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        raise TypeError(f"{name} has columns that are not numbers; pass {name}.select_dtypes('number')")
    # A nullable column may hold a gap, which only a float can show.
    dtype = np.result_type(*dtypes, *(float for own in set(value.dtypes) if hasattr(own, "numpy_dtype")))
    if dtype.kind != "f":
        return np.asarray(frame.to_numpy(dtype))
    if any(own.kind in "iu" and own.itemsize == 8 for own in dtypes):
        integers = frame.select_dtypes("integer")
        if ((integers > 2**53) | (integers < -(2**53))).any(axis=None):
            raise ValueError(f"{name} has integers too large to be exact as floats; give its columns one NumPy dtype")
    return np.asarray(frame.to_numpy(dtype, na_value=np.nan))


def selection_like(source: Any, values: Array, indices: Array, axis: int) -> tuple[Any, Any]:
    """A selection from `source`, in its library and dtype and on its device."""
    if is_tensor(source):
        return tensor_selection(source, values, indices, axis)
    if isinstance(source, np.ndarray):
        return values if source.dtype.hasobject else values.astype(source.dtype, copy=False), indices
    return values, indices

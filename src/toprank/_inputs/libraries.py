"""All that toprank knows about other array libraries. It imports none: a caller who has their arrays has them."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

_FRAME_BLOCK_ROWS = 4096


def is_a(value: object, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_tensor(value: object) -> bool:
    return is_a(value, "torch", "Tensor")


def is_sparse(value: object) -> bool:
    return is_a(value, "scipy.sparse", "sparray") or is_a(value, "scipy.sparse", "spmatrix")


def to_numpy(value: Any, name: str) -> Array:
    """The whole of `value` in NumPy: a view where there can be one."""
    if type(value) is np.ndarray:
        return value
    if is_tensor(value):
        return _tensor_to_numpy(value, name)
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


def _tensor_to_numpy(tensor: Any, name: str) -> Array:
    torch = sys.modules["torch"]
    if not _is_dense(tensor):
        raise TypeError(f"{name} is a sparse, nested or masked tensor; pass a dense one, such as {name}.to_dense()")
    if tensor.dtype is not torch.bfloat16:
        return np.asarray((tensor.float() if _is_float8(tensor) else tensor).numpy(force=True))
    import ml_dtypes

    return np.asarray(tensor.detach().resolve_neg().view(torch.int16).numpy(force=True).view(ml_dtypes.bfloat16))


def _is_dense(tensor: Any) -> bool:
    is_masked = type(tensor).__name__ == "MaskedTensor"
    return tensor.layout is sys.modules["torch"].strided and not tensor.is_nested and not is_masked


def _is_float8(tensor: Any) -> bool:
    return bool(tensor.dtype.itemsize == 1 and tensor.dtype.is_floating_point)


def needs_blocks(value: Any) -> bool:
    """Whether `to_numpy` would copy all of an array that can be sliced instead."""
    if type(value) is np.ndarray:
        return False
    if is_tensor(value):
        return (not value.is_cpu or value.is_neg() or _is_float8(value)) and _is_dense(value)
    if is_a(value, "pandas", "DataFrame"):
        corner = value.iloc[:1]
        return not np.may_share_memory(corner.to_numpy(), corner.to_numpy())
    if is_a(value, "jax", "Array"):
        return [device.platform for device in value.devices()] != ["cpu"]
    return hasattr(value, "chunks") and hasattr(value, "shape")


def chunk_shape(value: Any) -> tuple[int, ...]:
    """The unit in which an array is stored, which it is wasteful to read a part of."""
    if is_a(value, "pandas", "DataFrame"):
        return _FRAME_BLOCK_ROWS, 1
    chunks = getattr(value, "chunks", None) or (1,) * len(value.shape)
    return tuple(int(np.max(sizes)) for sizes in chunks)


def read_block(value: Any, index: tuple[slice, ...], name: str) -> Array:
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
        torch = sys.modules["torch"]
        places = torch.from_numpy(indices)
        places = places if source.is_cpu else places.to(source.device)
        if source.requires_grad:
            return (source.float() if _is_float8(source) else source).gather(axis, places).to(source.dtype), places
        if source.dtype is torch.bfloat16:
            chosen = torch.from_numpy(values.view(np.int16)).view(torch.bfloat16)
        else:
            chosen = torch.from_numpy(values)
        return chosen if source.is_cpu and chosen.dtype is source.dtype else chosen.to(source), places
    if isinstance(source, np.ndarray):
        return values if source.dtype.hasobject else values.astype(source.dtype, copy=False), indices
    if is_a(source, "jax", "Array"):
        device = source.device if len(source.devices()) == 1 else None
        return tuple(sys.modules["jax"].device_put((values.astype(source.dtype, copy=False), indices), device))
    return values, indices

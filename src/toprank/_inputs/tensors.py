"""All that toprank knows about PyTorch and JAX. Where `is_tensor` holds, `libraries` asks the hooks here."""

import sys
from typing import Any

import numpy as np

from toprank._inputs.kinds import Array, is_a


def is_tensor(value: object) -> bool:
    return _is_torch(value) or is_a(value, "jax", "Array")


def tensor_to_numpy(tensor: Any, name: str) -> Array:
    """The whole of `tensor` in NumPy: a view where there can be one."""
    if not _is_torch(tensor):
        return np.asarray(tensor)
    torch = sys.modules["torch"]
    if not _is_dense(tensor):
        raise TypeError(f"{name} is a sparse, nested or masked tensor; pass a dense one, such as {name}.to_dense()")
    if tensor.dtype is not torch.bfloat16:
        return np.asarray((tensor.float() if _is_float8(tensor) else tensor).numpy(force=True))
    import ml_dtypes

    return np.asarray(tensor.detach().resolve_neg().view(torch.int16).numpy(force=True).view(ml_dtypes.bfloat16))


def tensor_needs_blocks(tensor: Any) -> bool:
    """Whether `tensor_to_numpy` would copy all of it."""
    if _is_torch(tensor):
        return (not tensor.is_cpu or tensor.is_neg() or _is_float8(tensor)) and _is_dense(tensor)
    return [device.platform for device in tensor.devices()] != ["cpu"]


def tensor_block(tensor: Any, index: tuple[slice, ...], name: str) -> Array:
    return tensor_to_numpy(tensor[index], name)


def tensor_selection(source: Any, values: Array, indices: Array, axis: int) -> tuple[Any, Any]:
    """A selection from `source`, in its library and dtype and on its device."""
    if not _is_torch(source):
        device = source.device if len(source.devices()) == 1 else None
        return tuple(sys.modules["jax"].device_put((values.astype(source.dtype, copy=False), indices), device))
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


def _is_torch(value: object) -> bool:
    return is_a(value, "torch", "Tensor")


def _is_dense(tensor: Any) -> bool:
    is_masked = type(tensor).__name__ == "MaskedTensor"
    return tensor.layout is sys.modules["torch"].strided and not tensor.is_nested and not is_masked


def _is_float8(tensor: Any) -> bool:
    return bool(tensor.dtype.itemsize == 1 and tensor.dtype.is_floating_point)

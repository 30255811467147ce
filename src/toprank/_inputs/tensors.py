"""All that toprank knows about PyTorch and JAX. Where `is_tensor` holds, `libraries` asks the hooks here."""

import sys
from typing import Any

import numpy as np

from toprank._inputs.dynamo import stay_untraced
from toprank._inputs.kinds import Array, is_a

stay_untraced()


def is_tensor(value: object) -> bool:
    return _is_torch(value) or is_a(value, "jax", "Array")


def plain_view(value: Any) -> Any:
    """The usual tensor as NumPy's view of it, in few steps, since small batches feel each. Anything else as it is."""
    torch = sys.modules.get("torch")
    if torch is None or type(value) is not torch.Tensor or value.requires_grad or value.dtype is torch.bfloat16:
        return value
    try:
        return value if torch._C._are_functorch_transforms_active() else value.numpy()
    except (TypeError, RuntimeError):
        return value


def tensor_to_numpy(tensor: Any, name: str) -> Array:
    """The whole of `tensor` in NumPy: a view where there can be one."""
    is_torch = _is_torch(tensor)
    if problem := _torch_problem(tensor) if is_torch else _jax_problem(tensor):
        raise TypeError(f"{name} {problem}")
    if not is_torch:
        return np.asarray(tensor)
    torch = sys.modules["torch"]
    if tensor.dtype is not torch.bfloat16:
        return np.asarray((tensor.float() if _is_float8(tensor) else tensor).numpy(force=True))
    import ml_dtypes

    return np.asarray(tensor.detach().resolve_neg().view(torch.int16).numpy(force=True).view(ml_dtypes.bfloat16))


def tensor_needs_blocks(tensor: Any) -> bool:
    """Whether `tensor_to_numpy` would copy all of it."""
    if _is_torch(tensor):
        return (not tensor.is_cpu or tensor.is_neg() or _is_float8(tensor)) and not _torch_problem(tensor)
    # JAX may refuse to slice a sharded array, so it is left to gather that one whole.
    return not _jax_problem(tensor) and len(tensor.devices()) == 1 and next(iter(tensor.devices())).platform != "cpu"


def tensor_block(tensor: Any, index: tuple[slice, ...], name: str) -> Array:
    return tensor_to_numpy(tensor[index], name)


def tensor_selection(source: Any, values: Array, indices: Array, axis: int) -> tuple[Any, Any]:
    """A selection from `source`, in its library and dtype and on its device."""
    if not _is_torch(source):
        selection = values.astype(source.dtype, copy=False), indices
        return tuple(sys.modules["jax"].device_put(selection, _jax_placement(source, axis)))
    torch = sys.modules["torch"]
    places = torch.from_numpy(indices)
    places = places if source.is_cpu else places.to(source.device)
    if source.requires_grad or torch.autograd.forward_ad.unpack_dual(source).tangent is not None:
        wide = source.float() if _is_float8(source) else source
        gathered = wide.gather(axis, places.clamp(min=0))
        if (is_empty := indices < 0).any():  # such a place holds a constant, which has no gradient
            gathered = gathered.masked_fill(places < 0, float(values[is_empty][0]))
        return gathered.to(source.dtype), places
    if source.dtype is torch.bfloat16:
        chosen = torch.from_numpy(values.view(np.int16)).view(torch.bfloat16)
    else:
        chosen = torch.from_numpy(values)
    return chosen if source.is_cpu and chosen.dtype is source.dtype else chosen.to(source), places


def arrays_beside(tensor: Any, values: Array, indices: Array) -> tuple[Any, Any]:
    """New results, in the library of `tensor` and on its device. Beside any other array they stay NumPy's."""
    if _is_torch(tensor):
        return tuple(sys.modules["torch"].from_numpy(array).to(tensor.device) for array in (values, indices))
    if is_tensor(tensor):
        return tuple(sys.modules["jax"].device_put((values, indices), _jax_placement(tensor, tensor.ndim - 1)))
    return values, indices


def _is_torch(value: object) -> bool:
    return is_a(value, "torch", "Tensor")


def _torch_problem(tensor: Any) -> str | None:
    """Why a tensor's values cannot be read, and the cure."""
    torch = sys.modules["torch"]
    if torch._C._are_functorch_transforms_active():
        return "is inside a torch.func transform, which hides its values; call toprank outside it, or use torch.topk"
    kind = type(tensor).__name__
    if tensor.layout is not torch.strided or tensor.is_nested or kind == "MaskedTensor":
        return "is a sparse, nested or masked tensor; pass a dense one, as its .to_dense() gives"
    if tensor.is_quantized:
        return "is a quantized tensor; pass its .dequantize()"
    if kind == "DTensor":
        return "is a DTensor; pass its .full_tensor(), or its .to_local() for this rank's part"
    if tensor.is_meta or kind == "FakeTensor":
        return "is a meta or fake tensor, which has no values; pass one that was computed on a real device"
    return None


def _jax_problem(array: Any) -> str | None:
    """Why a JAX array's values cannot be read, and the cure."""
    if is_a(array, "jax.core", "Tracer"):
        return "is a JAX tracer, which has no values; call toprank outside jit, vmap and grad, or use jax.lax.top_k"
    if not (array.is_fully_addressable or array.is_fully_replicated):
        return "lies partly in other processes; pass the .data of each of its .addressable_shards"
    return None


def _jax_placement(source: Any, axis: int) -> Any:
    """Where a selection belongs: with the rows of `source`. None leaves JAX free to move it, as it may `source`."""
    shardings = sys.modules["jax"].sharding
    if not source.committed:
        return None
    if isinstance(source.sharding, shardings.NamedSharding):
        by_row = (None if place == axis else names for place, names in enumerate(source.sharding.spec))
        return shardings.NamedSharding(source.sharding.mesh, shardings.PartitionSpec(*by_row))
    return source.device if len(source.devices()) == 1 else None


def _is_float8(tensor: Any) -> bool:
    return bool(tensor.dtype.itemsize == 1 and tensor.dtype.is_floating_point)

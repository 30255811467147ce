"""Whether scores on a GPU are reduced there or copied."""

import math
import sys
import warnings
from typing import Any

from toprank._inputs.kinds import is_a
from toprank._inputs.libraries import is_cupy
from toprank._sources.source import ScoreSource

# Below these, the launches and the rows' stats should cost more than the copy. Above, a row outgrows a band.
MIN_BYTES, MIN_CLASSES, MAX_CLASSES = 1 << 18, 64, 1 << 24

_works: dict[tuple[Any, ...], bool] = {}  # by device, and then the dtypes of a tensor or of a product's factors


def routes() -> dict[str, str]:
    checked = dict(_works)
    failed = {device for (device, *_), works in checked.items() if not works}
    return {str(device): "copy" if device in failed else "triton" for device, *_ in checked}


def on_gpu(value: Any) -> Any:
    """As a CUDA tensor, if it is one or can be seen as one. Otherwise None."""
    if is_a(value, "torch", "Tensor"):
        return value if value.is_cuda else None
    is_on_one_gpu = is_cupy(value) or (
        is_a(value, "jax", "Array") and [device.platform for device in value.devices()] == ["gpu"]
    )
    if not (is_on_one_gpu and "torch" in sys.modules and sys.modules["torch"].cuda.is_available()):
        return None
    if min(getattr(value, "strides", [0])) < 0:  # PyTorch has no negative strides
        return None
    try:
        return sys.modules["torch"].from_dlpack(value)
    except (BufferError, RuntimeError):  # nor every dtype
        return None


def reduced_on_gpu(host: ScoreSource, *arrays: Any) -> ScoreSource:
    """A source for `arrays`, which are the scores of `host` or their factors. It is `host` where they are copied."""
    tensors = [on_gpu(array) for array in arrays if array is not None]
    if any(tensor is None for tensor in tensors) or len({tensor.device for tensor in tensors}) > 1:
        return host
    n_copied_bytes = sum(tensor.numel() * tensor.element_size() for tensor in tensors)
    is_worth_it = n_copied_bytes >= MIN_BYTES and MIN_CLASSES <= host.shape[-1] <= MAX_CLASSES and math.prod(host.shape)
    if not (is_worth_it and tensors[0].is_floating_point() and works(tensors[0].device, *[t.dtype for t in tensors])):
        return host
    from toprank._sources.gpu.source import GpuProduct, GpuTensor

    return GpuTensor(host, *tensors) if len(tensors) == 1 else GpuProduct(host, *tensors)


def works(device: Any, *dtypes: Any) -> bool:
    if (device, *dtypes) not in _works:
        try:
            from toprank._sources.gpu.check import check_against_cpu

            check_against_cpu(device, dtypes)
        except Exception as error:  # a missing compiler, say, can raise nearly anything
            if isinstance(error, sys.modules["torch"].cuda.OutOfMemoryError):
                return False  # for now
            if routes().get(str(device)) != "copy":
                cause = f"{type(error).__name__}: {error!s:.300}"
                warnings.warn(f"toprank copies scores from {device} to the host, which is slow ({cause})", stacklevel=2)
            _works[device, *dtypes] = False
        else:
            _works[device, *dtypes] = True
    return _works[device, *dtypes]

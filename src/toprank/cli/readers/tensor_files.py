""".safetensors and PyTorch files."""

import pickle
import zipfile
from pathlib import Path
from typing import Any

import ml_dtypes  # importing it teaches NumPy, and so safetensors, bfloat16
import numpy as np

from toprank.cli.messages import InputError, reading
from toprank.cli.readers.base import Arrays
from toprank.cli.readers.sliced import Index, on_disk

_SAFE_TORCH = (2, 10)  # before it, a crafted file could get around weights_only


class Safetensors(Arrays):
    def __init__(self, path: Path) -> None:
        # safetensors looks the float8 types up in NumPy's namespace, where ml_dtypes does not put them.
        vars(np).update({name: kind for name, kind in vars(ml_dtypes).items() if name.startswith("float8_")})
        self.path = path
        with self.opened() as file:
            self.names = file.keys()

    def opened(self) -> Any:
        from safetensors import safe_open

        return safe_open(self.path, "numpy")

    def array(self, name: str) -> Any:
        def read(index: Index) -> Any:
            # Opened afresh for each block, so that the pages of earlier ones do not stay resident.
            with self.opened() as file:
                return file.get_slice(name)[index]

        with reading(self.path), self.opened() as file:
            shape = file.get_slice(name).get_shape()
            sample = read((slice(0, 1),) * len(shape)) if shape and all(shape) else file.get_tensor(name)
        return on_disk(self.path, shape, sample.dtype, read)


class Torch(Arrays):
    def __init__(self, path: Path) -> None:
        try:
            import torch
        except ModuleNotFoundError:
            raise InputError(f"{path}: reading it needs PyTorch, which is not installed") from None
        if tuple(map(int, torch.__version__.split(".")[:2])) < _SAFE_TORCH:
            raise InputError(
                f"{path}: PyTorch {torch.__version__} cannot load it safely; "
                "upgrade to 2.10 or later, or save it as .safetensors"
            )
        try:
            saved = torch.load(path, "cpu", weights_only=True, mmap=_can_map(path))
        except pickle.UnpicklingError:
            raise InputError(f"{path}: it is damaged, or holds more than tensors, which is unsafe to load") from None
        items = saved.items() if isinstance(saved, dict) else [("", saved)]
        self.tensors = {str(name): value for name, value in items if isinstance(value, torch.Tensor)}
        if not self.tensors:
            raise InputError(f"{path}: it must hold a tensor, or a dict of them")
        self.path, self.names = path, [*self.tensors]

    def array(self, name: str) -> Any:
        import torch

        tensor = self.tensors[name].detach()
        if tensor.layout is not torch.strided or tensor.is_nested or tensor.is_quantized or tensor.is_meta:
            raise InputError(f"{self.path}: its tensor is sparse, nested, quantized or without data; save a dense one")
        with reading(self.path):
            if narrow := getattr(ml_dtypes, str(tensor.dtype).removeprefix("torch."), None):
                bits = tensor.resolve_neg().view(torch.int16 if tensor.element_size() == 2 else torch.int8)
                array = bits.numpy().view(narrow)
            else:
                array = tensor.numpy(force=True)
        return on_disk(self.path, array.shape, array.dtype, array.__getitem__)


def _can_map(path: Path) -> bool:
    """PyTorch would map a compressed member's bytes as if they were its numbers."""
    with path.open("rb") as stream:
        if stream.read(2) != b"PK":  # the format of PyTorch before 1.6
            return False
        with zipfile.ZipFile(stream) as archive:
            return all(member.compress_type == zipfile.ZIP_STORED for member in archive.infolist())

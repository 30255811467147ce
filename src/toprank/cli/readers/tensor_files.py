""".safetensors and PyTorch files."""

import pickle
import zipfile
from typing import Any

from toprank.cli.messages import InputError, reading
from toprank.cli.readers.base import File, Sliced, Source, from_slices


class Safetensors(File):
    def matrix(self, key: str | None, flag: str, are_scores: bool = True) -> Source:
        import ml_dtypes  # noqa: F401  # teaches NumPy, and so safetensors, bfloat16
        from safetensors import safe_open

        with reading(self.path), safe_open(self.path, "numpy") as file:
            name = self.chosen(file.keys(), key, flag, "array")
            shape = tuple(file.get_slice(name).get_shape())
            if not shape or 0 in shape:
                return from_slices(self.path, file.get_tensor(name))

        def read(index: tuple[slice, ...]) -> Any:
            # Opened afresh for each block, so that the pages of earlier ones do not stay resident.
            with reading(self.path), safe_open(self.path, "numpy") as file:
                # It refuses an empty slice.
                block = file.get_slice(name)[tuple(slice(cut.start, max(cut.stop, 1)) for cut in index)]
            return block[tuple(slice(cut.stop - cut.start) for cut in index)]

        return from_slices(self.path, Sliced(shape, None, read))


class Torch(File):
    def matrix(self, key: str | None, flag: str, are_scores: bool = True) -> Source:
        try:
            import torch
        except ModuleNotFoundError:
            raise InputError(f"{self.path}: reading it needs PyTorch, which is not installed") from None

        with reading(self.path):
            try:
                saved = torch.load(self.path, "cpu", weights_only=True, mmap=zipfile.is_zipfile(self.path))
            except pickle.UnpicklingError:
                raise InputError(f"{self.path}: it holds more than tensors, which is unsafe to load") from None
        if isinstance(saved, dict):
            tensors = {str(name): value for name, value in saved.items() if isinstance(value, torch.Tensor)}
            saved = tensors[self.chosen([*tensors], key, flag, "tensor")]
        elif key is not None:
            raise InputError(f"{self.path}: it holds no dict, and so no key {key!r}")
        if not isinstance(saved, torch.Tensor) or saved.layout is not torch.strided:
            raise InputError(f"{self.path}: it must hold a dense tensor, or a dict of them")
        return from_slices(self.path, saved.detach(), saved.element_size())

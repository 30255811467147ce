"""HDF5 files. Nothing outside the file itself is ever read."""

import math
from pathlib import Path
from typing import Any

from toprank.cli.messages import InputError, reading
from toprank.cli.readers.base import Arrays, block_rows
from toprank.cli.readers.sliced import Index, on_disk


class Hdf5(Arrays):
    def __init__(self, path: Path) -> None:
        try:
            import h5py
        except ModuleNotFoundError:
            raise InputError(f"{path}: reading it needs h5py; run pip install h5py") from None
        self.path, self.names = path, []
        with h5py.File(path, "r") as file:
            # The visit follows no link, so none can lead to another file.
            file.visititems(lambda name, item: self.names.append(name) if isinstance(item, h5py.Dataset) else None)

    def array(self, name: str) -> Any:
        import h5py

        with reading(self.path), h5py.File(self.path, "r") as file:
            dataset = file[name]
            if dataset.external or dataset.is_virtual:
                raise InputError(f"{self.path}: {name!r} keeps its data in other files; copy the data into this one")
            shape, dtype, chunks = dataset.shape, dataset.dtype, dataset.chunks
        is_text = h5py.check_string_dtype(dtype) is not None
        if not is_text and (dtype.names or dtype.hasobject or dtype.shape):
            raise InputError(f"{self.path}: {name!r} holds records or lists; save a dataset of plain numbers or text")

        def read(index: Index) -> Any:
            # Opened afresh for each block, since there may be more shards than a process can keep open.
            with h5py.File(self.path, "r") as file:
                return (file[name].asstr("utf-8") if is_text else file[name])[index]

        has_tall_chunks = chunks and min(chunks[0], shape[0]) > block_rows(math.prod(shape[1:]) * dtype.itemsize)
        return on_disk(self.path, shape, object if is_text else dtype, read, chunks if has_tall_chunks else None)

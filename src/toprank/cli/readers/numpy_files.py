""".npy and .npz files, SciPy's sparse ones too. Nothing is ever unpickled."""

import math
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import numpy as np

from toprank.cli.messages import InputError, reading
from toprank.cli.readers.base import MAX_BLOCK_ROWS, Arrays
from toprank.cli.readers.sliced import Index, on_disk


def read_header(path: Path, stream: IO[bytes], size: int) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    """The shape, whether the order is Fortran's, and the dtype."""
    is_first_version = np.lib.format.read_magic(stream) == (1, 0)
    read = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
    shape, fortran, dtype = read(stream)
    if dtype.hasobject:
        raise InputError(
            f"{path}: it holds pickled objects, which are unsafe to load; save it as numbers or .astype(str)"
        )
    claimed, held = math.prod(shape) * dtype.itemsize, size - stream.tell()
    if claimed != held:
        fault = "it is truncated" if claimed > held else "something follows its array"
        raise InputError(f"{path}: {fault}: its header claims shape {shape}, {claimed:,} bytes, but it holds {held:,}")
    if dtype.names:
        raise InputError(f"{path}: it holds records; save each field as an array of a .npz file")
    if dtype == "V2":  # how np.save writes bfloat16
        import ml_dtypes

        dtype = np.dtype(ml_dtypes.bfloat16)
    return shape, fortran, dtype


class Npy(Arrays):
    def __init__(self, path: Path) -> None:
        self.path, self.names = path, [""]

    def array(self, name: str) -> Any:
        with reading(self.path), self.path.open("rb") as stream:
            shape, fortran, dtype = read_header(self.path, stream, self.path.stat().st_size)
            offset = stream.tell()

        def read(index: Index) -> Any:
            # Mapped afresh for each block, so that the pages of earlier ones do not stay resident.
            return np.asarray(np.memmap(self.path, dtype, "r", offset, shape, "F" if fortran else "C")[index])

        chunks = (min(shape[0], MAX_BLOCK_ROWS), *[1] * (len(shape) - 1)) if fortran and shape else None
        return on_disk(self.path, shape, dtype, read, chunks)


class Npz(Arrays):
    def __init__(self, path: Path) -> None:
        with zipfile.ZipFile(path) as archive:
            names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
        self.is_sparse = {"format", "shape", "data"} <= set(names)
        self.path, self.names = path, [""] if self.is_sparse else names

    def array(self, name: str) -> Any:
        with reading(self.path):
            if self.is_sparse:
                return self.sparse()
            with zipfile.ZipFile(self.path) as archive, archive.open(f"{name}.npy") as stream:
                member = archive.getinfo(f"{name}.npy")
                shape, fortran, dtype = read_header(self.path, stream, member.file_size)
                if fortran and shape:
                    return np.frombuffer(stream.read(), dtype).reshape(shape, order="F")
                return on_disk(self.path, shape, dtype, _Member(self.path, member, stream.tell(), shape, dtype).read)

    def sparse(self) -> Any:
        from scipy.sparse import load_npz

        matrix = load_npz(self.path)
        if matrix.format == "bsr":
            raise InputError(f"{self.path}: it is in BSR format, whose padding would count as stored; save it as CSR")
        return matrix.tocsr()


@dataclass
class _Member:
    """Reads on from where the last block ended: np.load would read it all, and a seek backwards starts over."""

    path: Path
    info: zipfile.ZipInfo
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    stream: IO[bytes] | None = None
    held: tuple[slice, Any] | None = None  # rows whose later columns are still to be asked for

    def read(self, index: Index) -> Any:
        rows, *others = index
        block = self.held[1] if self.held and self.held[0] == rows else self.read_rows(rows)
        self.held = None if tuple(cut.stop for cut in others) == self.shape[1:] else (rows, block)
        return block[:, *others]

    def read_rows(self, rows: slice) -> Any:
        if self.stream is None:
            with zipfile.ZipFile(self.path) as archive:
                self.stream = archive.open(self.info)
            self.stream.read(self.offset)  # from Python 3.12, seeking past it would turn the checksum off
        row_bytes = math.prod(self.shape[1:]) * self.dtype.itemsize
        self.stream.seek(self.offset + rows.start * row_bytes)
        data = self.stream.read((rows.stop - rows.start) * row_bytes)
        if rows.stop == self.shape[0]:  # there may be more shards than a process can keep open
            self.stream.close()
            self.stream = None
        return np.frombuffer(data, self.dtype).reshape(-1, *self.shape[1:])

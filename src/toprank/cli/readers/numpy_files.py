""".npy and .npz files, SciPy's sparse ones too. Nothing is ever unpickled."""

import math
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from toprank.cli.messages import InputError, reading
from toprank.cli.readers.base import MAX_BLOCK_ROWS, File, Sliced, Source, block_rows, from_slices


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


class Npy(File):
    def matrix(self, key: str | None, flag: str, are_scores: bool = True) -> Source:
        if key is not None and flag != "--key":  # that one may be meant for another of the files
            raise InputError(f"{self.path}: a .npy file holds one array, with no key or column {key!r}")
        with reading(self.path), self.path.open("rb") as stream:
            shape, fortran, dtype = read_header(self.path, stream, self.path.stat().st_size)
            offset = stream.tell()

        def read(index: tuple[slice, ...]) -> Any:
            # Mapped afresh for each block, so that the pages of earlier ones do not stay resident.
            return np.asarray(np.memmap(self.path, dtype, "r", offset, shape, "F" if fortran else "C")[index])

        if not math.prod(shape):
            return from_slices(self.path, np.empty(shape, dtype))
        chunks = (min(shape[0], MAX_BLOCK_ROWS), *[1] * (len(shape) - 1)) if fortran else None
        return from_slices(self.path, Sliced(shape, chunks, read), dtype.itemsize)


class Npz(File):
    def matrix(self, key: str | None, flag: str, are_scores: bool = True) -> Source:
        with reading(self.path), zipfile.ZipFile(self.path) as archive:
            names = [name.removesuffix(".npy") for name in archive.namelist() if name.endswith(".npy")]
            if {"format", "shape", "data"} <= set(names):
                return self.sparse()
            member = archive.getinfo(self.chosen(names, key, flag, "array") + ".npy")
            with archive.open(member) as stream:
                shape, fortran, dtype = read_header(self.path, stream, member.file_size)
                if fortran or not shape or not math.prod(shape):
                    whole = np.frombuffer(stream.read(), dtype).reshape(shape, order="F")
                    return from_slices(self.path, whole, dtype.itemsize)

        def blocks() -> Iterator[Any]:
            # np.load would read the member whole.
            with zipfile.ZipFile(self.path) as archive, archive.open(member) as stream:
                read_header(self.path, stream, member.file_size)
                n_bytes = block_rows(shape, dtype.itemsize) * math.prod(shape[1:]) * dtype.itemsize
                while data := stream.read(n_bytes):
                    yield np.frombuffer(data, dtype).reshape(-1, *shape[1:])

        return Source(self.path, blocks, shape[0])

    def sparse(self) -> Source:
        from scipy.sparse import load_npz

        matrix = load_npz(self.path)
        return Source(self.path, lambda: [matrix], matrix.shape[0], matrix)

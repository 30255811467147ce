"""Opens a file by its extension. Each format's library is imported only when it is needed."""

import importlib
from pathlib import Path

from toprank.cli.messages import InputError, reading
from toprank.cli.readers.base import Arrays, Dialect, Table

_TEXT = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz")
_READERS = {
    (".npy",): "numpy_files.Npy",
    (".npz",): "numpy_files.Npz",
    (".safetensors",): "tensor_files.Safetensors",
    (".pt", ".pth"): "tensor_files.Torch",
    (".h5", ".hdf5"): "hdf5.Hdf5",
    (".parquet",): "parquet.Parquet",
    (".jsonl", ".ndjson"): "jsonl.JsonLines",
    _TEXT: "delimited.Delimited",
}
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"


def open_file(path: Path, dialect: Dialect) -> Table | Arrays:
    with reading(path):
        _refuse_stand_ins(path)
        if path.name.lower().endswith((".txt", ".txt.gz")) and path.is_file():
            from toprank.cli.readers.sparse_text import open_sparse_text

            if sparse := open_sparse_text(path, dialect.encoding):
                return sparse
        module, name = _reader_of(path).split(".")
        reader = getattr(importlib.import_module(f"{__name__}.{module}"), name)
        file: Table | Arrays = reader(path, dialect) if issubclass(reader, Table) else reader(path)
    return file


def _refuse_stand_ins(path: Path) -> None:
    if path.is_fifo():
        raise InputError(f"{path}: it is a pipe, which can be read only once; save what it gives to a file")
    if path.is_file():
        with path.open("rb") as stream:
            if stream.read(len(_LFS_POINTER)) == _LFS_POINTER:
                raise InputError(f"{path}: it is a Git LFS pointer, not the data; fetch that with git lfs pull")


def _reader_of(path: Path) -> str:
    name = ".parquet" if path.is_dir() else path.name.lower()
    for extensions, reader in _READERS.items():
        if name.endswith(extensions):
            return reader
    if name.endswith((".xlsx", ".xlsm", ".xls")):
        raise InputError(f"{path}: it is an Excel workbook; save its sheet as CSV, with the extension .csv")
    path.stat()  # a mistyped name is the likelier fault
    known = ", ".join(map(", ".join, _READERS))
    raise InputError(f"{path}: its extension must say what it is, as one of {known}; a TREC run needs --qrels")

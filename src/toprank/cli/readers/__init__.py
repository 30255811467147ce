"""Opens a file by its extension. Each format's library is imported only when it is needed."""

import importlib
from pathlib import Path

from toprank.cli.messages import InputError, reading
from toprank.cli.readers.base import File, Reading

_READERS = {
    ".npy": "numpy_files.Npy",
    ".npz": "numpy_files.Npz",
    ".safetensors": "tensor_files.Safetensors",
    ".pt": "tensor_files.Torch",
    ".pth": "tensor_files.Torch",
    ".parquet": "parquet.Parquet",
    ".csv": "delimited.Delimited",
    ".tsv": "delimited.Delimited",
    ".txt": "lines.Lines",
}


def open_file(path: Path, how: Reading) -> File:
    if path.suffix.lower() not in _READERS:
        raise InputError(f"{path}: its extension must say what it is, as one of {', '.join(_READERS)}")
    module, name = _READERS[path.suffix.lower()].split(".")
    with reading(path):
        file: File = getattr(importlib.import_module(f"{__name__}.{module}"), name)(path, how)
    return file

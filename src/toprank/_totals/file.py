"""Totals in an .npz with a JSON header. docs/saving.md has the format."""

import contextlib
import io
import json
import math
import os
import secrets
import shutil
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from toprank._inputs.libraries import Array
from toprank._totals.pairs import PairCounts
from toprank._totals.totals import BY_QUERY, Header, Totals

STATE_FORMAT = 1

_HEADER = "toprank"
_PAIR_PARTS = ("firsts", "seconds", "counts")
_ZIP_START = b"PK\x03\x04"
_MAX_COUNT = 2**63 - 1


class RefusedFileError(ValueError):
    """Says what is wrong with a file. The caller adds its name."""


def require(holds: Any, problem: str) -> None:
    if not holds:
        raise RefusedFileError(f"it is damaged: {problem}")


@contextlib.contextmanager
def reading(file: Any) -> Iterator[None]:
    """Blames the file for whatever its contents make go wrong, which can be of any type."""
    name = repr(os.fspath(file)) if _is_path(file) else "the file"
    try:
        yield
    except RefusedFileError as error:
        raise ValueError(f"cannot load {name}: {error}") from None
    except MemoryError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error!s:.200}"
        raise ValueError(f"cannot load {name}: it is truncated or damaged ({cause})") from error


def write_state(file: Any, header: dict[str, Any], totals: Totals | None) -> None:
    _check_file(file, "write")
    arrays: dict[str, Any] = {}
    forms: dict[str, Any] = {}
    for name, total in ({} if totals is None else totals.sums).items():
        if isinstance(total, PairCounts):
            forms[name] = {"form": "pairs", "shape": [int(length) for length in total.shape]}
            arrays |= {f"totals/{name}/{part}": array for part, array in zip(_PAIR_PARTS, total.entries(), strict=True)}
        else:
            forms[name] = {"form": "array"}
            arrays[f"totals/{name}"] = total
    size = None
    if totals is not None:
        size = totals.header._asdict() | {"weight_norm": repr(float(totals.header.weight_norm))}  # it may be infinite
    text = json.dumps({"format": STATE_FORMAT, **header, "size": size, "totals": forms}, allow_nan=False)
    arrays[_HEADER] = np.frombuffer(text.encode(), np.uint8)

    archive = io.BytesIO()
    np.savez(archive, **arrays)
    if _is_path(file):
        _write_whole(Path(file), archive.getvalue())
    else:
        file.write(archive.getvalue())


def _write_whole(path: Path, content: bytes) -> None:
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        path.write_bytes(content)
        return
    target = path.resolve()
    partial = target.with_name(f".toprank-{secrets.token_hex(8)}")
    try:
        with partial.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, partial)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def open_state(file: Any) -> IO[bytes]:
    """A stream of our own that can seek. A path is not read whole, since it may be a huge file of something else."""
    _check_file(file, "read")
    if not _is_path(file):
        return io.BytesIO(file.read())
    path = Path(file)
    return path.open("rb") if path.is_file() else io.BytesIO(path.read_bytes())


def _is_path(file: Any) -> bool:
    return isinstance(file, str | os.PathLike)


def _check_file(file: Any, method: str) -> None:
    if not _is_path(file) and (isinstance(file, io.TextIOBase) or not hasattr(file, method)):
        raise TypeError(f"file must be a path, or a binary file object such as io.BytesIO, not a {type(file).__name__}")


def read_state(stream: IO[bytes]) -> tuple[dict[str, Any], Totals | None]:
    """The JSON header, and totals that are each well formed. Whether they suit the options is the caller's to check."""
    with _open_archive(stream) as archive:
        header = json.loads(_read_array(archive, _HEADER).tobytes())
        require(type(header["format"]) is int and header["format"] >= 1, "it states no format")
        if header["format"] > STATE_FORMAT:
            raise RefusedFileError(
                f"a newer toprank wrote it, in state format {header['format']}, and this one reads format "
                f"{STATE_FORMAT}; upgrade toprank"
            )
        if header["size"] is None:
            return header, None
        sums: dict[str, Any] = {}
        for name, described in header["totals"].items():
            # A form from a later release is passed over.
            if described["form"] == "pairs":
                sums[name] = _read_pairs(archive, name, described["shape"])
            elif described["form"] == "array":
                array = _read_array(archive, f"totals/{name}")
                sums[name] = array if array.ndim else array.item()
        return header, Totals(_read_size(header["size"]), sums)


def _open_archive(stream: IO[bytes]) -> zipfile.ZipFile:
    foreign = RefusedFileError("it is not a saved evaluator, as evaluator.save and toprank eval --save write")
    start = stream.read(len(_ZIP_START))
    if not start:
        raise RefusedFileError("it is empty: it was truncated, or is a file object that needs seek(0)")
    if not _ZIP_START.startswith(start):
        raise foreign
    archive = zipfile.ZipFile(stream)
    if f"{_HEADER}.npy" not in archive.namelist():
        raise foreign
    members = archive.infolist()
    require(min(member.header_offset for member in members) == 0, "it holds more than one archive, or part of one")
    # With these two, what is read is never more than the file.
    require(all(member.compress_type == zipfile.ZIP_STORED for member in members), "its arrays are compressed")
    require(sum(member.compress_size for member in members) <= stream.seek(0, os.SEEK_END), "its arrays outgrow it")
    return archive


def _read_array(archive: zipfile.ZipFile, name: str) -> Array:
    """`np.load` would allocate whatever shape the array claims, before it reads."""
    content = archive.read(f"{name}.npy")
    stream = io.BytesIO(content)
    require(np.lib.format.read_magic(stream) == (1, 0), f"{name!r} is not an array")
    shape, is_fortran, dtype = np.lib.format.read_array_header_1_0(stream)
    require(dtype.kind in "biuf", f"{name!r} does not hold numbers")
    require(math.prod(shape) * dtype.itemsize == len(content) - stream.tell(), f"{name!r} does not fill its shape")
    array = np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape, order="F" if is_fortran else "C")
    return array.astype(dtype.newbyteorder("="), order="C")


def _read_pairs(archive: zipfile.ZipFile, name: str, shape: list[int]) -> PairCounts:
    """The kernel reads these arrays, and indexes by them, without a check."""
    firsts, seconds, counts = (_read_array(archive, f"totals/{name}/{part}") for part in _PAIR_PARTS)
    n_firsts, n_seconds = shape
    pairs = f"the pairs of {name!r}"
    require(firsts.dtype == seconds.dtype == np.int32, f"{pairs} are not int32")
    require(counts.dtype in (np.int64, np.float64), f"{pairs} have counts of dtype {counts.dtype}")
    require(firsts.ndim == 1 and firsts.shape == seconds.shape == counts.shape, f"{pairs} differ in length")
    require(n_firsts <= 2**30, f"{pairs} have too large a shape")  # a merge marks a run's end with that first
    are_inside = (firsts >= 0) & (firsts < n_firsts) & (seconds >= -1) & (seconds < n_seconds)
    require(are_inside.all(), f"{pairs} are out of range")
    keys = (firsts.astype(np.int64) << 32) + seconds
    require((keys[1:] > keys[:-1]).all(), f"{pairs} are out of order")
    require((counts >= 0).all(), f"{pairs} have a count that is negative or NaN")
    return PairCounts((n_firsts, n_seconds), ((firsts, seconds, counts),) if len(counts) else ())


def _read_size(written: dict[str, Any]) -> Header:
    size = Header._make(written[name] for name in Header._fields)._replace(weight_norm=float(written["weight_norm"]))
    counts = size.n_classes, size.n_samples, size.n_ignored, size.depth
    require(all(type(count) is int and 0 <= count <= _MAX_COUNT for count in counts), "a size is not a count")
    deepest = _MAX_COUNT if size.n_classes == BY_QUERY else size.n_classes
    require(1 <= size.depth <= deepest, "its rows rank no class, or more than there are")
    require(type(size.weighted) is bool and size.weight_norm >= 0, "its weights are not valid")
    return size

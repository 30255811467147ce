"""One type for the columns that are compared with each other: labels with predictions, and key with key."""

import contextlib
from collections.abc import Collection
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toprank.cli.readers.base import MISSING
from toprank.cli.readers.cells import tidied
from toprank.cli.tables.columns import BOOLEANS

_NOT_A_CLASS = {*MISSING, "nan", "NaN"}


def in_one_type(parts: list[Any], as_text: bool = False) -> list[Any]:
    """Arrow arrays as numbers if one is stored so, or if all are numbers with no leading zero; else as text."""
    is_stored = any(not is_text(part) and part.null_count < len(part) for part in parts)
    with contextlib.suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        for part in parts:
            to_numbers(part[:1])  # Arrow is slow to fail on a long column of text
        if not as_text and (is_stored or not any(map(has_leading_zero, parts))):
            numbers = [to_numbers(part) for part in parts]
            kind = pa.int64() if all(part.type == pa.int64() for part in numbers) else pa.float64()
            return [part.cast(kind) for part in numbers]
    return [part.cast(pa.large_string()) for part in parts]


def is_text(part: Any) -> bool:
    return part.type in (pa.string(), pa.large_string())


def has_leading_zero(part: Any) -> bool:
    if not is_text(part):
        return False
    before_one = part.filter(pc.less(part, "1"))  # spares the slow pattern most cells
    return bool(pc.any(pc.match_substring_regex(before_one, r"^[-+]?0\d")).as_py())


def to_numbers(part: Any) -> Any:
    """As int64, or else as float64. It fails on text, and on integers that neither holds exactly."""
    with contextlib.suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return part.cast(pa.int64())
    if is_text(part):
        words = pc.index_in(pc.ascii_lower(part), pa.array(sorted(BOOLEANS, key=BOOLEANS.__getitem__)))
        if words.null_count == part.null_count:
            return words.cast(pa.int64())
        with contextlib.suppress(pa.ArrowInvalid):
            return pc.replace_substring_regex(part, r"\.0*$", "").cast(pa.int64())
    floats = part.cast(pa.float64())
    if pc.any(pc.greater(pc.abs(floats), 2.0**53)).as_py():
        raise pa.ArrowInvalid("too large to be exact")
    return floats.cast(pa.int64()) if pc.all(pc.equal(floats, pc.floor(floats))).as_py() else floats


def as_labels(parts: list[Any], classes: Collection[str], as_text: bool) -> list[Any]:
    """NumPy arrays of one type, with None for what is missing. Each distinct text becomes one Python object."""
    flat, shapes = zip(*map(flattened, parts), strict=True)
    coded = [part.dictionary_encode(null_encoding="encode") for part in flat]
    missing = pa.array(_NOT_A_CLASS - set(classes), pa.string())
    distinct = in_one_type([without(part.dictionary, missing) for part in coded], as_text)
    tables = [np.array(part.to_pylist(), object) if part.null_count or is_text(part) else part for part in distinct]
    return [
        np.asarray(table)[np.asarray(part.indices)].reshape(shape)
        for table, part, shape in zip(tables, coded, shapes, strict=True)
    ]


def without(values: Any, missing: Any) -> Any:
    is_missing = pc.is_in(values, missing) if is_text(values) else values.is_null(nan_is_null=True)
    return pc.if_else(is_missing, None, values)


def flattened(part: Any) -> tuple[Any, tuple[int, ...]]:
    """An array, or a table's column, as a flat Arrow array and its shape. Short lists are filled up with nulls."""
    if not isinstance(part, pa.ChunkedArray):
        array = np.asarray(part)
        if array.dtype.kind in "fV":
            array = array.astype(np.float64)
        values = pa.array(array.astype(array.dtype.newbyteorder("="), copy=False).ravel())
        return tidied(values.cast(pa.string())) if array.dtype.kind in "SU" else values, array.shape
    values = part.combine_chunks()
    if not hasattr(values, "value_lengths"):
        return values, (len(values),)
    lengths = np.asarray(values.value_lengths().fill_null(0))
    places = np.arange(lengths.max(initial=1))
    positions = (np.cumsum(lengths) - lengths)[:, None] + places
    return values.flatten().take(
        pa.array(positions.ravel(), mask=(places >= lengths[:, None]).ravel())
    ), positions.shape

"""All that toprank knows about the frames and columns of pandas, polars and Arrow."""

import functools
import re
import sys
from typing import Any

import numpy as np

from toprank._inputs.exact import EXACT_IN_FLOAT64, with_exact_integers
from toprank._inputs.kinds import Array, is_a

_TABULAR = {
    "pandas": ("DataFrame", "Series", "Index"),
    "pandas.api.extensions": ("ExtensionArray",),
    "polars": ("DataFrame", "Series"),
    "pyarrow": ("Table", "RecordBatch", "Array", "ChunkedArray"),
}
# The three libraries share no type system, but they spell their dtypes alike.
_INTEGER, _LONG_INTEGER = re.compile(r"(?i)int\d|bool"), re.compile(r"(?i)int64")
_FLOAT = re.compile(r"(?i)float|double")


def is_tabular(value: object) -> bool:
    """Whether this is a frame or a column."""
    kind: type = type(value)
    return _is_tabular_type(kind)


@functools.lru_cache
def _is_tabular_type(kind: type) -> bool:
    return any(
        issubclass(kind, getattr(sys.modules.get(module), name, ()))
        for module, names in _TABULAR.items()
        for name in names
    )


def is_pandas_frame(value: object) -> bool:
    return is_a(value, "pandas", "DataFrame")


def _is_arrow_table(value: object) -> bool:
    return is_a(value, "pyarrow", "Table") or is_a(value, "pyarrow", "RecordBatch")


def is_frame(value: object) -> bool:
    return is_pandas_frame(value) or is_a(value, "polars", "DataFrame") or _is_arrow_table(value)


def axis_names(value: Any) -> tuple[Any, ...]:
    """The names along each axis of a frame or a pandas Series, or None for an axis without. Nothing for the rest."""
    if is_pandas_frame(value) or is_a(value, "pandas", "Series"):
        return tuple(value.axes)
    if is_frame(value):
        return None, value.column_names if _is_arrow_table(value) else value.columns
    return ()


def column_at(frame: Any, position: int) -> Any:
    if is_pandas_frame(frame):
        return frame.iloc[:, position]
    return frame.column(position) if _is_arrow_table(frame) else frame.to_series(position)


def integers_among_floats(frame: Any) -> list[int]:
    """The positions of the columns of integers or booleans, if other columns hold floats."""
    return _positions(frame, _INTEGER) if _positions(frame, _FLOAT) else []


def _dtypes(frame: Any) -> list[Any]:
    return list(frame.schema.types if _is_arrow_table(frame) else frame.dtypes)


def _positions(frame: Any, spelling: re.Pattern[str]) -> list[int]:
    dtypes = _dtypes(frame)
    matching = {dtype for dtype in set(dtypes) if spelling.search(str(dtype))}
    return [position for position, dtype in enumerate(dtypes) if dtype in matching] if matching else []


def tabular_to_numpy(value: Any) -> Array:
    """A frame or a column, with its nulls as NaN or None, its integers exact, and its text as objects."""
    if not is_frame(value):
        array = _column_to_numpy(value)
    elif _is_arrow_table(value) or (not is_pandas_frame(value) and len(set(value.dtypes)) > 1):
        array = np.array([_column_to_numpy(column_at(value, position)) for position in range(value.shape[1])]).T
    else:
        array = value.to_numpy()
    return with_exact_integers(array, lambda: _as_objects(value))


def _column_to_numpy(column: Any) -> Array:
    if is_a(column, "polars", "Series"):
        return np.asarray(column.to_numpy())  # np.asarray alone would pad text to one width
    if _is_arrow(column) and column.null_count and sys.modules["pyarrow"].types.is_dictionary(column.type):
        column = column.cast(column.type.value_type)  # or else each null would become some class
    return np.asarray(column)


def _is_arrow(column: object) -> bool:
    return is_a(column, "pyarrow", "Array") or is_a(column, "pyarrow", "ChunkedArray")


def _as_objects(value: Any) -> Array:
    if is_frame(value):
        return np.array([_as_objects(column_at(value, position)) for position in range(value.shape[1])]).T
    return np.array(value.to_pylist() if _is_arrow(value) else list(value), object)


def frame_needs_blocks(frame: Any) -> bool:
    """Whether NumPy would copy all of a pandas frame. One that floats would round is read whole, where that shows."""
    corner = frame.iloc[:1]
    if np.may_share_memory(corner.to_numpy(), corner.to_numpy()):
        return False
    integers = frame.iloc[:, _positions(frame, _LONG_INTEGER)]
    return not ((integers > EXACT_IN_FLOAT64) | (integers < -EXACT_IN_FLOAT64)).to_numpy(bool, na_value=False).any()


def frame_block(frame: Any, index: tuple[slice, ...], name: str) -> Array:
    """Part of a pandas frame. Every part comes in one dtype, whichever columns it holds."""
    own = set(frame.dtypes)
    dtypes = [getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype)) for dtype in own] or [np.dtype(float)]
    if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
        raise TypeError(f"{name} has columns that are not numbers; pass {name}.select_dtypes('number')")
    if any(hasattr(dtype, "numpy_dtype") for dtype in own):
        dtypes.append(np.dtype(float))  # a nullable column may hold a gap, which only a float can show
    dtype = np.result_type(*dtypes)
    return np.asarray(frame.iloc[index].to_numpy(dtype, **({"na_value": np.nan} if dtype.kind == "f" else {})))

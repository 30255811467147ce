"""All that toprank knows about the frames and columns of pandas, polars and Arrow."""

from typing import Any

import numpy as np

from toprank._inputs.kinds import is_a


def is_pandas_frame(value: object) -> bool:
    return is_a(value, "pandas", "DataFrame")


def is_arrow_table(value: object) -> bool:
    return is_a(value, "pyarrow", "Table") or is_a(value, "pyarrow", "RecordBatch")


def is_frame(value: object) -> bool:
    return is_pandas_frame(value) or is_a(value, "polars", "DataFrame") or is_arrow_table(value)


def axis_names(value: Any) -> tuple[Any, ...]:
    """The names along each axis of a frame or a pandas Series, or None for an axis without. Nothing for the rest."""
    if value is None or type(value) is np.ndarray:
        return ()
    if is_pandas_frame(value) or is_a(value, "pandas", "Series"):
        return tuple(value.axes)
    if is_frame(value):
        return None, value.column_names if is_arrow_table(value) else value.columns
    return ()

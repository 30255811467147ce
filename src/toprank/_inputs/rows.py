"""The arguments that hold one value for each row, such as `where` and `sample_weight`."""

import sys
from typing import Any

import numpy as np

from toprank._inputs.errors import WHERE, Option, OptionTypeError, OptionValueError, RowError, row_index
from toprank._inputs.libraries import Array, to_numpy
from toprank._inputs.scores import numbers_in

NO_ROWS = "there are no rows to evaluate: none were given, or all were dropped or have weight 0"


def one_per_row(values: Any, name: str, row_shape: tuple[int, ...]) -> Array:
    array = to_numpy(values, name)
    if array.shape != row_shape and without_ones(array.shape) != without_ones(row_shape):
        raise OptionValueError(
            Option(name), f" has shape {array.shape}, but needs one value for each row: shape {row_shape}"
        )
    return array.reshape(-1)


def without_ones(shape: tuple[int, ...]) -> list[int]:
    return [length for length in shape if length != 1]


def read_where(where: Any, row_shape: tuple[int, ...]) -> Array | None:
    if where is None:
        return None
    keep = numbers_in(one_per_row(where, "where", row_shape), "where")
    if keep.dtype != bool and keep.size:
        raise OptionTypeError(WHERE, f" must be boolean, not {keep.dtype}; convert a mask of 0 and 1 to booleans first")
    return np.ascontiguousarray(keep, bool)


def read_numbers(
    values: Any, name: str, row_shape: tuple[int, ...], keep: Array | None, low: float, high: float, rule: str
) -> Array:
    """Flat float64 numbers, which lie from `low` to `high` in the kept rows."""
    numbers = numbers_in(one_per_row(values, name, row_shape), name)
    if numbers.dtype.hasobject and all(isinstance(number, int | float) for number in numbers):
        numbers = numbers.astype(np.float64)  # large integers among floats, which here may be rounded
    if not np.can_cast(numbers.dtype, np.float64, "same_kind"):
        raise OptionTypeError(Option(name), f" must hold real numbers, not {numbers.dtype}")
    numbers = np.require(numbers, np.float64, ["C", "A"])
    if numbers.size and not low <= numbers.min() <= numbers.max() <= high:
        wrong = ~((numbers >= low) & (numbers <= high)) & (True if keep is None else keep)
        if wrong.any():
            value = numbers[wrong.argmax()]
            hint = "; if it is in percent, divide it by 100" if high < value <= 100 else ""
            raise RowError(name, row_index(wrong.argmax(), row_shape), f"is {value}; {rule}{hint}")
    return numbers


def read_weights(sample_weight: Any, row_shape: tuple[int, ...], keep: Array | None) -> Array | None:
    if sample_weight is None:
        return None
    rule = "a weight must be finite and non-negative"
    return read_numbers(sample_weight, "sample_weight", row_shape, keep, 0, sys.float_info.max, rule)


def check_total_weight(total: float) -> None:
    if total == 0:
        raise ValueError(NO_ROWS)
    if total > sys.float_info.max:
        raise OptionValueError(Option("sample_weight"), " adds up to more than float64 can hold; scale it down")

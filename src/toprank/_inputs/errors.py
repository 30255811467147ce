"""The error that names a place in the input."""

from typing import Any, Self

import numpy as np

SEVERAL = "for several labels in a row, use evaluate_multilabel"
SWAPPED = "the arguments may be swapped: scores come first, then y_true"


class RowError(ValueError):
    """A bad value in one row of an argument.

    `row` is the row's index, as a tuple with an entry for each axis but the class axis.
    """

    def __init__(self, argument: str, row: tuple[int, ...], problem: str, column: int | None = None) -> None:
        super().__init__(argument, row, problem, column)
        self.argument, self.row, self.problem, self.column = argument, row, problem, column

    def __str__(self) -> str:
        row = self.row[0] if len(self.row) == 1 else self.row
        column = "" if self.column is None else f", column {self.column}"
        return f"{self.argument} at row {row}{column} {self.problem}"

    def shifted(self, *origin: int) -> Self:
        """The same error, for a batch whose first row has index `origin` in a larger array."""
        row = tuple(index + (origin[axis] if axis < len(origin) else 0) for axis, index in enumerate(self.row))
        return type(self)(self.argument, row, self.problem, self.column)


def row_index(number: int | np.integer[Any], row_shape: tuple[int, ...]) -> tuple[int, ...]:
    """The index of a row that is numbered in C order."""
    return tuple(int(index) for index in np.unravel_index(number, row_shape or (1,)))

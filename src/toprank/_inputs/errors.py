"""Errors that carry the names of options as data, so that a front end can spell them in its own way."""

from collections.abc import Callable
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np


class Option(NamedTuple):
    """Stands in an error's message for an argument, an option or a call, with the value that it should have."""

    name: str
    value: Any = None

    def __str__(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value!r}"


Wording: TypeAlias = tuple[str | Option, ...]
Spell: TypeAlias = Callable[[Option], str]

SCORES, Y_TRUE, Y_PRED = Option("scores"), Option("y_true"), Option("y_pred")
CLASSES, CLASS_NAMES, N_CLASSES = Option("classes"), Option("class_names"), Option("n_classes")
IGNORE_INDEX, WHERE = Option("ignore_index"), Option("where")

SEVERAL: Wording = ("for several labels in a row, use ", Option("evaluate_multilabel"))
SWAPPED: Wording = (SCORES, " and ", Y_TRUE, " may be swapped")
TO_DROP: Wording = ("To drop such rows, use ", IGNORE_INDEX, " or ", WHERE)


class OptionError(Exception):
    """The base of the errors that mention an `Option`. Each is a `ValueError` or a `TypeError` too.

    >>> error = OptionError("pass ", Option("nan_policy", "last"))
    >>> str(error), error.describe(lambda option: option.name.upper())
    ("pass nan_policy='last'", 'pass NAN_POLICY')
    """

    def describe(self, spell: Spell = str) -> str:
        """The message.

        Parameters
        ----------
        spell : callable
            Gives the words for each `Option`. By default they are Python's.
        """
        return spelled(self.args, spell)

    def __str__(self) -> str:
        return self.describe()


class OptionValueError(OptionError, ValueError):
    """A `ValueError` that mentions an `Option`."""


class OptionTypeError(OptionError, TypeError):
    """A `TypeError` that mentions an `Option`."""


class RowError(OptionValueError):
    """A bad value in one row of an argument.

    Parameters
    ----------
    argument : str
        The argument's name.
    row : tuple of int
        The row's index, with an entry for each axis but the class axis.
    problem : str, or tuple of str and Option
        What is wrong with the value.
    column : int, optional
        The value's place along the class axis.
    """

    def __init__(self, argument: str, row: tuple[int, ...], problem: str | Wording, column: int | None = None) -> None:
        super().__init__(argument, row, problem, column)
        self.argument, self.row, self.column = argument, row, column
        self.wording: Wording = (problem,) if isinstance(problem, str) else problem
        self.problem = self.describe_problem()

    def describe(self, spell: Spell = str) -> str:
        row = self.row[0] if len(self.row) == 1 else self.row
        column = "" if self.column is None else f", column {self.column}"
        return f"{spell(Option(self.argument))} at row {row}{column} {self.describe_problem(spell)}"

    def describe_problem(self, spell: Spell = str) -> str:
        """What is wrong with the value, without its place.

        Parameters
        ----------
        spell : callable
            Gives the words for each `Option`. By default they are Python's.
        """
        return spelled(self.wording, spell)

    def shifted(self, *origin: int) -> Self:
        """The same error, for a batch's place in a larger array.

        Parameters
        ----------
        *origin : int
            The index of the batch's first row in that array.
        """
        row = tuple(index + (origin[axis] if axis < len(origin) else 0) for axis, index in enumerate(self.row))
        return type(self)(self.argument, row, self.wording, self.column)


def spelled(wording: Wording, spell: Spell) -> str:
    return "".join(spell(part) if isinstance(part, Option) else part for part in wording)


def row_index(number: int | np.integer[Any], row_shape: tuple[int, ...]) -> tuple[int, ...]:
    """The index of a row that is numbered in C order."""
    return tuple(int(index) for index in np.unravel_index(number, row_shape or (1,)))

"""Frames are read by position, but only while their names do not contradict that."""

import itertools
import re
from collections.abc import Mapping
from typing import Any

from toprank._inputs.errors import Option, OptionValueError
from toprank._inputs.exact import plain
from toprank._inputs.frames import axis_names, is_tabular
from toprank._inputs.kinds import is_a

# The types seen to have no names, which tell the usual arguments apart in one step.
_nameless: set[type] = set()
_WHOLE_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,19})(\.0)?")


def has_names(arguments: Mapping[str, Any]) -> bool:
    values = arguments.values()
    if _nameless.issuperset(map(type, values)):
        return False
    _nameless.update(type(value) for value in values if not is_tabular(value))
    return any(map(is_tabular, values))


def rows_and_classes(value: Any, axis: Any) -> tuple[Any, Any]:
    """The names of an argument's rows and of its classes, each None where it has none."""
    names = axis_names(value) if is_tabular(value) else ()
    if len(names) == 2 and value.shape[1] != 1:
        return (names[1], names[0]) if axis in (0, -2) else (names[0], names[1])
    return names[0] if names else None, None


def index_of_rows(argument: Any, row_shape: tuple[int, ...], axis: Any) -> Any:
    """The pandas index that an argument has for the rows' first axis, or None."""
    # Where the rows have two axes, a frame holds labels, and neither of its axes is that of the classes.
    names, _ = rows_and_classes(argument, axis if len(row_shape) == 1 else -1)
    return names if is_a(names, "pandas", "Index") and names.shape == row_shape[:1] else None


def check_same_names(arguments: Mapping[str, Any], axis: Any = -1) -> None:
    """Refuses arguments that name the same classes, or the same rows, in different orders.

    The keys are what the error calls them, and `axis` is a frame's class axis.
    """
    if not has_names(arguments):
        return
    named = [(Option(argument), *rows_and_classes(value, axis)) for argument, value in arguments.items()]
    for (one, rows, classes), (other, other_rows, other_classes) in itertools.combinations(named, 2):
        check_class_order(one, classes, other, other_classes)
        check_row_order(one, rows, other, other_rows)


def check_row_order(one: str | Option, names: Any, other: str | Option, other_names: Any) -> None:
    if is_reordered(names, other_names):
        raise OptionValueError(
            *(one, " and ", other, " have the same index in different orders, but rows are paired by position; "),
            "reorder one with .loc[other.index], or pass .to_numpy() if the positions are right",
        )


def check_class_order(one: str | Option, names: Any, other: str | Option, other_names: Any) -> None:
    """Refuses two lists of the classes that put a name in different places."""
    if names is None or other_names is None or len(names) != len(other_names):
        return
    first, second = as_list(names), as_list(other_names)
    if first == second:
        return
    first, second = list(map(comparable, first)), list(map(comparable, second))
    places = {name: place for place, name in enumerate(second)}
    # Numbers that only overlap, as 0 to 2 and 1 to 3 do, are two ways to count the same columns.
    are_same = places.keys() == set(first)
    for place, name in enumerate(first):
        if name in places and name != second[place] and (are_same or isinstance(name, str)):
            raise OptionValueError(
                *(f"the class {name!r} is at position {place} in ", one, f" but at {places[name]} in ", other),
                "; put the columns in one order, as frame[names] does",
            )


def is_reordered(one: Any, other: Any) -> bool:
    """Whether two lists of the rows' names hold the same values in different orders."""
    if one is None or other is None or len(one) != len(other):
        return False
    are_indexes = is_a(one, "pandas", "Index") and is_a(other, "pandas", "Index")
    if are_indexes and (one.equals(other) or one.nlevels != other.nlevels or not one.isin(other).all()):
        return False
    first, second = list(map(comparable, as_list(one))), list(map(comparable, as_list(other)))
    return first != second and set(first) == set(second)


def as_list(names: Any) -> list[Any]:
    return list(names.tolist() if hasattr(names, "tolist") else names)


def comparable(name: Any) -> Any:
    """A header read from a file holds numbers as text, and a missing name is NaN, which does not equal itself."""
    if isinstance(name, str):
        return int(name.removesuffix(".0")) if _WHOLE_NUMBER.fullmatch(name) else str(name)
    name = plain(name)
    if isinstance(name, float) and name.is_integer():
        return int(name)
    return name if (name == name) is True else None

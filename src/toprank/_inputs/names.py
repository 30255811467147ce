"""Frames are read by position, but only while their names do not contradict that."""

import itertools
import re
from collections.abc import Mapping, Sequence
from typing import Any

from toprank._inputs.errors import Option, OptionValueError
from toprank._inputs.frames import axis_names
from toprank._inputs.kinds import is_a

_WHOLE_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,19})(\.0)?")


def check_same_names(arguments: Mapping[str, Any], axis: Any = -1) -> None:
    """Refuses arguments that name the same classes, or the same rows, in different orders.

    The keys are what the error calls them, and `axis` is a frame's class axis.
    """
    classes, rows = {}, {}
    for argument, value in arguments.items():
        names = axis_names(value)
        if len(names) == 2 and value.shape[1] != 1:
            rows[argument], classes[argument] = names[::-1] if axis in (0, -2) else names
        elif names:
            rows[argument] = names[0]
    for one, other in itertools.combinations(classes, 2):
        check_class_order(Option(one), classes[one], Option(other), classes[other])
    for one, other in itertools.combinations(rows, 2):
        if is_reordered(rows[one], rows[other]):
            raise OptionValueError(
                *(Option(one), " and ", Option(other), " have the same index in different orders, but rows are paired"),
                " by position; reorder one with .loc[other.index], or pass .to_numpy() if the positions are right",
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
    if is_a(one, "pandas", "Index") and is_a(other, "pandas", "Index"):
        if one.equals(other) or one.nlevels != other.nlevels or not one.isin(other).all():
            return False
    first, second = as_list(one), as_list(other)
    return first != second and set(first) == set(second)


def as_list(names: Any) -> Sequence[Any]:
    return list(names.tolist() if hasattr(names, "tolist") else names)


def comparable(name: Any) -> Any:
    """A header read from a file holds numbers as text, and a missing name is NaN, which does not equal itself."""
    if isinstance(name, str):
        return int(name.removesuffix(".0")) if _WHOLE_NUMBER.fullmatch(name) else str(name)
    return name if (name == name) is True else None

"""What a frame's column names say about the classes, in one batch and over several."""

import itertools
from collections.abc import Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from toprank._inputs.errors import CLASS_NAMES, CLASSES, SCORES, Option, OptionValueError
from toprank._inputs.frames import axis_names, column_at, integers_among_floats, is_frame
from toprank._inputs.labels import LabelReader, numbers_or_nan
from toprank._inputs.libraries import Array, is_sparse, needs_blocks, to_numpy
from toprank._inputs.names import as_list, check_class_order, check_same_names, comparable, has_names, rows_and_classes
from toprank._inputs.ragged import is_collection, open_ragged


class ColumnNames(NamedTuple):
    seen: tuple[list[Any], ...] = ()  # each different list of names, none of which contradicts another
    reader: LabelReader | None = None  # where text labels made the names the classes

    def plus(self, later: "ColumnNames") -> "ColumnNames":
        if not later.seen:
            return self
        new = [names for names in later.seen if names not in self.seen]
        for before, now in itertools.product(self.seen, new):
            check_class_order("these columns", now, "those of earlier batches", before)
        if self.reader and later.reader and self.reader.listed() != later.reader.listed():
            raise ValueError("these columns name other classes than those of earlier batches; give all the same ones")
        return ColumnNames((*self.seen, *new), self.reader or later.reader)


NO_NAMES = ColumnNames()


def read_column_names(
    arguments: Mapping[str, Any], reader: LabelReader, axis: Any, class_names: Array | None = None
) -> ColumnNames:
    """Checks all the names in one call: on `scores` and `y_true`, or on `y_pred` and multi-label `y_true`.

    A ranking has `relevance` in place of `y_true`.
    """
    if not has_names(arguments):
        return NO_NAMES
    check_same_names(arguments, axis)
    named = named_classes(arguments, axis)
    for argument, names in named.items():
        check_class_order(Option(argument), names, CLASSES, reader.listed())
        if not are_positions(names):
            check_class_order(Option(argument), names, CLASS_NAMES, class_names)
    matrix = "scores" if "scores" in arguments else truth_in(arguments)
    if matrix not in named:
        return ColumnNames(tuple(named.values()))
    labels = labels_in(arguments) if matrix == "scores" else open_ragged(arguments["y_pred"], "y_pred")
    if matrix == "scores" and is_frame(arguments["scores"]):
        refuse_stray_columns(arguments["scores"], named["scores"], arguments[truth_in(arguments)], labels, axis)
    are_classes = reader.classes is None and labels is not None and labels_are_names(labels, named[matrix], matrix)
    return ColumnNames(tuple(named.values()), LabelReader(named[matrix], reader.ignore_index) if are_classes else None)


def truth_in(arguments: Mapping[str, Any]) -> str:
    return "relevance" if "relevance" in arguments else "y_true"


def named_classes(arguments: Mapping[str, Any], axis: Any) -> dict[str, list[Any]]:
    """The names along the class axis, for each argument that has some."""
    scores, y_true = arguments.get("scores"), arguments[truth_in(arguments)]
    named = {"scores": rows_and_classes(scores, axis)[1]}
    if len(axis_names(scores)) == 1 and (isinstance(y_true, str | Set | Mapping) or not np.iterable(y_true)):
        named["scores"] = axis_names(scores)[0]  # a Series that is one row
    if len(getattr(scores, "shape", ())) <= 2:  # beside more axes, a frame holds labels, not one-hot rows
        named[truth_in(arguments)] = rows_and_classes(y_true, axis)[1]
    return {argument: as_list(names) for argument, names in named.items() if names is not None and len(names) > 1}


def labels_in(arguments: Mapping[str, Any]) -> Array | None:
    """A label or a set for each row; None for a matrix of 0 and 1."""
    name = truth_in(arguments)
    if is_sparse(y_true := arguments[name]):
        return None
    opened = y_true if needs_blocks(y_true) else open_ragged(y_true, name)
    return None if tuple(opened.shape) == arguments["scores"].shape else to_numpy(opened, name)


def are_positions(names: list[Any]) -> bool:
    return all(comparable(name) == place for place, name in enumerate(names))


def labels_are_names(labels: Array, names: list[Any], argument: str) -> bool:
    """Text labels are names and numbers are positions, unless the names are other numbers: that is refused."""
    rows = labels.flat if labels.dtype.kind in "OUT" else ()
    collections = (row if is_collection(row) or isinstance(row, Mapping) else (row,) for row in rows)
    if any(isinstance(label, str) for label in itertools.chain.from_iterable(collections)):
        return any(isinstance(name, str) for name in names)
    if not are_positions(names) and all(isinstance(comparable(name), int) for name in names):
        raise OptionValueError(
            *("the columns of ", Option(argument), f" are named {', '.join(map(str, names[:3]))}"),
            f"{', ...' * (len(names) > 3)}, so an integer label could be a name or a position. For names, pass ",
            "classes=frame.columns, as integers; for positions, pass frame.to_numpy()",
        )
    return False


def refuse_stray_columns(frame: Any, names: list[Any], y_true: Any, labels: Array | None, axis: Any) -> None:
    """The labels or the row numbers, left among the scores, would count as one more class."""
    row_names, is_transposed = rows_and_classes(frame, axis)[0], axis in (0, -2)
    is_column = is_frame(y_true) and labels is not None
    own_names = as_list(axis_names(y_true)[1]) if is_column else [getattr(y_true, "name", None)]
    suspects = [place for place, name in enumerate(names) if name in own_names]
    for place in suspects + ([] if is_transposed else integers_among_floats(frame)):
        column = to_numpy(frame, "scores")[place] if is_transposed else to_numpy(column_at(frame, place), "scores")
        numbers = np.arange(len(column))
        for what, others in (("labels", [labels]), ("row numbers", [numbers, numbers + 1, row_names])):
            if any(other is not None and holds_the_same(column, np.ravel(other)) for other in others):
                raise OptionValueError(
                    *(f"the column {names[place]!r} of ", SCORES, f" holds the {what}, and would count as a class"),
                    "; drop it, or pass frame.to_numpy() if it does hold scores",
                )


def holds_the_same(column: Array, other: Array) -> bool:
    column, other = (numbers_or_nan(array) if array.dtype.hasobject else array for array in (column, other))
    are_numbers = column.dtype.kind in "biuf" and other.dtype.kind in "biuf"
    return are_numbers and column.size > 0 and np.array_equal(column, other, equal_nan=True)

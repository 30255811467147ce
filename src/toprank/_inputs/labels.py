"""Labels, as the columns that they stand for."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from toprank._inputs.classes import UNKNOWN, Classes, look_up
from toprank._inputs.errors import (
    CLASS_NAMES,
    CLASSES,
    IGNORE_INDEX,
    SEVERAL,
    SWAPPED,
    TO_DROP,
    WHERE,
    Option,
    OptionTypeError,
    OptionValueError,
    RowError,
    Wording,
    row_index,
)
from toprank._inputs.exact import EXACT_IN_FLOAT64, plain
from toprank._inputs.libraries import Array
from toprank._inputs.options import check_integer


class LabelReader:
    """How a call's labels are to be read: as column indices or through `classes`, and which one to ignore."""

    __slots__ = ("classes", "ignore_index")

    def __init__(self, classes: Any, ignore_index: Any) -> None:
        self.classes = None if classes is None else Classes(classes)
        self.ignore_index = check_ignore_index(ignore_index)
        # Text may yet find its classes in a frame's column names.
        if ignore_index is not None and classes is None and not isinstance(self.ignore_index, str):
            check_integer("ignore_index", self.ignore_index)

    def listed(self) -> list[Any] | None:
        return None if self.classes is None else self.classes.labels.tolist()

    def check_width(self, n_classes: int) -> None:
        if self.classes is not None and len(self.classes) != n_classes:
            raise OptionValueError(
                CLASSES,
                f" has {len(self.classes):,} entries, but there are {n_classes:,} classes; "
                "list one for each column, in order",
            )

    def columns(self, labels: Array, n_classes: int, name: str) -> Array:
        """Flat labels as contiguous int64, in which those that are no class lie outside 0 to `n_classes` - 1."""
        if self.classes is not None:
            return self.classes.columns_of(labels)
        if isinstance(self.ignore_index, str):
            check_integer("ignore_index", self.ignore_index)
        if labels.dtype == np.int64 and labels.flags.c_contiguous and labels.flags.aligned:
            return labels
        if np.can_cast(labels.dtype, np.int64):
            return labels.astype(np.int64)
        if labels.dtype.kind == "u":
            return np.minimum(labels, n_classes, dtype=np.uint64).view(np.int64)
        if labels.dtype.hasobject:
            labels = numbers_or_nan(labels)
        if not np.can_cast(labels.dtype, np.float64):
            return np.full(len(labels), UNKNOWN)
        if not holds_integers_up_to(labels.dtype, n_classes - 1):
            raise OptionTypeError(
                Option(name), f" has dtype {labels.dtype}, which cannot hold all {n_classes:,} classes; use integers"
            )
        with np.errstate(invalid="ignore"):
            columns = labels.astype(np.int64)
            columns[columns != labels] = UNKNOWN
        return columns

    def why_unknown(self, label: Any, n_classes: int) -> Wording:
        label = plain(label)
        if label is None:
            return ("is None, a missing value",)
        if self.classes is not None:
            is_index = isinstance(label, int) and isinstance(plain(self.classes.labels[0]), str)
            cure = ("; if labels are column indices, give the names as ", CLASS_NAMES) if is_index else ()
            return f"is {label!r}, which is not one of the classes", *cure
        if np.iterable(label) and not isinstance(label, str | bytes):
            return f"is a {type(label).__name__}; ", *SEVERAL
        if isinstance(label, str | bytes):
            return f"is {label!r}, which is not a column index; list the columns' classes, in order, in ", CLASSES
        counts_from_1 = isinstance(label, int | float) and label == n_classes
        hint = "; if the labels count from 1, subtract 1" if counts_from_1 else ""
        return (f"is {label!r}, but the {n_classes:,} classes are numbered 0 to {n_classes - 1}{hint}",)


class IndexReader(LabelReader):
    """For a call that has no `classes`."""

    def __init__(self) -> None:
        super().__init__(None, None)

    def why_unknown(self, label: Any, n_classes: int) -> Wording:
        if isinstance(label, str | bytes):
            return (f"is {plain(label)!r}, but this call takes column indices alone",)
        return super().why_unknown(label, n_classes)


class Labels:
    """Each row's label, flat: `raw` as it was given, and `columns` as an index. `keep` marks the rows to judge."""

    __slots__ = ("columns", "keep", "n_classes", "raw", "reader", "row_shape")

    def __init__(self, labels: Array, where: Array | None, n_classes: int, reader: LabelReader) -> None:
        reader.check_width(n_classes)
        self.row_shape, self.raw, self.n_classes, self.reader = labels.shape, labels.reshape(-1), n_classes, reader
        self.keep = kept_rows(self.raw, reader.ignore_index, where)
        self.columns = reader.columns(self.raw, n_classes, "y_true")

    def wrong_rows(self) -> Array:
        wrong = (self.columns < 0) | (self.columns >= self.n_classes)
        return wrong if self.keep is None else wrong & self.keep

    def label_error(self) -> RowError:
        row = self.wrong_rows().argmax()
        label = plain(self.raw[row])
        hint = ("; ", *SWAPPED) if isinstance(label, float) and label % 1 > 0 else ()
        problem = (*self.reader.why_unknown(label, self.n_classes), *hint, ". ", *TO_DROP)
        return RowError("y_true", row_index(row, self.row_shape), problem)


def check_ignore_index(ignore_index: Any) -> Hashable:
    label: Hashable = plain(ignore_index)
    if label is None or type(label) is int:
        return label
    if np.iterable(label) and not isinstance(label, str | bytes):
        raise TypeError(f"ignore_index must be one label, not {label!r}; to drop several, use where=")
    is_itself = label == label
    if not isinstance(is_itself, bool | np.bool_) or not is_itself:
        raise OptionValueError(
            IGNORE_INDEX, f" is {label!r}, which no label can equal; to drop missing labels, use ", WHERE
        )
    return int(label) if isinstance(label, float) and label.is_integer() else label


def numbers_or_nan(objects: Array) -> Array:
    numbers = (one if type(one) is int else plain(one) for one in objects.tolist())
    return np.array(
        [one if isinstance(one, (int, float)) and abs(one) <= EXACT_IN_FLOAT64 else np.nan for one in numbers], float
    )


def kept_rows(labels: Array, ignore_index: Hashable, where: Array | None) -> Array | None:
    """Which of some flat labels' rows are judged; None stands for all."""
    if ignore_index is None:
        return where
    keep = ~equals(labels, ignore_index)
    return keep if where is None else keep & where


def equals(labels: Array, label: Hashable) -> Array:
    if labels.dtype.hasobject:
        return look_up(labels, {label: 1}, 0).astype(bool)
    if labels.dtype.kind in "fV" and isinstance(label, int | float):
        # In a narrow dtype, the label would be rounded to one of its neighbours.
        return np.asarray(labels == np.float64(label))
    return np.asarray(labels == label, bool)


def holds_integers_up_to(dtype: np.dtype[Any], highest: int) -> bool:
    last_two = np.array([highest - 1, highest])
    with np.errstate(over="ignore"):
        return bool((last_two.astype(dtype).astype(np.float64) == last_two).all())

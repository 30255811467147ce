"""A set of labels for each row: from a matrix, dense or sparse, or from each row's own collection."""

import functools
import math
from collections.abc import Callable, Iterator, Mapping, Set
from typing import Any, NamedTuple

import numpy as np

from toprank._inputs.errors import SCORES, SWAPPED, Y_TRUE, Option, OptionValueError, RowError, Wording, row_index
from toprank._inputs.exact import plain
from toprank._inputs.labels import LabelReader, equals
from toprank._inputs.libraries import Array, is_sparse, needs_blocks, to_numpy
from toprank._inputs.options import check_integer
from toprank._inputs.predictions import EMPTY
from toprank._inputs.ragged import is_collection, members_of, open_ragged
from toprank._inputs.scores import Block, BlockedArray, class_axis_back, class_axis_last
from toprank._inputs.sparse import as_csr, refuse_repeats, rows_of

Shape = tuple[int, ...]
Members = tuple[Array, Array | None]  # sorted cells, and their grades if they have any
_SETS = "to list each row's labels, pass sets or a sparse matrix"


class LabelSets:
    """The judged rows' labels, in order of row and then column. `starts` says where each row's begin."""

    def __init__(self, cells: Array, n_rows: int, n_classes: int, values: Array | None = None) -> None:
        """`cells` holds row * n_classes + column, sorted, and `values` their float64 grades, unless all are 1."""
        self.values = values
        self.cells, self.rows, self.n_rows, self.n_classes = cells, cells // n_classes, n_rows, n_classes
        self.columns = self.rows * -n_classes
        self.columns += cells
        self.starts = np.concatenate([[0], np.cumsum(np.bincount(self.rows, minlength=n_rows))])

    def holds(self, cells: Array) -> Array:
        """Whether each of some cells is a member."""
        if not len(self.cells):
            return np.zeros(len(cells), bool)
        return np.asarray(self.cells.take(self.cells.searchsorted(cells), mode="clip") == cells)

    def without(self, columns: Array) -> "LabelSets":
        """Less one column of each row."""
        is_other = self.columns != columns.take(self.rows)
        return self if is_other.all() else LabelSets(self.cells[is_other], self.n_rows, self.n_classes)

    def within(self, block: Block) -> "LabelSets":
        """The members in a block, whose rows and columns then count from 0."""
        origins = block.row_numbers() * self.n_classes + block.columns.start
        width = block.columns.stop - block.columns.start
        firsts = self.cells.searchsorted(origins)
        lengths = self.cells.searchsorted(origins + width) - firsts
        members = np.arange(lengths.sum()) + (firsts - (lengths.cumsum() - lengths)).repeat(lengths)
        shifts = origins - np.arange(len(origins)) * width
        return LabelSets(self.cells[members] - shifts.repeat(lengths), len(origins), width)


class Role(NamedTuple):
    """What differs between the arguments that hold label sets."""

    name: str
    may_repeat: bool
    is_wrong: Callable[[Array], Array]  # of a matrix's values other than 0
    why_wrong: Callable[[Any], Wording]
    has_grades: bool = False


def why_not_truth(value: Any) -> Wording:
    return f"is {value}, not 0 or 1; ", *(SWAPPED if np.isreal(value) and value.real % 1 else (_SETS,))


TRUTH = Role("y_true", may_repeat=False, is_wrong=lambda values: values != 1, why_wrong=why_not_truth)
EXCLUSIONS = Role(
    "exclude",
    may_repeat=True,
    is_wrong=np.isnan,
    why_wrong=lambda _: ("is NaN; a matrix needs 0 where a column is not excluded",),
)
RELEVANCE = Role(
    "relevance",
    may_repeat=False,
    is_wrong=lambda grades: ~np.isfinite(grades) | (grades < 0) | np.iscomplexobj(grades),
    why_wrong=lambda grade: (f"is {grade}, but a grade must be finite and not negative; 0 is for not relevant",),
    has_grades=True,
)


class GivenLabels:
    """An argument that holds label sets, opened. Its form shows only beside the scores' shape, in `read`."""

    def __init__(self, value: Any, axis: int, role: Role = TRUTH) -> None:
        self.axis, self.role, self.name = axis, role, role.name
        self.source: Any = value if is_sparse(value) or needs_blocks(value) else open_ragged(value, role.name)
        self.shape: Shape = tuple(self.source.shape)
        self.holds_collections = isinstance(self.source, np.ndarray) and (
            self.source.dtype.hasobject and any(map(self._is_row, self.source.flat))
        )

    def _is_row(self, value: Any) -> bool:
        return is_collection(value) or (self.role.has_grades and isinstance(value, Mapping))

    def layout(self, n_listed_axes: int) -> tuple[Shape, int | None]:
        """Beside predictions with so many axes: the rows' shape and, if this could be a matrix, its width."""
        n_axes = len(self.shape)
        if self.holds_collections or (not is_sparse(self.source) and n_axes < max(n_listed_axes, 2)):
            return self.shape, None
        shape = class_axis_last(self.shape, check_integer("axis", self.axis, -n_axes, n_axes - 1) % n_axes)
        return shape[:-1], None if self._holds_labels() or self._could_be_ids() else shape[-1]

    def read(self, shape: Shape, keep: Array | None, reader: LabelReader) -> LabelSets:
        """`shape` is that of the rows, and then the number of classes."""
        row_shape, n_classes = shape[:-1], shape[-1]
        axis = check_integer("axis", self.axis, -len(shape), len(shape) - 1) % len(shape)
        if self.holds_collections and self.shape == row_shape:
            cells, grades = self._from_collections(shape, keep, reader)
        elif self._is_matrix(shape, axis):
            cells, grades = self._from_matrix(shape, keep)
        else:
            cells, grades = self._from_ids(self._id_rows(shape, axis), shape, keep, reader)
        grades = None if grades is None or (grades == 1).all() else grades.astype(np.float64)
        return LabelSets(cells, math.prod(row_shape), max(n_classes, 1), grades)

    def _holds_labels(self) -> bool:
        """Whether it holds what no matrix can, such as text."""
        array = self.source
        return isinstance(array, np.ndarray) and array.dtype.kind in "OSUTMm" and not holds_numbers(array)

    def _could_be_ids(self) -> bool:
        """Whether what could be a matrix of grades could as well be lists of labels, in which none repeats."""
        array = self.source
        if not (self.role.has_grades and isinstance(array, np.ndarray) and array.dtype.kind in "iu" and array.size):
            return False
        lists = np.moveaxis(array, self.axis, -1)
        # The first row nearly always settles it.
        may_be_lists = not any(map(repeats_a_label, (lists[(0,) * (lists.ndim - 1)], lists)))
        return may_be_lists and not is_zeros_and_ones(lists)

    def _is_matrix(self, shape: Shape, axis: int) -> bool:
        is_one_sparse_row = is_sparse(self.source) and len(shape) == 1 and self.shape == (1, *shape)
        if self._holds_labels() or (self.shape != class_axis_back(shape, axis) and not is_one_sparse_row):
            return False
        if len(shape) == 1 and self.role is TRUTH:
            raise OptionValueError(
                *(SCORES, " and ", Y_TRUE, " have one axis, which could be one label's rows or one row's labels; "),
                f"give them shape ({shape[0]}, 1) for one label, or (1, {shape[0]}) for one row",
            )
        return True

    def _shape_error(self, problem: str, shape: Shape, axis: int) -> ValueError:
        cell = "a grade" if self.role.has_grades else "a 0 or 1"
        advice = "build it with shape=, or resize it" if is_sparse(self.source) else _SETS
        return OptionValueError(
            Option(self.name),
            f" has shape {self.shape}{problem}, but needs a set for each row, shape {shape[:-1]}, "
            f"or {cell} for each row and class, shape {class_axis_back(shape, axis)}; {advice}",
        )

    def _id_rows(self, shape: Shape, axis: int) -> Array:
        """An array of labels with a line for each row, unless it could be a matrix of the wrong shape."""
        row_shape, refusal = shape[:-1], functools.partial(self._shape_error, shape=shape, axis=axis)
        # A row's labels lie along `axis`, as top_k gives them, or along the last axis, as in a list for each row.
        axes = {axis, len(row_shape)} if len(self.shape) == len(shape) else set()
        fitting = [one for one in axes if class_axis_last(self.shape, one)[:-1] == row_shape]
        # Beside a single class, a value for each row could be that class's column.
        is_one_each = self.shape == row_shape and (shape[-1] > 1 or 0 in row_shape)
        if is_sparse(self.source) or self.holds_collections or not (fitting or is_one_each):
            raise refusal("")
        if len(fitting) > 1 and self.shape[-1] > 1:
            raise refusal(", in which a row's labels could lie along either of two axes")
        ids = to_numpy(self.source, self.name)
        ids = np.moveaxis(ids, fitting[0], -1) if fitting else ids[..., None]
        if ids.dtype == bool and ids.size:
            raise refusal(" and holds booleans")
        if ids.shape[-1] > 1 and ids.size and not self._holds_labels() and is_zeros_and_ones(ids):
            raise refusal(" and holds only 0 and 1")
        return ids.reshape(math.prod(row_shape), ids.shape[-1])

    def _from_ids(self, ids: Array, shape: Shape, keep: Array | None, reader: LabelReader) -> Members:
        rows = np.arange(len(ids)) if keep is None else np.flatnonzero(keep)
        labels = (ids if keep is None else ids[rows]).reshape(-1)
        return self._from_members(rows.repeat(ids.shape[1]), labels, shape, reader, may_be_padded=True)

    def _from_collections(self, shape: Shape, keep: Array | None, reader: LabelReader) -> Members:
        rows = np.arange(self.source.size) if keep is None else np.flatnonzero(keep)
        collections = self.source.reshape(-1)[rows].tolist()
        by_type = dict(zip(map(type, collections), collections, strict=True))
        if not all(map(self._is_row, by_type.values())):
            place, other = next(pair for pair in enumerate(collections) if not self._is_row(pair[1]))
            problem = f"is a {type(other).__name__}, where a set or a list of labels is needed; for none, pass set()"
            raise RowError(self.name, row_index(rows[place], shape[:-1]), problem)
        are_sets = all(issubclass(kind, Set | Mapping) for kind in by_type)
        labels = members_of(collections, self.name)
        if labels.dtype == bool and not are_sets:
            raise self._shape_error(" and holds lists of booleans", shape, self.axis % len(shape))
        rows = rows.repeat(np.fromiter(map(len, collections), np.int64, len(collections)))
        if any(issubclass(kind, Mapping) for kind in by_type):
            grades = self._grades_in(collections, rows, labels, shape)
            return self._from_members(rows, labels, shape, reader, may_be_padded=not are_sets, grades=grades)
        # A set of tensors can hold one label twice.
        return self._from_members(rows, labels, shape, reader, may_be_padded=not are_sets, may_repeat=are_sets)

    def _grades_in(self, collections: list[Any], rows: Array, labels: Array, shape: Shape) -> Array:
        """The grade of each of the collections' `labels`: a dict's value, or else 1."""
        given = members_of(
            [one.values() if isinstance(one, Mapping) else [1] * len(one) for one in collections], self.name
        )
        grades = given
        if given.dtype.hasobject:
            grades = np.array([grade if isinstance(grade, int | float) else np.nan for grade in given], np.float64)
        if (wrong := self.role.is_wrong(grades)).any():
            at = wrong.argmax()
            problem = (f"has a grade for {plain(labels[at])!r} that ", *self.role.why_wrong(repr(plain(given[at]))))
            raise RowError(self.name, row_index(rows[at], shape[:-1]), problem)
        return grades

    def _from_members(
        self,
        rows: Array,
        labels: Array,
        shape: Shape,
        reader: LabelReader,
        *,
        may_be_padded: bool,
        may_repeat: bool = False,
        grades: Array | None = None,
    ) -> Members:
        n_classes = shape[-1]
        columns = reader.columns(labels, n_classes, self.name)
        is_known = columns.view(np.uint64) < n_classes
        if not is_known.all():
            wrong = ~(is_known | equals(labels, EMPTY)) if may_be_padded else ~is_known
            if wrong.any():
                problem = ("has a label that ", *reader.why_unknown(labels[wrong.argmax()], n_classes))
                raise RowError(self.name, row_index(rows[wrong.argmax()], shape[:-1]), problem)
            rows, columns = rows[is_known], columns[is_known]
            grades = None if grades is None else grades[is_known]
        cells = rows * n_classes
        cells += columns
        grades = None if grades is None else grades[cells.argsort()]
        cells.sort()
        if not (may_repeat or self.role.may_repeat) and (repeats := cells[1:] == cells[:-1]).any():
            row, column = divmod(int(cells[repeats.argmax()]), n_classes)
            label = column if reader.classes is None else plain(reader.classes.labels[column])
            problem = (f"lists {label!r} more than once; pad with -1, or pass sets",)
            raise RowError(self.name, row_index(row, shape[:-1]), problem)
        return (distinct(cells), None) if grades is None else (cells[grades > 0], grades[grades > 0])

    def _from_matrix(self, shape: Shape, keep: Array | None) -> Members:
        pieces = [self._sparse_piece(shape)] if is_sparse(self.source) else self._dense_pieces()
        checked = [self._checked(*piece, shape, keep) for piece in pieces]
        if len(checked) == 1:
            return checked[0]
        cells = np.concatenate([np.empty(0, np.int64), *(cells for cells, _ in checked)])
        grades = [grades for _, grades in checked if grades is not None]
        return np.sort(cells, kind="stable"), np.concatenate(grades)[cells.argsort(kind="stable")] if grades else None

    def _sparse_piece(self, shape: Shape) -> tuple[Array, Array]:
        """The cells that hold something other than 0, and their values."""
        axis = self.axis if len(shape) > 1 else -1
        matrix = as_csr(self.source, axis, self.name, self.role.may_repeat)
        if not matrix.has_sorted_indices:
            matrix = matrix.sorted_indices()
        cells, values = rows_of(matrix) * matrix.shape[1] + matrix.indices, matrix.data
        if not self.role.may_repeat:
            refuse_repeats(cells, matrix.shape[1], 0, self.name)
        return (cells, values) if values.all() else (cells[values != 0], values[values != 0])

    def _dense_pieces(self) -> Iterator[tuple[Array, Array]]:
        matrix = BlockedArray(self.source, self.axis, self.name)
        for block in matrix.blocks():
            flat, width = block.scores.reshape(-1), block.scores.shape[-1]
            places = nonzero_places(flat)
            values, origin = flat[places], block.first_row * matrix.shape[-1]
            if block.scores.shape[1:] == matrix.shape[1:] and width == matrix.shape[-1]:
                yield np.add(places, origin, out=places), values
            else:
                rows, columns = np.divmod(places, width)
                yield block.row_numbers()[rows] * matrix.shape[-1] + (block.columns.start + columns), values

    def _checked(self, cells: Array, values: Array, shape: Shape, keep: Array | None) -> Members:
        """The judged rows' cells, of some that hold something other than 0."""
        if keep is not None:
            kept = keep[cells // shape[-1]]
            cells, values = cells[kept], values[kept]
        wrong = self.role.is_wrong(values)
        may_be_padded = values.dtype.kind not in "bu" and not is_sparse(self.source)
        if (wrong := wrong | (values == EMPTY) if may_be_padded else wrong).any():
            row, column = divmod(int(cells[wrong.argmax()]), shape[-1])
            value = values[wrong.argmax()].item()
            either = (f"is -1, which pads a list of labels, but the scores' own shape is that of a matrix; {_SETS}",)
            problem = self.role.why_wrong(value)
            if may_be_padded and value == EMPTY:
                problem = (*problem, f". If -1 pads a list: {_SETS}") if self.role.has_grades else either
            raise RowError(self.name, row_index(row, shape[:-1]), problem, column)
        return distinct(cells) if self.role.may_repeat else cells, values if self.role.has_grades else None


def distinct(cells: Array) -> Array:
    """For sorted cells."""
    is_new = cells[1:] != cells[:-1]
    return cells if is_new.all() else cells[np.concatenate([[True], is_new])]


def repeats_a_label(ids: Array) -> bool:
    ordered = np.sort(ids)
    return bool(((ordered[..., 1:] == ordered[..., :-1]) & (ordered[..., 1:] >= 0)).any())


def is_zeros_and_ones(ids: Array) -> bool:
    # The first row nearly always settles it.
    return all(((some == 0) | (some == 1)).all() for some in (ids[(0,) * (ids.ndim - 1)], ids))


def nonzero_places(values: Array) -> Array:
    """`np.flatnonzero`, eight at a time, which is several times quicker where few are set."""
    flags = np.ascontiguousarray(values, bool)
    n_whole = len(flags) // 8 * 8
    words = flags[:n_whole].view(np.uint64)
    filled = np.flatnonzero(words != 0)
    places = np.flatnonzero(words.take(filled).view(bool))
    n_skipped = (filled - np.arange(len(filled))) * 8  # before each word that is filled
    places += n_skipped.take(places >> 3)
    rest = np.flatnonzero(flags[n_whole:])
    return np.concatenate([places, n_whole + rest]) if len(rest) else places


def holds_numbers(array: Array) -> bool:
    return not array.size or isinstance(array.flat[0], int | float | np.number | np.bool_)

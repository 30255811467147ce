"""An array of any library and dtype, with its class axis last, as blocks that the kernel can read."""

import functools
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from toprank._inputs.errors import SWAPPED, Option, OptionTypeError, OptionValueError, Wording
from toprank._inputs.exact import is_large_integer
from toprank._inputs.libraries import Array, chunk_shape, needs_blocks, read_block, to_numpy
from toprank._inputs.options import Integer, check_integer
from toprank._inputs.tensors import plain_view

if TYPE_CHECKING:
    from toprank._inputs.label_sets import LabelSets

BLOCK_BYTES = 1 << 23
_READ_IN_PLACE = frozenset(map(np.dtype, "?bBhHiIlLqQefd"))


Index = tuple[slice, ...]
Found = tuple[int, int, Any]  # a row's number, a column and a value
Test = Callable[[Array], Array]


class Block:
    """The box `index` of an array of `whole_shape`. It is read when `scores` is first asked for."""

    def __init__(self, index: Index, whole_shape: tuple[int, ...], read: Callable[[Index], Any]) -> None:
        self.index, self.whole_shape, self.read = index, whole_shape, read
        self.rows, self.columns = index[:-1], index[-1]
        self.first_row = sum(cut.start * math.prod(whole_shape[axis + 1 : -1]) for axis, cut in enumerate(self.rows))
        self._scores: Any = None

    @property
    def scores(self) -> Any:
        if self._scores is None:
            self._scores = self.read(self.index)
        return self._scores

    def forget(self) -> None:
        self._scores = None

    def row_numbers(self) -> Array:
        """In C order."""
        numbers = np.zeros(1, np.int64)
        for cut, length in zip(self.rows, self.whole_shape, strict=False):
            numbers = (numbers[:, None] * length + np.arange(cut.start, cut.stop)).reshape(-1)
        return numbers

    def find(self, test: Test, keep: Array | None, excluded: "LabelSets | None" = None) -> Found | None:
        """The first value in a kept row that passes `test`, and is not excluded."""
        absent = None if excluded is None else excluded.within(self)
        flat, rows = self.scores.reshape(-1, self.scores.shape[-1]), self.row_numbers()
        for some in cuts(len(flat), rows_that_fit(flat)):
            with np.errstate(invalid="ignore"):
                passed = test(flat[some]) & (True if keep is None else keep[rows[some], None])
            if absent is not None:
                members = slice(absent.starts[some.start], absent.starts[some.stop])
                passed[absent.rows[members] - some.start, absent.columns[members]] = False
            if passed.any():
                row, column = divmod(int(passed.argmax()), flat.shape[1])
                return int(rows[some][row]), self.columns.start + column, flat[some][row, column].item()
        return None


def cuts(length: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def box_lengths(row_shape: tuple[int, ...], max_rows: int) -> tuple[int, ...]:
    """The sides of a box of up to `max_rows` rows that follow each other in C order, or else of one row."""
    lengths: tuple[int, ...] = ()
    for length in reversed(row_shape):
        lengths = max(1, min(length, max_rows // math.prod(lengths))), *lengths
    return lengths


def rows_that_fit(matrix: Array) -> int:
    return max(1, BLOCK_BYTES // (matrix.itemsize * matrix.shape[1]))


def find_first(
    blocks: Iterable[Block], test: Test, keep: Array | None, excluded: "LabelSets | None" = None
) -> Found | None:
    """`Block.find`, over blocks that come in C order."""
    first = None
    for block in blocks:
        if first is not None and block.first_row > first[0]:
            break
        if found := block.find(test, keep, excluded):
            first = min(first or found, found)
    return first


def class_axis_last(items: tuple[Any, ...], axis: int) -> tuple[Any, ...]:
    return (*items[:axis], *items[axis + 1 :], items[axis])


def class_axis_back(items: tuple[Any, ...], axis: int) -> tuple[Any, ...]:
    return (*items[:axis], items[-1], *items[axis:-1])


class BlockedArray:
    """`whole` is there where the array can be read in place, and `blocks()` in any case."""

    def __init__(self, source: Any, axis: Integer = -1, name: str = "scores") -> None:
        source = sample = source if type(source) is np.ndarray else plain_view(source)
        is_ready = type(source) is np.ndarray and not source.dtype.hasobject
        in_memory = is_ready or not needs_blocks(source)
        if in_memory and not is_ready:
            source = sample = numbers_in(to_numpy(source, name), name)
            if source.dtype.hasobject and any(map(is_large_integer, source.flat)):
                raise OptionValueError(
                    Option(name),
                    " has integers too large to be exact as floats, and no integer dtype holds all its "
                    "values; fill any gaps and give it one dtype",
                )
        elif not in_memory:
            if any(math.isnan(length) for length in source.shape):
                raise ValueError(f"{name} has chunks of unknown size; call {name}.compute_chunk_sizes() first")
            sample = read_block(source, (slice(0, 0),) * len(source.shape), name)
        self.name, self.source, self.dtype = name, source, readable_dtype(sample.dtype, name)
        self.shape: tuple[int, ...] = tuple(source.shape)
        n_axes = len(self.shape)
        if n_axes == 0:
            raise OptionValueError(
                Option(name), " is a single number, with no axis of classes; if it is a label, ", *SWAPPED
            )
        self.axis = check_integer("axis", axis, -n_axes, n_axes - 1) % n_axes
        self.whole: Array | None = source if in_memory and source.dtype == self.dtype else None
        if self.axis != n_axes - 1:
            self.shape = class_axis_last(self.shape, self.axis)
            self.whole = None if self.whole is None else np.moveaxis(self.whole, self.axis, -1)

    def indices(self) -> Iterator[Index]:
        """Boxes in C order. Each is of whole chunks, as many as fit in a block, and of whole rows if those do."""
        if 0 < math.prod(self.shape) * self.dtype.itemsize <= BLOCK_BYTES:
            return iter([tuple(slice(0, length) for length in self.shape)])
        chunk = class_axis_last(chunk_shape(self.source), self.axis)
        lengths = [min(pair) or 1 for pair in zip(chunk, self.shape, strict=True)]
        for axis in reversed(range(len(lengths))):
            n_fitting = max(1, BLOCK_BYTES // (self.dtype.itemsize * math.prod(lengths)))
            lengths[axis] = min(lengths[axis] * n_fitting, self.shape[axis]) or 1
        return itertools.product(*map(cuts, self.shape, lengths))

    def read(self, index: Index) -> Array:
        if self.whole is not None:
            return self.whole[index]
        block = read_block(self.source, class_axis_back(index, self.axis), self.name).astype(self.dtype, copy=False)
        return np.moveaxis(block, self.axis, -1)

    def blocks(self) -> Iterator[Block]:
        return (Block(index, self.shape, self.read) for index in self.indices())


def numbers_in(array: Array, name: str) -> Array:
    """An array of Python objects as one of numbers, if that is what they are."""
    return to_numpy(array.tolist(), name) if array.dtype.hasobject else array


@functools.lru_cache
def readable_dtype(dtype: np.dtype[Any], name: str) -> np.dtype[Any]:
    """The dtype in which the kernel reads numbers of `dtype`, with nothing lost."""
    native = dtype.newbyteorder("=") if not dtype.isnative else dtype
    if native in _READ_IN_PLACE or native.name == "bfloat16":
        return native
    if np.can_cast(dtype, np.float32):
        return np.dtype(np.float32)
    cures: dict[str, Wording] = {
        "c": (f"complex numbers have no order, so pass their real parts ({name}.real) or their absolute values",),
        "f": ("convert it to float64, if rounding is acceptable",),
        "V": ("if np.save stored bfloat16 that way, view it as ml_dtypes.bfloat16",),
    }
    cure = cures.get(dtype.kind, ("it must hold numbers alone. If these are the labels, ", *SWAPPED))
    raise OptionTypeError(Option(name), f" has dtype {dtype}, which toprank cannot read; ", *cure)

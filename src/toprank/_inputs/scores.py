"""Scores of any library and dtype, as arrays that the kernel can read."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from toprank._inputs.errors import SWAPPED, Option, OptionTypeError, OptionValueError, RowError, Wording, row_index
from toprank._inputs.exact import is_large_integer
from toprank._inputs.libraries import Array, chunk_shape, needs_blocks, read_block, to_numpy
from toprank._inputs.options import Integer, check_integer

BLOCK_BYTES = 1 << 23
NAN_PROBLEM: Wording = (
    "is NaN, which usually means a broken model; to rank NaN after every number, pass ",
    Option("nan_policy", "last"),
)
_READ_IN_PLACE = frozenset(map(np.dtype, "?bBhHiIlLqQefd"))


class Block(NamedTuple):
    rows: tuple[slice, ...]
    first_row: int  # its number in C order
    first_column: int
    scores: Array


class Scores:
    """An array with its class axis last: `whole` where that can be read in place, and `blocks()` in any case."""

    __slots__ = ("axis", "dtype", "name", "shape", "source", "whole")

    def __init__(self, source: Any, axis: Integer = -1, name: str = "scores") -> None:
        in_memory = not needs_blocks(source)
        if in_memory:
            source = sample = numbers_in(to_numpy(source, name), name)
            if source.dtype.hasobject and any(map(is_large_integer, source.flat)):
                raise OptionValueError(
                    Option(name),
                    " has integers too large to be exact as floats, and no integer dtype holds all its "
                    "values; fill any gaps and give it one dtype",
                )
        elif any(math.isnan(length) for length in source.shape):
            raise ValueError(f"{name} has chunks of unknown size; call {name}.compute_chunk_sizes() first")
        else:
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
            self.shape = self.class_axis_last(self.shape)
            self.whole = None if self.whole is None else np.moveaxis(self.whole, self.axis, -1)

    def class_axis_last(self, items: tuple[Any, ...]) -> tuple[Any, ...]:
        return (*items[: self.axis], *items[self.axis + 1 :], items[self.axis])

    def class_axis_back(self, items: tuple[Any, ...]) -> tuple[Any, ...]:
        return (*items[: self.axis], items[-1], *items[self.axis : -1])

    def block_shape(self) -> tuple[int, ...]:
        """Whole chunks of the source, as many as fit in a block, and whole rows if those do."""
        chunk = self.class_axis_last(chunk_shape(self.source))
        lengths = [min(pair) or 1 for pair in zip(chunk, self.shape, strict=True)]
        for axis in reversed(range(len(lengths))):
            n_fitting = max(1, BLOCK_BYTES // (self.dtype.itemsize * math.prod(lengths)))
            lengths[axis] = min(lengths[axis] * n_fitting, self.shape[axis]) or 1
        return tuple(lengths)

    def blocks(self) -> Iterator[Block]:
        """Pieces of bounded size, in C order."""
        cuts = [
            [slice(start, min(start + step, length)) for start in range(0, length, step)]
            for length, step in zip(self.shape, self.block_shape(), strict=True)
        ]
        for index in itertools.product(*cuts):
            block = read_block(self.source, self.class_axis_back(index), self.name).astype(self.dtype, copy=False)
            first_row = self._row_number([cut.start for cut in index[:-1]])
            yield Block(index[:-1], first_row, index[-1].start, np.moveaxis(block, self.axis, -1))

    def gathered(self) -> Array:
        """All the scores as contiguous float64, for those that are few to a row."""
        if self.whole is not None:
            return np.require(self.whole, np.float64, ["C", "A"])
        whole = np.empty(self.shape)
        for block in self.blocks():
            whole[block.rows][..., block.first_column :][..., : block.scores.shape[-1]] = block.scores
        return whole

    def row_numbers(self, block: Block) -> Array:
        numbers = np.zeros(1, np.int64)
        for cut, length in zip(block.rows, self.shape, strict=False):
            numbers = (numbers[:, None] * length + np.arange(cut.start, cut.stop)).reshape(-1)
        return numbers

    def _row_number(self, index: Any) -> int:
        return int(np.ravel_multi_index((0, *index), (1, *self.shape[:-1])))

    def find(self, test: Callable[[Array], Array], keep: Array | None = None) -> tuple[int, int, Any] | None:
        """The row number, column and value of the first score in a kept row that passes `test`."""
        first = None
        for block in self.blocks():
            if first is not None and block.first_row > first[0]:
                break
            with np.errstate(invalid="ignore"):
                passed = test(block.scores)
            if keep is not None:
                passed &= keep.reshape(self.shape[:-1])[block.rows][..., None]
            if passed.any():
                place = np.unravel_index(passed.argmax(), passed.shape)
                row = block.first_row + self._row_number(place[:-1])
                found = row, block.first_column + int(place[-1]), block.scores[place].item()
                first = min(first or found, found)
        return first

    def nan_error(self, keep: Array | None = None, first_column: int = 0) -> ValueError:
        found = self.find(np.isnan, keep)
        if found is None:
            return OptionValueError(Option(self.name), " held a NaN, and changed while it was being read")
        return RowError(self.name, row_index(found[0], self.shape[:-1]), NAN_PROBLEM, first_column + found[1])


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

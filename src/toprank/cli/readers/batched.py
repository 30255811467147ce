"""What the formats that store each column's type have in common."""

import contextlib
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toprank.cli.messages import InputError, reading
from toprank.cli.readers.base import Table, head_rows
from toprank.cli.readers.cells import CellError, is_list, joined, tidied, to_numbers

_TEXT = (pa.string(), pa.large_string(), pa.string_view(), pa.binary(), pa.large_binary(), pa.binary_view())


class TypedTable(Table):
    has_header = True

    @abstractmethod
    def batches(self, columns: Sequence[int], n_rows: int | None = None) -> Iterator[list[Any]]:
        """Many rows at a time, or about `n_rows`, as an Arrow array for each column."""

    def read_head(self, row_values: int) -> list[list[Any]]:
        n_rows = head_rows(row_values)
        head: list[list[Any]] = [[] for _ in self.names]
        for arrays in self.batches(range(len(self.names)), n_rows):
            for first, values in zip(head, arrays, strict=True):
                first.extend(to_python(values[: n_rows - len(first)]))
            if len(head[0]) == n_rows:
                break
        return head

    def read(self, columns: Sequence[int]) -> list[Any]:
        with reading(self.path):
            batches = [[*map(plain, arrays)] for arrays in self.batches(columns)]
            return [joined([*chunks]) for chunks in zip(*batches, strict=True)]

    def numbers(self, columns: Sequence[int]) -> Iterator[Any]:
        start, shape = 0, self.list_shape(columns)
        with reading(self.path):
            for arrays in self.batches(columns):
                blocks = []
                for column, values in zip(columns, arrays, strict=True):
                    try:
                        blocks.append(to_numbers(plain(values), shape))
                    except CellError as error:
                        place = f"{self.place_of(start + error.position)}, column {self.names[column]!r}"
                        raise InputError(f"{self.path}, {place}: {error.problem}") from None
                yield blocks[0] if shape else np.stack(blocks).T
                start += len(arrays[0])


def plain(values: Any) -> Any:
    """Without dictionaries, bytes or extension types, and with tidy text."""
    kind = values.type
    if isinstance(kind, pa.FixedShapeTensorType):
        if kind.permutation and kind.permutation != sorted(kind.permutation):
            raise ValueError("a tensor's axes are permuted; save it in C order")
        items = values.storage.values[values.offset * kind.storage_type.list_size :]
        items = items[: len(values) * kind.storage_type.list_size]
        for length in kind.shape[:0:-1]:
            items = pa.FixedSizeListArray.from_arrays(items, length)
        return pa.FixedSizeListArray.from_arrays(items, kind.shape[0], mask=values.is_null())
    if isinstance(kind, pa.BaseExtensionType):
        return plain(values.storage)
    if pa.types.is_dictionary(kind):
        return plain(values.dictionary).take(values.indices)
    if is_list(kind):
        offsets = np.cumsum(np.r_[0, pc.fill_null(values.value_lengths(), 0)], dtype=np.int32)
        return pa.ListArray.from_arrays(offsets, plain(values.flatten()), mask=values.is_null())
    return tidied(values.cast(pa.string())) if kind in _TEXT or pa.types.is_fixed_size_binary(kind) else values


def to_python(values: Any) -> list[Any]:
    # Bytes that are no text, such as images, matter only if their column is read.
    with contextlib.suppress(ValueError):
        values = plain(values)
    return list(values.to_pylist())

"""What every table's reader shares: from batches of Arrow arrays to whole columns, or to blocks of numbers."""

import contextlib
import itertools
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


class BatchedTable(Table):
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

    def plain(self, values: Any, column: int) -> Any:
        return plain(values)

    @contextlib.contextmanager
    def placing(self, start: int, n_rows: int, columns: Sequence[int]) -> Iterator[None]:
        """For the cells of a batch that starts at row `start`, one column after another."""
        try:
            yield
        except CellError as error:
            place, row = divmod(error.position, n_rows)
            name = self.names[columns[place]]
            raise InputError(f"{self.path}, {self.place_of(start + row)}, column {name!r}: {error.problem}") from None

    def read(self, columns: Sequence[int]) -> list[Any]:
        chunks: list[list[Any]] = [[] for _ in columns]
        start = 0
        with reading(self.path):
            for arrays in self.batches(columns):
                for column, values, own in zip(columns, arrays, chunks, strict=True):
                    with self.placing(start, len(values), [column]):
                        own.append(self.plain(values, column))
                start += len(arrays[0])
            return [*map(joined, chunks)]

    def numbers(self, columns: Sequence[int]) -> Iterator[Any]:
        start, shape = 0, self.list_shape(columns)
        with reading(self.path):
            for arrays in self.batches(columns):
                n_rows, blocks = len(arrays[0]), []
                # A wide table would be slow column by column, so neighbours of one type are converted as one.
                for _, run in itertools.groupby(zip(columns, arrays, strict=True), lambda pair: pair[1].type):
                    alike, parts = zip(*run, strict=True)
                    with self.placing(start, n_rows, alike):
                        blocks.append(to_numbers(self.plain(pa.concat_arrays(parts), alike[0]), shape))
                yield blocks[0] if shape else np.concatenate(blocks).reshape(len(columns), n_rows).T
                start += n_rows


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

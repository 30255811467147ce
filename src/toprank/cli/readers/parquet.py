"""Parquet: a column for each class, or one column of lists."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from toprank.cli.messages import InputError
from toprank.cli.readers.base import Reading, Source, block_rows
from toprank.cli.readers.tables import Table

_FIRST_ROWS = 50


def is_number(kind: Any) -> bool:
    return any(
        test(kind) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_decimal)
    )


def is_list(kind: Any) -> bool:
    return any(test(kind) for test in (pa.types.is_list, pa.types.is_large_list, pa.types.is_fixed_size_list))


class Parquet(Table):
    def __init__(self, path: Path, how: Reading) -> None:
        super().__init__(path, how)
        with self.opened() as file:
            schema, self.n_rows = file.schema_arrow, file.metadata.num_rows
            self.head = next(
                file.iter_batches(1 if any(map(is_list, schema.types)) else _FIRST_ROWS), schema.empty_table()
            )
        self.names, self.kinds = schema.names, schema.types
        self.pandas_index = (schema.pandas_metadata or {}).get("index_columns", [])

    def opened(self) -> Any:
        # Without these, Arrow holds a whole row group's bytes.
        return pq.ParquetFile(self.path, pre_buffer=False, buffer_size=1 << 16)

    def first_values(self, column: int) -> Any:
        return (
            self.head.column(column).to_numpy(zero_copy_only=False).astype(float)
            if is_number(self.kinds[column])
            else None
        )

    def first_texts(self, column: int) -> list[str]:
        return [*map(str, self.head.column(column).to_pylist())]

    def is_written_whole(self, column: int) -> bool:
        return bool(pa.types.is_integer(self.kinds[column]) or pa.types.is_boolean(self.kinds[column]))

    def is_index(self, column: int) -> bool:
        return self.names[column] in self.pandas_index or super().is_index(column)

    def column(self, key: str | None, flag: str) -> Source:
        return self.source([self.single_column(key, flag)], None)

    def matrix(self, key: str | None, flag: str, are_scores: bool = True) -> Source:
        lists = [self.names[column] for column in self.free_columns() if is_list(self.kinds[column])]
        if key is None and lists:
            if sum(pa.types.is_floating(self.kinds[column]) for column in self.free_columns()) > 1:
                raise InputError(
                    f"{self.path}: the scores could be its list column {lists[0]!r}, or its columns of numbers; "
                    f"pass --key {lists[0]!r} or --drop-column {lists[0]!r}"
                )
            key = self.chosen(lists, None, flag, "list column")
        columns = self.class_columns(key, flag, are_scores)
        for column in columns:
            name, kind = self.names[column], self.kinds[column]
            if not is_number(kind.value_type if is_list(kind) else kind):
                raise InputError(
                    f"{self.path}: column {name!r} holds {kind}, not numbers; "
                    f"pass --drop-column {name!r} or --label-column {name!r}"
                )
        if len({self.names[column] for column in columns}) < len(columns):
            raise InputError(f"{self.path}: two of its columns have one name; rename them")
        return self.source(
            columns, None if is_list(self.kinds[columns[0]]) else [self.names[column] for column in columns]
        )

    def source(self, columns: list[int], header: list[str] | None) -> Source:
        first = self.head.column(columns[0])
        width = len(first[0].values or ()) if is_list(first.type) and len(first) else len(columns)

        def blocks() -> Iterator[Any]:
            start = 0
            with self.opened() as file:
                for batch in file.iter_batches(block_rows((0, width), 32), columns=[self.names[c] for c in columns]):
                    named = zip(batch.columns, batch.schema.names, strict=True)
                    arrays = [self.to_numpy(values, name, start, width) for values, name in named]
                    yield arrays[0] if header is None else np.stack(arrays).T
                    start += len(batch)

        return Source(self.path, blocks, self.n_rows, None, header, ids=self.ids())

    def to_numpy(self, values: Any, name: str, start: int, width: int) -> Any:
        """Flattening would drop a null row, and so misalign the labels."""

        def refuse(wrong: Any, per_row: int, problem: str) -> None:
            if (place := pc.index(wrong, True).as_py()) >= 0:
                raise InputError(f"{self.path}, row {start + place // per_row}, column {name!r}: {problem}")

        shape: tuple[int, ...] = (len(values),)
        if values.null_count:
            refuse(values.is_null(), 1, "the value is missing")
        if is_list(values.type):
            refuse(
                pc.not_equal(values.value_lengths(), width), 1, f"its list is not as long as the first, of {width:,}"
            )
            values, shape = values.flatten(), (len(values), width)
            if values.null_count:
                refuse(values.is_null(), width, "a value in its list is missing")
        values = values.cast(pa.float64()) if pa.types.is_decimal(values.type) else values
        return values.to_numpy(zero_copy_only=False).reshape(shape)

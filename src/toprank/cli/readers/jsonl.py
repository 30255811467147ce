"""JSON Lines: an object on each line. A first pass finds the types that hold every row as it is written."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.json

from toprank.cli.messages import InputError, reading
from toprank.cli.readers.base import Dialect, tidy
from toprank.cli.readers.batched import BatchedTable
from toprank.cli.readers.cells import is_list
from toprank.cli.readers.syntax import in_arrow, open_text, read_piece

_MAX_EXACT = 2**53  # a float holds every integer up to here
_LONG_INTEGER = re.compile(r"[:,\[]\s*(-?\d{16,})\s*(?=[,\]}])")


class JsonLines(BatchedTable):
    def __init__(self, path: Path, dialect: Dialect) -> None:
        self.path, self.encoding = path, dialect.encoding
        schemas, inexact, n_rows, n_chars = [], set(), 0, 0
        with reading(path):
            for text, table in self.pieces(None):
                schemas.append(pa.schema(field.with_type(as_written(field.type)) for field in table.schema))
                inexact |= columns_of_long_integers(text, table)
                n_rows, n_chars = n_rows + len(table), n_chars + len(text)
            if not n_rows:
                raise InputError(f"{path}: it is empty")
            try:
                schema = pa.unify_schemas(schemas, promote_options="permissive")
            except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
                raise InputError(f"{path}: a column changes its type ({error}); write it one way") from None
            self.fields = [
                field.with_type(as_written(field.type, pa.uint64())) if field.name in inexact else field
                for field in schema
            ]
            self.names, self.n_rows = [*map(tidy, schema.names)], n_rows
            self.head = self.read_head(n_chars // 10 // n_rows)

    def batches(self, columns: Sequence[int], n_rows: int | None = None) -> Iterator[list[Any]]:
        schema = pa.schema(self.fields[column] for column in set(columns))
        for _, table in self.pieces(schema):
            yield [table[self.fields[column].name].combine_chunks() for column in columns]

    def pieces(self, schema: Any) -> Iterator[tuple[str, Any]]:
        start, others = 0, "infer" if schema is None else "ignore"
        parsing = pyarrow.json.ParseOptions(schema, unexpected_field_behavior=others)
        with open_text(self.path, self.encoding) as file:
            while text := read_piece(file):
                data = in_arrow(text)
                try:
                    table = pyarrow.json.read_json(data, pyarrow.json.ReadOptions(False, len(data)), parsing)
                except pa.ArrowInvalid as error:
                    raise self.explained(str(error), start) from None
                if len(table):
                    yield text, table
                start += len(table)

    def explained(self, message: str, start: int) -> InputError:
        if "uint64" in message:
            problem = "a column mixes integers too long for a float with other numbers; write them as strings"
            return InputError(f"{self.path}: {problem} ({message})")
        problem, _, row = message.partition(" in row ")
        place = f", {self.place_of(start + int(row))}" if row.isdigit() else ""
        return InputError(f"{self.path}{place}: {problem.rstrip('.')}; each line must be an object like the others")

    def place_of(self, row: int) -> str:
        with open_text(self.path, self.encoding) as file:
            filled = (f"line {number}" for number, line in enumerate(file, 1) if line.strip())
            return next(itertools.islice(filled, row, None), "its end")


def as_written(kind: Any, for_floats: Any = None) -> Any:
    """Arrow takes text that looks like a date for a timestamp, and an integer of 64 bits for a float."""
    if is_list(kind):
        return pa.list_(as_written(kind.value_type, for_floats))
    if pa.types.is_struct(kind):
        return pa.struct(field.with_type(as_written(field.type)) for field in kind)
    if pa.types.is_floating(kind) and for_floats is not None:
        return for_floats
    return pa.string() if pa.types.is_timestamp(kind) else kind


def columns_of_long_integers(text: str, table: Any) -> set[str]:
    large = {}
    for name, column in zip(table.column_names, table.columns, strict=True):
        values = column.combine_chunks()
        while is_list(values.type):
            values = values.flatten()
        if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
            numbers = values.to_numpy(zero_copy_only=False).astype(float)
            if len(beyond := numbers[np.abs(numbers) >= _MAX_EXACT]):
                large[name] = beyond
    written_whole = np.array(_LONG_INTEGER.findall(text) if large else [], float)
    return {name for name, numbers in large.items() if np.isin(numbers, written_whole).any()}

"""The lists that --classes and --class-names give."""

import dataclasses
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from toprank.cli.messages import InputError, listing, reading
from toprank.cli.readers.base import Dialect, tidy
from toprank.cli.shards import Shards
from toprank.cli.tables.columns import kind_of, number

_NOT_LINES = (".npy", ".npz", ".parquet", ".csv", ".tsv", ".jsonl")


def read_class_list(given: str | None, dialect: Dialect) -> list[str] | None:
    """From a list with commas, or from a file."""
    if given is None:
        return None
    path, dialect = Path(given), dataclasses.replace(dialect, header=None, known_names=())
    if "," in given and (len(given) > 255 or not path.exists()):
        return [*map(tidy, given.split(","))]
    with reading(path):
        if path.suffix.lower() in _NOT_LINES:
            names = from_column(Shards([path], dialect, (), holds_matrix=False))
        elif path.suffix.lower() == ".json":
            names = from_json(path, json.loads(path.read_text(dialect.encoding)))
        else:
            names = [line for line in path.read_text(dialect.encoding).split("\n") if line.strip()]
    if not names:
        raise InputError(f"{path}: it is empty")
    return [tidy(name.decode() if isinstance(name, bytes) else str(name)) for name in names]


def from_column(file: Shards) -> list[Any]:
    """A second column of whole numbers says where each name belongs."""
    if not file.are_tables:
        return [*np.asarray(file.values(None)[0]).ravel().tolist()]
    table = file.table
    whole = [column for column in range(len(table.names)) if kind_of(table, column) == "whole"]
    # pandas' bare index comes first, and a named one outranks it.
    indexes = whole[:-1] if len(whole) == len(table.names) else whole
    file.taken.update(table.names[column] for column in indexes)
    names: list[Any] = file.values(None)[0].to_pylist()
    return in_index_order(table.path, table.read(indexes[-1:])[0].to_pylist(), names) if indexes else names


def from_json(path: Path, saved: Any) -> list[Any]:
    """A list, or a dict by index, alone or as the id2label of a model's configuration."""
    if isinstance(saved, dict):
        saved = saved.get("id2label", saved)
        saved = in_index_order(path, [*saved], [*saved.values()])
    if not isinstance(saved, list) or any(isinstance(name, list | dict) for name in saved):
        raise InputError(f"{path}: it must hold a list of names, or an object with a name for each index")
    return saved


def in_index_order(path: Path, indices: Sequence[Any], names: Sequence[Any]) -> list[Any]:
    by_index = dict(zip(map(number, indices), names, strict=True))
    counted = range(len(names)) if 0 in by_index else range(1, len(names) + 1)
    if by_index.keys() != set(counted):
        raise InputError(f"{path}: its ids do not count up from 0 or 1; list the classes in the columns' order")
    return [by_index[index] for index in counted]


def check_against_header(flag: str, listed: list[str] | None, header: list[str] | None) -> None:
    """Refuses a list that has a header's name at another place. Numbers that differ are taken for a renaming."""
    if not listed or not header or len(listed) != len(header):
        return
    ours, theirs = (as_numbers(names) for names in (listed, header))
    places = {name: place for place, name in enumerate(theirs)}
    moved = [name for name, own in zip(ours, theirs, strict=True) if name != own and name in places]
    if moved and (set(ours) == set(theirs) or any(isinstance(name, str) for name in moved)):
        raise InputError(f"{flag} lists {listing(listed)}, but the header has them as {listing(header)}")


def as_numbers(names: list[str]) -> list[Any]:
    """With those that are numbers as such, so that 1.0 is 1; unless two would become one."""
    values = [name if (value := number(name)) is None or value != value else value for name in names]
    return values if len(set(values)) == len(set(names)) else [*names]

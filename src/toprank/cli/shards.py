"""Files that hold one data set between them."""

import re
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from toprank.cli.messages import InputError, listing
from toprank.cli.readers import open_file
from toprank.cli.readers.base import Arrays, Dialect, Table
from toprank.cli.readers.sliced import Sliced, concatenated
from toprank.cli.tables.columns import find, is_plainly_an_id, position

_DIGITS = re.compile(r"\d+", re.ASCII)


def are_numbered(paths: Sequence[Path]) -> bool:
    """Whether the names differ in their digits alone."""
    return len({_DIGITS.sub("0", str(path)) for path in paths}) == 1


def shard_order(paths: Sequence[Path]) -> list[int]:
    """The order given, but 2 before 10 where a shell has sorted numbered names as text."""
    names = [*map(str, paths)]
    # In most locales but C, a shell passes over punctuation.
    is_sorted = names in (sorted(names), sorted(names, key=lambda name: re.sub(r"[\W_]", "", name)))
    if not (is_sorted and are_numbered(paths)):
        return [*range(len(names))]
    return sorted(range(len(names)), key=lambda shard: [*map(int, _DIGITS.findall(names[shard]))])


class Shards:
    """`taken` names the columns or arrays that have a role, or are dropped. A key joins them once it is found."""

    def __init__(self, paths: Sequence[Path], dialect: Dialect, taken: Collection[str], holds_matrix: bool) -> None:
        self.files = [open_file(path, dialect) for path in paths]
        self.name = str(paths[0]) + (f" and {len(paths) - 1:,} more" if paths[1:] else "")
        self.taken, self.holds_matrix = set(taken), holds_matrix
        self.tables = [file for file in self.files if isinstance(file, Table)]
        self.are_tables = len(self.tables) == len(self.files)
        self.lengths: list[int | None] = [None] * len(paths)  # each known once its file has been read
        self.is_joined = False
        self.order: Any = None  # after a join that moves rows: its row for each of the first table's

    @property
    def table(self) -> Table:
        return self.tables[0]

    @property
    def n_rows(self) -> int | None:
        return None if None in self.lengths else sum(length or 0 for length in self.lengths)

    def free_columns(self, table: Table) -> list[int]:
        taken = {column for name in self.taken for column in find(table, name)}
        return [column for column in range(len(table.names)) if column not in taken]

    def values(self, name: str | None, flag: str = "", as_numbers: bool = False) -> list[Any]:
        """From each file, the column or array of this name, or else the only one that is free."""
        parts = []
        for shard, file in enumerate(self.files):
            if isinstance(file, Arrays):
                part = self.array_in(file, name, flag)
            elif as_numbers:
                part = np.concatenate([*file.numbers([self.column_in(file, name, flag)])]).ravel()
            else:
                [part] = file.read([self.column_in(file, name, flag)])
            parts.append(part)
            self.lengths[shard] = part.shape[0] if hasattr(part, "shape") else len(part)
        return parts

    def column_in(self, table: Table, name: str | None, flag: str) -> int:
        if name is None:
            free = [table.names[column] for column in self.free_columns(table) if not is_plainly_an_id(table, column)]
            named_so = [own for own in free if flag == "--label-column" and own.casefold() in ("label", "labels")]
            name = only(table, named_so or free, "column", flag)
        return position(table, name)

    def array_in(self, file: Arrays, name: str | None, flag: str) -> Any:
        # --key may be meant for another of the files.
        if name is None or (file.names == [""] and flag == "--key"):
            name = only(file, [own for own in file.names if own not in self.taken], "array", flag)
        if name not in file.names:
            held = "it holds one array, with no name" if file.names == [""] else f"it has {listing(file.names)}"
            raise InputError(f"{file.path}: it has no array {name!r}; {held}")
        return file.array(name)

    def joined(self, parts: list[Any]) -> Any:
        """One array of its files' parts, in the first table's order of rows. What is on disk stays there."""
        filled = [(file, part) for file, part in zip(self.files, parts, strict=True) if part.shape[0]]
        if not filled:
            raise InputError(f"{self.name}: there are no rows")
        for file, part in filled:
            check_row_shape(file.path, part, filled[0][1])
        whole = stacked([part for _, part in filled])
        return whole if self.order is None else whole[self.order]

    def place_of(self, row: tuple[int, ...]) -> str:
        number, *inner = row
        number = number if self.order is None else int(self.order[number])
        for file, length in zip(self.files, self.lengths, strict=True):
            if length is None or number < length:
                return f"{file.path}, {f'row {(number, *inner)}' if inner else file.place_of(number)}"
            number -= length
        return self.name


def only(file: Table | Arrays, free: list[str], what: str, flag: str) -> str:
    if len(free) != 1:
        held = f"it has the {what}s {listing(file.names)}" if file.names else f"it has no {what}"
        raise InputError(f"{file.path}: {held}; " + (f"say which to read with {flag}" if flag else "it must have one"))
    return free[0]


def check_row_shape(path: Path, part: Any, first: Any) -> None:
    if part.shape[1:] != first.shape[1:]:
        raise InputError(f"{path}: its rows have shape {part.shape[1:]}, but the earlier ones {first.shape[1:]}")


def is_sparse(part: Any) -> bool:
    return hasattr(part, "nnz")


def stacked(parts: list[Any]) -> Any:
    if len(parts) == 1:
        return parts[0]
    if any(map(is_sparse, parts)):
        from scipy.sparse import vstack

        if not all(map(is_sparse, parts)):
            raise InputError("some of the files are sparse and some dense; save them all one way")
        return vstack(parts, format="csr")
    return concatenated(parts) if all(isinstance(part, Sliced) for part in parts) else np.concatenate(parts)


def check_lengths(ours: Shards, theirs: Shards) -> None:
    """Where both are known. Files that pair up by position must match pair by pair."""
    for one, other in zip(ours.tables, () if theirs.is_joined else theirs.tables, strict=False):
        if one.gaps and other.gaps and one.gaps != other.gaps:
            raise InputError(
                f"{one.path} and {other.path} have blank rows at different places, which may be missing values "
                "that shift the rest; fill them in, or remove them"
            )
    pairs = [(ours.name, ours.n_rows, theirs.name, theirs.n_rows)]
    if len(ours.files) == len(theirs.files) and not theirs.is_joined:
        our_names, their_names = ([str(file.path) for file in shards.files] for shards in (ours, theirs))
        pairs = [*zip(our_names, ours.lengths, their_names, theirs.lengths, strict=True)]
    for name, length, other_name, other_length in pairs:
        if length is not None and other_length is not None and length != other_length:
            is_off_by_one = abs(length - other_length) == 1
            hint = "; if a first line was mistaken, see --header and --labels-header" * is_off_by_one
            raise InputError(f"{name} has {length:,} rows, but {other_name} has {other_length:,}{hint}")

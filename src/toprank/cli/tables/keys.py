"""Which row of one table goes with which of another. A key is judged on all its rows, in all shards."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toprank.cli.messages import InputError
from toprank.cli.shards import Shards
from toprank.cli.tables.columns import ID_NAME, LABEL_NAME, find, is_binary, kind_of, starts_distinct
from toprank.cli.tables.values import in_one_type

_TRIMMINGS = r"^(.*[/\\])?0*|\.[a-zA-Z]\w*$"
_BY_POSITION = "if the rows are in one order, pass --by-position"


class Side:
    """One table's column, as codes that it shares with the other table's."""

    def __init__(self, shards: Shards, name: str, codes: Any, values: Any) -> None:
        self.shards, self.name, self.codes, self.values = shards, name, codes, values
        self.times = np.bincount(codes, minlength=len(values))

    def __str__(self) -> str:
        return f"column {self.name!r} of {self.shards.name}" if self.name else f"the index of {self.shards.name}"

    def example(self, wrong: Any) -> str:
        row = int(wrong[self.codes].argmax())
        return f"{self.values[self.codes[row]].as_py()!r} ({self.shards.place_of((row,))})"

    def counts_up(self) -> bool:
        """Whether it numbers the rows from 0 or 1, through all shards or within each."""
        if self.values.type != pa.int64() or self.values.null_count:
            return False
        numbers = np.asarray(self.values)[self.codes]
        return numbers[0] in (0, 1) and bool(((np.diff(numbers) == 1) | (numbers[1:] == numbers[0])).all())


class Key:
    """A column of each table, which may be what joins them."""

    def __init__(self, ours: Shards, theirs: Shards, our_name: str, their_name: str, loosely: bool = False) -> None:
        """`loosely` passes over a folder, an extension and leading zeros."""
        our_parts = ours.values(our_name)
        parts = in_one_type([*our_parts, *theirs.values(their_name)])
        if loosely:
            parts = [pc.replace_substring_regex(part.cast(pa.large_string()), _TRIMMINGS, "") for part in parts]
        codes, values = encoded(pa.chunked_array([chunk for part in parts for chunk in part.chunks], parts[0].type))
        our_codes, their_codes = np.split(codes, [sum(map(len, our_parts))])
        self.ours, self.theirs = Side(ours, our_name, our_codes, values), Side(theirs, their_name, their_codes, values)
        self.sides = self.ours, self.theirs
        self.is_named = bool(our_name and their_name)
        self.has_one_name = our_name.casefold() == their_name.casefold()
        self.is_in_order = np.array_equal(our_codes, their_codes)
        self.is_distinct = all(side.times.max(initial=0) <= 1 for side in self.sides)
        self.has_fractions = values.type == pa.float64()
        n_shared = np.minimum(self.ours.times, self.theirs.times).sum()
        self.shares_most = 2 * n_shared > min(len(our_codes), len(their_codes))

    def __str__(self) -> str:
        return self.ours.name if self.has_one_name else f"{self.ours.name}={self.theirs.name}"

    def order(self) -> Any:
        """For each of our rows, the number of theirs that has its key."""
        for side, other in (self.sides, self.sides[::-1]):
            if (repeated := side.times > 1).any():
                raise InputError(f"{side} repeats {side.example(repeated)}, so it is no key; {_BY_POSITION}")
            if (unmatched := (side.times > 0) & (other.times == 0)).any():
                raise InputError(
                    f"{side} has {unmatched.sum():,} keys that are missing from {other}, such as "
                    f"{side.example(unmatched)}; evaluate the same rows in both, or {_BY_POSITION}"
                )
        rows = np.empty(len(self.theirs.values), np.int64)
        rows[self.theirs.codes] = np.arange(len(self.theirs.codes))
        return rows[self.ours.codes]


def encoded(cells: Any) -> tuple[Any, Any]:
    """Each cell's position in a list of distinct values, and that list."""
    if cells.type == pa.int64() and len(cells) and not cells.null_count:
        numbers = np.asarray(cells)
        low, high = int(numbers.min()), int(numbers.max())
        if high - low < len(numbers):  # most ids lie this close together, and need no hash table
            return numbers - low, pa.array(np.arange(high - low + 1) + low)
    coded = cells.dictionary_encode(null_encoding="encode").combine_chunks()
    return np.asarray(coded.indices), coded.dictionary


def first_key(earlier: list[Shards], theirs: Shards, stated: list[str]) -> Key | None:
    """`stated` holds the one or two names of --id-column. Among three tables, each may have either."""
    if not stated:
        return next(filter(None, (find_key(ours, theirs) for ours in earlier)), None)
    our_name = next((name for name in stated if find(earlier[0].table, name)), stated[0])
    their_name = next((name for name in stated[::-1] if find(theirs.table, name)), stated[-1])
    return Key(earlier[0], theirs, our_name, their_name)


def find_key(ours: Shards, theirs: Shards) -> Key | None:
    """None where the rows pair by position."""
    shared = [Key(ours, theirs, *names) for names in candidates(ours, theirs)]
    keys = [
        key for key in shared if key.is_distinct and not key.has_fractions and (key.shares_most or key.has_one_name)
    ]
    if named := [key for key in keys if key.is_named]:
        return only_one([key for key in named if key.shares_most] or named[:1])
    indexes = [key for key in keys if not any(not side.name and side.counts_up() for side in key.sides)]
    if indexes:
        return only_one(indexes)
    for key in shared:
        check_in_order(key, is_key=key in keys)
    return None


def check_in_order(key: Key, is_key: bool) -> None:
    """Refuses to pair rows by position where a column of both tables shows that they are in different orders."""
    if key.is_in_order or all(side.counts_up() for side in key.sides):
        return
    both = f"{key.ours} and {key.theirs}"
    if is_key:
        raise InputError(
            f"{both} differ, but one just counts the rows, and may be a fresh index; "
            f"to join on them, pass --id-column '{key}', or {_BY_POSITION}"
        )
    if key.shares_most:
        flaw = "have fractions" if key.is_distinct else "repeat them"
        raise InputError(
            f"{both} share their values in another order, but {flaw}, so they are no key; "
            f"give each row a key of its own, or {_BY_POSITION}"
        )
    if key.is_named and key.ours.values.type == pa.large_string():
        loose = Key(key.ours.shards, key.theirs.shards, key.ours.name, key.theirs.name, loosely=True)
        if loose.shares_most and not loose.is_in_order:
            raise InputError(
                f"{both} spell their keys differently, and in another order; spell them alike, or {_BY_POSITION}"
            )


def only_one(keys: list[Key]) -> Key:
    for key in keys[1:]:
        if not np.array_equal(key.order(), keys[0].order()):
            raise InputError(
                f"{key.ours.shards.name} and {key.theirs.shards.name}: the keys '{keys[0]}' and '{key}' "
                "pair their rows differently; say which is right with --id-column"
            )
    return keys[0]


def candidates(ours: Shards, theirs: Shards) -> Iterator[tuple[str, str]]:
    """The pairs of columns that could be one: those of one name, and then others that could be keys."""
    our_columns, their_columns = possible_keys(ours), possible_keys(theirs)
    # Two tables of scores have their classes' names in common, too.
    are_both_scores = ours.holds_matrix and theirs.holds_matrix
    for folded in [folded for folded in our_columns if folded in their_columns]:
        name = ours.table.names[our_columns[folded]]
        if not are_both_scores or ID_NAME.fullmatch(name) or kind_of(ours.table, our_columns[folded]) == "text":
            yield name, theirs.table.names[their_columns[folded]]
            if name:  # a bare index may also hold what the other table has a name for
                del our_columns[folded], their_columns[folded]
    others = itertools.product(unique_names(ours, our_columns), unique_names(theirs, their_columns))
    yield from filter(any, others)


def possible_keys(shards: Shards) -> dict[str, int]:
    """The columns with no role that could tell rows apart, by their folded names."""
    table, found = shards.table, {}
    for column in shards.free_columns(table) if len(table.names) > 1 else ():
        name, kind = table.names[column], kind_of(table, column)
        is_whole = kind == "whole" and (ID_NAME.fullmatch(name) or not is_binary(table, column))
        if (kind in ("text", "fractions") or is_whole) and (
            name.casefold() == "name" or not LABEL_NAME.fullmatch(name)
        ):
            found[name.casefold()] = column
    return found


def unique_names(shards: Shards, columns: dict[str, int]) -> list[str]:
    table = shards.table
    return [
        table.names[column]
        for column in columns.values()
        if kind_of(table, column) != "fractions"
        and (starts_distinct(table, column) or ID_NAME.fullmatch(table.names[column]))
    ]

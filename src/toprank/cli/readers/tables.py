"""Which of a table's columns are classes. An index or an id must never become one unnoticed."""

import re
from abc import abstractmethod
from collections import Counter
from typing import Any

import numpy as np

from toprank.cli.messages import InputError
from toprank.cli.readers.base import File

_INDEX = re.compile(r"|Unnamed: \d+|__index_level_\d+__|\.\.\.\d+")
_ID = re.compile(r"(.*[ _.-])?(id|idx|index|row|#|no\.?)|level_\d+", re.IGNORECASE)
MIN_TELLING_ROWS = 8  # fewer scores than this may all be whole by chance


class Table(File):
    names: list[str]

    @abstractmethod
    def first_values(self, column: int) -> Any:
        """The first rows' values as floats; None if they are not numbers."""

    @abstractmethod
    def is_written_whole(self, column: int) -> bool:
        """Whether the first rows' values are stored as integers."""

    def as_written(self, name: str) -> str:
        """A flag may name a column in another case."""
        alike = (own for own in self.names if own.casefold() == name.casefold())
        return name if name in self.names else next(alike, name)

    def position(self, name: str, flag: str) -> int:
        name = self.chosen(self.names, self.as_written(name), flag, "column")
        if self.names.count(name) > 1:
            raise InputError(f"{self.path}: it has more than one column {name!r}; rename them")
        return self.names.index(name)

    def free_columns(self) -> list[int]:
        """Those that have no role, and are neither dropped nor plainly an index."""
        taken = set(map(self.as_written, (*self.how.named, *self.how.drop_column)))
        return [column for column, name in enumerate(self.names) if name not in taken and not self.is_index(column)]

    def is_index(self, column: int) -> bool:
        name = self.names[column]
        if self.how.keep_columns or not (_INDEX.fullmatch(name) or _ID.fullmatch(name)):
            return False
        # A class may be called "id", or have no name, but then its scores have fractions or repeat.
        values = self.first_values(column)
        return values is None or bool((values == np.round(values)).all() and len(set(values)) == len(values))

    def single_column(self, key: str | None, flag: str) -> int:
        if key is None:
            key = self.chosen([self.names[column] for column in self.free_columns()], None, flag, "column")
        return self.position(key, flag)

    def class_columns(self, key: str | None, flag: str, are_scores: bool) -> list[int]:
        if key is not None:
            return [self.position(key, flag)]
        columns = self.free_columns()
        if not columns:
            raise InputError(f"{self.path}: no column is left to hold the scores")
        values = {column: self.first_values(column) for column in columns}
        is_whole = {column: some is not None and (some == np.round(some)).all() for column, some in values.items()}
        has_fractions = are_scores and Counter(is_whole.values())[False] > 0
        for column in columns if len(columns) > 1 and not self.how.keep_columns else ():
            if is_whole[column] and self.is_suspect(column, values[column], has_fractions):
                name = self.names[column]
                raise InputError(
                    f"{self.path}: column {name!r} looks like an index, ids or labels, and not a class; "
                    f"pass --drop-column {name!r} or --label-column {name!r}, or --keep-columns if it is a class"
                )
        return columns

    def is_suspect(self, column: int, whole: Any, others_have_fractions: bool) -> bool:
        if not np.isfinite(whole).all() or not whole.any():
            return False
        if _INDEX.fullmatch(self.names[column]) or _ID.fullmatch(self.names[column]):
            return True
        if others_have_fractions and (len(whole) >= MIN_TELLING_ROWS or self.is_written_whole(column)):
            return True
        steps = np.diff(whole)
        return bool(len(whole) > 2 and (steps == 1).all()) or bool(len(whole) >= MIN_TELLING_ROWS and (steps > 0).all())

"""Which of a table's columns are classes. An index or an id must never become one unnoticed."""

import re
from abc import abstractmethod
from typing import Any

import numpy as np

from toprank.cli.messages import InputError
from toprank.cli.readers.base import File
from toprank.cli.readers.lines import LABEL_HEADER

_UNNAMED = re.compile(r"|Unnamed: \d+|__index_level_\d+__|\.\.\.\d+")
_ID = re.compile(r"(?i:(.*[ _.-])?(u{0,2}id|idx|index)|level_\d+)|.*[a-z](I[Dd]|Idx|Index)")
# Any of these could also be a class, so they can stop a run but are never passed over.
_MAYBE_COUNTER = re.compile(r"(.*[ _.-])?(row|no\.?|#|sample|fold|epoch|step|time(stamp)?)", re.IGNORECASE)
_MAYBE_LABEL = re.compile(rf"{LABEL_HEADER.pattern}|(y_)?pred(icted|iction)?([ _]?(label|class))?", re.IGNORECASE)
_MAYBE_FIGURE = re.compile(r"conf(idence)?|(sample[ _])?weights?|loss|entropy", re.IGNORECASE)
MIN_TELLING_ROWS = 8  # fewer scores than this may all be whole, or rise, by chance
N_EDGE_COLUMNS = 3  # between these, a wide table's "label" or "loss" is a word of its vocabulary


def is_whole(values: Any) -> bool:
    return values is not None and bool(np.isfinite(values).all() and (values == np.round(values)).all())


class Table(File):
    names: list[str]

    @abstractmethod
    def first_values(self, column: int) -> Any:
        """The first rows' values as floats; None if they are not numbers."""

    @abstractmethod
    def first_texts(self, column: int) -> list[str]: ...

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
        if self.how.keep_columns or not (_UNNAMED.fullmatch(name) or _ID.fullmatch(name)):
            return False
        # A class may be called "id", or have no name, but then its scores have fractions or repeat.
        values = self.first_values(column)
        return values is None or (is_whole(values) and len(set(values)) == len(values))

    def ids(self) -> dict[str, list[str]]:
        """The first rows of each column that is named as ids."""
        columns = [column for column, name in enumerate(self.names) if _ID.fullmatch(name) and self.is_index(column)]
        return {self.names[column].casefold(): self.first_texts(column) for column in columns}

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
        numbers = {column: some for column, some in values.items() if some is not None and len(some)}
        if len(numbers) < 2 or self.how.keep_columns or add_up_to_1([*numbers.values()]):
            return columns
        has_fractions = are_scores and not all(is_whole(some[np.isfinite(some)]) for some in numbers.values())
        peaks = sorted(some.max() for some in numbers.values())
        edges = {*columns[:N_EDGE_COLUMNS], *columns[-N_EDGE_COLUMNS:]}
        for column, some in numbers.items():
            dwarfs_the_rest = len(some) > 1 and some.min() > 5 * peaks[-2] > 0
            if (column in edges and is_suspect_by_name(self.names[column], some, are_scores)) or (
                is_whole(some) and some.any() and (dwarfs_the_rest or self.stands_out(column, some, has_fractions))
            ):
                name = self.names[column]
                raise InputError(
                    f"{self.path}: column {name!r} looks like an index, ids, labels or the like, and not a class; "
                    f"pass --drop-column {name!r} or --label-column {name!r}, or --keep-columns if it is a class"
                )
        return columns

    def stands_out(self, column: int, whole: Any, others_have_fractions: bool) -> bool:
        if others_have_fractions and (len(whole) >= MIN_TELLING_ROWS or self.is_written_whole(column)):
            return True
        steps = np.diff(whole)
        return bool((len(whole) > 2 and (steps == 1).all()) or (len(whole) >= MIN_TELLING_ROWS and (steps > 0).all()))


def add_up_to_1(columns: list[Any]) -> bool:
    """Whether they are probabilities, with no column to spare."""
    if len({*map(len, columns)}) > 1 or not (columns[0].any() and columns[-1].any()):
        return False
    return bool(np.min(columns) >= 0 and np.allclose(np.sum(columns, axis=0), 1, atol=0.01))


def is_suspect_by_name(name: str, values: Any, are_scores: bool) -> bool:
    if not are_scores and np.isin(values, (0, 1)).all():
        return False
    if _ID.fullmatch(name) or _MAYBE_COUNTER.fullmatch(name):
        return is_whole(values) or (len(values) > 2 and bool((np.diff(values) > 0).all()))
    return bool(
        _UNNAMED.fullmatch(name) or _MAYBE_FIGURE.fullmatch(name) or (_MAYBE_LABEL.fullmatch(name) and is_whole(values))
    )

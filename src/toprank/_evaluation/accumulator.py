"""What every evaluator does with its counts: add, merge, reset and travel."""

from collections.abc import Mapping
from typing import Any, Generic, Protocol, Self, TypeVar

from toprank._evaluation.counts import Rows
from toprank._inputs.columns import NO_NAMES, ColumnNames, read_column_names
from toprank._inputs.errors import CLASSES, N_CLASSES, OptionValueError
from toprank._inputs.options import check_mergeable
from toprank._inputs.rows import NO_ROWS
from toprank._inputs.settings import Settings
from toprank._locks import ProcessLock


class Additive(Protocol):
    @property
    def rows(self) -> Rows: ...
    def plus(self, other: Self) -> Self: ...
    def _replace(self, *, rows: Rows) -> Self: ...


CountsT = TypeVar("CountsT", bound=Additive)


class Accumulator(Generic[CountsT]):
    """The state is immutable and replaced in one step, so a refused or interrupted update changes nothing."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._state: tuple[CountsT | None, ColumnNames] = None, NO_NAMES
        self._lock = ProcessLock()

    def merge(self, *others: Self) -> Self:
        """Adds the others' counts to this evaluator, and returns it. The others stay as they are."""
        check_mergeable(self, others)
        for other in others:
            self._settings.check_same(other._settings)
            if width := other._n_classes():
                self._settings.check_width(width, self._n_classes())
        self._add(*[other._state for other in others])
        return self

    def reset(self) -> None:
        """Forgets every row, and keeps the options."""
        with self._lock.here():
            self._state = None, NO_NAMES

    def _n_classes(self) -> int | None:
        counts, _ = self._state
        return self._settings.n_classes if counts is None else counts.rows.n_classes

    def _known_n_classes(self) -> int:
        n_classes = self._n_classes()
        if n_classes is None:
            raise OptionValueError("predictions do not tell the classes; set ", N_CLASSES, " or ", CLASSES)
        return n_classes

    def _read_names(self, arguments: Mapping[str, Any]) -> tuple[Settings, ColumnNames]:
        """The settings to count a batch by, and the names of its columns."""
        settings = self._settings
        columns = read_column_names(arguments, settings.reader, settings.axis, settings.class_names)
        return settings.with_columns(self._state[1].plus(columns)), columns

    def _add(self, *parts: tuple[CountsT | None, ColumnNames]) -> None:
        with self._lock.here():
            total, names = self._state
            for batch, columns in parts:
                if batch is not None and batch.rows.n_samples + batch.rows.n_ignored:
                    self._settings.check_width(batch.rows.n_classes, None if total is None else total.rows.n_classes)
                    self._settings.check_depth(batch.rows.depth, batch.rows.n_classes)
                    names = names.plus(columns)
                    total = self._compacted(batch if total is None else joined(total, batch))
            self._state = total, names

    def _compacted(self, counts: CountsT) -> CountsT:
        return counts

    def _snapshot(self) -> tuple[Settings, CountsT]:
        counts, columns = self._state
        if counts is None:
            raise ValueError(NO_ROWS)
        return self._settings.with_columns(columns), counts


def joined(one: CountsT, other: CountsT) -> CountsT:
    if one.rows.n_samples and other.rows.n_samples:
        return one.plus(other)
    # A batch whose rows were all dropped has no say in which fields the report can have.
    kept = one if one.rows.n_samples else other
    return kept._replace(rows=kept.rows._replace(n_ignored=one.rows.n_ignored + other.rows.n_ignored))

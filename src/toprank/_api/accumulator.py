"""What every evaluator does with its totals: add, merge, reset and travel."""

from collections.abc import Mapping
from typing import Any, Self, TypeAlias

from toprank._api.locks import ProcessLock
from toprank._inputs.columns import NO_NAMES, ColumnNames, read_column_names
from toprank._inputs.errors import CLASSES, N_CLASSES, OptionValueError
from toprank._inputs.options import check_mergeable
from toprank._inputs.rows import NO_ROWS
from toprank._inputs.settings import Settings
from toprank._totals.totals import Totals

State: TypeAlias = tuple[Totals | None, ColumnNames]


class Accumulator:
    """The state is immutable and replaced in one step, so a refused or interrupted update changes nothing."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._state: State = None, NO_NAMES
        self._lock = ProcessLock()

    def merge(self, *others: Self) -> Self:
        """Adds the others' totals to this evaluator, and returns it. The others stay as they are."""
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
        totals, _ = self._state
        return self._settings.n_classes if totals is None else totals.header.n_classes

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

    def _add(self, *parts: State) -> None:
        with self._lock.here():
            total, names = self._state
            for batch, columns in parts:
                if batch is not None and batch.header.n_samples + batch.header.n_ignored:
                    n_classes = batch.header.n_classes
                    self._settings.check_width(n_classes, None if total is None else total.header.n_classes)
                    self._settings.check_depth(batch.header.depth, n_classes)
                    total, names = batch if total is None else total.plus(batch), names.plus(columns)
            self._state = total, names

    def _snapshot(self) -> tuple[Settings, Totals]:
        totals, columns = self._state
        if totals is None:
            raise ValueError(NO_ROWS)
        return self._settings.with_columns(columns), totals

"""What every evaluator does with its counts: add, merge, reset and travel."""

import threading
from typing import Any, Generic, Protocol, Self, TypeVar

from toprank._evaluation.counts import Rows
from toprank._inputs.errors import CLASSES, N_CLASSES, OptionValueError
from toprank._inputs.options import check_mergeable
from toprank._inputs.rows import NO_ROWS
from toprank._inputs.settings import Settings


class Additive(Protocol):
    @property
    def rows(self) -> Rows: ...
    def plus(self, other: Self) -> Self: ...
    def _replace(self, *, rows: Rows) -> Self: ...


CountsT = TypeVar("CountsT", bound=Additive)


class Accumulator(Generic[CountsT]):
    """The counts are immutable and replaced in one step, so a refused or interrupted update changes nothing."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._counts: CountsT | None = None
        self._lock = threading.Lock()

    def merge(self, *others: Self) -> Self:
        """Adds the others' counts to this evaluator, and returns it. The others stay as they are."""
        check_mergeable(self, others)
        for other in others:
            self._settings.check_same(other._settings)
            if width := other._n_classes():
                self._settings.check_width(width, self._n_classes())
        self._add(*[counts for other in others if (counts := other._counts) is not None])
        return self

    def reset(self) -> None:
        """Forgets every row, and keeps the options."""
        with self._lock:
            self._counts = None

    def __getstate__(self) -> tuple[Settings, CountsT | None]:
        return self._settings, self._counts

    def __setstate__(self, state: tuple[Settings, Any]) -> None:
        Accumulator.__init__(self, state[0])
        self._counts = state[1]

    def _n_classes(self) -> int | None:
        counts = self._counts
        return self._settings.n_classes if counts is None else counts.rows.n_classes

    def _known_n_classes(self) -> int:
        n_classes = self._n_classes()
        if n_classes is None:
            raise OptionValueError("predictions do not tell the classes; set ", N_CLASSES, " or ", CLASSES)
        return n_classes

    def _add(self, *batches: CountsT) -> None:
        with self._lock:
            total = self._counts
            for batch in batches:
                if batch.rows.n_samples + batch.rows.n_ignored:
                    self._settings.check_width(batch.rows.n_classes, None if total is None else total.rows.n_classes)
                    self._settings.check_depth(batch.rows.depth, batch.rows.n_classes)
                    total = self._compacted(batch if total is None else joined(total, batch))
            self._counts = total

    def _compacted(self, counts: CountsT) -> CountsT:
        return counts

    def _snapshot(self) -> CountsT:
        counts = self._counts
        if counts is None:
            raise ValueError(NO_ROWS)
        return counts


def joined(one: CountsT, other: CountsT) -> CountsT:
    if one.rows.n_samples and other.rows.n_samples:
        return one.plus(other)
    # A batch whose rows were all dropped has no say in which fields the report can have.
    kept = one if one.rows.n_samples else other
    return kept._replace(rows=kept.rows._replace(n_ignored=one.rows.n_ignored + other.rows.n_ignored))

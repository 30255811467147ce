"""What every evaluator does with its totals: add, merge, reset and save."""

import os
from collections.abc import Mapping
from typing import IO, Any, Self, TypeAlias

from toprank._api.locks import ProcessLock
from toprank._inputs.columns import NO_NAMES, ColumnNames, read_column_names
from toprank._inputs.errors import CLASSES, N_CLASSES, OptionValueError
from toprank._inputs.options import check_mergeable
from toprank._inputs.rows import NO_ROWS
from toprank._inputs.settings import Settings
from toprank._totals.totals import Totals

File: TypeAlias = str | os.PathLike[str] | IO[bytes]
State: TypeAlias = tuple[Totals | None, ColumnNames]


class Accumulator:
    """The state is immutable and replaced in one step, so a refused or interrupted update changes nothing."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._state: State = None, NO_NAMES
        self._lock = ProcessLock()

    def merge(self, *others: Self) -> Self:
        """Add other evaluators' rows to this one.

        Parameters
        ----------
        *others : evaluators of this kind
            They must have the same options, but for `n_threads`. They stay as they are.

        Returns
        -------
        self
            This evaluator.

        Examples
        --------
        >>> one, other = Evaluator(k=1), Evaluator(k=1)
        >>> one.update([[0.7, 0.3]], [0])
        >>> other.update([[0.6, 0.4]], [1])
        >>> one.merge(other).report().accuracy
        0.5
        """
        check_mergeable(self, others)
        for other in others:
            self._settings.check_same(other._settings)
            if width := other._n_classes():
                self._check_width(width, self._n_classes())
        self._add(*[other._state for other in others])
        return self

    def reset(self) -> None:
        """Forget every row, and keep the options.

        Examples
        --------
        >>> evaluator = Evaluator(k=1)
        >>> evaluator.update([[0.6, 0.4]], [1])
        >>> evaluator.reset()
        >>> evaluator.update([[0.7, 0.3]], [0])
        >>> evaluator.report().accuracy
        1.0
        """
        with self._lock.here():
            self._state = None, NO_NAMES

    def save(self, file: File) -> None:
        """Write the options and totals to an .npz file, which `toprank.load` reads back. Nothing is pickled.

        Parameters
        ----------
        file : str, path or binary file object
            A path is written whole or not at all, under exactly that name. A file object is left open.

        Raises
        ------
        TypeError
            If a class or a name is an object that a file cannot hold. Nothing is written then.

        Examples
        --------
        >>> evaluator = Evaluator(k=1)
        >>> evaluator.update([[0.7, 0.3], [0.6, 0.4]], [0, 1])
        >>> evaluator.save("totals.npz")
        >>> load("totals.npz").report().accuracy
        0.5
        """
        from toprank._api.saving import save  # which imports every kind of evaluator

        save(self, file)

    def _n_classes(self) -> int | None:
        totals, _ = self._state
        return self._settings.n_classes if totals is None else totals.header.n_classes

    def _check_width(self, n_classes: int, before: int | None) -> None:
        self._settings.check_width(n_classes, before)

    def _known_n_classes(self, otherwise: int | None = None) -> int:
        n_classes = self._n_classes() or otherwise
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
                    n_classes, depth = batch.header.n_classes, batch.header.depth
                    if total is None or total.header.n_classes != n_classes:
                        self._check_width(n_classes, None if total is None else total.header.n_classes)
                    if depth < n_classes:
                        self._settings.check_depth(depth)
                    total, names = batch if total is None else total.plus(batch), names.plus(columns)
            self._state = total, names

    def _snapshot(self) -> tuple[Settings, Totals]:
        totals, columns = self._state
        if totals is None:
            raise ValueError(NO_ROWS)
        return self._settings.with_columns(columns), totals

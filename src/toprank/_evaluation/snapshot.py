"""What the single-label and the multi-label report share: their sizes, their classes, and the ways out."""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from toprank._evaluation.counts import Rows
from toprank._evaluation.lazy import lazy
from toprank._evaluation.outcomes import COLUMNS, Averages, PerClass
from toprank._inputs.libraries import Array
from toprank._inputs.settings import Settings

if TYPE_CHECKING:
    from toprank._display.page import Page

JSON_FORMAT = 1


class Snapshot(ABC):
    _settings: Settings
    _rows: Rows

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a report is a snapshot, so {name} cannot be set")

    def __getstate__(self) -> dict[str, Any]:
        # A copy works its fields out afresh, and so makes them read-only too.
        return {name: value for name, value in self.__dict__.items() if name.isidentifier()}

    @property
    def n_samples(self) -> int:
        """The rows that were judged."""
        return self._rows.n_samples

    @property
    def n_ignored(self) -> int:
        return self._rows.n_ignored

    @property
    def n_classes(self) -> int:
        return self._rows.n_classes

    @lazy
    def classes(self) -> Array:
        """Each column's label."""
        listed = self._settings.reader.classes
        return np.arange(self.n_classes) if listed is None else listed.labels

    @lazy
    def class_names(self) -> tuple[str, ...] | None:
        """From `class_names`, or else from `classes`; None without either."""
        names = self._settings.names
        return None if names is None else tuple(map(str, names.tolist()))

    @property
    def _ks(self) -> list[int]:
        return [k for k in self._settings.k if min(k, self.n_classes) <= self._rows.depth]

    def _name_of(self, column: int) -> str:
        names = self._settings.names
        return str(column if names is None else names[column])

    @abstractmethod
    def _fields(self, per_class: bool) -> dict[str, Any]: ...

    @abstractmethod
    def _page(self) -> "Page": ...

    def to_dict(self, *, per_class: bool = False) -> dict[str, Any]:
        """Strict JSON, with null for NaN and infinity. `per_class=True` adds the tables that grow with the classes."""
        sizes = {name: getattr(self, name) for name in ("n_samples", "n_ignored", "n_classes", "class_names")}
        return dict(as_json({"format": JSON_FORMAT} | sizes | self._fields(per_class)))

    def __repr__(self) -> str:
        return self._page().as_text()

    def _repr_html_(self) -> str:
        return self._page().as_html()


def as_json(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        finite = np.where(np.isfinite(value), value, None) if value.dtype.kind == "f" else value  # type: ignore[call-overload]
        return finite.tolist() if value.dtype.kind in "biuf" else as_json(value.tolist())
    if isinstance(value, Averages):
        value = value._rates()
    elif isinstance(value, PerClass):
        value = {name: getattr(value, name) for name in (*COLUMNS, "top_k_accuracy")}
    elif hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, dict):
        return {str(key): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)


def by_k(pattern: str, values: dict[int, float]) -> dict[str, float]:
    return {pattern.format(k): value for k, value in values.items()}


def by_rate(name: str, averages: Averages | None) -> dict[str, float]:
    return {} if averages is None else {f"{name}_{rate}": value for rate, value in averages._rates().items()}

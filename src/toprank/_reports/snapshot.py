"""What all reports share: their sizes, options and classes, and the ways out."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NoReturn

import numpy as np

from toprank._inputs.classes import ordered_list
from toprank._inputs.errors import CLASSES, OptionValueError
from toprank._inputs.libraries import Array
from toprank._inputs.options import Integer, check_integer
from toprank._inputs.settings import Settings
from toprank._metrics.lazy import lazy
from toprank._reports.export import as_json, as_scalars
from toprank._reports.fields import field, fields_of
from toprank._reports.printing import Printable
from toprank._totals.totals import Totals

JSON_FORMAT = 1


class Snapshot(Printable):
    _settings: Settings
    _totals: Totals

    def __init__(self, settings: Settings, totals: Totals) -> None:
        self.__dict__.update(_settings=settings, _totals=totals)

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"a report is a snapshot, so {name} cannot be set")

    def __getstate__(self) -> dict[str, Any]:
        # A copy works its fields out afresh, and so makes them read-only too.
        return {name: value for name, value in self.__dict__.items() if name.isidentifier()}

    @field()
    def n_samples(self) -> int:
        """The number of rows that were judged."""
        return self._totals.header.n_samples

    @field()
    def n_ignored(self) -> int:
        """The number of rows that `ignore_index` or `where` dropped."""
        return self._totals.header.n_ignored

    @field()
    def n_classes(self) -> int:
        """The number of columns."""
        return self._totals.header.n_classes

    @field(per_class=True)
    def classes(self) -> Array:
        """Each column's label."""
        return self._labels()

    def _labels(self) -> Array:
        listed = self._settings.reader.classes
        return np.arange(self._width()) if listed is None else listed.labels

    def _width(self) -> int:
        if not self._totals.header.n_classes:
            raise ValueError("a report of dicts by query has no columns, so its documents have no places or names")
        return self._totals.header.n_classes

    @field()
    def class_names(self) -> tuple[str, ...] | None:
        """Each column's name, from `class_names` or else from `classes`; None without either."""
        names = self._settings.names
        return None if names is None else tuple(map(str, names.tolist()))

    @property
    def is_weighted(self) -> bool:
        """Whether any batch had `sample_weight`, so that counts are sums of weights."""
        return self._totals.header.weighted

    @property
    def max_k(self) -> int:
        """How many classes every row ranks: all for scores, or as many as the shortest predictions list."""
        return self._totals.header.depth

    @lazy
    def ks(self) -> tuple[int, ...]:
        """The keys of the fields by k: each k that was asked for and that every row can answer."""
        header = self._totals.header
        return tuple(k for k in self._settings.k if min(k, header.n_classes) <= header.depth)

    @property
    def options(self) -> Mapping[str, Any]:
        """The evaluation's options, read-only. ``"threshold"`` is the one stated, or else that of the `score_type`."""
        return MappingProxyType(self._options())

    def _options(self) -> dict[str, Any]:
        settings = self._settings
        nan_policy = "last" if settings.allow_nan else "raise"
        return {"k": settings.k, "score_type": settings.score_type, "threshold": settings.cut, "nan_policy": nan_policy}

    def name_of(self, column: Integer) -> str:
        """Find what the printed report calls a class.

        Parameters
        ----------
        column : int
            The class's column, from 0.

        Returns
        -------
        str
            Its entry in `class_names`, or else its label.

        Examples
        --------
        >>> evaluate([[0.2, 0.8]], [1], class_names=["cat", "dog"]).name_of(1)
        'dog'
        """
        column, names = check_integer("column", column, 0, self._width() - 1), self._settings.names
        return str(column if names is None else names[column])

    def columns_of(self, classes: Any) -> Array:
        """Find classes' places in `per_class` and `confusion`.

        Parameters
        ----------
        classes : array-like of shape (n,)
            Labels, as in `y_true`. One that is no class is an error.

        Returns
        -------
        ndarray of int, of shape (n,)
            Their columns.

        Examples
        --------
        >>> evaluate([[0.2, 0.8]], ["dog"], classes=["cat", "dog"]).columns_of(["dog", "cat"])
        array([1, 0])
        """
        labels, reader = ordered_list(classes, "classes"), self._settings.reader
        columns = reader.columns(labels, self._width(), "classes")
        if (unknown := (columns < 0) | (columns >= self.n_classes)).any():
            why = reader.why_unknown(labels[unknown.argmax()], self.n_classes)
            raise OptionValueError("an entry of ", CLASSES, " ", *why)
        return columns

    def scalars(self) -> dict[str, float]:
        """Give the main figures in a flat dict, for TensorBoard and the like.

        Returns
        -------
        dict of str to float
            Keys such as ``"top_5_accuracy"`` and ``"macro_f1"``. A figure that is None is left out.

        Examples
        --------
        >>> evaluate([[0.2, 0.8], [0.4, 0.6]], [1, 0]).scalars()["top_1_accuracy"]
        0.5
        """
        figures: dict[str, float] = {}
        for one in fields_of(type(self)):
            if one.scalar is not None:
                figures |= as_scalars(one.scalar, getattr(self, one.name))
        return figures

    def to_dict(self, *, per_class: bool = False) -> dict[str, Any]:
        """Give the fields as strict JSON, under their own names.

        Parameters
        ----------
        per_class : bool, default False
            Whether to add the tables that grow with the classes.

        Returns
        -------
        dict
            Its keys are text at every level, and None stands for NaN and infinity.

        Examples
        --------
        >>> evaluate([[0.2, 0.8], [0.4, 0.6]], [1, 0], k=1).to_dict()["top_k_accuracy"]
        {'1': 0.5}
        """
        names = [one.name for one in fields_of(type(self)) if per_class or not one.per_class]
        return {"format": JSON_FORMAT} | {name.removeprefix("_"): as_json(getattr(self, name)) for name in names}

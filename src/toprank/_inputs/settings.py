"""An evaluator's options, checked once."""

import math
import numbers
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np

from toprank._inputs.classes import names_in_order
from toprank._inputs.columns import ColumnNames
from toprank._inputs.errors import CLASS_NAMES, CLASSES, N_CLASSES, Y_PRED, Option, OptionValueError
from toprank._inputs.exact import plain
from toprank._inputs.label_weight import LABEL_WEIGHT, LabelWeight, read_label_weight
from toprank._inputs.labels import LabelReader
from toprank._inputs.libraries import Array
from toprank._inputs.options import (
    Integer,
    Ks,
    NanPolicy,
    allows_nan,
    check_choice,
    check_integer,
    check_ks,
    check_threads,
)

ScoreType: TypeAlias = Literal["logits", "probabilities"] | None
Unlabeled: TypeAlias = Literal["skip", "zero"] | None

MAX_CLASSES = 250_000_000
MAX_BINS = 10_000
DEFAULT_THRESHOLDS = {"logits": 0.0, "probabilities": 0.5}


@dataclass(frozen=True, eq=False)
class Settings:
    k: tuple[int, ...]
    needs_every_k: bool  # or else a k that the predictions are too short for is left out
    score_type: str | None
    threshold: float | None
    n_classes: int | None
    class_names: Array | None
    n_bins: int
    confusion: bool
    axis: int
    reader: LabelReader
    allow_nan: bool
    n_threads: int
    unlabeled: str | None = None
    label_weight: LabelWeight | None = None

    @property
    def cut(self) -> float | None:
        """The score above which a class is predicted, if one was stated or follows from `score_type`."""
        return DEFAULT_THRESHOLDS.get(self.score_type or "") if self.threshold is None else self.threshold

    @property
    def ignored_column(self) -> int:
        """The column of `ignore_index`, which may be out of range."""
        if self.reader.ignore_index is None:
            return -1
        return int(self.reader.columns(np.array([self.reader.ignore_index], object), MAX_CLASSES, "ignore_index")[0])

    def with_columns(self, columns: ColumnNames) -> "Settings":
        """These settings, with the classes that a frame's column names gave, if they gave any."""
        return self if columns.reader is None else replace(self, reader=columns.reader)

    def label_of(self, column: Integer) -> Any:
        return int(column) if self.reader.classes is None else plain(self.reader.classes.labels[column])

    @property
    def names(self) -> Array | None:
        """What to call each column: `class_names`, or else `classes`."""
        return self.reader.classes.labels if self.class_names is None and self.reader.classes else self.class_names

    def check_width(self, n_classes: int, before: int | None = None) -> None:
        """`before` is the width of earlier batches."""
        if n_classes > MAX_CLASSES:
            raise ValueError(f"there are {n_classes:,} classes, but a report covers at most {MAX_CLASSES:,}")
        self.reader.check_width(n_classes)
        if self.class_names is not None and len(self.class_names) != n_classes:
            raise OptionValueError(
                *(CLASS_NAMES, f" has {len(self.class_names):,} names, but there are {n_classes:,} classes; "),
                *("give one for each, and ", N_CLASSES, " or ", CLASSES, " where there are no scores to tell"),
            )
        if isinstance(self.label_weight, np.ndarray) and len(self.label_weight) != n_classes:
            raise OptionValueError(
                LABEL_WEIGHT,
                f" has {len(self.label_weight):,} weights, but there are {n_classes:,} classes; give one for each",
            )
        for expected, source in ((self.n_classes, (N_CLASSES, " is")), (before, ("earlier batches had",))):
            if expected not in (None, n_classes):
                raise OptionValueError(
                    f"there are {n_classes:,} classes, but ", *source, f" {expected:,}; check ", Option("axis")
                )

    def check_depth(self, depth: int) -> None:
        """For predictions that list only some of the classes."""
        if self.needs_every_k and max(self.k) > depth:
            raise OptionValueError(
                *(Option("k", max(self.k)), f" needs more classes in a row than the {depth} in ", Y_PRED),
                *("; pass more, or lower ", Option("k")),
            )

    def check_same(self, other: "Settings") -> None:
        """Refuses settings under which counts would mean something else."""
        theirs = other._meaning()
        for name, mine in self._meaning().items():
            if (
                mine is not theirs[name]
                and not np.array_equal(mine, theirs[name])
                and not read_alike(name, mine, theirs[name])
            ):
                raise OptionValueError(
                    "cannot merge evaluators that differ in ", Option(name), "; build them with the same options"
                )

    def _meaning(self) -> dict[str, Any]:
        plain_options = ("score_type", "n_bins", "confusion", "axis", "class_names", "unlabeled", "label_weight")
        return {name: getattr(self, name) for name in plain_options} | {
            "k": sorted(self.k),
            "threshold": self.cut,
            "nan_policy": self.allow_nan,
            "classes": None if self.reader.classes is None else self.reader.classes.labels,
            "ignore_index": self.reader.ignore_index,
        }


def read_alike(name: str, mine: Any, theirs: Any) -> bool:
    """A missing name is NaN, which does not equal itself."""
    both_have_names = name == "class_names" and mine is not None and theirs is not None
    return both_have_names and list(map(str, mine)) == list(map(str, theirs))


def read_settings(
    k: Ks,
    *,
    score_type: ScoreType = None,
    threshold: float | None = None,
    n_classes: Integer | None = None,
    class_names: Any = None,
    n_bins: Integer = 1,
    confusion: bool = False,
    axis: Integer = -1,
    classes: Any = None,
    ignore_index: Any = None,
    nan_policy: NanPolicy = "raise",
    n_threads: Integer | None = None,
    unlabeled: Unlabeled = None,
    label_weight: Any = None,
) -> Settings:
    if not isinstance(confusion, bool | np.bool_):
        raise TypeError(f"confusion must be True or False, not {confusion!r}")
    reader = LabelReader(classes, ignore_index)
    if n_classes is None and reader.classes is not None:
        n_classes = len(reader.classes)
    settings = Settings(
        k=check_ks(k),
        needs_every_k=k is not None,
        score_type=None if score_type is None else check_choice("score_type", score_type, tuple(DEFAULT_THRESHOLDS)),
        threshold=None if threshold is None else check_threshold(threshold),
        n_classes=None if n_classes is None else check_integer("n_classes", n_classes, 1, MAX_CLASSES),
        class_names=None if class_names is None else names_in_order(class_names, reader.listed()),
        n_bins=check_integer("n_bins", n_bins, 1, MAX_BINS),
        confusion=bool(confusion),
        axis=check_integer("axis", axis),
        reader=reader,
        allow_nan=allows_nan(nan_policy),
        n_threads=check_threads(n_threads),
        unlabeled=None if unlabeled is None else check_choice("unlabeled", unlabeled, ("skip", "zero")),
        label_weight=None if label_weight is None else read_label_weight(label_weight),
    )
    if settings.n_classes is not None:
        settings.check_width(settings.n_classes)
    return settings


def check_threshold(threshold: Any) -> float:
    number = plain(threshold) if np.ndim(threshold) == 0 else threshold
    if not isinstance(number, numbers.Real) or isinstance(number, bool):
        raise TypeError(f"threshold must be one number, not {threshold!r}")
    if math.isnan(number):
        raise OptionValueError(Option("threshold"), " is NaN, which no score is above")
    return float(number)

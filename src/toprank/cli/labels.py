"""Labels and predictions, in one type with each other and with the classes."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from toprank.cli.class_lists import as_numbers
from toprank.cli.messages import InputError, listing
from toprank.cli.readers.base import tidy
from toprank.cli.shards import is_sparse
from toprank.cli.tables.columns import number

EMPTY = -1  # a place in which nothing is predicted


def are_stored_numbers(parts: list[Any]) -> bool:
    """Of one dtype, so that they can stay on disk as they are."""
    dtypes = {getattr(part, "dtype", np.dtype(object)) for part in parts}
    return len(dtypes) == 1 and dtypes.pop().kind in "biufV"


def distinct_labels(parts: list[Any]) -> set[Any]:
    """Each as it is stored and, where it is one, as a number. One-hot rows name no class."""
    found: set[Any] = set()
    for part in parts:
        if hasattr(part, "unique"):
            found.update(() if hasattr(part.type, "value_type") else part.unique().to_pylist())
        elif not is_sparse(part) and part.shape[1:] in ((), (1,)):
            found.update(np.unique(np.asarray(part)).tolist())
    found = {label.decode(errors="replace") if isinstance(label, bytes) else label for label in found}
    found = {tidy(label) if isinstance(label, str) else label for label in found}
    return (found | set(map(number, found))) - {None}


def typed(columns: list[list[Any]], classes: list[str] | None) -> list[list[Any]]:
    """Each column's parts, one for each shard, as arrays of one type."""
    if all(map(are_stored_numbers, columns)):
        return columns
    from toprank.cli.tables.values import as_labels

    # Classes such as 250.1 and 250.10 differ only as text.
    need_text = (
        classes is not None and as_numbers(classes) == classes and any(number(one) is not None for one in classes)
    )
    parts = iter(as_labels([*itertools.chain(*columns)], classes or (), need_text))
    return [[next(parts) for _ in column] for column in columns]


def is_text(labels: Any) -> bool:
    if not labels.dtype.hasobject:
        return False
    members = (one for cell in labels.flat for one in (cell if isinstance(cell, list | dict) else [cell]))
    return isinstance(next((one for one in members if one is not None), 0), str)


def is_missing(labels: Any) -> Any:
    labels = np.asarray(labels)
    return np.equal(labels, np.array(None)) | (labels != labels)


def as_text_or_numbers(names: list[str], as_text: bool) -> list[Any]:
    return [*names] if as_text else as_numbers(names)


def shares_by_column(labels: Any, classes: Sequence[Any]) -> Any:
    """How often the labels point to each of `classes`."""
    labels = np.asarray(labels)
    if labels.shape[1:] == (len(classes),):
        return labels.astype(float).mean(axis=0)
    times = Counter(labels.ravel().tolist())
    counts = np.array([times[label] for label in classes])
    return counts / max(1, counts.sum())


def with_empty_places(predicted: Any, classes: Any) -> Any:
    """-1 is an empty place among text too, unless it is a class; and so is the end of a short list."""
    if not predicted.dtype.hasobject:
        return predicted
    is_empty = predicted == str(EMPTY)
    if is_empty.any() and str(EMPTY) in np.asarray(classes, object):
        is_empty[...] = False
    if predicted.ndim > 1:
        is_empty[:, 1:] |= is_missing(predicted[:, 1:])
    return np.where(is_empty, EMPTY, predicted)


def check_some_shared(labels: Any, predicted: Any, name: str) -> None:
    """Refuses predictions that are spelt otherwise than the labels, or that list several classes in a cell."""
    true, guessed = (distinct_in(values) - {None, EMPTY} for values in (labels, predicted))

    def first_word(label: Any) -> str:
        return next(iter(re.findall(r"\w+", str(label).casefold())), "")

    true_words = {*map(first_word, true)}
    misspelt = [label for label in guessed - true if isinstance(label, str) and first_word(label) in true_words]
    if true and guessed and (true.isdisjoint(guessed) or len(misspelt) > len(true & guessed)):
        theirs, ours = (listing(sorted(some, key=str), 4) for some in (guessed - true, true))
        raise InputError(
            f"{name}: the predictions are {theirs}, but the labels {ours}; write the same kind of label in both, "
            "one to a cell, or list every class with --classes"
        )


def distinct_in(values: Any) -> set[Any]:
    values = np.asarray(values).ravel()
    return set(values.tolist() if values.dtype.hasobject else np.unique(values).tolist())

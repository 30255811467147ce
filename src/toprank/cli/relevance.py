"""What --ranking reads otherwise than the rest: labels that are a matrix or lists, and those of the training set."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import toprank
from toprank.cli import labels
from toprank.cli.exclusions import check_ids_are_columns
from toprank.cli.inputs import Inputs
from toprank.cli.messages import InputError, in_flags
from toprank.cli.readers.base import Arrays
from toprank.cli.scores import Scores, check_same_names
from toprank.cli.shards import Shards, is_sparse
from toprank.cli.tables.score_columns import Known


class RankingInputs(Inputs):
    def read_truth(self, places: list[list[Any]]) -> list[list[Any]]:
        holder = self.files.holders["y_true"]
        holder.holds_matrix = holds_matrix(holder, self.flags["label_column"])
        if holder.holds_matrix:
            predicted = self.read_label_sets(places)
        else:
            parts, grades = zip(*map(keys_and_grades, self.files.values("y_true")), strict=True)
            self.find_scores([*map(members, parts)])
            typed, *predicted = labels.typed([[*parts], *places], self.classes)
            self.rows["y_true"] = holder.joined([*map(with_grades, as_lists(typed, parts), grades)])
        if self.flags["train_labels"]:
            self.options["label_weight"] = self.propensity_weights()
        return [*map(as_lists, predicted, places)]

    def as_arguments(self, rows: dict[str, Any]) -> dict[str, Any]:
        return {"relevance" if name == "y_true" else name: values for name, values in rows.items()}

    def propensity_weights(self) -> Any:
        train = Shards(self.flags["train_labels"], self.files.dialect_beside_scores(), (), holds_matrix=True)
        if holds_matrix(train, None):
            matrix = Scores(train, Known(set(self.names or ()), self.classes, None), is_truth=True)
            check_same_names([pair for scores in [*self.scores, matrix] for pair in scores.named])
            train_labels = matrix.whole()
        else:
            parts = train.values(None)
            train_labels = train.joined(as_lists(labels.typed([parts], None)[0], parts))
        n_classes = self.n_classes()
        if train_labels.shape[1:] != (n_classes,):
            check_ids_are_columns(self.classes or [], train.name)
        shape = {name: value for name in "ab" if (value := self.flags[f"propensity_{name}"]) is not None}
        try:
            return toprank.inverse_propensity(train_labels, **shape, n_classes=n_classes)
        except (TypeError, ValueError) as error:
            raise InputError(f"{train.name}: {in_flags(error)}") from error

    def n_classes(self) -> int | None:
        if self.scores:
            return self.scores[0].n_classes(self.flags["axis"])
        truth = self.rows["y_true"]
        return self.flags["n_classes"] or len(self.names or ()) or (truth.shape[-1] if is_sparse(truth) else None)


def holds_matrix(shards: Shards, name: str | None) -> bool:
    """Whether it has numbers in several columns, which the library tells from ids by their shape."""
    if isinstance(file := shards.files[0], Arrays):
        first = shards.array_in(file, name, "--label-key")
        return len(first.shape) > 1 and first.dtype.kind in "biufV"
    try:
        shards.column_in(shards.table, name, "--label-column")
    except InputError:
        return name is None
    return False


def keys_and_grades(part: Any) -> tuple[Any, list[list[Any]] | None]:
    """A column of dicts, as lists of labels, whose type is still to be settled, and of grades. Others pass."""
    if hasattr(part, "shape"):
        return part, None
    import pyarrow as pa

    if not isinstance(part.type, pa.MapType | pa.StructType):
        return part, None
    rows = (row.items() if isinstance(row, dict) else row or () for row in part.to_pylist())
    graded = [[(label, grade) for label, grade in row if grade is not None] for row in rows]
    keys = pa.chunked_array([[[label for label, _ in row] for row in graded]])
    return keys, [[grade for _, grade in row] for row in graded]


def with_grades(lists: Any, grades: list[list[Any]] | None) -> Any:
    if grades is None:
        return lists
    return np.fromiter(map(dict, map(zip, lists.tolist(), grades)), object)


def members(part: Any) -> Any:
    """The names in lists, which show what the scores' header means. Lists of numbers may be grades."""
    if hasattr(part, "shape"):
        return np.asarray(part).ravel()
    flat = part.combine_chunks().flatten() if hasattr(part.type, "value_type") else part
    return flat if flat.type == "string" else part


def as_lists(parts: list[Any], stored: Sequence[Any]) -> list[Any]:
    """Typing fills short lists up with None. Unless all have one length, each is cut back to what was `stored`."""
    if not all(hasattr(getattr(part, "type", None), "value_type") for part in stored):
        return parts
    lengths = [np.asarray(part.combine_chunks().value_lengths().fill_null(0)) for part in stored]
    if all((own == parts[0].shape[1]).all() for own in lengths):
        return parts
    return [
        np.fromiter((row[:length] for row, length in zip(part.tolist(), own, strict=True)), object)
        for part, own in zip(parts, lengths, strict=True)
    ]

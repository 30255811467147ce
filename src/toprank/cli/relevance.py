"""What --ranking reads otherwise than the rest: labels that are a matrix or lists, and those of the training set."""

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
            places = self.read_label_sets(places)
        else:
            parts = self.files.values("y_true")
            self.find_scores([*map(members, parts)])
            parts, *places = labels.typed([parts, *places], self.classes)
            self.rows["y_true"] = holder.joined(as_lists(parts))
        if self.flags["train_labels"]:
            self.options["label_weight"] = self.propensity_weights()
        return [*map(as_lists, places)]

    def as_arguments(self, rows: dict[str, Any]) -> dict[str, Any]:
        return {"relevance" if name == "y_true" else name: values for name, values in rows.items()}

    def propensity_weights(self) -> Any:
        train = Shards(self.flags["train_labels"], self.files.dialect_beside_scores(), (), holds_matrix=True)
        if holds_matrix(train, None):
            matrix = Scores(train, Known(set(self.names or ()), self.classes, None), is_truth=True)
            check_same_names([pair for scores in [*self.scores, matrix] for pair in scores.named])
            train_labels = matrix.whole()
        else:
            train_labels = train.joined(as_lists(*labels.typed([train.values(None)], None)))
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


def members(part: Any) -> Any:
    """The names in lists, which show what the scores' header means. Lists of numbers may be grades."""
    if hasattr(part, "shape"):
        return np.asarray(part).ravel()
    flat = part.combine_chunks().flatten() if hasattr(part.type, "value_type") else part
    return flat if flat.type == "string" else part


def as_lists(parts: list[Any]) -> list[Any]:
    """Where lists differ in length, they come filled up with None, and leave as a list for each row."""
    if all(len(part.shape) != 2 or (part.shape[1:] == parts[0].shape[1:] and part.dtype != object) for part in parts):
        return parts
    rows = (np.asarray(part).tolist() for part in parts)
    return [np.fromiter(([one for one in row if one is not None] for row in own), object) for own in rows]

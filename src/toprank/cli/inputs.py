"""Turns what the files hold into the library's arguments, and its errors into ones about the files."""

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

import toprank
from toprank.cli import labels
from toprank.cli.class_lists import check_against_header, read_class_list
from toprank.cli.exclusions import is_id_list, plainly_ids
from toprank.cli.files import Files
from toprank.cli.messages import InputError, in_flags, spell
from toprank.cli.outputs import progress
from toprank.cli.readers.base import MISSING
from toprank.cli.scores import Scores, check_same_names, rows_between
from toprank.cli.shards import check_lengths, is_sparse
from toprank.cli.tables.columns import number
from toprank.cli.tables.score_columns import Known

_NOUNS = {
    "y_true": "label",
    "relevance": "label",
    "y_pred": "prediction",
    "sample_weight": "sample weight",
    "confidence": "confidence",
    "exclude": "exclusion",
}


class Inputs:
    """`scores` has each model's. `rows` and `options` are keyword arguments, once `read_rows` has filled them in."""

    def __init__(self, files: Files) -> None:
        self.files, self.flags = files, files.flags
        self.classes = read_class_list(self.flags["classes"], files.dialect)
        self.names = read_class_list(self.flags["class_names"], files.dialect)
        self.scores: list[Scores] = []
        self.rows: dict[str, Any] = {}
        self.options: dict[str, Any] = {}

    def find_scores(self, label_parts: list[Any], truth: Scores | None = None) -> None:
        """Finds each model's scores, and takes from their header what the flags do not say of the classes."""
        flags, models = self.flags, [] if self.flags.get("prediction_column") else self.files.models
        named = [] if truth is None else truth.named
        has_header = any(table.has_header for model in models for table in model.tables)
        seen = labels.distinct_labels(label_parts) if has_header else set()
        seen -= {flags.get("ignore_index"), number(flags.get("ignore_index"))}
        seen.update(self.classes or (), self.names or (), *(part.names or () for _, part in named))
        known = Known(seen, self.classes, flags["key"], flags["score_columns"], flags["keep_columns"])
        self.scores = [Scores(model, known, head) for model, head in zip(models, self.files.heads, strict=False)]
        named = [pair for scores in self.scores for pair in scores.named] + named
        check_same_names(named)
        for _, header in named[:1]:
            check_against_header("--classes", self.classes, header.names)
            check_against_header("--class-names", self.names, header.names)
            self.classes = self.classes or header.classes
            self.names = self.names or self.classes or header.names
        self.names = self.names or self.classes

    def read_rows(self) -> None:
        """Reads every argument that has a value for each row, and finds the scores."""
        if "y_true" not in self.files.holders:
            raise InputError("the labels are missing: pass --labels FILE, or --label-column or --label-key NAME")
        first = self.files.models[0]
        places = [first.values(name, "--prediction-column") for name in self.flags.get("prediction_column", ())]
        places = self.read_truth(places)
        if places:
            predicted = [np.asarray(first.joined(parts)) for parts in places]
            self.rows["y_pred"] = predicted[0] if len(predicted) == 1 else np.stack(predicted, axis=-1)
        numbers = [argument for argument in self.files.holders if argument not in ("y_true", "exclude")]
        self.rows |= {argument: self.read_numbers(argument) for argument in numbers}
        self.read_exclusions()
        self.check_lengths()
        self.state_classes()

    def read_truth(self, places: list[list[Any]]) -> list[list[Any]]:
        """Returns the columns of predictions, in the labels' type."""
        return self.read_label_sets(places) if self.files.has_label_sets else self.read_labels(places)

    def as_arguments(self, rows: dict[str, Any]) -> dict[str, Any]:
        """Under the names that the library has for them."""
        return rows

    def read_label_sets(self, places: list[list[Any]]) -> list[list[Any]]:
        known = Known(set(), self.classes, self.flags["label_column"], keep_columns=self.flags["keep_columns"])
        truth = Scores(self.files.holders["y_true"], known, is_truth=True)
        self.find_scores([], truth)
        self.rows["y_true"] = truth.whole()
        return labels.typed(places, self.classes)

    def read_labels(self, places: list[list[Any]]) -> list[list[Any]]:
        files, holder, parts = self.files, self.files.holders["y_true"], self.files.values("y_true")
        if any(map(is_sparse, parts)):
            raise InputError(
                f"{holder.name}: it is sparse, which is for scores and labels with --multilabel or --ranking"
            )
        self.find_scores(parts)
        rivals = files.models[1:] if holder is files.models[0] else []
        parts, *others = labels.typed(
            [parts, *(files.values("y_true", rival) for rival in rivals), *places], self.classes
        )
        self.rows["y_true"] = holder.joined(parts)
        for rival, own in zip(rivals, others, strict=False):
            if not np.array_equal(rival.joined(own), self.rows["y_true"]):
                raise InputError(f"{rival.name}: its labels differ from those of {holder.name}; the rows must agree")
        return others[len(rivals) :]

    def read_numbers(self, argument: str) -> Any:
        holder = self.files.holders[argument]
        values = np.asarray(holder.joined(self.files.values(argument, as_numbers=True)))
        if argument != "where":
            return values
        if (wrong := ~np.isin(values, (0, 1))).any():
            place = holder.place_of(tuple(np.argwhere(wrong)[0].tolist()))
            raise InputError(f"{place}: --where needs true or false, or 1 or 0, not {values[wrong][0]}")
        return values != 0

    def read_exclusions(self) -> None:
        if holder := self.files.holders.get("exclude"):
            self.rows["exclude"] = holder.joined(self.files.values("exclude"))

    def state_classes(self) -> None:
        """Gives the classes and the ignored label the type that the labels have."""
        rows, has_sets, ignored = self.rows, self.files.has_label_sets, self.flags["ignore_index"]
        are_text = labels.is_text(rows.get("y_pred", rows["y_true"]) if has_sets else rows["y_true"])
        classes = labels.as_text_or_numbers(self.classes or [], are_text)
        # Names in a header are no use for looking up column numbers.
        if classes and (self.flags["classes"] or are_text or not all(isinstance(one, str) for one in classes)):
            self.options["classes"] = classes
        self.options["class_names"] = self.names
        if ignored in MISSING and ignored not in classes:
            rows["where"] = ~labels.is_missing(rows["y_true"]) & rows.get("where", True)
        elif ignored is not None:
            [self.options["ignore_index"]] = labels.as_text_or_numbers([ignored], are_text)
        if "y_pred" in rows:
            rows["y_pred"] = labels.with_empty_places(rows["y_pred"], classes or rows["y_true"])
            if not (has_sets or classes or self.flags["n_classes"]):
                labels.check_some_shared(rows["y_true"], rows["y_pred"], self.files.name)

    def check_lengths(self) -> None:
        if not any(scores.has_classes_first(self.flags["axis"]) for scores in self.scores):
            for shards in self.files.groups[1:]:
                check_lengths(self.files.groups[0], shards)

    def blocks(self, shows_progress: bool = True) -> Iterator[tuple[int, Any, dict[str, Any]]]:
        """For each block of one model's scores: its first row, the block, and its part of `rows`."""
        [scores] = self.scores
        start, n_rows = 0, min((values.shape[0] for values in self.rows.values()), default=scores.shards.n_rows)
        with progress(n_rows, shows_progress) as bar:
            for block in scores.blocks():
                end = start + block.shape[0]
                # Past the end of another argument, the rows are only counted, for the error.
                if n_rows is None or end <= n_rows:
                    rows = {name: rows_between(values, start, end) for name, values in self.rows.items()}
                    for name in {"exclude", "y_true"} if self.files.has_label_sets else {"exclude"}:
                        if name in rows and is_id_list(rows[name].shape, block.shape):
                            rows[name] = plainly_ids(rows[name], self.rows[name])
                    yield start, block, rows
                bar.update(end - start)
                start = end
        self.check_all_read()

    def whole_scores(self) -> list[Any]:
        wholes = [scores.whole() for scores in self.scores]
        self.check_all_read()
        return wholes

    def check_all_read(self) -> None:
        """What only all the rows of the scores can show."""
        self.check_lengths()
        for audit in filter(None, (scores.audit for scores in self.scores)):
            if "y_true" not in self.rows:
                audit.check(None)
            elif not self.files.has_label_sets:
                classes = self.options.get("classes") or range(len(audit.columns))
                audit.check(labels.shares_by_column(self.rows["y_true"], classes))

    @contextlib.contextmanager
    def blaming(self, first_row: int = 0) -> Iterator[None]:
        """Turns the library's error about one of its arguments into one about a file."""
        try:
            yield
        except toprank.RowError as error:
            noun = _NOUNS.get(error.argument, "row" if error.column is None else "score")
            raise InputError(
                f"{self.place_of(error.shifted(first_row))}: the {noun} {error.describe_problem(spell)}"
            ) from error
        except (TypeError, ValueError) as error:
            raise InputError(f"{self.files.name}: {in_flags(error)}") from error

    def place_of(self, error: toprank.RowError) -> str:
        if error.argument.startswith("scores"):
            is_named = (scores for scores in self.scores if error.argument.endswith(repr(scores.shards.name)))
            scores = next(is_named, self.scores[0])
            shards, column = scores.shards, None if error.column is None else scores.name_of(error.column)
        else:
            role = "y_true" if error.argument == "relevance" else error.argument
            shards = self.files.holders.get(role, self.files.models[0])
            column = self.flags["confidence_column"] if error.argument == "confidence" else error.column
        return shards.place_of(error.row) + ("" if column is None else f", column {column!r}")

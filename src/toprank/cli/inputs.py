"""Finds the arrays that a command's flags name."""

import dataclasses
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from toprank.cli.messages import InputError
from toprank.cli.naming import Naming, is_text, typed
from toprank.cli.readers import open_file
from toprank.cli.readers.base import File, Reading, Sliced
from toprank.cli.shards import Cursor, Shards, check_rows, in_numpy

# For each of the library's arguments: the flag that names its files, and the one that names its column or key.
ROLES = {
    "y_true": ("labels", "label_column"),
    "sample_weight": ("sample_weight", "sample_weight_column"),
    "where": ("where", "where_column"),
    "confidence": (None, "confidence_column"),
}


class Inputs:
    def __init__(self, paths: tuple[Path, ...], flags: dict[str, Any]) -> None:
        named = [flags.get(column) for _, column in ROLES.values()] + [*flags.get("prediction_column", ())]
        stated = {field.name: flags[field.name] for field in dataclasses.fields(Reading) if field.name in flags}
        self.flags, self.how = flags, Reading(named=tuple(filter(None, named)), **stated)
        self.side_how = dataclasses.replace(self.how, header=flags.get("labels_header"))
        self.files = [open_file(path, self.how) for path in paths]
        self.paths = [*paths, *(Path(flags[name]) for name in ("classes", "class_names") if flags.get(name))]

    def scores(self, files: list[File] | None = None) -> Shards:
        return Shards([file.matrix(self.flags["key"], "--key") for file in files or self.files])

    def per_row(self, own_files: list[File] | None = None) -> dict[str, Shards]:
        """The labels, and whichever other arguments with a value for each row were given."""
        found = {}
        for argument, (files_flag, column_flag) in ROLES.items():
            paths, key, flag = (
                self.flags.get(files_flag or "", ()),
                self.flags.get(column_flag),
                f"--{column_flag.replace('_', '-')}",
            )
            if not paths and key is None:
                continue
            self.paths += paths
            files = [open_file(path, self.side_how) for path in paths] or own_files or self.files
            is_matrix = argument == "y_true" and self.flags.get("multilabel")
            found[argument] = Shards(
                [file.matrix(key, flag, False) if is_matrix else file.column(key, flag) for file in files]
            )
            if not is_matrix and any(hasattr(source.sliceable, "nnz") for source in found[argument].sources):
                raise InputError(
                    f"{found[argument].name}: it is sparse, which is for scores and labels with --multilabel"
                )
        if "y_true" not in found:
            raise InputError("the labels are missing: pass --labels FILE, or --label-column or --label-key NAME")
        return found

    def naming(self, header: list[str] | None, labels: Shards | None) -> Naming:
        first = None if labels is None or not header else next(labels.blocks(), None)
        return Naming(self.flags, header, first, dataclasses.replace(self.how, header=None))


def as_argument(argument: str, values: Any, naming: Naming) -> Any:
    if argument in ("y_true", "y_pred"):
        is_flat = isinstance(values, Sliced) and len(values.shape) == 1
        return naming.labels(np.asarray(values) if is_flat else values)
    values = typed(in_numpy(values), lenient=True)
    if argument == "where":
        return values != 0 if np.isin(values, (0, 1)).all() else values
    if is_text(values):  # as NaN, what is no number is refused by its row, and only if that is judged
        return np.array([np.nan if isinstance(value, str) else value for value in values.flat], float)
    return values


def whole_arguments(main: Shards | None, others: dict[str, Shards], naming: Naming) -> dict[str, Any]:
    arrays = {argument: as_argument(argument, shards.whole(), naming) for argument, shards in others.items()}
    if main is not None:
        for shards in others.values():
            check_rows(main, shards)
    return arrays


def in_step(main: Shards, others: dict[str, Shards], naming: Naming) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Each block of `main`, with the same rows of the others."""
    cursors = {argument: Cursor(shards.blocks()) for argument, shards in others.items()}
    blocks = main.blocks()
    for block in blocks:
        for shards in others.values():
            check_rows(main, shards)
        rows = {argument: cursor.take(block.shape[0]) for argument, cursor in cursors.items()}
        if any(values is None for values in rows.values()):
            break
        yield block, {argument: as_argument(argument, values, naming) for argument, values in rows.items()}
    for _ in itertools.chain(blocks, *(cursor.blocks for cursor in cursors.values())):
        pass  # so that every length is known
    for shards in others.values():
        check_rows(main, shards)

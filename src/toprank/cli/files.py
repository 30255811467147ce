"""Opens the files that a command's flags name, gives each its role, and joins their rows."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from toprank.cli.heads import open_heads
from toprank.cli.messages import InputError, as_flag, listing
from toprank.cli.readers.base import Dialect, Table
from toprank.cli.shards import Shards, are_numbered, shard_order
from toprank.cli.tables.columns import ID_NAME, find, kind_of

# For each of the library's arguments: the flag that names its files, and the one that names its column or key.
ROLES = {
    "y_true": ("labels", "label_column"),
    "sample_weight": ("sample_weight", "sample_weight_column"),
    "where": ("where", "where_column"),
    "confidence": ("", "confidence_column"),
    "exclude": ("exclude", "exclude_key"),
}


class Files:
    """`models` lists each model's shards. `holders` says which files hold each argument with a value for each row."""

    def __init__(self, models: Sequence[Sequence[Path]], flags: dict[str, Any]) -> None:
        self.flags = flags
        self.has_label_sets = bool(flags.get("multilabel") or flags.get("ranking"))
        self.id_names = [] if flags.get("id_column") is None else flags["id_column"].split("=", 1)
        self.taken = [flags[column] for _, column in ROLES.values() if flags.get(column) is not None]
        self.taken += self.id_names
        predictions = flags.get("prediction_column", ())
        known_names = (*self.taken, *predictions, *flags["drop_column"], *flags["score_columns"])
        self.dialect = Dialect(flags["encoding"], flags["delimiter"], flags["decimal"], flags["header"], known_names)
        self.shard_order = shard_order(models[0])
        self.models = [
            Shards([paths[at] for at in self.shard_order], self.dialect, [*self.taken, *predictions], not predictions)
            for paths in models
        ]
        self.heads = open_heads(flags, len(models))
        self.holders = {argument: holder for argument in ROLES if (holder := self.open_holder(argument))}
        self.groups = [*dict.fromkeys([*self.models, *self.holders.values()])]
        self.check_flags()
        self.key = None if flags.get("by_position") else self.join()
        # Only now, since a column that holds no class may still be the key.
        for shards in self.groups:
            shards.taken.update(flags["drop_column"])

    @property
    def paths(self) -> list[Path]:
        lists = [Path(self.flags[name]) for name in ("classes", "class_names") if self.flags[name]]
        others = [*self.flags["weights"], *self.flags["bias"], *self.flags.get("train_labels", ())]
        return [file.path for shards in self.groups for file in shards.files] + others + lists

    def open_holder(self, argument: str) -> Shards | None:
        files_flag, column_flag = ROLES[argument]
        if not (paths := self.flags.get(files_flag)):
            return None if self.flags.get(column_flag) is None else self.models[0]
        # Names with numbers say their own order. Others follow the scores' files.
        follows = len(paths) == len(self.shard_order) and not are_numbered(paths)
        in_order = [paths[shard] for shard in (self.shard_order if follows else shard_order(paths))]
        return Shards(in_order, self.dialect_beside_scores(), self.taken, argument == "y_true" and self.has_label_sets)

    def dialect_beside_scores(self) -> Dialect:
        known_names = [name for table in self.models[0].tables[:1] for name in key_like_names(table)]
        return dataclasses.replace(
            self.dialect, header=self.flags.get("labels_header"), known_names=(*self.dialect.known_names, *known_names)
        )

    def check_flags(self) -> None:
        files = [file for shards in self.groups for file in shards.files]
        for flag, names in (("--drop-column", self.flags["drop_column"]), ("--id-column", self.id_names)):
            for name in names:
                if not any(find(file, name) for file in files):
                    raise InputError(f"{flag} {name!r} names no column; {files[0].path} has {listing(files[0].names)}")
        if self.id_names and self.flags["by_position"]:
            raise InputError("--id-column joins the rows and --by-position does not; pass one of them")
        if self.flags["score_columns"] and not any(model.tables for model in self.models):
            raise InputError(f"{files[0].path}: --score-columns names a table's columns; for an array, see --key")
        if "exclude" in self.holders and (tables := self.holders["exclude"].tables):
            raise InputError(
                f"{tables[0].path}: it is a table, but --exclude needs a sparse .npz file, a boolean matrix, "
                "or an array of ids padded with -1"
            )

    def join(self) -> str | None:
        """Puts each table in the order of the first one that it shares a key with. Returns the key's name."""
        tables = [shards for shards in self.groups if shards.are_tables]
        if self.id_names and len(tables) < 2 <= len(self.groups):
            raise InputError(f"--id-column joins tables, but there is one alone among {self.name}; leave it out")
        if len(tables) < 2:
            return None
        from toprank.cli.tables.keys import first_key

        keys = [
            key for place in range(1, len(tables)) if (key := first_key(tables[:place], tables[place], self.id_names))
        ]
        for key in keys:
            ours, theirs, order = key.ours.shards, key.theirs.shards, key.order()
            order = order if ours.order is None else order[ours.order]
            theirs.order = None if np.array_equal(order, np.arange(len(order))) else order
            for side in key.sides:
                side.shards.taken.add(side.name)
                side.shards.is_joined = True
        moved = [shards for shards in self.groups if shards.order is not None]
        if moved and len(keys) < len(self.groups) - 1:
            loose = next((shards for shards in self.groups if not shards.is_joined), self.groups[0])
            raise InputError(
                f"{moved[0].name} has its rows in another order than the table that it joins, and {loose.name} has "
                "no key to say which order is its own; give it the key, or put all the files in one order"
            )
        return (str(keys[0]) or "the index") if keys else None

    @property
    def name(self) -> str:
        return " with ".join(shards.name for shards in self.groups)

    def values(self, argument: str, shards: Shards | None = None, as_numbers: bool = False) -> list[Any]:
        """An argument's part in each of the files that hold it, or in each of `shards`."""
        flag = ROLES[argument][1]
        return (shards or self.holders[argument]).values(self.flags[flag], as_flag(flag), as_numbers)

    def described(self, classes: Sequence[Any]) -> dict[str, Any]:
        """How the input was read."""
        holder, column = self.holders["y_true"], self.flags["label_column"]
        if column is None and holder.tables and holder.table.has_header and not holder.holds_matrix:
            column = holder.table.names[holder.column_in(holder.table, None, "--label-column")]
        return {
            "files": [str(file.path) for model in self.models for file in model.files],
            **{f"{name}_files": [*map(str, self.flags[name])] for name in ("weights", "bias") if self.flags[name]},
            "label_files": [str(file.path) for file in holder.files],
            "key": self.key,
            "label_column": column,
            "first_class": str(classes[0]),
            "last_class": str(classes[-1]),
        }


def key_like_names(table: Table) -> list[str]:
    """The names that would show another table's first row to be its header."""
    named = [(column, name) for column, name in enumerate(table.names) if name and table.has_header]
    return [name for column, name in named if ID_NAME.fullmatch(name) or kind_of(table, column) == "text"]

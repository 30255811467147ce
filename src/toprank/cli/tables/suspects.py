"""Stops the run where a column that no label names looks like something other than a class."""

import re
from typing import Any

import numpy as np

from toprank.cli.messages import InputError
from toprank.cli.readers.base import Table
from toprank.cli.tables.columns import ID_NAME, LABEL_NAME, first_numbers, kind_of

# Any of these could also be a class, so they stop a run and are never passed over.
_COUNTER_NAME = re.compile(r"(.*[ _.-])?(row|no\.?|#|sample|fold|epoch|step|time(stamp)?)", re.IGNORECASE)
_PREDICTION_NAME = re.compile(r"(y_)?pred(icted|iction)?([ _]?(label|class))?", re.IGNORECASE)
_FIGURE_NAME = re.compile(r"|conf(idence)?|(sample[ _])?weights?|loss|entropy|max[ _].*", re.IGNORECASE)
MIN_TELLING_ROWS = 8  # fewer scores than this may all be whole, or rise, by chance
N_EDGE_COLUMNS = 3  # between these, a wide table's "label" or "loss" is a word of its vocabulary
SUM_SLACK = 0.01


def refusal(table: Table, column: int, why: str) -> InputError:
    name = table.names[column]
    return InputError(
        f"{table.path}: column {name!r} {why}; pass --drop-column {name!r} or --label-column {name!r}, "
        "or --keep-columns if it is a class"
    )


def check_looks(table: Table, columns: list[int], unnamed: list[int]) -> None:
    """By the names and the first rows."""
    numbers = {column: np.array(first_numbers(table, column), float) for column in columns}
    numbers = {column: values for column, values in numbers.items() if len(values)}
    if len(numbers) < 2 or are_probabilities([*numbers.values()]):
        return
    has_fractions = any((values[np.isfinite(values)] % 1).any() for values in numbers.values())
    second_peak = sorted(values.max() for values in numbers.values())[-2]
    edges = {*columns[:N_EDGE_COLUMNS], *columns[-N_EDGE_COLUMNS:]}
    for column in filter(numbers.__contains__, unnamed):
        values, is_whole = numbers[column], kind_of(table, column) == "whole"
        steps, is_telling = np.diff(values), len(values) >= MIN_TELLING_ROWS
        is_written_whole = not any("." in str(cell) for cell in table.head[column])
        rises = len(values) > 2 and bool((steps > 0).all())
        stands_out = (
            (has_fractions and (is_telling or is_written_whole))
            or (len(values) > 1 and values.min() > 5 * second_peak > 0)
            or (len(values) > 2 and (steps == 1).all())
            or (is_telling and rises)
        )
        if (is_whole and values.any() and stands_out) or (
            column in edges and has_suspect_name(table.names[column], is_whole, rises)
        ):
            raise refusal(table, column, "looks like an index, ids, labels or the like, and not a class")


def are_probabilities(columns: list[Any]) -> bool:
    """With no column to spare."""
    if len({*map(len, columns)}) > 1 or not (columns[0].any() and columns[-1].any()):
        return False
    return bool(np.min(columns) >= 0 and np.allclose(np.sum(columns, axis=0), 1, atol=SUM_SLACK))


def has_suspect_name(name: str, is_whole: bool, rises: bool) -> bool:
    if _FIGURE_NAME.fullmatch(name):
        return True
    if ID_NAME.fullmatch(name) or _COUNTER_NAME.fullmatch(name):
        return is_whole or rises
    return is_whole and bool(LABEL_NAME.fullmatch(name) or _PREDICTION_NAME.fullmatch(name))


class Audit:
    """By all the rows, as they stream past."""

    def __init__(self, table: Table, columns: list[int], unnamed: list[int]) -> None:
        self.table, self.columns, self.is_unnamed = table, columns, np.isin(columns, unnamed)
        self.n_rows, self.n_best = 0, np.zeros(len(columns), np.int64)
        self.all_sum_to_1, self.named_sum_to_1 = True, True
        self.others_sum_to_1 = self.is_unnamed.copy()

    def add(self, block: Any) -> None:
        def near_1(sums: Any) -> Any:
            return (np.abs(sums - 1) <= SUM_SLACK).all(axis=0)

        with np.errstate(invalid="ignore", over="ignore"):
            totals = block.sum(axis=1, dtype=float)
            block, totals = block[~np.isnan(totals)], totals[~np.isnan(totals)]
            self.n_rows += len(block)
            self.n_best += np.bincount(block.argmax(axis=1), minlength=len(self.columns))
            self.all_sum_to_1 &= near_1(totals)
            self.named_sum_to_1 &= near_1(block[:, ~self.is_unnamed].sum(axis=1))
            self.others_sum_to_1[self.others_sum_to_1] = near_1(totals[:, None] - block[:, self.others_sum_to_1])

    def check(self, label_shares: Any) -> None:
        """`label_shares` says how often the labels point to each column; None where there are no labels."""
        if self.all_sum_to_1:
            return
        spare = self.others_sum_to_1 | (self.is_unnamed & self.named_sum_to_1)
        if spare.any():
            raise refusal(self.table, self.columns[spare.argmax()], "may be no class: the rows sum to 1 without it")
        if label_shares is None or (not self.table.has_header and self.n_rows < MIN_TELLING_ROWS):
            return
        best_shares = self.n_best / self.n_rows
        dominant = self.is_unnamed & (best_shares > 0.5) & (label_shares < best_shares / 10)
        if dominant.any():
            why = "may be no class: it is the best score of most rows, and the labels seldom point to it"
            raise refusal(self.table, self.columns[dominant.argmax()], why)

"""Which classes a model fails on, and what their sizes alone would score. A class is given as its column."""

import numpy as np

from toprank._inputs.libraries import Array
from toprank._inputs.options import Integer, check_integer
from toprank._inputs.predictions import EMPTY
from toprank._kernel.select.selection import select
from toprank._metrics.class_table import ClassTable
from toprank._metrics.outcomes import Outcomes, ratio


def macro_top_k_accuracy(table: ClassTable, k: int) -> float:
    by_class = np.minimum(ratio(table.hits(k), table.outcomes.support), 1)
    return float(np.nanmean(by_class))


def majority_curve(outcomes: Outcomes, max_k: int) -> Array:
    """The share of the k most frequent classes, for each k from 1 until `max_k` or until no class is left."""
    n_classes = len(outcomes.support)
    largest, _, _ = select(outcomes.support, min(max_k, n_classes), False, 1)
    shares: Array = np.minimum(np.cumsum(largest) / outcomes.total, 1)
    shares[n_classes - 1 :] = 1  # whatever the rounding
    return shares


def most_confused(table: ClassTable, n: Integer) -> list[tuple[int, int, float]]:
    true, predicted, count = table.pairs
    chosen = highest(count, (true != predicted) & (predicted != EMPTY), n)
    return [(true[at].item(), predicted[at].item(), count[at].item()) for at in chosen]


def worst_classes(table: ClassTable, n: Integer) -> list[tuple[int, float, float]]:
    recall, support = table.outcomes.recall, table.outcomes.support
    chosen = highest(np.where(recall == 0, support, -recall), support > 0, n)
    return [(table.column_at(at), recall[at].item(), support[at].item()) for at in chosen]


def near_misses(table: ClassTable, k: int, n: Integer) -> list[tuple[int, float, float, float]]:
    recall, support = table.outcomes.recall, table.outcomes.support
    gain = ratio(table.hits(k) - table.outcomes.tp, support)
    chosen = highest(gain, gain > 0, n)
    return [(table.column_at(at), gain[at].item(), recall[at].item(), support[at].item()) for at in chosen]


def highest(values: Array, eligible: Array, n: Integer) -> list[int]:
    """The positions of the n highest eligible values."""
    n_listed = min(check_integer("n", n, 0), int(np.count_nonzero(eligible)))
    _, positions, _ = select(np.where(eligible, values, -np.inf), n_listed, False, 1)
    return list(positions.tolist())

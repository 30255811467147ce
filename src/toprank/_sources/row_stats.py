"""Rows' stats as arrays, for a source that has a way of its own to make them."""

from typing import NamedTuple

from toprank._inputs.labels import Labels
from toprank._inputs.libraries import Array
from toprank._kernel.rank.consumer import RowConsumer
from toprank._kernel.rank.predictions import feed_stats


class RowStats(NamedTuple):
    """Flat arrays, with an entry for each row. A NaN among the scores counts in `has_nan` alone."""

    n_above: Array  # the scores above the label's
    n_tied: Array  # those equal to it, itself included
    n_tied_before: Array  # those of them in lower columns
    label_score: Array
    has_nan: Array
    # These matter only to a consumer that `needs_best`.
    best_score: Array  # NaN where every score is
    best_column: Array  # the lowest that has it
    # These matter only to a consumer with a `score_type`.
    worst_score: Array
    # For logits, the sum of exp(score - best) less the best's own 1, which keeps tiny losses. Else the plain sum.
    sum_exp: Array

    def feed(self, first_row: int, labels: Labels, consumer: RowConsumer, n_threads: int) -> None:
        """Applies the rules for NaN, ties and probabilities, as they are for any source."""
        feed_stats(self, first_row, labels.n_classes, labels.columns, labels.keep, consumer, n_threads)

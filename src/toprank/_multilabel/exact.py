"""Each label's outcomes, summed without rounding.

Only the true and the predicted labels are visited, so `fp` and `tn` come by subtraction, in which floats would leave
their rounding behind. Weights are therefore written in base 2 ** DIGIT_BITS, and each place is summed in integers.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np

from toprank._evaluation.tally import Tally, add_tallies, as_one_run
from toprank._inputs.libraries import Array

MISSED, FOUND, PREDICTED = range(3)
DIGIT_BITS = 21  # float64 adds 2 ** 32 digits exactly, and int64 2 ** 42


class DigitSums(NamedTuple):
    of_rows: int
    by_label: Tally  # and by MISSED, FOUND or PREDICTED


ExactSums: TypeAlias = dict[int, DigitSums]  # by the power of 2 that the digits stand for


def in_digits(weights: Array) -> tuple[list[int], Array]:
    """The powers of 2 that the weights need, and a row of digits for each: seldom more than four."""
    powers, digits, rest = [], [], weights
    while largest := rest.max(initial=0):
        leading_bit = math.frexp(largest)[1] - 1
        powers.append(leading_bit - leading_bit % DIGIT_BITS)
        digits.append(np.floor(np.ldexp(rest, -powers[-1])))
        rest = rest - np.ldexp(digits[-1], powers[-1])
    return powers, np.reshape(digits, (len(powers), len(weights)))


def add_exact(one: ExactSums, other: ExactSums) -> ExactSums:
    total = one | other
    for power in one.keys() & other.keys():
        first, second = one[power], other[power]
        total[power] = DigitSums(first.of_rows + second.of_rows, add_tallies(first.by_label, second.by_label))
    return total


def outcome_table(sums: ExactSums, n_classes: int, weighted: bool) -> Array:
    """Rows of `fn`, `tp`, `fp` and `tn`."""
    if not weighted:
        return _outcomes(sums[0], n_classes)
    table = np.zeros((4, n_classes))
    for power in sorted(sums):
        table += np.ldexp(_outcomes(sums[power], n_classes), power)
    return table


def _outcomes(sums: DigitSums, n_classes: int) -> Array:
    labels, kinds, counts = as_one_run(sums.by_label, weighted=False)
    table = np.zeros((4, n_classes), np.int64)
    table[kinds, labels] = counts
    # In place, which counts at a million labels.
    fn, tp, predicted, tn = table
    np.subtract(sums.of_rows, predicted, out=tn)
    tn -= fn
    predicted -= tp
    return table

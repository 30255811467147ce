"""Each label's outcomes, summed without rounding.

Only the true and the predicted labels are visited, so `fp` and `tn` come by subtraction, in which floats would leave
their rounding behind. Weights are therefore written in base 2 ** DIGIT_BITS, and each place is summed in integers.
The sums are pairs of a label and a (place, kind). One more label, past the last, holds the sum over all rows.
"""

import math

import numpy as np

from toprank._inputs.libraries import Array
from toprank._totals.pairs import PairCounts

MISSED, FOUND, PREDICTED, N_KINDS = range(4)
DIGIT_BITS = 21  # float64 adds 2 ** 32 digits exactly, and int64 2 ** 42
_UNITS_PLACE, _N_PLACES = 52, 101  # from the smallest float64 to the largest


def in_digits(weights: Array) -> tuple[list[int], Array]:
    """The powers of 2 that the weights need, and a row of digits for each: seldom more than four."""
    powers, digits, rest = [], [], weights
    while largest := rest.max(initial=0):
        leading_bit = math.frexp(largest)[1] - 1
        powers.append(leading_bit - leading_bit % DIGIT_BITS)
        digits.append(np.floor(np.ldexp(rest, -powers[-1])))
        rest = rest - np.ldexp(digits[-1], powers[-1])
    return powers, np.reshape(digits, (len(powers), len(weights)))


def no_outcomes(n_classes: int) -> PairCounts:
    return PairCounts(outcomes_shape(n_classes))


def outcomes_shape(n_classes: int) -> tuple[int, int]:
    return n_classes + 1, _N_PLACES * N_KINDS


def digit_sums(n_classes: int, power: int, labels: Array, kinds: Array | int, sums: Array) -> PairCounts:
    """For sums that are in order of their label and kind."""
    seconds = np.full(len(labels), (_UNITS_PLACE + power // DIGIT_BITS) * N_KINDS, np.int32) + kinds
    return PairCounts(outcomes_shape(n_classes), ((labels.astype(np.int32), seconds, sums.astype(np.int64)),))


def outcome_table(outcomes: PairCounts, n_classes: int, weighted: bool) -> Array:
    """Rows of `fn`, `tp`, `fp` and `tn`."""
    labels, seconds, sums = outcomes.entries()
    places, kinds = np.divmod(seconds, N_KINDS)
    if not weighted:
        return _outcomes(labels, kinds, sums, n_classes)
    table = np.zeros((4, n_classes))
    for place in places[labels == n_classes].tolist():
        own = places == place
        table += np.ldexp(_outcomes(labels[own], kinds[own], sums[own], n_classes), (place - _UNITS_PLACE) * DIGIT_BITS)
    return table


def _outcomes(labels: Array, kinds: Array, sums: Array, n_classes: int) -> Array:
    table = np.zeros((4, n_classes + 1), np.int64)
    table[kinds, labels] = sums
    # In place, which counts at a million labels.
    fn, tp, predicted, tn = table
    np.subtract(fn[n_classes], predicted, out=tn)
    tn -= fn
    predicted -= tp
    return table[:, :n_classes]

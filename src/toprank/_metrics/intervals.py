"""How far a measured figure may be from the true one."""

import math
from statistics import NormalDist

Z_95 = NormalDist().inv_cdf(0.975)
ROUNDING = 1e-9  # relative, in a sum over very many rows


def wilson(share: float, n: float) -> tuple[float, float]:
    pull = Z_95**2 / n
    centre, margin = share + pull / 2, math.sqrt(pull * (share * (1 - share) + pull / 4))
    return (centre - margin) / (1 + pull) if share > 0 else 0.0, (centre + margin) / (1 + pull) if share < 1 else 1.0


def student(mean: float, mean_square: float, n: float) -> tuple[float, float]:
    """Student's t interval for the mean of n values that lie from 0 to 1. Under weights, n need not be whole."""
    from scipy.special import stdtrit

    if n <= 1 + ROUNDING:
        return 0.0, 1.0
    variance = mean_square - mean**2
    if variance <= ROUNDING * mean_square:
        # Equal values show no spread, yet n rows could have missed this share of others, which may be 0 or 1.
        unseen = 1 - 0.025 ** (1 / n)
        return mean * (1 - unseen), mean + (1 - mean) * unseen
    margin = float(stdtrit(n - 1, 0.975)) * math.sqrt(variance / (n - 1))
    return max(0.0, mean - margin), min(1.0, mean + margin)


def newcombe(both: float, only_first: float, only_second: float, neither: float) -> tuple[float, float]:
    """For the first share less the second, on the same rows: Newcombe's paired score interval."""
    n = both + only_first + only_second + neither
    first, second = (both + only_first) / n, (both + only_second) / n
    agreement = both * neither - only_first * only_second
    corrected = max(agreement - n / 2, 0) if agreement > 0 else agreement
    spread = n * n * math.sqrt(first * (1 - first) * second * (1 - second))
    correlation = corrected / spread if spread else 0

    def margin(one: float, other: float) -> float:
        return math.sqrt(max(one * one - 2 * correlation * one * other + other * other, 0))

    (first_low, first_high), (second_low, second_high) = wilson(first, n), wilson(second, n)
    difference = first - second
    return (
        difference - margin(first - first_low, second_high - second),
        difference + margin(first_high - first, second - second_low),
    )


def mcnemar(only_first: int, only_second: int) -> float:
    """The exact two-sided p-value."""
    from scipy.special import betainc

    fewer, more = sorted((only_first, only_second))
    return min(1.0, 2 * float(betainc(more, fewer + 1, 0.5))) if more > fewer else 1.0

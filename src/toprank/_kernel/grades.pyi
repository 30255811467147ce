from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

from toprank._kernel.scan import Sink

CURVE_LENGTH: int
PROBABILITY_RANGE: tuple[float, float]
SUM_SLACK: float

class Ladder:
    edges: NDArray[Any]
    def __init__(self, ks: Iterable[int]) -> None: ...

class Grades(Sink):
    predicted: NDArray[Any]
    near: NDArray[Any]
    tie_chance: NDArray[Any]
    binary: bool
    def __init__(
        self, ladder: Ladder, n_rows: int, weights: NDArray[Any] | None, n_bins: int, score_type: str | None
    ) -> None: ...
    def totals(self) -> tuple[NDArray[Any], NDArray[Any], tuple[float, float, float], float, int]: ...
    def refusal(self) -> tuple[int, float] | None: ...

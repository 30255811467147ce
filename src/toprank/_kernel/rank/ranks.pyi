from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from toprank._kernel.rank.consumer import RowConsumer

TIE_RULES: tuple[str, ...]

class Ranks(RowConsumer):
    ranks: NDArray[Any]
    def __init__(self, n_rows: int, ties: str) -> None: ...

class RowRecords(Ranks):
    n_tied: NDArray[Any]
    predicted: NDArray[Any]
    confidence: NDArray[Any] | None
    loss: NDArray[Any] | None
    def __init__(self, n_rows: int, ties: str, score_type: str | None) -> None: ...

class Hits(RowConsumer):
    def __init__(self, ks: Sequence[int], ties: str, weights: NDArray[Any] | None) -> None: ...
    def totals(self) -> list[float]: ...

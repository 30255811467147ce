from collections.abc import Sequence
from typing import Any

from numpy.typing import NDArray

from toprank._kernel.scan import Sink

TIE_RULES: tuple[str, ...]

class Ranks(Sink):
    ranks: NDArray[Any]
    def __init__(self, n_rows: int, ties: str) -> None: ...

class Hits(Sink):
    def __init__(self, ks: Sequence[int], ties: str, weights: NDArray[Any] | None) -> None: ...
    def totals(self) -> list[float]: ...

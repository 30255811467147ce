from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

from toprank._kernel.rank.consumer import RowConsumer

CURVE_LENGTH: int

class RankBins:
    edges: NDArray[Any]
    def __init__(self, ks: Iterable[int]) -> None: ...

class ReportSums(RowConsumer):
    predicted: NDArray[Any]
    first_hit_k: NDArray[Any]
    is_near_miss: NDArray[Any]
    def __init__(
        self, rank_bins: RankBins, n_rows: int, weights: NDArray[Any] | None, n_bins: int, score_type: str | None
    ) -> None: ...
    def totals(self, from_scores: bool) -> dict[str, Any]: ...

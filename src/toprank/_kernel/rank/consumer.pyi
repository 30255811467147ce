from typing import Any

from numpy.typing import NDArray

PROBABILITY_RANGE: tuple[float, float]
SUM_SLACK: float

class RowConsumer:
    saw_bad_label: bool
    saw_nan: bool
    binary: bool
    improbable: tuple[int, float] | None
    n_candidates: NDArray[Any] | None
    needs_best: bool
    score_type: str | None

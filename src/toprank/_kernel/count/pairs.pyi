from typing import Any

from numpy.typing import NDArray

MAX_ROWS: int

def count_pairs(
    first: NDArray[Any],
    second: NDArray[Any],
    keep: NDArray[Any] | None,
    weights: NDArray[Any] | None,
    n_first: int,
    n_second: int,
    n_threads: int,
) -> tuple[tuple[NDArray[Any], NDArray[Any], NDArray[Any]], int, int] | None: ...

from typing import Any

from numpy.typing import NDArray

def sum_hits(
    listed: NDArray[Any],
    starts: NDArray[Any],
    true: NDArray[Any],
    weights: NDArray[Any] | None,
    depths: NDArray[Any],
    gains: NDArray[Any],
    n_threads: int,
) -> NDArray[Any]: ...
def lists_are_valid(listed: NDArray[Any], keep: NDArray[Any] | None, n_classes: int) -> bool: ...

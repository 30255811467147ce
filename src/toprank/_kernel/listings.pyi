from typing import Any

from numpy.typing import NDArray

def sum_listings(
    listed: NDArray[Any],
    starts: NDArray[Any],
    true: NDArray[Any],
    weights: NDArray[Any] | None,
    depths: NDArray[Any],
    gains: NDArray[Any],
    n_threads: int,
) -> NDArray[Any]: ...
def true_places(flags: NDArray[Any]) -> NDArray[Any]: ...
def lists_are_valid(listed: NDArray[Any], keep: NDArray[Any] | None, n_classes: int) -> bool: ...

from typing import Any

from numpy.typing import NDArray

FIGURES: tuple[str, ...]

def sum_figures(
    listed: NDArray[Any],
    relevance: Any,
    weights: NDArray[Any] | None,
    depths: NDArray[Any],
    n_threads: int,
    members: NDArray[Any] | None = None,
    by_row: NDArray[Any] | None = None,
) -> NDArray[Any]: ...
def largest_first(values: NDArray[Any], starts: NDArray[Any]) -> NDArray[Any]: ...
def lists_are_valid(listed: NDArray[Any], keep: NDArray[Any] | None, n_classes: int) -> bool: ...

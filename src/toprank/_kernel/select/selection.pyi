from typing import Any

from numpy.typing import NDArray

def select(
    scores: NDArray[Any], k: int, smallest: bool, n_threads: int, excluded: Any = None
) -> tuple[NDArray[Any], NDArray[Any], bool]: ...
def select_again(
    values: NDArray[Any], indices: NDArray[Any], k: int, smallest: bool, n_threads: int
) -> tuple[NDArray[Any], NDArray[Any]]: ...

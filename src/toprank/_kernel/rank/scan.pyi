from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

from toprank._kernel.rank.consumer import RowConsumer

def scan(
    scores: NDArray[Any],
    labels: NDArray[Any],
    keep: NDArray[Any] | None,
    consumer: RowConsumer,
    n_threads: int,
    excluded: Any = None,
) -> None: ...
def scan_blocks(
    blocks: Iterable[tuple[int, int, NDArray[Any]]],
    shape: tuple[int, ...],
    label_scores: NDArray[Any],
    labels: NDArray[Any],
    keep: NDArray[Any] | None,
    consumer: RowConsumer,
    n_threads: int,
    excluded: Any,
) -> None: ...

from collections.abc import Iterable
from typing import Any

from numpy.typing import NDArray

class Sink: ...

def scan(
    scores: NDArray[Any], labels: NDArray[Any], keep: NDArray[Any] | None, sink: Sink, n_threads: int
) -> tuple[bool, bool]: ...
def scan_blocks(
    blocks: Iterable[tuple[int, int, NDArray[Any]]],
    shape: tuple[int, ...],
    label_scores: NDArray[Any] | None,
    labels: NDArray[Any],
    keep: NDArray[Any] | None,
    sink: Sink,
    n_threads: int,
) -> tuple[bool, bool]: ...

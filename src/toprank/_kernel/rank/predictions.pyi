from typing import Any, TypeAlias

from numpy.typing import NDArray

from toprank._kernel.rank.consumer import RowConsumer

_Array: TypeAlias = NDArray[Any]

def feed_binary(
    scores: _Array, threshold: float, labels: _Array, keep: _Array | None, consumer: RowConsumer, n_threads: int
) -> None: ...
def feed_predictions(
    predictions: _Array,
    confidence: _Array | None,
    n_classes: int,
    labels: _Array,
    keep: _Array | None,
    consumer: RowConsumer,
    n_threads: int,
) -> bool: ...
def feed_stats(
    stats: Any,
    first_row: int,
    n_classes: int,
    labels: _Array,
    keep: _Array | None,
    consumer: RowConsumer,
    n_threads: int,
) -> None: ...

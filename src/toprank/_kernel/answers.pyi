from typing import Any

from numpy.typing import NDArray

from toprank._kernel.grades import Grades

def grade_binary(
    scores: NDArray[Any],
    threshold: float,
    labels: NDArray[Any],
    keep: NDArray[Any] | None,
    grades: Grades,
    n_threads: int,
) -> tuple[bool, bool]: ...
def grade_predictions(
    predictions: NDArray[Any],
    confidence: NDArray[Any] | None,
    n_classes: int,
    labels: NDArray[Any],
    keep: NDArray[Any] | None,
    grades: Grades,
    n_threads: int,
) -> tuple[bool, bool]: ...

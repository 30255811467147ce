from typing import Any, TypeAlias

from numpy.typing import NDArray

from toprank._kernel.product.screening import Screening

_Array: TypeAlias = NDArray[Any]

class Search:
    n_parts: int
    def __init__(
        self,
        features: _Array,
        n_classes: int,
        is_narrow: bool,
        k: int,
        n_threads: int,
        excluded: tuple[_Array, _Array, _Array] | None = None,
        labels: tuple[_Array, _Array] | None = None,
        score_type: str | None = None,
    ) -> None: ...
    def start_from(self, floors: _Array) -> None: ...
    def feed(self, weights: _Array, bias: _Array | None, first_column: int, screening: Screening | None) -> int: ...
    def results(self) -> dict[str, _Array]: ...

from typing import Any, TypeAlias

from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]

def paired_scores(features: _Array, weights: _Array, bias: _Array | None, is_narrow: bool) -> _Array: ...
def all_scores(features: _Array, weights: _Array, bias: _Array | None, is_narrow: bool, n_threads: int) -> _Array: ...

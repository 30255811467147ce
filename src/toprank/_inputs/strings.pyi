from typing import Any

from numpy.typing import NDArray

def factorize(strings: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]: ...

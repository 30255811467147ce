from typing import Any

from numpy.typing import NDArray

ARITHMETICS: tuple[str, ...]

def bytes_pay() -> bool: ...

class Screening:
    def __init__(
        self, arithmetic: str, features: NDArray[Any], balance: tuple[Any, Any, Any] | None = None
    ) -> None: ...

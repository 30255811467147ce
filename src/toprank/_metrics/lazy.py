"""Fields that cost nothing until they are read."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar, cast

import numpy as np

T = TypeVar("T")


class lazy(Generic[T]):
    """A field that is computed when first read. No reader can change what the next one sees."""

    def __init__(self, formula: Callable[[Any], T]) -> None:
        self.formula, self.__doc__ = formula, formula.__doc__
        self.key = f"{formula.__name__} (cached)"

    def compute(self, instance: Any) -> T | None:
        return self.formula(instance)

    def __get__(self, instance: Any, owner: type | None = None) -> T:
        if instance is None:
            return cast(T, self)
        if self.key not in instance.__dict__:
            instance.__dict__[self.key] = self.compute(instance)
        return cast(T, read_only(instance.__dict__[self.key]))


def read_only(value: T) -> T:
    if isinstance(value, np.ndarray):
        value.flags.writeable = False
    return cast(T, {key: read_only(item) for key, item in value.items()}) if isinstance(value, dict) else value

"""The table of a report's fields. One declaration makes a formula lazy and read-only, and exports it."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

from toprank._metrics.lazy import lazy

T = TypeVar("T")


class Field(lazy[T]):
    def __init__(
        self, formula: Callable[[Any], T], needs: tuple[str, ...], scalar: str | None, per_class: bool
    ) -> None:
        super().__init__(formula)
        self.name, self.needs, self.scalar, self.per_class = formula.__name__, needs, scalar, per_class

    def compute(self, report: Any) -> T | None:
        return self.formula(report) if all(name in report._totals.sums for name in self.needs) else None


def field(*needs: str, scalar: str | None = None, per_class: bool = False) -> Callable[[Callable[[Any], T]], Field[T]]:
    """Declares a field of a report, which `to_dict()` holds under its name, less any leading underscore.

    Parameters
    ----------
    *needs : str
        The optional totals that the formula reads. Where one is absent, the field is None.
    scalar : str, optional
        Its key in `scalars()`. A dict by k, or a record, gives each of its floats, with the k or the name for ``{}``.
    per_class : bool, default False
        Whether it grows with the classes, so that only ``to_dict(per_class=True)`` holds it.
    """
    return lambda formula: Field(formula, needs, scalar, per_class)


@functools.cache
def fields_of(kind: type) -> list[Field[Any]]:
    """In the order of their declarations."""
    members = {name: member for base in reversed(kind.__mro__) for name, member in vars(base).items()}
    return [member for member in members.values() if isinstance(member, Field)]

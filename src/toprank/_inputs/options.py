"""Checks on the options that are plain Python values."""

import operator
from collections.abc import Iterable
from typing import Any, Literal, TypeAlias

import numpy as np

from toprank._inputs.errors import Option, OptionTypeError, OptionValueError

Mode: TypeAlias = Literal["largest", "smallest"]
NanPolicy: TypeAlias = Literal["raise", "last"]
Ties: TypeAlias = Literal["first", "last", "optimistic", "pessimistic", "expected"]
Integer: TypeAlias = int | np.integer[Any]
Ks: TypeAlias = Integer | Iterable[Integer] | None

DEFAULT_KS = (1, 5)
MAX_THREADS = 1024


def check_integer(name: str, value: Any, low: int | None = None, high: int | None = None) -> int:
    if type(value) is not int:
        # A boolean tensor would pass for 0 or 1.
        is_boolean = isinstance(value, bool) or "bool" in str(getattr(value, "dtype", ""))
        try:
            value = operator.index(None if is_boolean else value)  # type: ignore[arg-type]
        except TypeError:
            raise OptionTypeError(Option(name), f" must be an integer, not {value!r}") from None
    if low is not None and value < low:
        raise OptionValueError(Option(name), f" must be at least {low}, not {value}")
    if high is not None and value > high:
        raise OptionValueError(Option(name), f" must be at most {high:,}, not {value:,}")
    return int(value)


def check_choice(name: str, value: Any, choices: tuple[str, ...]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise OptionValueError(Option(name), f" must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return str(value)


def is_single(k: Ks) -> bool:
    return k is not None and (isinstance(k, int | str) or not np.iterable(k))


def check_ks(k: Any) -> tuple[int, ...]:
    """A metric's k, or its several, without repeats and in the order given."""
    if k is None:
        return DEFAULT_KS
    ks = tuple({check_integer("k", one, 1): None for one in ([k] if is_single(k) else k)})
    if not ks:
        raise ValueError("k is empty; pass an integer or several, such as k=(1, 5)")
    return ks


def check_mergeable(receiver: object, others: tuple[object, ...]) -> None:
    for other in others:
        if not isinstance(other, type(receiver)):
            raise TypeError(f"merge takes other {type(receiver).__name__}s, one by one, not a {type(other).__name__}")
    if len({*map(id, others), id(receiver)}) <= len(others):
        raise ValueError("cannot merge one with itself, or the same one twice: its scores would count double")


def check_threads(n_threads: Integer | None) -> int:
    """The kernel's thread limit, in which 0 stands for the default."""
    return 0 if n_threads is None else check_integer("n_threads", n_threads, 1, MAX_THREADS)


def allows_nan(nan_policy: NanPolicy) -> bool:
    return check_choice("nan_policy", nan_policy, ("raise", "last")) == "last"


def wants_smallest(mode: Mode) -> bool:
    return check_choice("mode", mode, ("largest", "smallest")) == "smallest"

"""Options and labels as strict JSON, from which they come back equal, and print alike.

What JSON lacks is an object with one key, which names its type: ``{"float": "inf"}``.
"""

import base64
import math
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from toprank._inputs.exact import EXACT_IN_FLOAT64
from toprank._inputs.libraries import Array

_MICROSECOND = timedelta(microseconds=1)


class Form(NamedTuple):
    kind: type
    write: Callable[[Any], Any]
    read: Callable[[Any], Any]


def to_json(value: Any) -> Any:
    """Raises a TypeError for what would come back as something else."""
    if value is None or type(value) in (str, bool) or _is_json_number(value):
        return value
    if isinstance(value, list):
        return [to_json(item) for item in value]
    if isinstance(value, np.ndarray):
        return {"objects": to_json(value.tolist())} if value.dtype.hasobject else {"array": _packed(value)}
    for name, form in _FORMS.items():
        if isinstance(value, form.kind):
            written = form.write(value)
            if type(value) is form.kind or _are_alike(form.read(written), value):
                return {name: written}
    raise TypeError(f"{value!r:.80}, of type {type(value).__name__}")


def from_json(written: Any) -> Any:
    if isinstance(written, list):
        return [from_json(item) for item in written]
    if not isinstance(written, dict):
        return written
    [(name, content)] = written.items()
    if name == "objects":
        return np.fromiter(from_json(content), object)
    return _unpacked(content) if name == "array" else _FORMS[name].read(content)


def _is_json_number(value: Any) -> bool:
    return (type(value) is int and abs(value) <= EXACT_IN_FLOAT64) or (type(value) is float and math.isfinite(value))


def _are_alike(copy: Any, value: Any) -> bool:
    """A subclass, such as pandas' Timestamp, may or may not be more than its base."""
    return str(copy) == str(value) and bool(copy == value or value != value)


def _packed(array: Array | np.generic) -> list[str]:
    if array.dtype.kind not in "biufcmMSU":
        raise TypeError(f"values of dtype {array.dtype}")
    return [array.dtype.str, base64.b64encode(array.tobytes()).decode()]


def _unpacked(content: list[str]) -> Array:
    dtype, text = content
    return np.frombuffer(base64.b64decode(text, validate=True), np.dtype(dtype))


_FORMS = {
    "str": Form(str, str, str),
    "int": Form(int, hex, lambda text: int(text, 16)),
    "float": Form(float, float.__repr__, float),
    "bytes": Form(bytes, bytes.hex, bytes.fromhex),
    "decimal": Form(Decimal, str, Decimal),
    "datetime": Form(datetime, datetime.isoformat, datetime.fromisoformat),
    "date": Form(date, date.isoformat, date.fromisoformat),
    "time": Form(time, time.isoformat, time.fromisoformat),
    "timedelta": Form(timedelta, lambda span: str(span // _MICROSECOND), lambda text: int(text) * _MICROSECOND),
    "tuple": Form(tuple, lambda items: to_json(list(items)), lambda items: tuple(from_json(items))),
    "dict": Form(dict, lambda items: to_json([*map(list, items.items())]), lambda pairs: dict(from_json(pairs))),
    "scalar": Form(np.generic, _packed, lambda content: _unpacked(content)[0]),
}

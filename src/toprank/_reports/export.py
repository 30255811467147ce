"""A field's value as strict JSON, and as flat figures."""

import math
from typing import Any

import numpy as np

from toprank._inputs.libraries import is_sparse
from toprank._metrics.calibration import Calibration
from toprank._metrics.labels import PerLabel
from toprank._metrics.outcomes import COLUMNS, Averages, PerClass


def parts_of(value: Any) -> Any:
    """A record's parts by name. Any other value comes back as it is."""
    if isinstance(value, Averages):
        return value.to_dict()
    if isinstance(value, PerClass):
        return {name: getattr(value, name) for name in (*COLUMNS, "top_k_accuracy")}
    if isinstance(value, PerLabel):
        return {"support": value.support, "retrieved": value.retrieved, "hits": value.hits}
    if isinstance(value, Calibration):
        return vars(value)
    if is_sparse(value):
        cells = value.tocoo()
        return {"true": cells.row, "predicted": cells.col, "count": cells.data}
    return value._asdict() if hasattr(value, "_asdict") else value


def as_scalars(key: str, value: Any) -> dict[str, float]:
    parts = parts_of(value)
    if isinstance(parts, dict):
        return {key.format(name): float(part) for name, part in parts.items() if isinstance(part, float)}
    return {} if value is None else {key: float(value)}


def as_json(value: Any) -> Any:
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if value is None or isinstance(value, int | str):
        return value
    if isinstance(value, np.ndarray):
        finite = np.where(np.isfinite(value), value, None) if value.dtype.kind == "f" else value  # type: ignore[call-overload]
        return finite.tolist() if value.dtype.kind in "biuf" else as_json(value.tolist())
    parts = parts_of(value)
    if isinstance(parts, dict):
        return {str(name): as_json(part) for name, part in parts.items()}
    return [as_json(item) for item in value] if isinstance(value, list | tuple) else str(value)

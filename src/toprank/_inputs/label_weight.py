"""The weight of each label, for propensity-scored precision."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from toprank._inputs.errors import Option, OptionTypeError, OptionValueError
from toprank._inputs.exact import plain
from toprank._inputs.libraries import Array, to_numpy
from toprank._inputs.scores import numbers_in

LabelWeight: TypeAlias = Array | dict[Any, float]
LABEL_WEIGHT = Option("label_weight")


def read_label_weight(label_weight: Any) -> LabelWeight:
    """A copy: float64 by column, or a dict by document."""
    documents = list(map(plain, label_weight)) if isinstance(label_weight, Mapping) else None
    given = label_weight if documents is None else list(label_weight.values())
    weights = numbers_in(to_numpy(given, "label_weight"), "label_weight")
    if not np.can_cast(weights.dtype, np.float64, "same_kind"):
        raise OptionTypeError(LABEL_WEIGHT, f" must hold real numbers, not {weights.dtype}")
    if weights.ndim != 1:
        raise OptionValueError(LABEL_WEIGHT, f" has shape {weights.shape}, but needs one number for each label")
    weights = weights.astype(np.float64)
    if (wrong := ~np.isfinite(weights) | (weights < 0)).any():
        at = int(wrong.argmax())
        raise OptionValueError(
            *(LABEL_WEIGHT, f" is {weights[at]} at {at if documents is None else documents[at]!r}; "),
            "a weight must be finite and non-negative",
        )
    weights.flags.writeable = False
    return weights if documents is None else dict(zip(documents, weights.tolist(), strict=True))

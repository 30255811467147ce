"""The weights and the bias that turn a model's features into its scores."""

from pathlib import Path
from typing import Any

import toprank
from toprank.cli.messages import InputError, in_flags
from toprank.cli.readers.base import Dialect
from toprank.cli.shards import Shards

_OTHER_WEIGHTS = "; for a weight for each row of the data, use eval's --sample-weight"


class Head:
    """Its arrays stay on disk. A bias with a key and no file of its own lies beside the weights."""

    def __init__(self, weights: Path, bias: Path | None, flags: dict[str, Any]) -> None:
        self.path, weights_key, bias_key = weights, flags["weights_key"], flags["bias_key"]
        self.weights = array_in(weights, "--weights", weights_key, bias_key)
        self.bias = array_in(bias or weights, "--bias", bias_key, weights_key) if bias or bias_key else None
        if len(shape := self.weights.shape) != 2:
            raise InputError(f"{weights}: --weights needs shape (classes, features), not {shape}{_OTHER_WEIGHTS}")

    def applied_to(self, features: Any, name: str) -> toprank.Product:
        try:
            return toprank.Product(features, self.weights, self.bias)
        except (TypeError, ValueError) as error:
            raise InputError(f"{name} with {self.path}: {in_flags(error)}") from error


def array_in(path: Path, flag: str, key: str | None, other_key: str | None) -> Any:
    file = Shards([path], Dialect(), [other_key] if other_key else [], holds_matrix=True)
    if file.tables:
        hint = _OTHER_WEIGHTS if flag == "--weights" else ""
        raise InputError(f"{path}: {flag} needs a file of arrays, such as .npy or .safetensors, not a table{hint}")
    return file.values(key, f"{flag}-key")[0]


def open_heads(flags: dict[str, Any], n_models: int) -> list[Head | None]:
    """Each model's, or None where its files hold the scores themselves."""
    weights, biases = flags["weights"], flags["bias"]
    if not weights:
        if biases or flags["weights_key"] or flags["bias_key"]:
            raise InputError("--bias, --bias-key and --weights-key go with --weights FILE")
        return [None] * n_models
    if flags["axis"] not in (None, -1):
        raise InputError("--axis does not apply to --weights: the features must lie along the last axis")
    if len(weights) not in (1, n_models) or len(biases) not in (0, len(weights)):
        raise InputError("pass --weights once, or with compare once for each model; and --bias as often, or not at all")
    heads: list[Head | None] = [Head(path, biases[at] if biases else None, flags) for at, path in enumerate(weights)]
    return heads * (n_models // len(heads))

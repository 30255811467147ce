"""Labels and classes that come as text, and what a table's header says about them."""

from pathlib import Path
from typing import Any

import numpy as np

from toprank.cli.messages import InputError, listing
from toprank.cli.readers import open_file
from toprank.cli.readers.base import Reading
from toprank.cli.readers.lines import NUMBER, Lines
from toprank.cli.shards import Shards, in_numpy

_BOOLEANS = {"true": 1, "false": 0}


def is_text(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.kind in "OU"


def number(text: Any) -> int | float | None:
    if not isinstance(text, str):
        return text  # type: ignore[no-any-return]
    if text.lower() in _BOOLEANS or not NUMBER.fullmatch(text):
        return _BOOLEANS.get(text.lower())
    value = float(text.replace(",", "."))
    return (
        int(text) if text.lstrip("+-").isdigit() else int(value) if value.is_integer() and abs(value) < 2**53 else value
    )


def typed(values: Any, lenient: bool = False) -> Any:
    """Text as numbers, if it all is some. If `lenient`, the numbers among other text too."""
    if not is_text(values):
        return values
    texts = values.ravel().tolist()
    numbers = {text: number(text) for text in set(texts)}
    are_numbers = None not in numbers.values()
    if not are_numbers and not lenient:
        return values
    meanings = {text: text if value is None else value for text, value in numbers.items()}
    return np.array([*map(meanings.__getitem__, texts)], None if are_numbers else object).reshape(values.shape)


def read_names(given: str, flag: str, how: Reading) -> list[str]:
    """From a file, or from a list with commas."""
    path = Path(given)
    if "," in given and (len(given) > 255 or not path.exists()):
        return [name.strip() for name in given.split(",")]
    if path.suffix.lower() in (".npy", ".npz", ".parquet", ".csv", ".tsv"):
        return [*map(str, in_numpy(Shards([open_file(path, how).column(None, flag)]).whole()).ravel().tolist())]
    return [text for _, text in Lines(path, how).numbered()]


class Naming:
    """The options `classes`, `class_names` and `ignore_index`, and labels in the same terms."""

    def __init__(self, flags: dict[str, Any], header: list[str] | None, first_labels: Any, how: Reading) -> None:
        classes, names = (
            flags[name] and read_names(flags[name], f"--{name}", how) for name in ("classes", "class_names")
        )
        header = header if header and len(header) > 1 else None
        if classes and header and classes != header and sorted(classes) == sorted(header):
            raise InputError(f"--classes lists {listing(classes)}, but the header has them as {listing(header)}")
        if classes is None and header and first_labels is not None and names_the_labels(header, first_labels):
            classes = header
        self.options: dict[str, Any] = {"class_names": names or (None if classes else header)}
        # Numbers compare by value, so that 1.0 is 1; but only if that leaves the classes distinct.
        by_value = typed(np.array(classes or [], object), lenient=True)
        self.as_numbers = len(set(by_value.tolist())) == len(by_value)
        if classes:
            self.options["classes"] = by_value if self.as_numbers else classes
            self.options["class_names"] = names or classes
        if flags.get("ignore_index") is not None:
            self.options["ignore_index"] = self.labels(np.array([flags["ignore_index"]], object))[0]

    def labels(self, values: Any) -> Any:
        values = values.astype(str) if isinstance(values, np.ndarray) and values.dtype.kind == "S" else values
        return typed(values, lenient=True) if self.as_numbers else values


def names_the_labels(header: list[str], labels: Any) -> bool:
    """Whether labels are to be looked up in the header, and not read as column numbers."""
    numbers = [number(name) for name in header]
    if numbers == [*range(len(header))] or labels.shape[1:] == (len(header),):
        return False
    if any(value is not None for value in numbers):
        return True
    texts = {label for label in labels.ravel().tolist() if isinstance(label, str)} if is_text(labels) else set()
    return bool(texts & set(header)) or (bool(texts) and all(number(text) is None for text in texts))

"""Labels and classes that come as text, and what a table's header says about them."""

import string
from pathlib import Path
from typing import Any

import numpy as np

from toprank.cli.messages import InputError, listing
from toprank.cli.readers import open_file
from toprank.cli.readers.base import Reading
from toprank.cli.readers.layout import counts_up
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


def decoded(values: Any) -> Any:
    is_bytes = isinstance(values, np.ndarray) and values.size and isinstance(values.flat[0], bytes)
    return np.char.decode(values.astype(bytes), errors="backslashreplace") if is_bytes else values


def read_names(given: str, how: Reading) -> list[str]:
    """From a file, or from a list with commas."""
    path = Path(given)
    if "," in given and (len(given) > 255 or not path.exists()):
        return [name.strip() for name in given.split(",")]
    if path.suffix.lower() not in (".npy", ".npz", ".parquet", ".csv", ".tsv"):
        names = [text for _, text in Lines(path, how).numbered()]
    else:
        source = open_file(path, how).column(None, "")
        if any(ids[0].isdigit() and not counts_up(ids) for ids in source.ids.values() if ids):
            raise InputError(f"{path}: its ids do not count up from 0 or 1; list the classes in the columns' order")
        names = [*map(str, decoded(in_numpy(Shards([source]).whole())).ravel().tolist())]
    if not names:
        raise InputError(f"{path}: it is empty")
    return names


class Naming:
    """The options `classes`, `class_names` and `ignore_index`, and labels in the same terms."""

    def __init__(self, flags: dict[str, Any], header: list[str] | None, first_labels: Any, how: Reading) -> None:
        classes, names = (flags[name] and read_names(flags[name], how) for name in ("classes", "class_names"))
        header = header if header and len(header) > 1 else None
        for flag, listed in (("--classes", classes), ("--class-names", names)):
            if listed and header and listed != header and sorted(listed) == sorted(header):
                raise InputError(f"{flag} lists {listing(listed)}, but the header has them as {listing(header)}")
        self.options: dict[str, Any] = {"class_names": names or classes or header}
        if classes is None and header and first_labels is not None:
            classes = classes_in(header, decoded(first_labels))
        # Numbers compare by value, so that 1.0 is 1; but only if that leaves the classes distinct.
        by_value = typed(np.array(classes or [], object), lenient=True)
        self.as_numbers = len(set(by_value.tolist())) == len(by_value)
        if classes:
            self.options["classes"] = by_value if self.as_numbers else classes
        if flags.get("ignore_index") is not None:
            self.options["ignore_index"] = self.labels(np.array([flags["ignore_index"]], object))[0]

    def labels(self, values: Any) -> Any:
        return typed(decoded(values), lenient=True) if self.as_numbers else decoded(values)


def classes_in(header: list[str], labels: Any) -> list[str] | None:
    """What to look the labels up in; None if they are column numbers."""
    numbers = [number(name) for name in header]
    if numbers == [*range(len(header))] or labels.shape[1:] == (len(header),):
        return None
    texts = {label for label in labels.ravel().tolist() if isinstance(label, str)} if is_text(labels) else set()
    if any(value is not None for value in numbers) or texts & set(header):
        return header
    if texts and all(number(text) is None for text in texts):
        return header
    # Such as prob_0, prob_1, prob_10, prob_2.
    stems = [name.rstrip(string.digits) for name in header]
    suffixes = [name.removeprefix(stems[0]) for name in header]
    return suffixes if len(set(stems)) == 1 and all(suffixes) and not counts_up(suffixes) else None

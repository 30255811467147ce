"""Errors, as one line that names the file and the place."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from toprank import Option, OptionError

# Each is singular, as the names that it stands for are in the library's sentences.
_IN_OTHER_WORDS = {
    "scores": "the array of scores",
    "features": "the array of features",
    "y_true": "the array of labels",
    "relevance": "the array of labels",
    "train_labels": "the array of training labels",
    "label_weight": "--train-labels",
    "a": "--propensity-a",
    "b": "--propensity-b",
    "y_pred": "the array of predictions",
    "confidence": "--confidence-column",
    "evaluate": "eval",
    "evaluate_multilabel": "--multilabel",
    "evaluate_ranking": "--ranking",
    "evaluate_predictions": "--prediction-column",
}


class InputError(Exception):
    """A fault in the files or the flags."""


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def one_line(message: str) -> str:
    return printable(" ".join(message.splitlines()))


def as_flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def spell(option: Option) -> str:
    """How the command line names what an error of the library mentions."""
    words = _IN_OTHER_WORDS.get(option.name) or as_flag(option.name)
    return words if option.value is None else f"{words} {option.value}"


def in_flags(error: Exception) -> str:
    """The message of one of the library's errors."""
    return error.describe(spell) if isinstance(error, OptionError) else str(error)


@contextlib.contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blames `path` for whatever its format's library raises, which on a damaged file can be of any type."""
    try:
        yield
    except (InputError, ImportError, MemoryError):
        raise
    except UnicodeError as error:
        raise InputError(
            f"{path}: its text cannot be decoded ({error}); save it as UTF-8, or pass --encoding"
        ) from error
    except Exception as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else None
        raise InputError(f"{path}: {cause or f'it is truncated, damaged or of another format ({error})'}") from error


def listing(names: list[Any], limit: int = 12) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(repr, names[:limit])) + more

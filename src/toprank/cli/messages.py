"""Errors, as one line that names the file and the place."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path

_OPTION = re.compile(
    r"\b(nan_policy|score_type|ignore_index|n_classes|class_names|n_bins|n_threads|sample_weight)\b(?:=('\w+')?)?"
    r"|\b(classes|threshold|axis|where)=(\d+)?"
)
_OTHER_WORDS = {
    "evaluate_multilabel": "--multilabel",
    "evaluate_predictions": "--prediction-column",
    "ignore-index or where": "ignore-index or --where",
    "one of classes": "one of the classes",
    "y_true": "the labels",
    "y_pred": "the predictions",
}


class InputError(Exception):
    """A fault in the files or the flags."""


def printable(text: str) -> str:
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def one_line(message: str) -> str:
    return printable(" ".join(message.splitlines()))


def in_flags(message: str) -> str:
    """The library's message, in the command line's terms."""

    def flag(match: re.Match[str]) -> str:
        name, value = match[1] or match[3], (match[2] or match[4] or "").strip("'")
        return f"--{name.replace('_', '-')} {value}".rstrip()

    message = _OPTION.sub(flag, message)
    for word, replacement in _OTHER_WORDS.items():
        message = message.replace(word, replacement)
    return message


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


def listing(names: list[str], limit: int = 12) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(map(repr, names[:limit])) + more

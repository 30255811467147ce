"""Outputs that appear whole or not at all, and never replace an input."""

import contextlib
import os
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from toprank.cli.messages import InputError

STANDARD_OUTPUT = Path("-")


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Before the work, so that none is wasted."""
    paths = [path for path in outputs if path is not None]
    if len({path.resolve() for path in paths}) < len(paths):
        raise InputError(f"{paths[0]}: two outputs cannot go to one place")
    for path in set(paths) - {STANDARD_OUTPUT}:
        if os.path.exists(path) and any(os.path.exists(source) and path.samefile(source) for source in inputs):  # noqa: PTH110
            raise InputError(f"{path}: it is an input, and will not be replaced; choose another name")
        if path.is_dir() or not path.resolve().parent.is_dir():
            raise InputError(f"{path}: cannot write there: it is a folder, or in one that does not exist")


@contextlib.contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    if path == STANDARD_OUTPUT:
        yield sys.stdout.buffer
        return
    if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
        with path.open("wb") as stream:
            yield stream
        return
    target = path.resolve()
    partial = target.with_name(f".toprank-{secrets.token_hex(8)}")
    try:
        with partial.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, partial)
            yield stream
        partial.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror or error}") from error
    finally:
        partial.unlink(missing_ok=True)


def progress(n_rows: int | None, is_wanted: bool = True) -> Any:
    """On standard error, only on a terminal, and only once the work has taken a while."""
    from tqdm import tqdm

    return tqdm(
        total=n_rows, unit=" rows", unit_scale=True, delay=0.5, leave=False, disable=None if is_wanted else True
    )

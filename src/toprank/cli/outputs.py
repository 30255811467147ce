"""Outputs that appear whole or not at all, and never replace an input."""

import contextlib
import itertools
import os
import re
import secrets
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from toprank.cli.messages import InputError

STANDARD_OUTPUT = Path("-")
_DESCRIPTOR = re.compile(r"/(dev|proc/.+)/fd/\d+")
_MAX_LINKS = 40  # as many as Linux follows


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path]) -> None:
    """Before the work, so that none is wasted."""
    paths, inputs = [path for path in outputs if path is not None], list(inputs)
    for path, other in itertools.combinations(paths, 2):
        if path.resolve() == other.resolve():
            raise InputError(f"{path}: two outputs cannot go to one place")
    for path in set(paths) - {STANDARD_OUTPUT}:
        if any(_is_part_of(path, source) for source in inputs):
            raise InputError(f"{path}: it is an input, and will not be replaced; choose another name")
        if path.is_dir() or not path.resolve().parent.is_dir():
            raise InputError(f"{path}: cannot write there: it is a folder, or in one that does not exist")


def _is_part_of(path: Path, source: Path) -> bool:
    """Whether `path` is an input, or a file in an input that is a folder."""
    if not (os.path.exists(path) and os.path.exists(source)):  # noqa: PTH110  # a list of classes may be too long a name
        return False
    return path.samefile(source) or (path.suffix == ".parquet" and path.resolve().is_relative_to(source.resolve()))


@contextlib.contextmanager
def writing(path: Path) -> Iterator[IO[bytes]]:
    if path == STANDARD_OUTPUT:
        yield sys.stdout.buffer
        return
    try:
        with _opened(path) as stream:
            yield stream
    except OSError as error:
        raise InputError(f"{path}: cannot write it: {error.strerror or error}") from error


def _opened(path: Path) -> contextlib.AbstractContextManager[IO[bytes]]:
    """Only a regular file, under its own name or a link's, is replaced."""
    descriptor = _descriptor_behind(path)
    if descriptor and descriptor.parent == Path("/dev/fd").resolve():
        # Opening it again would lose the place that the shell and our own printing share.
        sys.stdout.flush()
        return os.fdopen(int(descriptor.name), "wb", closefd=False)
    if descriptor or (path.exists() and not path.is_file()):
        return path.open("ab")
    return _replacing(path.resolve())


def _descriptor_behind(path: Path) -> Path | None:
    """The entry in a process's folder of open files that `path` leads to, as /dev/stdout does."""
    for _ in range(_MAX_LINKS):
        path = path.parent.resolve() / path.name
        if _DESCRIPTOR.fullmatch(str(path)):
            return path
        if not path.is_symlink():
            break
        path = path.parent / path.readlink()
    return None


@contextlib.contextmanager
def _replacing(target: Path) -> Iterator[IO[bytes]]:
    partial = target.with_name(f".toprank-{secrets.token_hex(8)}")
    try:
        with partial.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, partial)
            yield stream
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def progress(n_rows: int | None, is_wanted: bool = True) -> Any:
    """On standard error, only on a terminal, and only once the work has taken a while."""
    from tqdm import tqdm

    return tqdm(
        total=n_rows, unit=" rows", unit_scale=True, delay=0.5, leave=False, disable=None if is_wanted else True
    )

"""The work of `toprank merge`."""

from pathlib import Path
from typing import Any

import toprank
from toprank.cli.delivery import deliver, report_outputs
from toprank.cli.messages import InputError, in_flags, listing
from toprank.cli.outputs import check_outputs


def merge(paths: tuple[Path, ...], flags: dict[str, Any]) -> None:
    check_distinct(paths)
    check_outputs([flags["json"], flags["html"], flags["save"]], paths)
    total = load(paths[0], flags["n_threads"])
    for place, path in enumerate(paths[1:], 1):
        part = load(path)
        if problem := try_to_add(total, part):
            raise InputError(f"{rival_of(part, paths[:place])} and {path}: {problem}")
    names = [*map(str, paths)]
    try:
        report = total.report()
    except ValueError as error:
        raise InputError(f"{listing(names, 3)}: {in_flags(error)}") from error
    note = f"Merged {listing(names, 24)}."
    deliver(report_outputs(report, total, flags, {"files": names}, note), report, note)


def check_distinct(paths: tuple[Path, ...]) -> None:
    seen: dict[tuple[int, int], Path] = {}
    for path in paths:
        try:
            status = path.stat()
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from error
        identity = status.st_dev, status.st_ino
        if identity in seen:
            raise InputError(f"{seen[identity]} and {path} are the same file, whose rows would count twice; list one")
        seen[identity] = path


def load(path: Path, n_threads: int | None = None) -> Any:
    try:
        return toprank.load(path, n_threads=n_threads)
    except ValueError as error:
        raise InputError(in_flags(error)) from error


def try_to_add(total: Any, part: Any) -> str | None:
    """Returns why it could not."""
    if type(total) is not type(part):
        return "they hold different kinds of evaluation; check --multilabel and --ranking"
    try:
        total.merge(part)
    except (TypeError, ValueError) as error:
        return in_flags(error)
    return None


def rival_of(part: Any, earlier: tuple[Path, ...]) -> Path:
    """The file that `part` contradicts: the first, unless that has no rows or no names. A pipe cannot be reread."""
    return next((path for path in earlier if path.is_file() and try_to_add(load(path), part)), earlier[0])

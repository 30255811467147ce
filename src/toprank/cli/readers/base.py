"""What every reader gives: arrays that come a block of rows at a time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from toprank.cli.messages import InputError, listing, reading

BLOCK_BYTES = 1 << 26
MAX_BLOCK_ROWS = 1 << 20


@dataclass(frozen=True)
class Reading:
    """The flags that settle what a table leaves open."""

    encoding: str = "utf-8-sig"
    delimiter: str | None = None
    decimal: str | None = None
    header: bool | None = None
    drop_column: tuple[str, ...] = ()
    keep_columns: bool = False
    named: tuple[str, ...] = ()  # the columns or keys that flags give a role, and that so hold no scores


class Sliced:
    """An array that stays on disk, in the form in which toprank reads h5py's and Zarr's."""

    def __init__(self, shape: tuple[int, ...], chunks: tuple[int, ...] | None, read: Callable[[Any], Any]) -> None:
        self.shape, self.chunks, self.read = shape, chunks, read

    def __getitem__(self, index: tuple[slice, ...]) -> Any:
        return self.read(index)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Any:
        return np.asarray(self[tuple(slice(0, length) for length in self.shape)], dtype)


@dataclass(frozen=True)
class Source:
    """One array of one file."""

    path: Path
    read_blocks: Callable[[], Iterable[Any]]
    n_rows: int | None = None  # where that is known before reading
    sliceable: Any = None  # the whole array, where the format can be read in any order
    header: list[str] | None = None
    place_of: Callable[[int], str] = "row {}".format
    ids: dict[str, list[str]] = field(default_factory=dict)  # the first rows of a table's id columns, by name

    def blocks(self) -> Iterator[Any]:
        with reading(self.path):
            yield from self.read_blocks()


def block_rows(shape: Sequence[int], itemsize: int) -> int:
    return max(1, min(BLOCK_BYTES // max(1, math.prod(shape[1:]) * itemsize), MAX_BLOCK_ROWS))


def from_slices(path: Path, array: Any, itemsize: int = 8) -> Source:
    shape, step = tuple(array.shape), block_rows(array.shape, itemsize)
    if not shape:
        raise InputError(f"{path}: it holds a single value, not one for each row")

    def blocks() -> Iterator[Any]:
        # Where a few rows would touch the whole file, toprank cuts it up better itself.
        if isinstance(array, Sliced) and (array.chunks or math.prod(shape[1:]) * itemsize > BLOCK_BYTES):
            yield array
            return
        for start in range(0, shape[0], step):
            yield array[(slice(start, min(start + step, shape[0])), *(slice(0, length) for length in shape[1:]))]

    return Source(path, blocks, shape[0], array)


class File(ABC):
    def __init__(self, path: Path, how: Reading) -> None:
        self.path, self.how = path, how

    @abstractmethod
    def matrix(self, key: str | None, flag: str, are_scores: bool = True) -> Source:
        """The scores, or a matrix of multi-label truth. `flag` is the one that gives `key`."""

    def column(self, key: str | None, flag: str) -> Source:
        """Labels, weights or the like."""
        return self.matrix(key, flag)

    def chosen(self, names: list[str], key: str | None, flag: str, what: str) -> str:
        if key is not None and key not in names:
            raise InputError(f"{self.path}: it has no {what} {key!r}; it has {listing(names)}")
        free = [key] if key is not None else [name for name in names if name not in self.how.named]
        if len(free) != 1:
            held = f"it has the {what}s {listing(names)}" if names else f"it has no {what}"
            cure = f"say which to read with {flag}" if flag else "it must have just one"
            raise InputError(f"{self.path}: {held}; {cure}")
        return free[0]

"""One array that several files hold between them."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from toprank import RowError
from toprank.cli.messages import InputError, in_flags, listing
from toprank.cli.readers.base import Sliced, Source


class Shards:
    def __init__(self, sources: list[Source]) -> None:
        self.sources, self.header = sources, common_header(sources)
        self.lengths = [source.n_rows for source in sources]  # None until a file has been read
        self.name = str(sources[0].path) + (f" and {len(sources) - 1:,} more" if sources[1:] else "")

    @property
    def n_rows(self) -> int | None:
        return None if None in self.lengths else sum(length or 0 for length in self.lengths)

    def blocks(self) -> Iterator[Any]:
        row_shape = None
        for shard, source in enumerate(self.sources):
            length = 0
            for block in source.blocks():
                if block.shape[0]:
                    row_shape = self.same_rows(source, row_shape, tuple(block.shape[1:]))
                    length += block.shape[0]
                    yield block
            self.lengths[shard] = length

    def same_rows(self, source: Source, before: tuple[int, ...] | None, shape: tuple[int, ...]) -> tuple[int, ...]:
        if before not in (None, shape):
            raise InputError(f"{source.path}: its rows have shape {shape}, but those of the files before it {before}")
        return shape

    def whole(self) -> Any:
        """On disk, if every file can be read in any order, and else in memory."""
        parts = [source.sliceable for source in self.sources]
        if len(parts) == 1 and parts[0] is not None:
            return parts[0]
        if not all(isinstance(part, Sliced) for part in parts):
            if not (blocks := [*self.blocks()]):
                raise InputError(f"{self.name}: there are no rows")
            return joined(blocks)
        for source in self.sources:
            self.same_rows(source, parts[0].shape[1:], source.sliceable.shape[1:])
        starts = [0, *itertools.accumulate(part.shape[0] for part in parts)]
        dtype = np.result_type(*(part[(slice(0, 0),) * len(part.shape)].dtype for part in parts))

        def read(index: tuple[slice, ...]) -> Any:
            rows, pieces = index[0], [np.empty([0, *(cut.stop - cut.start for cut in index[1:])], dtype)]
            for part, (start, end) in zip(parts, itertools.pairwise(starts), strict=True):
                if max(rows.start, start) < min(rows.stop, end):
                    pieces.append(part[(slice(max(rows.start - start, 0), min(rows.stop, end) - start), *index[1:])])
            return np.concatenate(pieces, dtype=dtype)

        return Sliced((starts[-1], *parts[0].shape[1:]), parts[0].chunks, read)

    def place_of(self, row: tuple[int, ...]) -> str:
        number, *inner = row
        for source, length in zip(self.sources, self.lengths, strict=True):
            if length is None or number < length:
                return f"{source.path}, {f'row {(number, *inner)}' if inner else source.place_of(number)}"
            number -= length
        return self.name


def common_header(sources: list[Source]) -> list[str] | None:
    named = [source for source in sources if source.header]
    for source in named:
        if source.header != named[0].header:
            theirs, ours = listing(source.header or []), listing(named[0].header or [])
            raise InputError(f"{source.path}: its columns are {theirs}, but those of {named[0].path} are {ours}")
    return named[0].header if named else None


def joined(blocks: list[Any]) -> Any:
    if len(blocks) == 1:
        return blocks[0]
    if any(hasattr(block, "nnz") for block in blocks):
        from scipy.sparse import vstack

        if not all(hasattr(block, "nnz") for block in blocks):
            raise InputError("some of the files are sparse and some dense; save them all one way")
        return vstack(blocks, format="csr")
    return np.concatenate([in_numpy(block) for block in blocks])


def in_numpy(block: Any) -> Any:
    if hasattr(block, "is_floating_point") and block.is_floating_point() and block.element_size() < 4:
        block = block.float()
    return np.asarray(block)


class Cursor:
    """Deals out an array's rows in step with another's blocks."""

    def __init__(self, blocks: Iterator[Any]) -> None:
        self.blocks = blocks
        self.left: Any = None

    def take(self, n_rows: int) -> Any:
        """None if there are not that many."""
        parts = []
        while n_rows:
            block = next(self.blocks, None) if self.left is None else self.left
            if block is None:
                return None
            is_used_up = block.shape[0] <= n_rows
            block = block if is_used_up or not isinstance(block, Sliced) else np.asarray(block)
            parts.append(block if is_used_up else block[:n_rows])
            self.left, n_rows = None if is_used_up else block[n_rows:], n_rows - parts[-1].shape[0]
        return joined(parts)


def check_rows(main: Shards, other: Shards) -> None:
    """That their ids and lengths agree, where both are known. Files that pair up must match pair by pair."""
    ours, theirs = main.sources[0], other.sources[0]
    for column in ours.ids.keys() & theirs.ids.keys():
        if any(one != another for one, another in zip(ours.ids[column], theirs.ids[column], strict=False)):
            raise InputError(f"{ours.path} and {theirs.path} differ in column {column!r}; put their rows in one order")
    pairs = [(main.name, main.n_rows, other.name, other.n_rows)]
    if len(main.sources) == len(other.sources):
        paths = ([str(source.path) for source in shards.sources] for shards in (main, other))
        pairs = [*zip(next(paths), main.lengths, next(paths), other.lengths, strict=True)]
    for name, length, other_name, other_length in pairs:
        if length is not None and other_length is not None and length != other_length:
            hint = "; if a first line was mistaken, see --header and --labels-header" * (
                abs(length - other_length) == 1
            )
            raise InputError(f"{name} has {length:,} rows, but {other_name} has {other_length:,}{hint}")


@contextlib.contextmanager
def blaming(arguments: Mapping[str, Shards], first_row: int = 0) -> Iterator[None]:
    """Turns the library's error about one of its arguments into one about a file."""
    try:
        yield
    except RowError as error:
        shards = arguments.get(error.argument) or next(iter(arguments.values()))
        column = error.column
        name = repr(shards.header[column]) if column is not None and shards.header else column
        place = shards.place_of(error.shifted(first_row).row) + ("" if column is None else f", column {name}")
        what = "the label" if error.argument == "y_true" else "it"
        raise InputError(f"{place}: {what} {in_flags(error.problem)}") from error
    except (TypeError, ValueError) as error:
        names = " with ".join(dict.fromkeys(shards.name for shards in arguments.values()))
        raise InputError(f"{names}: {in_flags(str(error))}") from error

"""The work of `toprank top`."""

import csv
import functools
import io
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

import toprank
from toprank.cli.exclusions import check_ids_are_columns
from toprank.cli.files import Files
from toprank.cli.inputs import Inputs
from toprank.cli.messages import InputError, printable
from toprank.cli.outputs import STANDARD_OUTPUT, check_outputs, writing

Columns = dict[str, Any]  # "indices", "values" and perhaps "names", each with a row for each row of scores
_FORMULA_STARTS = ("=", "+", "-", "@")


def top(paths: tuple[Path, ...], flags: dict[str, Any]) -> None:
    files, output = Files([paths], flags), flags["output"]
    suffix = ".csv" if output == STANDARD_OUTPUT or output.is_char_device() else output.suffix.lower()
    check_outputs([output], files.paths)
    if suffix not in (".csv", ".tsv", ".parquet", ".npz"):
        raise InputError(f"{output}: its extension must be one of .csv, .tsv, .parquet and .npz")
    inputs = Inputs(files)
    inputs.find_scores(files.values("y_true") if "y_true" in files.holders and files.models[0].are_tables else [])
    inputs.read_exclusions()
    inputs.check_lengths()
    selections = selected(inputs)
    with writing(output) as stream:
        if suffix == ".parquet":
            write_parquet(selections, stream)
        elif suffix == ".npz":
            blocks = [*selections]
            arrays: Columns = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
            # Objects would be pickled.
            np.savez(stream, **{name: part.astype(str) if name == "names" else part for name, part in arrays.items()})
        else:
            write_text(selections, stream, "\t" if suffix == ".tsv" else ",")


def selected(inputs: Inputs) -> Iterator[Columns]:
    [scores], names, flags = inputs.scores, inputs.names, inputs.flags
    axis = -1 if flags["axis"] is None else flags["axis"]
    options = {name: flags[name] for name in ("mode", "nan_policy", "n_threads") if flags[name] is not None}
    is_one_piece = scores.has_classes_first(axis) or scores.n_axes == 1
    source = flags["class_names"] or flags["classes"]
    name_array = np.array([*(names or ()), ""], object)  # an empty place, -1, takes the last
    # Rows that go to the terminal show their own progress.
    shows_progress = flags["output"] != STANDARD_OUTPUT or not sys.stdout.isatty()
    blocks = [(0, inputs.whole_scores()[0], inputs.rows)] if is_one_piece else inputs.blocks(shows_progress)
    for first_row, block, rows in blocks:
        if "exclude" in rows and rows["exclude"].shape != block.shape:
            check_ids_are_columns(inputs.classes or [], inputs.files.holders["exclude"].name)
        with inputs.blaming(first_row):
            best = toprank.top_k(block, flags["k"], axis=axis, **rows, **options)
        if names and len(names) != block.shape[axis]:
            raise InputError(
                f"{source} lists {len(names):,} names, but {scores.shards.name} has {block.shape[axis]:,} classes"
            )
        values, indices = (np.moveaxis(part, axis, -1).reshape(-1, part.shape[axis]) for part in best)
        # Not every format or reader knows the narrow floats, or another byte order.
        values = values.astype(
            np.float32 if values.dtype.kind in "fV" and values.itemsize < 4 else values.dtype.newbyteorder("=")
        )
        yield {"indices": indices, "values": values} | ({"names": name_array[indices]} if names else {})
    if not scores.shards.n_rows:
        raise InputError(f"{scores.shards.name}: there are no rows")


def write_parquet(selections: Iterator[Columns], stream: IO[bytes]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    def as_table(columns: Columns) -> Any:
        lists = (pa.FixedSizeListArray.from_arrays(part.ravel(), part.shape[1]) for part in columns.values())
        return pa.table([*lists], [*columns])

    first = as_table(next(selections))
    with pq.ParquetWriter(stream, first.schema) as writer:
        writer.write_table(first)
        for columns in selections:
            writer.write_table(as_table(columns).cast(first.schema))


def write_text(selections: Iterable[Columns], stream: IO[bytes], delimiter: str) -> None:
    titles = {"indices": "index", "names": "name", "values": "score"}
    for number, columns in enumerate(selections):
        kinds, (n_rows, k) = [kind for kind in titles if kind in columns], columns["indices"].shape
        if number == 0:
            stream.write(
                f"{delimiter.join(f'{titles[kind]}_{place + 1}' for place in range(k) for kind in kinds)}\n".encode()
            )
        for start in range(0, n_rows, step := max(1, 100_000 // k)):
            cells = [as_cells(columns[kind][start : start + step]) for kind in kinds]
            text = io.StringIO()
            rows = np.stack(cells, axis=-1).reshape(len(cells[0]), -1).tolist()
            csv.writer(text, delimiter=delimiter, lineterminator="\n").writerows(rows)
            stream.write(text.getvalue().encode())


def as_cells(values: Any) -> Any:
    if not values.dtype.hasobject:
        return values.astype(str).astype(object)
    return np.frompyfunc(functools.cache(as_plain_text), 1, 1)(values)


def as_plain_text(name: str) -> str:
    """A spreadsheet would run a name that starts like a formula, and a terminal obey an escape code."""
    text = printable(name)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text

"""TREC's runs and judgments, and BEIR's judgments, as {query: {document: value}}."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from toprank.cli.messages import InputError, reading
from toprank.cli.readers.cells import matches
from toprank.cli.readers.lines import Lines, read_lines

ByQuery = dict[str, dict[str, float]]

_RUN = ("query", "Q0", "document", "rank", "score", "tag")
_QRELS = ("query", "iteration", "document", "grade")
_BEIR = ("query-id", "corpus-id", "score")
_BLOCK_LINES = 1 << 14  # few enough that their documents' hash table stays in the cache


def read_run(paths: Sequence[Path], encoding: str, depth: int, allow_nan: bool) -> ByQuery:
    """Each query's best `depth` documents."""
    return by_query(paths, [run_entries(path, encoding, allow_nan) for path in paths], depth)


def read_qrels(paths: Sequence[Path], encoding: str) -> ByQuery:
    return by_query(paths, [qrels_entries(path, encoding) for path in paths], depth=None)


def run_entries(path: Path, encoding: str, allow_nan: bool) -> Iterator[Any]:
    for lines in filter(None, map(Lines.filled, read_lines(path, encoding))):
        cells = pc.ascii_split_whitespace(lines.text)
        queries, documents, ranks, scores = fields(lines, cells, _RUN, "query", "document", "rank", "score")
        # The rank orders nothing, but it shows where the score stands in its place.
        is_fraction = np.modf(lines.as_numbers(ranks, "rank"))[0] != 0
        lines.refuse(is_fraction, f"the rank {{}} is not a whole number; a line needs {', '.join(_RUN)}", ranks)
        scores = lines.as_numbers(scores, "score")
        if not allow_nan:
            lines.refuse(np.isnan(scores), "the score is NaN; to rank it last, pass --nan-policy last")
        yield entries(lines, queries, documents, scores)


def qrels_entries(path: Path, encoding: str) -> Iterator[Any]:
    is_beir = None
    for lines in filter(None, map(Lines.filled, read_lines(path, encoding))):
        if is_beir is None and (is_beir := tuple(lines.text[0].as_py().replace('"', "").split()) == _BEIR):
            lines = lines.where(lines.numbers > lines.numbers[0])
        if is_beir:
            cells = pc.split_pattern(lines.text, "\t")
            queries, documents, grades = map(unquoted, fields(lines, cells, _BEIR, *_BEIR, apart="tabs"))
            lines.refuse(pc.or_(pc.equal(queries, ""), pc.equal(documents, "")), "{} has an empty id")
        else:
            cells = pc.ascii_split_whitespace(lines.text)
            queries, documents, grades = fields(lines, cells, _QRELS, "query", "document", "grade")
        grades = lines.as_numbers(grades, "grade")
        lines.refuse(~np.isfinite(grades), "the grade {} is not finite", grades)
        yield entries(lines, queries, documents, grades)


def fields(lines: Lines, cells: Any, names: tuple[str, ...], *wanted: str, apart: str = "spaces or tabs") -> list[Any]:
    problem = f"{{}} needs {len(names)} fields with {apart} between them: {', '.join(names)}"
    lines.refuse(pc.not_equal(cells.value_lengths(), len(names)), problem)
    return [cells.values.take(np.arange(names.index(name), len(cells.values), len(names))) for name in wanted]


def unquoted(cells: Any) -> Any:
    """BEIR writes its files as CSV does, so an id that holds a quote is itself quoted."""
    cells = pc.ascii_trim_whitespace(cells)
    inner = pc.replace_substring(pc.utf8_slice_codeunits(cells, 1, -1), '""', '"')
    return pc.if_else(matches(cells, '".*"'), inner, cells)


def entries(lines: Lines, queries: Any, documents: Any, values: Any) -> Any:
    columns = {"query": queries.dictionary_encode(), "document": documents.cast(pa.large_string())}
    return pa.table(columns | {"value": values, "line": lines.numbers})


def by_query(paths: Sequence[Path], files: list[Iterator[Any]], depth: int | None) -> ByQuery:
    """Best first, and of two that tie, the one that is listed first."""
    pieces = []
    for shard, (path, file) in enumerate(zip(paths, files, strict=True)):
        with reading(path):
            pieces += [piece.append_column("shard", [np.full(len(piece), shard, np.int32)]) for piece in file]
    if not sum(map(len, pieces)):
        raise InputError(f"{paths[0]}: it is empty")
    found: ByQuery = {}
    for block in whole_queries(pa.concat_tables(pieces).unify_dictionaries()):
        queries = block["query"].chunk(0)
        codes = queries.indices.to_numpy()
        check_repeats(paths, block, codes)
        best_first = np.lexsort((-block["value"].to_numpy(), codes))
        _, starts, lengths = np.unique(codes, return_index=True, return_counts=True)
        n_kept = np.minimum(lengths, min(depth or len(block), len(block)))
        is_kept = np.arange(len(block)) < (starts + n_kept).repeat(lengths)
        kept = block.select(["document", "value"]).take(best_first[is_kept])
        pairs = zip(kept["document"].to_numpy().tolist(), kept["value"].to_numpy().tolist(), strict=True)
        names = queries.dictionary.take(codes[starts]).to_pylist()
        found |= {name: dict(itertools.islice(pairs, n)) for name, n in zip(names, n_kept.tolist(), strict=True)}
    return found


def whole_queries(table: Any) -> Iterator[Any]:
    """Blocks in which each query's entries are all there, side by side, and in the order in which they were read."""
    table = table.combine_chunks()
    codes = table["query"].chunk(0).indices.to_numpy()
    order = np.argsort(codes, kind="stable")
    codes = codes[order]
    starts = np.unique(codes.searchsorted(codes[::_BLOCK_LINES]))
    return map(table.take, np.split(order, starts[1:]))


def check_repeats(paths: Sequence[Path], block: Any, query_codes: Any) -> None:
    document_codes = block["document"].chunk(0).dictionary_encode().indices.to_numpy()
    pairs = query_codes.astype(np.int64) * len(block) + document_codes
    in_order = np.sort(pairs)
    if len(repeated := in_order[1:][in_order[1:] == in_order[:-1]]):
        first, again = block.take(np.flatnonzero(pairs == repeated[0])[:2]).to_pylist()
        elsewhere = "" if first["shard"] == again["shard"] else f" of {paths[first['shard']]}"
        raise InputError(
            f"{paths[again['shard']]}, line {again['line']}: query {again['query']!r} has the document "
            f"{again['document']!r} already, on line {first['line']}{elsewhere}; keep one of the two"
        )

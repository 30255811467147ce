"""A product, as one more source of scores."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from toprank._inputs.errors import Option, OptionValueError
from toprank._inputs.factors import Factors
from toprank._inputs.labels import Labels
from toprank._inputs.libraries import Array
from toprank._inputs.options import check_integer
from toprank._inputs.scores import Index, box_lengths, cuts
from toprank._inputs.tensors import arrays_beside
from toprank._kernel.product.exact import paired_scores
from toprank._kernel.rank.consumer import RowConsumer
from toprank._kernel.runtime.threads import default_count
from toprank._sources.blocks import ScoreBlock
from toprank._sources.product.matrix import BLOCK_ROWS, BLOCK_SCORES, Product, exact_matrix
from toprank._sources.product.search import Band, Found
from toprank._sources.row_stats import RowStats
from toprank._sources.source import NAN_PROBLEM, ScoreSource, Selection, Visitor

BAND_BYTES = 1 << 25  # of working memory, for the rows that go through the weights together
MAX_BAND_ROWS = 1 << 13


class ProductSource(ScoreSource):
    def __init__(self, product: Product, axis: Any, name: str = "scores") -> None:
        self.factors = factors = Factors(product.features, product.weights, product.bias)
        self.shape, self.dtype, self.name = (*factors.row_shape, factors.n_classes), factors.dtype, name
        self.n_rows, self.axis = math.prod(factors.row_shape), len(factors.row_shape)
        if check_integer("axis", axis) not in (-1, self.axis):
            raise OptionValueError("a Product has its classes along its last axis; leave out ", Option("axis"))
        self.features = product.features
        self.first_nans: list[tuple[Array, Array]] = []  # rows, and the first column in each

    def blocks(self) -> Iterator[ScoreBlock]:
        """By BLAS, so their scores agree with the exact ones only to rounding."""
        lengths = box_lengths(self.shape[:-1], BLOCK_ROWS)
        lengths += (max(1, BLOCK_SCORES // max(math.prod(lengths), self.factors.depth)),)
        return (
            ScoreBlock(index, self.shape, self._multiply)
            for index in itertools.product(*map(cuts, self.shape, lengths))
        )

    def _multiply(self, index: Index) -> Array:
        features = self.factors.features.read((*index[:-1], slice(0, self.factors.depth))).astype(
            self.dtype, copy=False
        )
        weights, bias = self.factors.classes(index[-1])
        with np.errstate(all="ignore"):
            scores: Array = features @ weights.astype(self.dtype, copy=False).T
            return scores if bias is None else np.add(scores, bias.astype(self.dtype), out=scores)

    def to_float64(self) -> Array:
        return exact_matrix(self.factors).astype(np.float64)

    def in_callers_library(self, scores: Any, values: Array, indices: Array) -> tuple[Any, Any]:
        return arrays_beside(self.features, values, indices)

    def top_k(self, k: int, smallest: bool, n_threads: int, visit: Visitor | None = None) -> Selection:
        values, indices = np.empty((self.n_rows, k), self.dtype), np.empty((self.n_rows, k), np.int64)
        for rows in self._bands(k, n_threads) if k else ():
            found = self._noting_nan(rows, self._band(rows, n_threads, -1 if smallest else 1).best(k))
            values[rows], indices[rows] = 0 - found["values"] if smallest else found["values"], found["indices"]
        if visit is not None:
            for block in self.blocks():
                visit(block)
        shape = (*self.shape[:-1], k)
        return values.reshape(shape), indices.reshape(shape), bool(self.first_nans)

    def row_stats(self, labels: Labels, consumer: RowConsumer, n_threads: int) -> None:
        is_judged = ~labels.wrong_rows() & (True if labels.keep is None else labels.keep)
        for rows in self._bands(1, n_threads):
            stats = np.zeros((len(RowStats._fields), len(rows)))
            if is_judged[rows].any():
                stats[:, is_judged[rows]] = self._stats_of(rows[is_judged[rows]], labels, consumer, n_threads)
            RowStats._make(stats).feed(int(rows[0]), labels, consumer, n_threads)

    def _stats_of(self, rows: Array, labels: Labels, consumer: RowConsumer, n_threads: int) -> RowStats:
        band, columns = self._band(rows, n_threads), labels.columns[rows]
        own = paired_scores(band.features, *self.factors.some_classes(columns), self.factors.is_narrow)
        found = self._noting_nan(rows, band.search(int(consumer.needs_best), (columns, own), consumer.score_type))
        return RowStats(
            n_above=found["n_above"],
            n_tied=found["n_tied"],
            n_tied_before=found["n_tied_before"],
            label_score=own,
            has_nan=found["first_nan"] >= 0,
            best_score=found["values"][:, 0] if consumer.needs_best else own,
            best_column=found["indices"][:, 0] if consumer.needs_best else columns,
            worst_score=found["worst"],
            sum_exp=found["sum_exp"],
        )

    def _bands(self, k: int, n_threads: int) -> Iterator[Array]:
        """The numbers of the rows that go through the weights together."""
        row_bytes = 24 * self.factors.depth + (n_threads or default_count()) * (16 * k + 128) + 16 * k
        n_bands = math.ceil(self.n_rows / max(1, min(BAND_BYTES // row_bytes, MAX_BAND_ROWS)))
        for band in range(n_bands):
            yield np.arange(band * self.n_rows // n_bands, (band + 1) * self.n_rows // n_bands)

    def _band(self, rows: Array, n_threads: int, sign: int = 1) -> Band:
        sets, features = self.excluded, self.factors.feature_rows(rows)
        excluded = None if sets is None else (sets.starts[rows], sets.starts[rows + 1], sets.columns)
        return Band(self.factors, features if sign == 1 else -features, sign, excluded, n_threads)

    def _noting_nan(self, rows: Array, found: Found) -> Found:
        if (has_nan := found["first_nan"] >= 0).any():
            self.first_nans.append((rows[has_nan], found["first_nan"][has_nan]))
        return found

    def check_no_nan(self, keep: Array | None = None, first_column: int = 0) -> None:
        for rows, columns in self.first_nans:
            for place in np.flatnonzero(np.ones(len(rows)) if keep is None else keep[rows])[:1]:
                raise self.error_at((int(rows[place]), first_column + int(columns[place]), math.nan), NAN_PROBLEM)

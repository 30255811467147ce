"""Scores that are a matrix product, which is never built."""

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
from toprank._inputs.scores import Index, cuts
from toprank._kernel.product.exact import all_scores, paired_scores
from toprank._kernel.product.search import Search
from toprank._kernel.rank.consumer import RowConsumer
from toprank._kernel.runtime.threads import default_count
from toprank._sources.blocks import ScoreBlock
from toprank._sources.product_search import run_search
from toprank._sources.row_stats import RowStats
from toprank._sources.source import NAN_PROBLEM, ScoreSource, Selection, Visitor

BAND_BYTES = 1 << 25  # of working memory, for the rows that go through the weights together
MAX_BAND_ROWS = 1 << 13
BLOCK_ROWS, BLOCK_SCORES = 512, 1 << 21


class Product:
    """The scores `features @ weights.T + bias`, for any call that takes scores. The matrix is never built.

    A score is the dot product plus the bias, summed in float64 in one fixed order, and rounded once to float32, or
    kept in float64 if any input is. Selections, ranks and predictions are exactly those of that matrix. The arrays are
    not copied, and nothing is kept from one call to the next, so they may be changed in place between calls.

    Parameters
    ----------
    features : array of floats, shape (..., depth)
        A row for each sample, such as a model's hidden states or users' factors.
    weights : array of floats, shape (classes, depth)
        A row for each class, as in `torch.nn.Linear`. It may be memory-mapped or on disk.
    bias : array of floats, shape (classes,), optional
        Added to every row's scores.

    Examples
    --------
    >>> scores = Product([[1.0, 0.0], [1.0, 2.0]], [[1.0, 0.0], [0.0, 1.0], [2.0, -1.0]])
    >>> top_k(scores, 2).indices
    array([[2, 0],
           [1, 0]])
    """

    def __init__(self, features: Any, weights: Any, bias: Any = None) -> None:
        factors = Factors(features, weights, bias)
        self.features = (
            features if hasattr(features, "shape") and not hasattr(features, "columns") else factors.features.source
        )
        self.weights, self.bias = weights, bias
        self.shape, self.dtype = (*factors.row_shape, factors.n_classes), factors.dtype
        self.ndim = len(self.shape)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> "Product":
        """Some rows, by any index that leaves the classes whole."""
        parts = index if isinstance(index, tuple) else (index,)
        n_axes = sum(part.ndim if "bool" in str(getattr(part, "dtype", "")) else part is not None for part in parts)
        reaches_classes = n_axes >= self.ndim or any(part is ... for part in parts)
        if reaches_classes and not (parts[-1] is ... or (isinstance(parts[-1], slice) and parts[-1] == slice(None))):
            raise IndexError("a Product is indexed by its rows alone; for some classes, index its weights and bias")
        return Product(self.features[index], self.weights, self.bias)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a Product holds no matrix, so it cannot be an array without one being built")
        return ProductSource(self, -1).exact_matrix().astype(dtype or self.dtype, copy=False)

    def __repr__(self) -> str:
        return f"<Product of shape {self.shape}, {self.dtype}, depth {self.features.shape[-1]:,}>"


class ProductSource(ScoreSource):
    def __init__(self, product: Product, axis: Any, name: str = "scores") -> None:
        self.factors = factors = Factors(product.features, product.weights, product.bias)
        self.shape, self.dtype, self.name = (*factors.row_shape, factors.n_classes), factors.dtype, name
        self.n_rows, self.axis = math.prod(factors.row_shape), len(factors.row_shape)
        if check_integer("axis", axis) not in (-1, self.axis):
            raise OptionValueError("a Product has its classes along its last axis; leave out ", Option("axis"))
        self.first_nans: list[tuple[Array, Array]] = []  # rows, and the first column in each

    def blocks(self) -> Iterator[ScoreBlock]:
        """By BLAS, so their scores agree with the exact ones only to rounding."""
        lengths: list[int] = []
        n_rows = 1
        for length in reversed(self.shape[:-1]):
            lengths.insert(0, max(1, min(length, BLOCK_ROWS // n_rows)))
            n_rows *= lengths[0]
        lengths.append(max(1, BLOCK_SCORES // max(n_rows, self.factors.depth)))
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

    def exact_matrix(self) -> Array:
        factors, matrix = self.factors, np.empty((self.n_rows, self.shape[-1]), self.dtype)
        for rows in cuts(self.n_rows, BLOCK_ROWS):
            features = factors.feature_rows(np.arange(rows.start, rows.stop))
            for columns in cuts(factors.n_classes, max(1, BLOCK_SCORES // (BLOCK_ROWS + factors.depth))):
                matrix[rows, columns] = all_scores(features, *factors.classes(columns), factors.is_narrow, 0)
        return matrix.reshape(self.shape)

    def to_float64(self) -> Array:
        return self.exact_matrix().astype(np.float64)

    def top_k(self, k: int, smallest: bool, n_threads: int, visit: Visitor | None = None) -> Selection:
        values, indices = np.empty((self.n_rows, k), self.dtype), np.empty((self.n_rows, k), np.int64)
        sign = -1 if smallest else 1
        for band in self._bands(k, n_threads) if k else ():
            rows = np.arange(band.start, band.stop)
            found = self._search(rows, sign * self.factors.feature_rows(rows), k, sign, n_threads)
            values[band], indices[band] = sign * found["values"] + 0.0, found["indices"]
        if visit is not None:
            for block in self.blocks():
                visit(block)
        shape = (*self.shape[:-1], k)
        return values.reshape(shape), indices.reshape(shape), bool(self.first_nans)

    def row_stats(self, labels: Labels, consumer: RowConsumer, n_threads: int) -> None:
        is_judged = ~labels.wrong_rows() & (True if labels.keep is None else labels.keep)
        for band in self._bands(1, n_threads):
            judged = np.flatnonzero(is_judged[band])
            stats = np.zeros((len(RowStats._fields), band.stop - band.start))
            if len(judged):
                stats[:, judged] = self._stats_of(band.start + judged, labels, consumer, n_threads)
            RowStats._make(stats).feed(band.start, labels, consumer, n_threads)

    def _stats_of(self, rows: Array, labels: Labels, consumer: RowConsumer, n_threads: int) -> RowStats:
        factors, columns = self.factors, labels.columns[rows]
        features = factors.feature_rows(rows)
        own = paired_scores(features, *factors.some_classes(columns), factors.is_narrow)
        found = self._search(rows, features, int(consumer.needs_best), 1, n_threads, columns, own, consumer.score_type)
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

    def _bands(self, k: int, n_threads: int) -> list[slice]:
        row_bytes = 24 * self.factors.depth + (n_threads or default_count()) * (16 * k + 128)
        n_bands = -(-self.n_rows // max(1, min(BAND_BYTES // row_bytes, MAX_BAND_ROWS)))
        return cuts(self.n_rows, -(-self.n_rows // n_bands)) if n_bands else []

    def _search(
        self,
        rows: Array,
        features: Array,
        k: int,
        sign: int,
        n_threads: int,
        labels: Array | None = None,
        label_scores: Array | None = None,
        score_type: str | None = None,
    ) -> dict[str, Array]:
        factors, sets = self.factors, self.excluded
        excluded = None if sets is None else (sets.starts[rows], sets.starts[rows + 1], sets.columns)
        search = Search(
            features, factors.n_classes, factors.is_narrow, k, n_threads, excluded, labels, label_scores, score_type
        )
        run_search(search, factors, features, k, sign, score_type)
        found = search.results()
        if (has_nan := found["first_nan"] >= 0).any():
            self.first_nans.append((rows[has_nan], found["first_nan"][has_nan]))
        return found

    def check_no_nan(self, keep: Array | None = None, first_column: int = 0) -> None:
        for rows, columns in self.first_nans:
            for place in np.flatnonzero(np.ones(len(rows)) if keep is None else keep[rows])[:1]:
                raise self.error_at((int(rows[place]), first_column + int(columns[place]), math.nan), NAN_PROBLEM)

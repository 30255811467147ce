"""A product as users hold it."""

import math
from typing import Any

import numpy as np

from toprank._inputs.factors import Factors
from toprank._inputs.frames import is_tabular
from toprank._inputs.libraries import Array, to_numpy
from toprank._inputs.scores import cuts
from toprank._kernel.product.exact import all_scores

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
        can_be_sliced = hasattr(features, "shape") and not is_tabular(features)
        self.features = features if can_be_sliced else to_numpy(features, "features")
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
        return exact_matrix(Factors(self.features, self.weights, self.bias)).astype(dtype or self.dtype, copy=False)

    def __repr__(self) -> str:
        return f"<Product of shape {self.shape}, {self.dtype}, depth {self.features.shape[-1]:,}>"


def exact_matrix(factors: Factors) -> Array:
    matrix = np.empty((math.prod(factors.row_shape), factors.n_classes), factors.dtype)
    for rows in cuts(len(matrix), BLOCK_ROWS):
        features = factors.feature_rows(np.arange(rows.start, rows.stop))
        for columns in cuts(factors.n_classes, max(1, BLOCK_SCORES // (len(features) + factors.depth))):
            matrix[rows, columns] = all_scores(features, *factors.classes(columns), factors.is_narrow, 0)
    return matrix.reshape(*factors.row_shape, factors.n_classes)

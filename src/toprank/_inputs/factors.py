"""The factors of a product, checked against each other and read in bounded pieces."""

from typing import Any

import numpy as np

from toprank._inputs.errors import Option, OptionTypeError, OptionValueError
from toprank._inputs.libraries import Array
from toprank._inputs.scores import BlockedArray

FEATURES, WEIGHTS, BIAS = Option("features"), Option("weights"), Option("bias")


class Factors:
    """Views alone, so that a change to the caller's arrays shows."""

    def __init__(self, features: Any, weights: Any, bias: Any) -> None:
        self.features, self.weights = BlockedArray(features, name="features"), BlockedArray(weights, name="weights")
        self.bias = None if bias is None else BlockedArray(bias, name="bias")
        given = [factor for factor in (self.features, self.weights, self.bias) if factor is not None]
        for factor in given:
            if factor.dtype.kind in "biu":
                raise OptionTypeError(Option(factor.name), f" has dtype {factor.dtype}; convert it to floats")
        self.check_shapes()
        self.n_classes, self.depth = self.weights.shape
        self.row_shape = self.features.shape[:-1]
        self.is_narrow = all(factor.dtype.itemsize < 8 for factor in given)
        self.dtype = np.dtype(np.float32 if self.is_narrow else np.float64)

    def check_shapes(self) -> None:
        depth, shape = self.features.shape[-1], self.weights.shape
        if len(shape) != 2:
            raise OptionValueError(WEIGHTS, f" has shape {shape}, but needs a row for each class: (classes, {depth})")
        if shape[1] != depth:
            cure = "; it seems to be transposed, so pass its transpose" if shape[0] == depth else ""
            raise OptionValueError(
                *(FEATURES, f" has depth {depth:,}, but ", WEIGHTS, f" has shape {shape}, and so depth {shape[1]:,}"),
                f"; it needs shape (classes, {depth}){cure}",
            )
        if self.bias is not None and self.bias.shape != shape[:1]:
            raise OptionValueError(
                BIAS, f" has shape {self.bias.shape}, but needs one value for each class: {shape[:1]}"
            )

    def every_nth_class(self, step: int) -> "Factors":
        """For weights that can be read in any order."""
        bias = None if self.bias is None else self.bias.read((slice(0, self.n_classes),))[::step]
        return Factors(self.features.source, self.weights.source[::step], bias)

    def feature_rows(self, rows: Array) -> Array:
        """As contiguous float64, by their rising numbers in C order."""
        if not self.row_shape:
            return np.array(self.features.read((slice(0, self.depth),)), float, ndmin=2)
        index, source = np.unravel_index(rows, self.row_shape), self.features.whole
        if source is None:
            box = (*(slice(int(along.min()), int(along.max()) + 1) for along in index), slice(0, self.depth))
            source = self.features.read(box)
            index = tuple(along - cut.start for along, cut in zip(index, box, strict=False))
        return np.ascontiguousarray(source[index], float)

    def classes(self, columns: slice) -> tuple[Array, Array | None]:
        """Their weights and their bias, as the kernel reads them."""
        bias = None if self.bias is None else np.require(self.bias.read((columns,)), float, ["C", "A"])
        return self.readable(self.weights.read((columns, slice(0, self.depth)))), bias

    def some_classes(self, columns: Array) -> tuple[Array, Array | None]:
        """`classes`, for any few columns."""
        bias = None if self.bias is None else self.bias.read((slice(0, self.n_classes),))[columns].astype(float)
        if self.weights.whole is not None:
            return self.readable(self.weights.whole[columns]), bias
        # In order and a stretch at a time, which is how a file or a device is best read.
        distinct, places = np.unique(columns, return_inverse=True)
        stretches = np.split(distinct, np.flatnonzero(np.diff(distinct * self.depth >> 16)) + 1)
        rows = [self.classes(slice(int(some[0]), int(some[-1]) + 1))[0][some - some[0]] for some in stretches]
        return np.concatenate(rows)[places], bias

    @property
    def reads_in_place(self) -> bool:
        whole = self.weights.whole
        return whole is not None and np.may_share_memory(self.readable(whole[:2]), whole)

    @staticmethod
    def readable(weights: Array) -> Array:
        has_whole_rows = weights.flags.aligned and weights.strides[1] == weights.itemsize
        if has_whole_rows and weights.itemsize >= 4:
            return weights
        return np.array(weights, np.float64 if weights.itemsize == 8 else np.float32, order="C")

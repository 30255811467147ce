"""Rows of features, packed once for one of the screens."""

cimport cython

import numpy as np

from toprank._kernel.runtime.memory cimport new_words
from toprank._kernel.simd cimport (
    DEPTH_PADDING, FLOAT32, MAX_BLOCK_CLASSES, MAX_VECTOR_BYTES, TILE_CLASSES, Screen, ceil_div, clamp, format_numbered,
)

cnp.import_array()

ARITHMETICS = ("bytes", "float32", "float64")

cdef enum:
    BLOCK_BYTES = 1 << 17  # of packed weights, which every group of rows reads from the second-level cache


def bytes_pay():
    return format_numbered(FLOAT32).loops.bytes_pay


cdef char* aligned(cnp.ndarray memory) noexcept:
    return cnp.PyArray_BYTES(memory) + -<size_t>cnp.PyArray_DATA(memory) % <size_t>MAX_VECTOR_BYTES


@cython.final
cdef class Screening:
    def __init__(self, str arithmetic, const double[:, ::1] features, balance=None):
        """For bytes, `balance` may give the features' mean, the weights' mean, and the scale of the features."""
        cdef int64_t row, n_rows = features.shape[0], depth = features.shape[1]
        self.arithmetic = ARITHMETICS.index(arithmetic)
        self.set_balance(depth, *(balance or (0, 0, 1)))
        cdef const Screen* screen = &format_numbered(FLOAT32).loops.screens[self.arithmetic]
        cdef int64_t class_bytes = screen.block_bytes(depth, 1) - screen.block_bytes(depth, 0)
        self.block_classes = clamp(BLOCK_BYTES // class_bytes, TILE_CLASSES, MAX_BLOCK_CLASSES)
        self.block_classes -= self.block_classes % TILE_CLASSES
        self.block_bytes = screen.block_bytes(depth, self.block_classes)
        self.group_rows, self.group_bytes = screen.group_rows, screen.group_bytes(depth)
        self.memory = new_words((ceil_div(n_rows, self.group_rows) * self.group_bytes + MAX_VECTOR_BYTES) // 8)
        self.groups = aligned(self.memory)
        cdef cnp.ndarray block = new_words((screen.block_bytes(depth, 1) + MAX_VECTOR_BYTES) // 8)
        for row in range(0, n_rows, self.group_rows):
            screen.pack_group(
                &self.balance, &features[row, 0], min(self.group_rows, n_rows - row),
                self.groups + row // self.group_rows * self.group_bytes, aligned(block),
            )

    def set_balance(self, int64_t depth, feature_mean, weight_mean, scale):
        self.arrays = arrays = np.zeros((5, depth + DEPTH_PADDING), np.float32)
        arrays[0, :depth], arrays[1, :depth], arrays[2, :depth] = feature_mean, scale, weight_mean
        with np.errstate(over="ignore"):
            arrays[3, :depth], arrays[4] = 1 / arrays[1, :depth], arrays[0] * arrays[1]
            norms = np.sqrt(np.square([arrays[4], arrays[2] * arrays[3]], dtype=float).sum(axis=1))
        cdef const float[:, ::1] rows = arrays
        self.balance = Balance(
            depth, &rows[0, 0], &rows[1, 0], &rows[2, 0], &rows[3, 0], &rows[4, 0], norms[0], norms[1]
        )

cimport numpy as cnp
from libc.stdint cimport int64_t

from toprank._kernel.simd cimport Loops, Weights


ctypedef struct Factors:
    const double* features
    Weights weights
    const Loops* loops  # for the weights' dtype
    int64_t depth
    bint is_narrow  # whether a score is rounded to float32


cdef Factors factors_of(const double[:, ::1] features, cnp.ndarray weights, cnp.ndarray bias, bint is_narrow) except *


cdef inline double with_bias(const Factors* factors, double dot, int64_t column) noexcept nogil:
    cdef double score = dot + (factors.weights.bias[column] if factors.weights.bias else 0.0)
    return <float>score if factors.is_narrow else score


cdef inline double exact_score(const Factors* factors, int64_t row, int64_t column) noexcept nogil:
    cdef const char* weights = factors.weights.data + column * factors.weights.stride
    cdef const double* features = factors.features + row * factors.depth
    return with_bias(factors, factors.loops.exact_dot(features, weights, factors.depth), column)

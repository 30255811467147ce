// The dot product that defines a product's scores: in float64, and in one order on every target.
#pragma once
#include "vectors.hpp"

namespace {

// Term i joins partial sum i % 16, and those are added by halves. What is left over is added last.
template <class Weight> double exact_dot(const double *features, const char *data, int64_t depth) {
    constexpr int N_SUMS = 16, N = LANES<double>;
    const Weight *const weights = reinterpret_cast<const Weight *>(data);
    const int64_t whole = depth / N_SUMS * N_SUMS;
    Vector<double> sums[N_SUMS / N] = {};
    for (int64_t start = 0; start < whole; start += N_SUMS)
        for (int i = 0; i < N_SUMS / N; i++)
            sums[i] += unfused(doubles_at(features + start + i * N) * doubles_at(weights + start + i * N));
    for (int half = N_SUMS / N / 2; half; half /= 2)
        for (int i = 0; i < half; i++) sums[i] += sums[i + half];
    double rest = 0;
    for (int64_t i = whole; i < depth; i++) rest += unfused(features[i] * weights[i]);
    return sum(sums[0]) + rest;
}

} // namespace

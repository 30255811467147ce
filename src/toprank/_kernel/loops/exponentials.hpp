// Sums over a row's scores, or over their exponentials, read again while they are still in the cache.
#pragma once
#include "walk.hpp"

namespace {

template <class F> using Real = std::conditional_t<sizeof(typename F::Key) == 8, double, float>;
template <class F> using RealVector = Vector<Real<F>>;

// `bits` holds a score in each lane, sign-extended.
template <class F> INLINE RealVector<F> reals(RowVector<F> bits) {
    using R = RealVector<F>;
    if constexpr (sizeof(typename F::Key) != 2) {
        return R(bits);
    } else if constexpr (F::MANTISSA_BITS == 7) {
        return R(bits << 16);
    } else {
        // Half precision, without forming a denormal float, which some processors are slow at.
        const auto magnitude = bits & 0x7fff, rebased = (magnitude << 13) + ((127 - 15) << 23);
        const auto tiny = RowVector<F>(convert<float>(magnitude) * 0x1p-24f);
        const auto wide = magnitude < 0x400 ? tiny : magnitude < 0x7c00 ? rebased : rebased | 0x7f800000;
        return R(wide | (bits & LOWEST<int32_t>));
    }
}

template <class F> INLINE RealVector<F> reals_at(const char *address) {
    return reals<F>(convert<RowLane<F>>(load<Vector<typename F::Key, ROW_LANES<F>>>(address)));
}

template <class F> INLINE RealVector<F> reals_of_keys(RowVector<F> keys) {
    const auto magnitude = keys - F::LIFT;
    return reals<F>(keys < F::LIFT ? LOWEST<typename F::Key> - magnitude : magnitude);
}

// Reads and writes whole vectors.
template <class F> void decode(const int64_t *keys, int64_t n, double *values) {
    for (int64_t i = 0; i < n; i += ROW_LANES<F>)
        store_wide(values + i, reals_of_keys<F>(load_narrow<RowVector<F>>(keys + i)));
}

// The sum of coefficient(i) x^i for i below N_TERMS. Taking the terms in pairs halves the chain of waits.
template <int N_TERMS, double (*coefficient)(int), int I = 0, class R> INLINE R series(R x) {
    constexpr LaneOf<R> even = coefficient(I), odd = coefficient(I + 1);
    if constexpr (I + 2 >= N_TERMS)
        return x * odd + even;
    else
        return series<N_TERMS, coefficient, I + 2>(x) * (x * x) + (x * odd + even);
}
constexpr double of_exp(int i) { return i ? of_exp(i - 1) / i : 1; }
constexpr double of_atanh(int i) { return 1.0 / (2 * i + 1); }
constexpr double LN_2 = 0.693147180559945309;

// exp(x) = 2^n exp(x - n ln 2), for x <= 0. It is 0 where the result would be denormal, and for NaN.
template <class F> INLINE RealVector<F> exponential(RealVector<F> x) {
    using T = Real<F>;
    using Limits = std::numeric_limits<T>;
    constexpr int MANTISSA = Limits::digits - 1;
    // The high part has so few bits that its product with n is exact.
    constexpr double LN_2_HIGH = 0.693359375, LN_2_LOW = -2.12194440054690583e-4;
    constexpr T ROUNDER = T(int64_t(3) << (MANTISSA - 1)); // adding it leaves n in the lowest bits
    const auto rounded = x * T(1 / LN_2) + ROUNDER, n = rounded - ROUNDER;
    const auto power = series<sizeof(T) == 8 ? 12 : 8, of_exp>(x - n * T(LN_2_HIGH) - n * T(LN_2_LOW));
    const auto scaled = RowVector<F>(power) + (RowVector<F>(rounded) << MANTISSA);
    return RealVector<F>(scaled & (x > T(Limits::min_exponent * LN_2)));
}

// ln(x) = n ln 2 + 2 atanh((m - 1) / (m + 1)), where x = 2^n m and m is near 1. For finite x >= 0.
INLINE Vector<double> logarithm(Vector<double> x) {
    using R = Vector<double>;
    using Bits = Vector<uint64_t>;
    constexpr uint64_t ONE = uint64_t(1023) << 52, ROOT_OF_HALF = 0x3fe6a09e667f3bcd;
    const R scaled = x * 0x1p60; // lifts a denormal; 1 + a sum and a probability are far from overflow
    const Bits exponent = (Bits(scaled) + (ONE - ROOT_OF_HALF)) >> 52;
    const R m = R(Bits(scaled) - (exponent << 52) + ONE), s = (m - 1) / (m + 1);
    const R n = R(exponent | Bits(splat<R>(0x1p52))) - (0x1p52 + 1023 + 60);
    return x == 0 ? splat<R>(-__builtin_inf()) : n * LN_2 + 2 * s * series<10, of_atanh>(s * s);
}

// Turns sums into confidences and losses. Reads and writes whole vectors.
template <class F> void to_losses(const RowStats *stats, int64_t n, int wanted) {
    using R = Vector<double>;
    const RowStats out = *stats;
    decode<F>(out.label_key, n, out.loss);
    if (wanted == WANT_SUM) decode<F>(out.worst_key, n, out.worst);
    for (int64_t i = 0; i < n; i += LANES<double>) {
        const R own = load<R>(out.loss + i), best = load<R>(out.best + i), sum_exp = load<R>(out.sum_exp + i);
        if (wanted == WANT_SUM) {
            store(out.confidence + i, best);
            store(out.loss + i, 0 - logarithm(larger(smaller(own, splat<R>(1)), R{})));
        } else {
            // The last term restores what the addition of 1 rounded off.
            const R total = 1 + sum_exp, confidence = 1 / total;
            store(out.confidence + i, confidence);
            store(out.loss + i,
                  (best > own ? best - own : R{}) + (logarithm(total) + (sum_exp - (total - 1)) * confidence));
        }
    }
}

// Adds in float64, so that a million terms lose nothing and their order hardly matters.
template <class F, bool SOFTMAX> struct SumExp {
    static constexpr int N_PARTS = sizeof(double) / sizeof(Real<F>);
    Vector<double> parts[N_PARTS] = {};
    RowVector<F> n_best = {}; // counted apart: infinities have no difference, and a 1 would swallow a tiny rest

    INLINE RealVector<F> terms(RealVector<F> scores, RealVector<F> best, RowVector<F> fresh = ~RowVector<F>{}) {
        if constexpr (SOFTMAX) {
            const auto is_best = (scores == best) & fresh;
            n_best -= is_best;
            scores = exponential<F>(scores - best), fresh &= ~is_best;
        }
        return RealVector<F>(RowVector<F>(scores) & fresh);
    }
    INLINE void add(RealVector<F> terms) {
        if constexpr (N_PARTS == 1)
            parts[0] += terms;
        else
            parts[0] += half_as_doubles<0>(terms), parts[1] += half_as_doubles<1>(terms);
    }
};

// Vector number `i` of a run of scores whose order does not matter: 16-bit ones widen quickest as odd and even.
template <class F> INLINE RealVector<F> unordered_reals_at(const char *run, int i) {
    if constexpr (sizeof(typename F::Key) != 2) return reals_at<F>(run + i * VECTOR_BYTES);
    const auto pairs = load<RowVector<F>>(run + i / 2 * VECTOR_BYTES);
    return reals<F>((i % 2 ? pairs : pairs << 16) >> 16);
}

template <class F, bool SOFTMAX> INLINE void sum_along(const Tile &tile, const RowStats &out) {
    using Key = typename F::Key;
    constexpr int N = ROW_LANES<F>, RUN_BYTES = 4 * N * sizeof(Key);
    // Meanwhile the next row, or the rest of this one, comes in from memory.
    const int64_t whole = tile.n_columns / N * N * sizeof(Key), ahead = tile.n_columns * sizeof(Key);
    for (int64_t slot = 0; slot < tile.n_rows; slot++) {
        if (out.label[slot] < 0) continue;
        const char *const data = tile.data + slot * tile.row_stride;
        const auto best = reals_of_keys<F>(splat<RowVector<F>>(out.best_key[slot]));
        SumExp<F, SOFTMAX> sum_exp;
        int64_t done = 0;
        for (; done + RUN_BYTES <= whole; done += RUN_BYTES) {
            for (int line = 0; line < RUN_BYTES; line += CACHE_LINE) prefetch(data + done + line, ahead);
            const auto term = [&](int i) INLINED { return sum_exp.terms(unordered_reals_at<F>(data + done, i), best); };
            sum_exp.add((term(0) + term(1)) + (term(2) + term(3)));
        }
        for (; done < whole; done += N * sizeof(Key)) sum_exp.add(sum_exp.terms(reals_at<F>(data + done), best));
        if (tile.n_columns % N) {
            const Tail<Key, N> tail(data, tile.n_columns);
            sum_exp.add(sum_exp.terms(reals<F>(convert<RowLane<F>>(tail.bits)), best, convert<RowLane<F>>(tail.fresh)));
        }
        double total = sum(sum_exp.n_best) - SOFTMAX;
        for (int part = 0; part < sum_exp.N_PARTS; part++) total += sum(sum_exp.parts[part]);
        out.sum_exp[slot] = total;
    }
}

template <class F, bool SOFTMAX> INLINE void sum_across(const Tile &tile, const RowStats &out) {
    for (int64_t vector = 0; vector * ROW_LANES<F> < tile.n_rows; vector++) {
        const int64_t row = first_row_of<F>(vector, tile.n_rows);
        const auto best = reals_of_keys<F>(load_narrow<RowVector<F>>(out.best_key + row));
        SumExp<F, SOFTMAX> sum_exp;
#pragma GCC unroll 4
        for (int64_t column = 0; column < tile.n_columns; column++) {
            const char *address = tile.data + column * tile.column_stride + row * sizeof(typename F::Key);
            prefetch(address, CACHE_LINE);
            sum_exp.add(sum_exp.terms(reals_at<F>(address), best));
        }
        store_wide(out.sum_exp + row, sum_exp.n_best - RowLane<F>(SOFTMAX));
        for (int part = 0; part < sum_exp.N_PARTS; part++) {
            double *const total = out.sum_exp + row + part * LANES<double>;
            store(total, load<Vector<double>>(total) + sum_exp.parts[part]);
        }
    }
}

// Fills in the sums of a tile whose best keys are known.
template <class F>
INTERLEAVED void sum_exponentials(const Tile *source, int wanted, bool across, const RowStats *stats) {
    const Tile tile = *source;
    const RowStats out = *stats;
    if (across) return wanted == WANT_SOFTMAX ? sum_across<F, true>(tile, out) : sum_across<F, false>(tile, out);
    wanted == WANT_SOFTMAX ? sum_along<F, true>(tile, out) : sum_along<F, false>(tile, out);
}

} // namespace

// Makes a screen's words from rows of features and of weights, with the norms that bound what is lost.
//
// With q and w the balanced rows and q' and w' what the words stand for,
//     |q.w - q'.w'| <= |q'| |w - w'| + |q - q'| |w|.
// `slop` adds room for every rounding on the way, that of the exact score included. A norm too large for that to hold
// becomes NaN, which no comparison settles, so such a row or class is always scored exactly.
#pragma once
#include "bytes.hpp"
#include "loops.h"

namespace {

constexpr double MAX_NORM = 0x1p50, MIN_NORM = 0x1p-52; // the least is more than squares can lose to underflow
constexpr int64_t MAX_DEPTH = 1 << 16;                  // keeps sums of bytes within 32 bits, and `slop` small

template <class T> INLINE T slop(int64_t depth) {
    return depth <= MAX_DEPTH ? (depth + 32) * std::numeric_limits<T>::epsilon() : __builtin_nanf("");
}
template <class T> INLINE T checked(T norm) { return norm < T(MAX_NORM) ? norm : __builtin_nanf(""); }
INLINE float root(float square) { return __builtin_sqrtf(square); }
INLINE double root(double square) { return __builtin_sqrt(square); }
template <class T> INLINE T norm_above(T square, int64_t depth) {
    return checked<T>((root(square) + T(MIN_NORM)) * (1 + slop<T>(depth)));
}

INLINE int64_t whole_lines(int64_t n_bytes) { return (n_bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE; }
template <class A> INLINE int64_t n_steps(int64_t depth) { return (depth + A::PER_WORD - 1) / A::PER_WORD; }
template <class A> INLINE int64_t n_segments(int64_t depth) {
    return larger<int64_t>(1, (n_steps<A>(depth) + A::SEGMENT - 1) / A::SEGMENT);
}

// Some rows, one in each lane. Each segment's first sums follow, and then each step's words.
template <class A> struct Group {
    using T = typename A::Real;
    static constexpr int ROWS = GROUP_VECTORS * LANES<T>;
    static constexpr int64_t STEP_BYTES = GROUP_VECTORS * VECTOR_BYTES;

    T unit[ROWS], norm[ROWS], error[ROWS];
    double offset[ROWS], margin[ROWS]; // a score is its estimate plus the offset, and the margin joins the bound

    static int64_t bytes(int64_t depth) {
        return whole_lines(sizeof(Group) + (n_segments<A>(depth) + n_steps<A>(depth)) * STEP_BYTES);
    }
    INLINE char *first_sums() const { return const_cast<char *>(reinterpret_cast<const char *>(this + 1)); }
    INLINE char *words(int64_t depth) const { return first_sums() + n_segments<A>(depth) * STEP_BYTES; }
};

// Some classes, and working memory. A balanced row follows, and then each class's words.
template <class A> struct Block {
    using T = typename A::Real;
    struct Class {
        T unit, bias, norm, error, margin;
    };

    T estimates[MAX_BLOCK_CLASSES][Group<A>::ROWS];
    Class classes[MAX_BLOCK_CLASSES];

    static INLINE int64_t row_bytes(int64_t depth) { return whole_lines((depth + DEPTH_PADDING) * sizeof(T)); }
    // An odd number of cache lines apart, the classes spread over the whole cache.
    static INLINE int64_t stride(int64_t depth) {
        return A::PER_WORD == 1 ? row_bytes(depth) | CACHE_LINE : whole_lines(n_steps<A>(depth) * 4 + 1);
    }
    static int64_t bytes(int64_t depth, int64_t n_classes) {
        return whole_lines(sizeof(Block)) + row_bytes(depth) + n_classes * stride(depth);
    }
    INLINE T *row() { return reinterpret_cast<T *>(reinterpret_cast<char *>(this) + whole_lines(sizeof(Block))); }
    INLINE char *words(int64_t depth) { return reinterpret_cast<char *>(row()) + row_bytes(depth); }
};

template <class T> struct Packed {
    T unit, norm, error; // what a 1 in a word stands for; upper bounds on the row's norm and on that of what was lost
    T shifted;           // the row's dot product with the balance's shift
};

template <class T, class Input>
INLINE void balance_row(const Input *row, const float *mean, const float *scale, int64_t depth, T *__restrict out) {
    for (int64_t i = 0; i < depth; i++) out[i] = T((row[i] - mean[i]) * scale[i]);
    memset(out + depth, 0, DEPTH_PADDING * sizeof(T));
}

template <class T, class Input>
INLINE Packed<T> pack_row(Floats<T>, const Input *row, const float *, const float *, const Balance &balance, Limits,
                          T *, char *words) {
    T *__restrict const out = reinterpret_cast<T *>(words);
    for (int64_t i = 0; i < balance.depth; i++) out[i] = row[i];
    memset(out + balance.depth, 0, VECTOR_BYTES);
    Vector<T> squares = {};
    for (int64_t i = 0; i < balance.depth; i += LANES<T>)
        squares += load<Vector<T>>(out + i) * load<Vector<T>>(out + i);
    return {1, norm_above(sum(squares), balance.depth), 0, 0};
}

// Word i holds value i of each quarter of the row, so that vectors of words need no shuffles.
template <class Input>
INLINE Packed<float> pack_row(Bytes, const Input *row, const float *mean, const float *scale, const Balance &balance,
                              Limits limits, float *balanced, char *words) {
    using V = Vector<float>;
    using Words = Bytes::Words;
    constexpr int N = LANES<float>;
    const int64_t depth = balance.depth, steps = n_steps<Bytes>(depth);
    balance_row(row, mean, scale, depth, balanced);
    const auto quarter = [&](const float *values, int which, int64_t step) INLINED {
        const Words loaded = load<Words>(values + which * steps + step);
        return V(step + N <= steps ? loaded : loaded & (lane_numbers<Words>() < int32_t(steps - step)));
    };

    V shifted[2] = {};
    Words sizes = {}; // as integers, which order as the sizes do
    float squares = 0, lane_squares = 0;
    for (int64_t start = 0; start < steps; start += Bytes::SEGMENT) {
        V halves[2] = {};
        for (int64_t step = start; step < smaller(start + Bytes::SEGMENT, steps); step += N)
            for (int which = 0; which < 4; which++) {
                const V values = quarter(balanced, which, step);
                halves[which / 2] += values * values;
                shifted[which / 2] += values * load<V>(balance.shift + which * steps + step);
                sizes = larger(sizes, Words(values) & HIGHEST<int32_t>);
            }
        const float low = sum(halves[0]), high = sum(halves[1]);
        squares += low + high, lane_squares = larger(lane_squares, larger(low, high));
    }
    float unit = larger(largest(V(sizes)) * (1 / limits.size), float(MIN_NORM));
    if (limits.norm) unit = larger(unit, root(lane_squares) * (1 / limits.norm));

    constexpr float ROUNDER = 0x3p22f; // adding it leaves the nearest integer in the lowest bits
    const float per_unit = 1 / unit, rounder = ROUNDER + limits.offset;
    V errors[2] = {};
    for (int64_t step = 0; step < steps; step += N) {
        Words packed = {};
        for (int which = 0; which < 4; which++) {
            const V scaled = quarter(balanced, which, step) * per_unit, nearest = scaled + rounder;
            const V error = scaled - (nearest - rounder);
            errors[which / 2] += error * error;
            packed |= (Words(nearest) & 0xff) << (8 * which);
        }
        store(words + step * sizeof(int32_t), packed);
    }
    return {unit, norm_above(squares, depth), unit * norm_above(sum(errors[0] + errors[1]), depth),
            sum(shifted[0] + shifted[1])};
}

template <class A>
void pack_group(const Balance *given, const double *features, int64_t n_rows, char *memory, char *scratch) {
    using Word = typename A::Word;
    const Balance balance = *given;
    const int64_t depth = balance.depth, steps = n_steps<A>(depth);
    memset(memory, 0, Group<A>::bytes(depth));
    Group<A> &group = *reinterpret_cast<Group<A> *>(memory);
    Block<A> &block = *reinterpret_cast<Block<A> *>(scratch);
    Word *const words = reinterpret_cast<Word *>(group.words(depth));
    for (int64_t lane = 0; lane < n_rows; lane++) {
        const double *const row = features + lane * depth;
        const auto packed = pack_row(A{}, row, balance.feature_mean, balance.feature_scale, balance, Bytes::FEATURES,
                                     block.row(), block.words(depth));
        for (int64_t step = 0; step < steps; step++)
            words[step * group.ROWS + lane] = load<Word>(block.words(depth) + step * sizeof(Word));
        group.unit[lane] = packed.unit, group.norm[lane] = packed.norm + packed.error, group.error[lane] = packed.error;
        for (int64_t i = 0; i < depth; i++) group.offset[lane] += row[i] * balance.weight_mean[i];
        const double most = (packed.norm + checked(balance.shift_norm)) * checked(balance.weight_shift_norm);
        group.margin[lane] = 2 * slop<double>(depth) * most;
    }
    // Each sum starts from less what the weights' offset will add to it.
    for (int64_t step = 0; step < steps; step++)
        for (int vector = 0; vector < GROUP_VECTORS && A::ZERO_WEIGHTS; vector++) {
            char *const first = group.first_sums() + step / A::SEGMENT * group.STEP_BYTES + vector * VECTOR_BYTES;
            const auto own = load<Vector<Word>>(words + step * group.ROWS + vector * LANES<Word>);
            store(first, load<typename A::Sums>(first) -
                             A::multiply_add(typename A::Sums{}, splat<Vector<Word>>(A::ZERO_WEIGHTS), own));
        }
}

template <class A, class Weight> void pack_block(const Balance *given, const Weights *weights, char *memory) {
    using T = typename A::Real;
    const Balance balance = *given;
    const int64_t depth = balance.depth;
    const T rounding = slop<T>(depth), shift_norm = checked(balance.shift_norm);
    Block<A> &block = *reinterpret_cast<Block<A> *>(memory);
    for (int64_t column = 0; column < weights->n_classes; column++) {
        const char *const row = weights->data + column * weights->stride;
        for (int64_t line = 0; line < depth * int64_t(sizeof(Weight)); line += CACHE_LINE) prefetch(row + line, 4096);
        const auto packed =
            pack_row(A{}, reinterpret_cast<const Weight *>(row), balance.weight_mean, balance.weight_scale, balance,
                     Bytes::WEIGHTS, block.row(), block.words(depth) + column * block.stride(depth));
        // An infinite bias, as masks have, needs no room for rounding.
        const T bias = weights->bias ? weights->bias[column] : 0, size = larger(bias, -bias);
        const T margin = rounding * (shift_norm * packed.norm + (size <= HIGHEST<T> ? size : 0));
        block.classes[column] = {packed.unit, bias + packed.shifted, packed.norm, packed.error + rounding * packed.norm,
                                 margin};
    }
}

} // namespace

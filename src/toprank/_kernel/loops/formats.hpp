// How the bits of each dtype become keys. Integer compares then order every format exactly,
// whatever the floating-point unit does with NaN, signed zeros and denormals.
#pragma once
#include "vectors.hpp"

namespace {

// A test for reaching a key that needs no keys: (bits ^ mask) + lift >= bound.
template <class Key> struct Gate {
    Key mask, lift, bound;
};

template <class Bits> struct Integer {
    using Key = Bits;
    static constexpr bool HAS_NAN = false;
    static constexpr Key NAN_KEY = LOWEST<Key>;

    template <class V> static INLINE V key(V bits) { return bits; }
    static INLINE Gate<Key> gate(Key floor) { return {0, 0, floor}; }
};

template <class Bits, int MANTISSA> struct Float {
    using Key = Bits;
    static constexpr bool HAS_NAN = true;
    static constexpr int MANTISSA_BITS = MANTISSA;
    // Lifting infinity to the highest key wraps the NaNs above it round to the bottom.
    static constexpr Key LIFT = (Key(1) << MANTISSA) - 1;
    static constexpr Key INFINITE = HIGHEST<Key> - LIFT;
    static constexpr Key NAN_KEY = LIFT - INFINITE - 1;

    // The magnitude, negated under a sign bit, so that the two zeros meet.
    template <class V> static INLINE V key(V bits) { return bits < 0 ? Key(LOWEST<Key> + LIFT) - bits : bits + LIFT; }
    // Under a floor at or below zero, inverting the magnitudes orders the negative scores. Only there may NaN pass.
    static INLINE Gate<Key> gate(Key floor) {
        if (floor <= NAN_KEY) return {0, 0, LOWEST<Key>};
        return floor > LIFT ? Gate<Key>{0, LIFT, floor} : Gate<Key>{HIGHEST<Key>, 0, Key(floor - LIFT - 1)};
    }
};

// Across rows a lane also holds counts and column numbers, which need 32 bits.
template <class F> using RowLane = std::conditional_t<sizeof(typename F::Key) == 8, int64_t, int32_t>;
template <class F> using RowVector = Vector<RowLane<F>>;
template <class F> constexpr int ROW_LANES = LANES<RowLane<F>>;

template <class F, int N = LANES<typename F::Key>> INLINE auto keys_at(const char *address, int64_t flip) {
    using Key = typename F::Key;
    return F::key(load<Vector<Key, N>>(address) ^ Key(flip));
}

// NaNs differ in their bits, and must tie wherever two keys are compared with each other.
template <class F, class V> INLINE V level_nans(V keys) {
    if constexpr (F::HAS_NAN) return larger(keys, splat<V>(F::NAN_KEY));
    return keys;
}

template <class F> INLINE int64_t key_at(const char *address, int64_t flip) {
    using Key = typename F::Key;
    return level_nans<F>(F::key(Vector<Key, 16 / sizeof(Key)>{load<Key>(address)} ^ Key(flip)))[0];
}

template <class F> INLINE RowVector<F> row_keys_at(const char *address, int64_t flip) {
    return convert<RowLane<F>>(level_nans<F>(keys_at<F, ROW_LANES<F>>(address, flip)));
}

template <class F, class V> INLINE bool holds_nan(V keys) {
    return F::HAS_NAN && lanes_reaching(splat<V>(F::NAN_KEY), keys);
}

} // namespace

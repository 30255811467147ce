// The arithmetics in which a screen multiplies. A word is what one lane takes in one step: a float, or four bytes.
// Of all the screen, only `Bytes::multiply_add` and the limits that go with it differ between targets.
#pragma once
#include "formats.hpp"

namespace {

#if defined(__AVX512BW__) || defined(__aarch64__)
constexpr int GROUP_VECTORS = 4; // of rows: with TILE_CLASSES, as many sums as fit in the registers
#else
constexpr int GROUP_VECTORS = 2;
#endif
constexpr int64_t UNLIMITED = int64_t(1) << 40;

template <class T> struct Floats {
    using Format = std::conditional_t<sizeof(T) == 8, Float<int64_t, 52>, Float<int32_t, 23>>;
    using Real = T;
    using Word = T;
    using Sums = Vector<T>;
    static constexpr int PER_WORD = 1;
    static constexpr int64_t SEGMENT = UNLIMITED;
    static constexpr Word ZERO_WEIGHTS = 0;

    static INLINE Sums multiply_add(Sums sums, Vector<T> weights, Vector<T> features) {
        return sums + weights * features;
    }
    static INLINE Vector<T> widened(Sums sums) { return sums; }
};

// How far one side may be scaled up: its largest size, and its largest norm within one lane's sum.
struct Limits {
    float size, norm;
    int offset; // added to each byte, where the instruction wants one side unsigned
};

struct Bytes {
    using Format = Float<int32_t, 23>;
    using Real = float;
    using Word = int32_t;
    using Words = Vector<int32_t>;
    static constexpr int PER_WORD = 4;

#if defined(__AVX2__) && !defined(__AVX512VNNI__)
    // Here bytes multiply into 16-bit pairs, and widening those at each step would halve the speed. So 16-bit sums run
    // over a segment, and may wrap on the way. They end in range, by Cauchy-Schwarz: rounding 32 values adds at most
    // 2.83 to a norm, and 159.83 * 203.83 < 32768. A pair cannot saturate either, since 2 * 255 * 64 < 32768.
    using Sums = Vector<int16_t>;
    static constexpr int64_t SEGMENT = 16;
    static constexpr Limits FEATURES = {64, 157, 0}, WEIGHTS = {127, 201, 128};
#else
    using Sums = Words;
    static constexpr int64_t SEGMENT = UNLIMITED;
#if defined(__AVX512VNNI__)
    static constexpr Limits FEATURES = {127, 0, 0}, WEIGHTS = {127, 0, 128};
#else
    static constexpr Limits FEATURES = {127, 0, 0}, WEIGHTS = {127, 0, 0};
#endif
#endif
    static constexpr Word ZERO_WEIGHTS = Word(WEIGHTS.offset * 0x01010101u);

#if defined(__AVX2__) || defined(__ARM_FEATURE_DOTPROD)
    static constexpr bool PAY = true;
#else
    static constexpr bool PAY = false;
#endif

    static INLINE Sums multiply_add(Sums sums, Words weights, Words features) {
#if defined(__AVX512VNNI__)
        return Sums(_mm512_dpbusd_epi32(__m512i(sums), __m512i(weights), __m512i(features)));
#elif defined(__AVX512BW__)
        return sums + Sums(_mm512_maddubs_epi16(__m512i(weights), __m512i(features)));
#elif defined(__AVX2__)
        return sums + Sums(_mm256_maddubs_epi16(__m256i(weights), __m256i(features)));
#elif defined(__ARM_FEATURE_DOTPROD)
        return Sums(vdotq_s32(int32x4_t(sums), int8x16_t(weights), int8x16_t(features)));
#else
        for (int shift = 0; shift < 32; shift += 8) sums += (weights << shift >> 24) * (features << shift >> 24);
        return sums;
#endif
    }
    static INLINE Words widened(Sums sums) {
#if defined(__AVX512VNNI__) || !defined(__AVX2__)
        return sums;
#elif defined(__AVX512BW__)
        return Words(_mm512_madd_epi16(__m512i(sums), _mm512_set1_epi16(1)));
#else
        return Words(_mm256_madd_epi16(__m256i(sums), _mm256_set1_epi16(1)));
#endif
    }
};

} // namespace

// Vectors as wide as the instruction set. All that differs between targets or compilers is here.
#pragma once
#include <stdint.h>
#include <string.h>

#include <limits>
#include <type_traits>
#include <utility>

#if defined(__SSE2__)
#include <immintrin.h>
#elif defined(__ARM_FEATURE_DOTPROD)
#include <arm_neon.h>
#endif

// An outlined helper would pass its vectors through memory.
#define INLINE inline __attribute__((always_inline))
#define INLINED __attribute__((always_inline))

// Has GCC weave long independent chains of arithmetic together, as Clang does unasked.
// Before GCC 12 the attribute dropped the other options.
#if defined(__clang__) || __GNUC__ < 12
#define INTERLEAVED
#else
#define INTERLEAVED __attribute__((optimize("schedule-insns", "sched-pressure")))
#endif

// Unnamed, so that the linker cannot swap one instruction set's code for another's.
namespace {

#if defined(__AVX512BW__)
constexpr int VECTOR_BYTES = 64;
#elif defined(__AVX2__)
constexpr int VECTOR_BYTES = 32;
#else
constexpr int VECTOR_BYTES = 16;
#endif
constexpr int CACHE_LINE = 64;

template <class T> constexpr int LANES = VECTOR_BYTES / sizeof(T);
template <class T> constexpr T LOWEST = std::numeric_limits<T>::lowest();
template <class T> constexpr T HIGHEST = std::numeric_limits<T>::max();

// GCC drops the attribute from an alias template, but not from a member typedef.
template <class T, int N> struct VectorOf {
    typedef T type __attribute__((vector_size(N * sizeof(T))));
};
template <class T, int N = LANES<T>> using Vector = typename VectorOf<T, N>::type;
template <class V> using LaneOf = std::decay_t<decltype(std::declval<V>()[0])>;
template <class V> constexpr int WIDTH = sizeof(V) / sizeof(LaneOf<V>);

template <class T> INLINE T load(const void *address) {
    T value;
    memcpy(&value, address, sizeof value);
    return value;
}
template <class T> INLINE void store(void *address, T value) { memcpy(address, &value, sizeof value); }
template <class V, class T> INLINE V splat(T value) { return LaneOf<V>(value) - V{}; }
template <class T> INLINE T larger(T a, T b) { return a > b ? a : b; }
template <class T> INLINE T smaller(T a, T b) { return a < b ? a : b; }

template <class T, class V> INLINE Vector<T, WIDTH<V>> convert(V vector) {
    return __builtin_convertvector(vector, Vector<T, WIDTH<V>>);
}

// To and from arrays of 64-bit numbers. GCC vectorises these loops, but would `convert` a lane at a time.
template <class T, class V> INLINE void store_wide(T *__restrict target, V vector) {
    LaneOf<V> lanes[WIDTH<V>];
    store(lanes, vector);
#pragma GCC unroll 1
    for (int lane = 0; lane < WIDTH<V>; lane++) target[lane] = lanes[lane];
}
template <class V, class T> INLINE V load_narrow(const T *source) {
    LaneOf<V> lanes[WIDTH<V>];
#pragma GCC unroll 1
    for (int lane = 0; lane < WIDTH<V>; lane++) lanes[lane] = source[lane];
    return load<V>(lanes);
}

// Never faults, so the address may lie outside the array; as an integer, forming it is legal too.
template <int LOCALITY = 3> INLINE void prefetch(const void *address, int64_t ahead) {
    __builtin_prefetch(reinterpret_cast<const void *>(uintptr_t(address) + ahead), 0, LOCALITY);
}

template <class V, int... I> INLINE V numbered(std::integer_sequence<int, I...>) { return V{I...}; }
template <class V> INLINE V lane_numbers() { return numbered<V>(std::make_integer_sequence<int, WIDTH<V>>{}); }

// Lanes FIRST, FIRST + 1, ... of `a` and of `b`, in turns.
template <int FIRST, class V, int... I> INLINE V zip(V a, V b, std::integer_sequence<int, I...>) {
#if defined(__clang__)
    return __builtin_shufflevector(a, b, (FIRST + I / 2 + I % 2 * WIDTH<V>)...);
#else
    return __builtin_shuffle(a, b, decltype(a < b){(FIRST + I / 2 + I % 2 * WIDTH<V>)...});
#endif
}
template <int FIRST, class V> INLINE V zip(V a, V b) {
    return zip<FIRST>(a, b, std::make_integer_sequence<int, WIDTH<V>>{});
}

template <class V, class Combine> INLINE LaneOf<V> reduce(V vector, Combine combine) {
    if constexpr (sizeof(V) > 16) {
        Vector<LaneOf<V>, WIDTH<V> / 2> halves[2];
        memcpy(halves, &vector, sizeof vector);
        return reduce(combine(halves[0], halves[1]), combine);
    } else if constexpr (WIDTH<V> == 2) {
        return combine(vector[0], vector[1]);
    } else {
        for (int left = WIDTH<V>; left > 1; left /= 2)
            vector = combine(zip<0>(vector, vector), zip<WIDTH<V> / 2>(vector, vector));
        return vector[0];
    }
}
template <class V> INLINE LaneOf<V> largest(V vector) {
    return reduce(vector, [](auto a, auto b) INLINED { return larger(a, b); });
}
template <class V> INLINE LaneOf<V> smallest(V vector) {
    return reduce(vector, [](auto a, auto b) INLINED { return smaller(a, b); });
}
template <class V> INLINE LaneOf<V> sum(V vector) {
    return reduce(vector, [](auto a, auto b) INLINED { return a + b; });
}

// GCC would `convert` two lanes at a time.
template <int HALF> INLINE Vector<double> half_as_doubles(Vector<float> floats) {
#if defined(__AVX512BW__)
    return _mm512_maskz_cvtps_pd(0xff, _mm512_extractf32x8_ps(floats, HALF)); // unmasked, GCC 12 warns
#elif defined(__AVX2__)
    return _mm256_cvtps_pd(_mm256_extractf128_ps(floats, HALF));
#else
    return convert<double>(Vector<float, 2>{floats[2 * HALF], floats[2 * HALF + 1]});
#endif
}

INLINE Vector<double> doubles_at(const double *address) { return load<Vector<double>>(address); }
INLINE Vector<double> doubles_at(const float *address) {
#if defined(__AVX512BW__)
    return _mm512_maskz_cvtps_pd(0xff, _mm256_loadu_ps(address));
#elif defined(__AVX2__)
    return _mm256_cvtps_pd(_mm_loadu_ps(address));
#else
    return convert<double>(load<Vector<float, 2>>(address));
#endif
}

// Keeps a product from being fused into the next addition, which only some targets could do.
template <class V> INLINE V unfused(V product) {
#if defined(__aarch64__)
    asm("" : "+w"(product));
#elif defined(__AVX512F__) || (defined(__x86_64__) && !defined(__AVX512BW__))
    asm("" : "+v"(product));
#else
    asm("" : "+m"(product));
#endif
    return product;
}

// A bit for each lane in which a > b.
template <class V> INLINE uint64_t lanes_above(V a, V b) {
    [[maybe_unused]] constexpr int size = sizeof(LaneOf<V>);
#if defined(__AVX512BW__)
    if constexpr (size == 1) return _mm512_cmpgt_epi8_mask(__m512i(a), __m512i(b));
    if constexpr (size == 2) return _mm512_cmpgt_epi16_mask(__m512i(a), __m512i(b));
    if constexpr (size == 4) return _mm512_cmpgt_epi32_mask(__m512i(a), __m512i(b));
    return _mm512_cmpgt_epi64_mask(__m512i(a), __m512i(b));
#elif defined(__AVX2__)
    const __m256i mask = __m256i(a > b);
    if constexpr (size == 1) return uint32_t(_mm256_movemask_epi8(mask));
    if constexpr (size == 2)
        return _mm_movemask_epi8(_mm_packs_epi16(_mm256_castsi256_si128(mask), _mm256_extracti128_si256(mask, 1)));
    if constexpr (size == 4) return _mm256_movemask_ps(__m256(mask));
    return _mm256_movemask_pd(__m256d(mask));
#elif defined(__SSE2__)
    const __m128i mask = __m128i(a > b);
    if constexpr (size == 1) return _mm_movemask_epi8(mask);
    if constexpr (size == 2) return _mm_movemask_epi8(_mm_packs_epi16(mask, __m128i{}));
    if constexpr (size == 4) return _mm_movemask_ps(__m128(mask));
    return _mm_movemask_pd(__m128d(mask));
#else
    using Bits = Vector<std::conditional_t<size == 1, int16_t, LaneOf<V>>, WIDTH<V>>;
    const Bits mask = __builtin_convertvector(a > b, Bits);
    return uint16_t(sum(mask & (splat<Bits>(1) << lane_numbers<Bits>())));
#endif
}

// How many of a cache line's keys are above one.
template <class Key> INLINE int count_above(const char *line, Key key) {
    using V = Vector<Key>;
#if defined(__AVX2__) && !defined(__AVX512BW__)
    if constexpr (sizeof(Key) > 1) {
        const __m256i both = _mm256_packs_epi16(__m256i(load<V>(line) > key), __m256i(load<V>(line + 32) > key));
        return unsigned(__builtin_popcount(_mm256_movemask_epi8(both))) / (sizeof(Key) / 2);
    }
#endif
    uint64_t above = 0;
    for (int offset = 0; offset < CACHE_LINE; offset += VECTOR_BYTES)
        above = above << LANES<Key> % 64 | lanes_above(load<V>(line + offset), splat<V>(key));
    return __builtin_popcountll(above);
}

template <class V> INLINE uint64_t lanes_reaching(V a, V b) {
    return lanes_above(b, a) ^ (~uint64_t(0) >> (64 - WIDTH<V>));
}

} // namespace

// Moving scores without looking at them: these depend on a score's size alone.
#pragma once
#include "loops.h"
#include "vectors.hpp"

namespace {

// Transposes a square of 16-byte lines. Zipping the halves of a deck log2(N) times does that.
template <class Bits> INLINE void transpose(const char *source, int64_t step, char *target, int64_t stride) {
    constexpr int N = 16 / sizeof(Bits);
    Vector<Bits, N> lines[N], zipped[N];
    for (int i = 0; i < N; i++) lines[i] = load<Vector<Bits, N>>(source + i * step);
    for (int round = 1; round < N; round *= 2) {
        for (int i = 0; i < N / 2; i++) {
            zipped[2 * i] = zip<0>(lines[i], lines[i + N / 2]);
            zipped[2 * i + 1] = zip<N / 2>(lines[i], lines[i + N / 2]);
        }
        for (int i = 0; i < N; i++) lines[i] = zipped[i];
    }
    for (int i = 0; i < N; i++) store(target + i * stride, lines[i]);
}

// Packs lines whose scores lie `step` bytes apart into lines whose scores lie side by side.
template <class Bits>
void copy_lines(const char *source, int64_t n_lines, int64_t line_stride, int64_t length, int64_t step, char *target,
                int64_t target_stride) {
    constexpr int64_t SIZE = sizeof(Bits), N = 16 / SIZE, STEPS_AHEAD = 32;
    if (line_stride == SIZE && n_lines >= N && length >= N) {
        // The last square of each direction steps back, and copies some scores twice.
        for (int64_t next = 0; next < length; next += N) {
            const int64_t i = smaller(next, length - N);
            if (step >= 4 * CACHE_LINE)
                for (int64_t j = i; j < i + N; j++)
                    for (int64_t offset = 0; offset < n_lines * SIZE + CACHE_LINE - 1; offset += CACHE_LINE)
                        prefetch(source, (j + STEPS_AHEAD) * step + offset);
            for (int64_t next_line = 0; next_line < n_lines; next_line += N) {
                const int64_t line = smaller(next_line, n_lines - N);
                transpose<Bits>(source + line * SIZE + i * step, step, target + line * target_stride + i * SIZE,
                                target_stride);
            }
        }
        return;
    }
    constexpr int64_t RUN = 256; // short enough that neighbouring lines find it in the cache
    for (int64_t start = 0; start < length; start += RUN)
        for (int64_t line = 0; line < n_lines; line++) {
            const char *const from = source + line * line_stride;
            char *const to = target + line * target_stride;
            const int64_t end = smaller(start + RUN, length);
#pragma GCC unroll 4
            for (int64_t i = start; i < end; i++) store(to + i * SIZE, load<Bits>(from + i * step));
        }
}

// Copies the k scores that each row's indices name, bit for bit.
template <class Bits> void take(const Tile *source, int64_t k, const int64_t *indices, char *values, int64_t row_step) {
    const Tile tile = *source;
    for (int64_t row = 0; row < tile.n_rows; row++)
        for (int64_t slot = row * row_step; slot < row * row_step + k; slot++)
            store(values + slot * sizeof(Bits),
                  load<Bits>(tile.data + row * tile.row_stride + indices[slot] * tile.column_stride));
}

} // namespace

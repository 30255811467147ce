// Numbering pairs of classes as the cells of a table.
#pragma once
#include "loops.h"
#include "vectors.hpp"

namespace {

// In sign bits and masks, so that every instruction set vectorises it.
template <bool MASKED>
INLINE void number_cells(const Pairs &pairs, int64_t start, int64_t n, int64_t *__restrict cells, Census *census) {
    const int64_t *const firsts = pairs.first + start, *const seconds = pairs.second + start;
    const uint64_t diagonal_within = pairs.diagonal_apart - 1;
    uint64_t outside = 0, n_empty = 0, n_unequal = 0;
    for (int64_t row = 0; row < n; row++) {
        const uint64_t first = firsts[row], second = seconds[row], column = second + 1;
        const uint64_t kept = MASKED ? -uint64_t(pairs.keep[start + row] != 0) : ~uint64_t(0);
        outside |= kept & (first | column | (pairs.n_first - 1 - first) | (pairs.n_second - column));
        n_empty += (kept & second) >> 63;
        n_unequal += (kept & (-(first ^ second) | second)) >> 63;
        const uint64_t cell = uint64_t(uint32_t(first)) * uint32_t(pairs.width) + column;
        cells[row] = (first == (second | diagonal_within) ? -2 - first : cell) | ~kept;
    }
    census->out_of_range |= outside >> 63, census->n_empty += n_empty, census->n_unequal += n_unequal;
}

// Writes first * width + second + 1 for `n` rows from `start`, and -1 for a row that is not kept.
// A diagonal that is kept apart runs down from -2.
INLINE void cells_of(const Pairs *source, int64_t start, int64_t n, int64_t *cells, Census *census) {
    constexpr int64_t AHEAD = 1536;
    constexpr int ONCE = 0; // leaves the cache to the table
    const Pairs pairs = *source;
    for (int64_t row = start; row < start + n; row += CACHE_LINE / sizeof(int64_t)) {
        prefetch<ONCE>(pairs.first + row, AHEAD);
        prefetch<ONCE>(pairs.second + row, AHEAD);
    }
    pairs.keep ? number_cells<true>(pairs, start, n, cells, census)
               : number_cells<false>(pairs, start, n, cells, census);
}

// Adds 1 to each row's count. Cells from 0 are first shifted right, and four rows in turn use copies of the table
// that lie `copy` apart, so that none waits for the last.
void count_cells(const Pairs *source, int64_t start, int64_t end, int shift, int64_t copy, uint32_t *counts,
                 Census *out) {
    constexpr int64_t BLOCK = 32; // short enough that the next block's reads overlap this one's counting
    const Pairs pairs = *source;
    Census census = {};
    int64_t cells[BLOCK];
    for (; start + BLOCK <= end; start += BLOCK) {
        cells_of(&pairs, start, BLOCK, cells, &census);
        if (census.out_of_range) break;
        if (shift)
            for (int64_t &cell : cells) cell = cell < 0 ? cell : uint64_t(cell) >> shift;
#pragma GCC unroll 1
        for (int i = 0; i < BLOCK; i += 4) {
            const int64_t a = cells[i], b = cells[i + 1], c = cells[i + 2], d = cells[i + 3];
            counts[a]++, counts[copy + b]++, counts[2 * copy + c]++, counts[3 * copy + d]++;
        }
    }
    for (; start < end && !census.out_of_range; start++) {
        cells_of(&pairs, start, 1, cells, &census);
        if (!census.out_of_range) counts[cells[0] < 0 ? cells[0] : cells[0] >> shift]++;
    }
    *out = census;
}

} // namespace

// Selection with one row in each lane, for short rows and for rows that lie side by side.
// Every vector of rows keeps k leaders, best first, and a new score sinks to its place among them.
#pragma once
#include "walk.hpp"

namespace {

template <class F> struct Leader {
    RowVector<F> key, column;
};

// Takes in the tile's columns, after `first_column` earlier ones. Returns whether it holds a NaN.
template <class F> bool select_across(const Tile *source, int64_t k, char *scratch) {
    using V = RowVector<F>;
    const Tile tile = *source;
    bool saw_nan = false;
    walk_across<F>(tile, [&](int64_t vector, int64_t row, int64_t start, int64_t end) INLINED {
        Leader<F> *const leaders = reinterpret_cast<Leader<F> *>(scratch) + vector * k;
        V worst = splat<V>(HIGHEST<RowLane<F>>);
        for (int64_t column = start; column < end; column++) {
            const char *address = tile.data + column * tile.column_stride + row * sizeof(typename F::Key);
            prefetch(address, tile.ahead);
            const V keys = row_keys_at<F>(address, tile.flip);
            const int64_t n_seen = tile.first_column + column;
            worst = smaller(worst, keys);
            // Earlier, some lane takes the score so often that the branch would not pay.
            if (n_seen >= 4 * k * ROW_LANES<F> && !lanes_above(keys, leaders[k - 1].key)) continue;
            V moving_key = keys, moving_column = splat<V>(n_seen);
            for (Leader<F> *leader = leaders; leader < leaders + smaller(n_seen, k); leader++) {
                const V key = leader->key, swap = (leader->column ^ moving_column) & (keys > key);
                leader->key = larger(moving_key, key), moving_key = smaller(moving_key, key);
                leader->column ^= swap, moving_column ^= swap;
            }
            if (n_seen < k) leaders[n_seen].key = moving_key, leaders[n_seen].column = moving_column;
        }
        // Lanes past a short tile's last row hold leftovers.
        saw_nan |= holds_nan<F>(lane_numbers<V>() < RowLane<F>(tile.n_rows) ? worst : V{});
    });
    return saw_nan;
}

template <class F>
void read_leaders(const char *scratch, int64_t n_rows, int64_t k, int64_t first_column, int64_t *indices,
                  int64_t row_step) {
    for (int64_t vector = 0; vector * ROW_LANES<F> < n_rows; vector++) {
        const Leader<F> *const leaders = reinterpret_cast<const Leader<F> *>(scratch) + vector * k;
        int64_t *const first = indices + first_row_of<F>(vector, n_rows) * row_step;
        for (int64_t place = 0; place < k; place++)
            for (int64_t lane = 0; lane < smaller<int64_t>(ROW_LANES<F>, n_rows); lane++)
                first[lane * row_step + place] = first_column + leaders[place].column[lane];
    }
}

} // namespace

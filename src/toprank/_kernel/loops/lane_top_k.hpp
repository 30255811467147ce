// Selection with one row in each lane, for short rows and for rows that lie side by side.
// Every vector of rows keeps k places, best first, and a new score sinks to its place among them.
#pragma once
#include "walk.hpp"

namespace {

constexpr int64_t MAX_IDLE = 8; // columns in a row that change no place, after which the next is expected not to

template <class F> struct Place {
    RowVector<F> key, column;
};

// Sinks the columns from `start` to `end` among k places. Returns the worst of their keys.
template <class F>
INLINE RowVector<F> insert(const Tile &tile, int64_t row, int64_t start, int64_t end, Place<F> *lane_top_k, int64_t k) {
    using V = RowVector<F>;
    V worst = splat<V>(HIGHEST<RowLane<F>>);
    for (int64_t column = start, n_idle = 0; column < end; column++) {
        const char *address = tile.data + column * tile.column_stride + row * sizeof(typename F::Key);
        prefetch(address, tile.ahead);
        const V keys = row_keys_at<F>(address, tile.flip);
        const int64_t n_seen = tile.first_column + column;
        worst = smaller(worst, keys);
        // Early in random rows, some lane takes the score so often that a branch on it would not pay.
        if (k > 1 && n_seen >= 4 * k * ROW_LANES<F>) {
            if (!lanes_above(keys, lane_top_k[k - 1].key)) continue;
        } else if (k > 1 && n_seen >= k) {
            n_idle = (n_idle + 1) & (int64_t(lanes_above(keys, lane_top_k[k - 1].key) - 1) >> 63);
            if (n_idle > MAX_IDLE) continue;
        }
        V moving_key = keys, moving_column = splat<V>(n_seen);
        int64_t place = 0;
        for (; place < k && place < n_seen; place++) {
            const V key = lane_top_k[place].key, swap = (lane_top_k[place].column ^ moving_column) & (keys > key);
            lane_top_k[place].key = larger(moving_key, key), moving_key = smaller(moving_key, key);
            lane_top_k[place].column ^= swap, moving_column ^= swap;
        }
        if (place < k) lane_top_k[place].key = moving_key, lane_top_k[place].column = moving_column;
    }
    return worst;
}

// Takes in the tile's columns, after `first_column` earlier ones. Returns whether it holds a NaN.
template <class F> bool select_across(const Tile *source, int64_t k, char *scratch) {
    using V = RowVector<F>;
    const Tile tile = *source;
    bool saw_nan = false;
    walk_across<F>(tile, [&](int64_t vector, int64_t row, int64_t start, int64_t end) INLINED {
        Place<F> *const lane_top_k = reinterpret_cast<Place<F> *>(scratch) + vector * k;
        V worst;
        if (k == 1) { // one place can stay in registers, which halves the time
            Place<F> held = {lane_top_k->key, lane_top_k->column};
            worst = insert<F>(tile, row, start, end, &held, 1);
            lane_top_k->key = held.key, lane_top_k->column = held.column;
        } else {
            worst = insert<F>(tile, row, start, end, lane_top_k, k);
        }
        // Lanes past a short tile's last row hold leftovers.
        saw_nan |= holds_nan<F>(lane_numbers<V>() < RowLane<F>(tile.n_rows) ? worst : V{});
    });
    return saw_nan;
}

template <class F>
void read_lane_top_k(const char *scratch, int64_t n_rows, int64_t k, int64_t first_column, int64_t *indices,
                     int64_t row_step) {
    for (int64_t vector = 0; vector * ROW_LANES<F> < n_rows; vector++) {
        const Place<F> *const lane_top_k = reinterpret_cast<const Place<F> *>(scratch) + vector * k;
        int64_t *const first = indices + first_row_of<F>(vector, n_rows) * row_step;
        for (int64_t place = 0; place < k; place++)
            for (int64_t lane = 0; lane < smaller<int64_t>(ROW_LANES<F>, n_rows); lane++)
                first[lane * row_step + place] = first_column + lane_top_k[place].column[lane];
    }
}

} // namespace

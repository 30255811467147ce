// Counting the scores that beat each row's label and those that tie with it.
#pragma once
#include "walk.hpp"

namespace {

template <class F> void label_keys(const Tile *source, const RowStats *stats) {
    const Tile tile = *source;
    const RowStats out = *stats;
    for (int64_t row = 0; row < tile.n_rows; row++) {
        const int64_t column = larger<int64_t>(out.label[row], 0);
        out.label_key[row] = key_at<F>(tile.data + row * tile.row_stride + column * tile.column_stride, tile.flip);
    }
}

// Lanes count in the keys' own width, which bounds a row's length.
template <class Key> constexpr int64_t MAX_RANK_WIDTH = sizeof(Key) == 1 ? 127 * LANES<Key> : (1 << 16) - 64;

template <class V> INLINE int64_t total_count(V counts) {
    if constexpr (sizeof(LaneOf<V>) == 1) return total_count(convert<int16_t>(counts));
    return std::make_unsigned_t<LaneOf<V>>(sum(counts));
}

template <class F> int64_t count_equal(const Row &row, typename F::Key key) {
    Vector<typename F::Key> n_equal = {};
    walk_row<F>(row, [&](auto keys, auto fresh) INLINED { n_equal -= (keys == key) & fresh; });
    return total_count(n_equal);
}

template <class F, bool PREDICT>
INLINE void rank_row(const Row &row, int64_t label, const RowStats &out, int64_t slot) {
    using Key = typename F::Key;
    using V = Vector<Key>;
    const Key own = Key(out.label_key[slot]);
    V n_above = {}, n_equal = {}, best = splat<V>(F::NAN_KEY), worst = splat<V>(HIGHEST<Key>);
    walk_row<F>(row, [&](V keys, V fresh) INLINED {
        n_above -= (keys > own) & fresh;
        n_equal -= (keys == own) & fresh;
        worst = smaller(worst, keys);
        if (PREDICT) best = larger(best, keys);
    });
    const int64_t n_tied = out.n_tied[slot] = total_count(n_equal);
    out.n_above[slot] = total_count(n_above);
    out.worst_key[slot] = smallest(worst);
    if (PREDICT) out.best_key[slot] = largest(best);
    if (label >= row.n)
        out.n_tied_before[slot] = n_tied;
    else
        out.n_tied_before[slot] = n_tied > 1 && label > 0 ? count_equal<F>({row.data, label, row.flip}, own) : 0;
}

// For a tile whose columns lie side by side. A best key that does not pass `to_beat` is not located.
template <class F> void rank_along(const Tile *source, int wanted, const int64_t *to_beat, const RowStats *stats) {
    const Tile tile = *source;
    const RowStats out = *stats;
    for (int64_t slot = 0; slot < tile.n_rows; slot++) {
        if (out.label[slot] < 0) continue;
        const Row row = {tile.data + slot * tile.row_stride, tile.n_columns, tile.flip};
        const int64_t label = out.label[slot] - tile.first_column;
        if (wanted == WANT_RANK) {
            rank_row<F, false>(row, label, out, slot);
            continue;
        }
        rank_row<F, true>(row, label, out, slot);
        if (uint64_t(label) < uint64_t(row.n) && out.n_above[slot] + out.n_tied_before[slot] == 0)
            out.best_column[slot] = out.label[slot];
        else if (!to_beat || out.best_key[slot] > to_beat[slot])
            out.best_column[slot] = tile.first_column + first_reaching<F>(row, 0, out.best_key[slot]);
    }
}

// What a vector of rows keeps between sweeps. GCC would copy a struct of vectors in halves, and stall.
enum { LABEL, OWN, N_ABOVE, N_TIED, N_TIED_BEFORE, BEST, BEST_COLUMN, WORST, N_COUNTERS };

template <class F, bool PREDICT>
INLINE void count_across(const Tile &tile, RowVector<F> *counters, const RowStats &out) {
    using V = RowVector<F>;
    walk_across<F>(tile, [&](int64_t vector, int64_t row, int64_t start, int64_t end) INLINED {
        V *const saved = counters + vector * N_COUNTERS;
        V n_above = {}, n_tied = {}, n_tied_before = {}, best_column = {};
        V best = splat<V>(F::NAN_KEY), worst = splat<V>(HIGHEST<RowLane<F>>);
        if (start) {
            n_above = saved[N_ABOVE], n_tied = saved[N_TIED], n_tied_before = saved[N_TIED_BEFORE],
            worst = saved[WORST];
            if (PREDICT) best = saved[BEST], best_column = saved[BEST_COLUMN];
        } else {
            saved[LABEL] = load_narrow<V>(out.label + row) - RowLane<F>(tile.first_column);
            saved[OWN] = load_narrow<V>(out.label_key + row);
        }
        const V label = saved[LABEL], own = saved[OWN];
        V here = splat<V>(start);
        for (int64_t column = start; column < end; column++, here += 1) {
            const char *address = tile.data + column * tile.column_stride + row * sizeof(typename F::Key);
            prefetch(address, tile.ahead);
            const V keys = row_keys_at<F>(address, tile.flip), is_tied = keys == own;
            n_above -= keys > own;
            n_tied -= is_tied;
            n_tied_before -= is_tied & (here < label);
            worst = smaller(worst, keys);
            if (PREDICT) {
                best_column = keys > best ? here : best_column;
                best = larger(best, keys);
            }
        }
        if (end < tile.n_columns) {
            saved[N_ABOVE] = n_above, saved[N_TIED] = n_tied, saved[N_TIED_BEFORE] = n_tied_before,
            saved[WORST] = worst;
            if (PREDICT) saved[BEST] = best, saved[BEST_COLUMN] = best_column;
            return;
        }
        store_wide(out.n_above + row, n_above);
        store_wide(out.n_tied + row, n_tied);
        store_wide(out.n_tied_before + row, n_tied_before);
        store_wide(out.worst_key + row, worst);
        if (PREDICT) {
            store_wide(out.best_key + row, best);
            store_wide(out.best_column + row, best_column + RowLane<F>(tile.first_column));
        }
    });
}

// For a tile whose rows lie side by side, in a matrix of fewer than 2^31 columns.
template <class F> void rank_across(const Tile *source, int wanted, char *scratch, const RowStats *stats) {
    const Tile tile = *source;
    const RowStats out = *stats;
    const auto saved = reinterpret_cast<RowVector<F> *>(scratch);
    if (wanted == WANT_RANK) return count_across<F, false>(tile, saved, out);
    count_across<F, true>(tile, saved, out);
}

} // namespace

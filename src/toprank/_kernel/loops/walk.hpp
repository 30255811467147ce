// The order in which the loops read memory. None reads a byte outside its row or tile.
#pragma once
#include "formats.hpp"
#include "loops.h"

namespace {

// One core keeps more cache misses in flight over several streams than over one.
constexpr int STREAMS = 4;
constexpr int64_t MIN_STREAM_BYTES = 4096;
constexpr int64_t STREAM_AHEAD = 1024;
constexpr int PER_LINE = CACHE_LINE / VECTOR_BYTES;

// For rows too short to hold streams: makes them of the four pages ahead, a line from each in turn.
INLINE void prefetch_pages(const char *address) {
    constexpr uintptr_t PAGE = 4096, WINDOW = STREAMS * PAGE;
    const uintptr_t ahead = uintptr_t(address) + WINDOW, line = ahead % WINDOW / CACHE_LINE;
    prefetch(nullptr, ahead / WINDOW * WINDOW + line % STREAMS * PAGE + line / STREAMS * CACHE_LINE);
}

// The vector that ends where a row does. `fresh` marks the lanes past the last whole vector;
// the others repeat scores of the row.
template <class Bits, int N = LANES<Bits>> struct Tail {
    Vector<Bits, N> bits, fresh;

    INLINE Tail(const char *data, int64_t n) {
        using V = Vector<Bits, N>;
        fresh = lane_numbers<V>() >= splat<V>(N - n % N);
        if (__builtin_expect(n >= N, true)) {
            bits = load<V>(data + (n - N) * sizeof(Bits));
        } else {
            Bits padded[N];
            for (int lane = 0; lane < N; lane++)
                padded[lane] = load<Bits>(data + larger<int64_t>(lane + n - N, 0) * sizeof(Bits));
            bits = load<V>(padded);
        }
    }
};

// Calls visit(keys, fresh) on all of a row, in no fixed order.
template <class F, class Visit> INLINE void walk_row(const Row &row, Visit visit) {
    using Key = typename F::Key;
    const auto all = splat<Vector<Key>>(-1);
    const int64_t whole = row.n / LANES<Key> * VECTOR_BYTES, flip = row.flip;
    const char *const data = row.data;
    int64_t done = 0;
    if (whole >= STREAMS * MIN_STREAM_BYTES) {
        const int64_t length = whole / (STREAMS * CACHE_LINE) * CACHE_LINE;
        for (const char *line = data; line < data + length; line += CACHE_LINE)
            for (int stream = 0; stream < STREAMS; stream++) {
                prefetch(line + stream * length, STREAM_AHEAD);
                for (int offset = 0; offset < CACHE_LINE; offset += VECTOR_BYTES)
                    visit(keys_at<F>(line + stream * length + offset, flip), all);
            }
        done = STREAMS * length;
    }
    for (; done + CACHE_LINE <= whole; done += CACHE_LINE) {
        prefetch_pages(data + done);
        for (int offset = 0; offset < CACHE_LINE; offset += VECTOR_BYTES)
            visit(keys_at<F>(data + done + offset, flip), all);
    }
    prefetch_pages(data + done);
    for (; done < whole; done += VECTOR_BYTES) visit(keys_at<F>(data + done, flip), all);
    if (row.n % LANES<Key>) {
        const Tail<Key> tail(data, row.n);
        visit(F::key(tail.bits ^ Key(flip)), tail.fresh);
    }
}

// From `start`, which is a vector's first column; 0 if no score reaches the key.
template <class F> INLINE int64_t first_reaching(const Row &row, int64_t start, typename F::Key key) {
    using Key = typename F::Key;
    const auto floor = splat<Vector<Key>>(key);
    for (int64_t column = start; column + LANES<Key> <= row.n; column += LANES<Key>)
        if (const uint64_t hits = lanes_reaching(keys_at<F>(row.data + column * sizeof(Key), row.flip), floor))
            return column + __builtin_ctzll(hits);
    const Tail<Key> tail(row.data, row.n);
    const auto keys = level_nans<F>(F::key(tail.bits ^ Key(row.flip)));
    const uint64_t hits = lanes_reaching(keys, floor) & lanes_above(decltype(keys){}, tail.fresh);
    return hits ? row.n - LANES<Key> + __builtin_ctzll(hits) : 0;
}

// Vector number `vector` of a tile's rows starts here. The last steps back to stay inside.
template <class F> INLINE int64_t first_row_of(int64_t vector, int64_t n_rows) {
    return larger<int64_t>(0, smaller<int64_t>(vector * ROW_LANES<F>, n_rows - ROW_LANES<F>));
}

// Calls visit(vector, its first row, first column, end column) over a tile whose rows lie side by
// side, a few columns at a time, so that each column is a stream.
template <class F, class Visit> INLINE void walk_across(const Tile &tile, Visit visit) {
    for (int64_t start = 0; start < tile.n_columns; start += tile.sweep)
        for (int64_t vector = 0; vector * ROW_LANES<F> < tile.n_rows; vector++)
            visit(vector, first_row_of<F>(vector, tile.n_rows), start, smaller(start + tile.sweep, tile.n_columns));
}

} // namespace

// The loops in front of the heap: they find a floor under the k-th best score of a row, and pass
// on only the scores that reach it.
#pragma once
#include "walk.hpp"

namespace {

// The best key in each lane, and the worst, over a run of vectors.
template <class F> struct Extremes {
    using V = Vector<typename F::Key>;
    V best = splat<V>(F::NAN_KEY), worst = splat<V>(HIGHEST<typename F::Key>);

    INLINE void add(V keys) {
        best = larger(best, keys);
        worst = smaller(worst, keys);
    }
    // A score seen twice would count as two towards the k best.
    INLINE void add_tail(const Row &row) {
        const Tail<typename F::Key> tail(row.data, row.n);
        const V keys = F::key(tail.bits ^ typename F::Key(row.flip));
        best = larger(best, tail.fresh ? keys : best);
        worst = smaller(worst, keys);
    }
    INLINE V take_best() {
        const V taken = best;
        best = splat<V>(F::NAN_KEY);
        return taken;
    }
};

// Writes a vector of lane maxima for each block of `depth` vectors, and one for what is left over.
// Returns whether the row holds a NaN.
template <class F> bool block_maxima(const Row *source, int64_t depth, char *maxima) {
    const Row row = *source;
    const int64_t n_vectors = row.n / LANES<typename F::Key>, block_bytes = depth * VECTOR_BYTES;
    const int64_t n_blocks = n_vectors / depth, per_stream = n_blocks / STREAMS;
    Extremes<F> streams[STREAMS], rest;
    for (int64_t block = 0; block < per_stream; block++) {
        for (int64_t offset = 0; offset < block_bytes; offset += VECTOR_BYTES)
            for (int stream = 0; stream < STREAMS; stream++) {
                const char *address = row.data + (block + stream * per_stream) * block_bytes + offset;
                prefetch(address, STREAM_AHEAD);
                streams[stream].add(keys_at<F>(address, row.flip));
            }
        for (int stream = 0; stream < STREAMS; stream++)
            store(maxima + (block + stream * per_stream) * VECTOR_BYTES, streams[stream].take_best());
    }
    for (int64_t block = STREAMS * per_stream; block <= n_blocks; block++) {
        for (int64_t vector = block * depth; vector < smaller((block + 1) * depth, n_vectors); vector++)
            rest.add(keys_at<F>(row.data + vector * VECTOR_BYTES, row.flip));
        if (block == n_blocks) rest.add_tail(row);
        store(maxima + block * VECTOR_BYTES, rest.take_best());
    }
    for (const auto &stream : streams) rest.worst = smaller(rest.worst, stream.worst);
    return holds_nan<F>(rest.worst);
}

// The k-th best of a few vectors of keys: each lane counts the keys that reach it.
template <class Key> INLINE Key kth_by_counting(const char *keys, int64_t n_vectors, int64_t k) {
    using V = Vector<Key>;
    V kth = splat<V>(LOWEST<Key>);
    for (int64_t vector = 0; vector < n_vectors; vector++) {
        const V own = load<V>(keys + vector * VECTOR_BYTES);
        V n_below = {};
        for (int64_t other = 0; other < n_vectors * LANES<Key>; other++)
            n_below -= own > load<Key>(keys + other * sizeof(Key));
        kth = n_below <= Key(n_vectors * LANES<Key> - k) ? larger(kth, own) : kth;
    }
    return largest(kth);
}

// A key between `low` and `high` that at least k keys reach, and not many more.
template <class Key>
INLINE Key kth_by_bisection(const char *keys, int64_t n_vectors, int64_t k, Key low, Key high) {
    using V = Vector<Key>;
    while (low < high) {
        const Key middle = Key(high - int64_t((uint64_t(high) - uint64_t(low)) / 2));
        int64_t n_reaching = 0;
        for (int64_t vector = 0; vector < n_vectors; vector++)
            n_reaching += __builtin_popcountll(lanes_reaching(load<V>(keys + vector * VECTOR_BYTES), splat<V>(middle)));
        if (uint64_t(n_reaching - k) <= uint64_t(k / 16)) return middle;
        low = n_reaching >= k ? middle : low;
        high = n_reaching >= k ? high : Key(middle - 1);
    }
    return low;
}

constexpr int64_t MAX_COUNTED_KEYS = 64;

// A key that at least k scores reach: deal the row into groups, like cards, and take the k-th best
// of their maxima. Dealing spreads a run of high scores over many groups, so sorted rows do well.
template <class F>
int64_t lower_bound(const Row *source, int64_t k, int64_t n_groups, char *maxima, bool *saw_nan) {
    using Key = typename F::Key;
    using V = Vector<Key>;
    const Row row = *source;
    const int64_t n_vectors = row.n / LANES<Key>, hand = n_groups / LANES<Key>;
    // Dealing a few rounds at a time keeps the reads within a few streams.
    const int64_t deal = hand * (hand <= 4 ? 256 : 8);
    Extremes<F> seen, of_maxima;
    for (int64_t start = 0; start == 0 || start < n_vectors; start += deal)
        for (int64_t group = 0; group < hand; group++) {
            if (start) seen.best = load<V>(maxima + group * VECTOR_BYTES);
            for (int64_t vector = start + group; vector < smaller(start + deal, n_vectors); vector += hand) {
                prefetch(row.data + vector * VECTOR_BYTES, ROW_AHEAD);
                seen.add(keys_at<F>(row.data + vector * VECTOR_BYTES, row.flip));
            }
            if (start == 0 && group == hand - 1) seen.add_tail(row);
            if (start + deal >= n_vectors) of_maxima.add(seen.best);
            store(maxima + group * VECTOR_BYTES, seen.take_best());
        }
    *saw_nan |= holds_nan<F>(seen.worst);
    if (k == 1) return largest(of_maxima.best);
    if (k > n_groups) return LOWEST<Key>;
    if (n_groups <= MAX_COUNTED_KEYS) return kth_by_counting<Key>(maxima, hand, k);
    return kth_by_bisection<Key>(maxima, hand, k, smallest(of_maxima.worst), largest(of_maxima.best));
}

// Writes the next scores that pass the sieve, in column order, and returns how many. It stops at
// the row's end, or where fewer than COLLECT_STEP places are left.
template <class F> int64_t collect(const Row *source, Sieve *sieve, Entry *found, int64_t room) {
    using Key = typename F::Key;
    using V = Vector<Key>;
    constexpr int64_t N = LANES<Key>;
    const Row row = *source;
    const char *const maxima = sieve->maxima;
    const int64_t first_column = sieve->first_column, block_length = maxima ? sieve->depth * N : row.n;
    int64_t position = sieve->position, n_found = 0;
    if (sieve->strict && sieve->floor >= HIGHEST<Key>) position = row.n;
    const int64_t lowest = larger<int64_t>(sieve->floor + sieve->strict, LOWEST<Key>);
    const V floor = splat<V>(F::HAS_NAN && lowest <= F::NAN_KEY ? LOWEST<Key> : lowest);
    const auto passing = [&](int64_t column) INLINED {
        return lanes_reaching(keys_at<F>(row.data + column * sizeof(Key), row.flip), floor);
    };

    for (int64_t block = position ? position / block_length : 0; position < row.n; block++) {
        const int64_t end = smaller((block + 1) * block_length, row.n);
        if (maxima && !lanes_reaching(load<V>(maxima + block * VECTOR_BYTES), floor)) position = end;
        while (position < end) {
            if (room - n_found < COLLECT_STEP) return sieve->position = position, n_found;
            const int64_t length = smaller<int64_t>(end - position, COLLECT_STEP);
            uint64_t hits = 0;
            if (length == COLLECT_STEP) {
                for (int lane = 0; lane < COLLECT_STEP; lane += N) hits |= passing(position + lane) << lane;
            } else {
                int64_t lane = 0;
                for (; lane + N <= length; lane += N) hits |= passing(position + lane) << lane;
                if (lane < length) {
                    const V keys = F::key(Tail<Key>(row.data, row.n).bits ^ Key(row.flip));
                    hits |= lanes_reaching(keys, floor) >> (lane + N - length) << lane;
                }
            }
            for (; hits; hits &= hits - 1) {
                const int64_t column = position + __builtin_ctzll(hits);
                found[n_found++] = {key_at<F>(row.data + column * sizeof(Key), row.flip), first_column + column};
            }
            position += length;
        }
    }
    sieve->position = position;
    return n_found;
}

}  // namespace

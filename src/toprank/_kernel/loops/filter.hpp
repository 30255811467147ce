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
template <class Key> INLINE Key kth_by_bisection(const char *keys, int64_t n_vectors, int64_t k, Key low, Key high) {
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
// The groups fill whole cache lines.
template <class F>
int64_t lower_bound(const Row *source, int64_t k, int64_t groups_bytes, char *maxima, bool *saw_nan) {
    using Key = typename F::Key;
    using V = Vector<Key>;
    const Row row = *source;
    const int64_t n_vectors = row.n / LANES<Key>, n_lines = n_vectors / PER_LINE;
    const int64_t hand = groups_bytes / CACHE_LINE, n_groups = groups_bytes / sizeof(Key);
    // Dealing a few rounds at a time keeps the reads within a few streams.
    const int64_t deal = hand * (hand <= 4 ? 128 : 8);
    Extremes<F> seen[PER_LINE], of_maxima;
    for (int64_t start = 0; start == 0 || start < n_lines; start += deal)
        for (int64_t group = 0; group < hand; group++) {
            char *const held = maxima + group * CACHE_LINE;
            for (int i = 0; i < PER_LINE && start; i++) seen[i].best = load<V>(held + i * VECTOR_BYTES);
            for (int64_t line = start + group; line < smaller(start + deal, n_lines); line += hand) {
                const char *const address = row.data + line * CACHE_LINE;
                prefetch_pages(address);
                for (int i = 0; i < PER_LINE; i++) seen[i].add(keys_at<F>(address + i * VECTOR_BYTES, row.flip));
            }
            if (start == 0 && group == hand - 1) {
                prefetch_pages(row.data + n_lines * CACHE_LINE);
                for (int i = 0; i < PER_LINE - 1; i++)
                    if (i < n_vectors % PER_LINE)
                        seen[i].add(keys_at<F>(row.data + n_lines * CACHE_LINE + i * VECTOR_BYTES, row.flip));
                seen[PER_LINE - 1].add_tail(row);
            }
            for (int i = 0; i < PER_LINE; i++) {
                if (start + deal >= n_lines) of_maxima.add(seen[i].best);
                store(held + i * VECTOR_BYTES, seen[i].take_best());
            }
        }
    for (int i = 0; i < PER_LINE; i++) *saw_nan |= holds_nan<F>(seen[i].worst);
    if (k > n_groups) return LOWEST<Key>;
    if (n_groups <= MAX_COUNTED_KEYS) return kth_by_counting<Key>(maxima, hand * PER_LINE, k);
    return kth_by_bisection<Key>(maxima, hand * PER_LINE, k, smallest(of_maxima.worst), largest(of_maxima.best));
}

// For k = 1: the best key, and its first column.
template <class F> Entry locate_best(const Row *source, bool *saw_nan) {
    using Key = typename F::Key;
    using V = Vector<Key>;
    constexpr int64_t STEP = 4 * CACHE_LINE, MAX_STEPS = 127; // numbered in lanes as narrow as a byte
    const Row row = *source;
    const int64_t whole = row.n / LANES<Key> * VECTOR_BYTES;
    Entry found = {F::NAN_KEY, 0};
    Extremes<F> seen;
    for (int64_t start = 0; start <= whole; start += MAX_STEPS * STEP) {
        V best = splat<V>(F::NAN_KEY), best_step = {}, step = {};
        for (int64_t done = start; done <= whole && done < start + MAX_STEPS * STEP; done += STEP, step += 1) {
            for (int line = 0; line < STEP && done + line <= whole; line += CACHE_LINE)
                prefetch_pages(row.data + done + line);
            if (done + STEP <= whole) {
                for (int offset = 0; offset < STEP; offset += VECTOR_BYTES)
                    seen.add(keys_at<F>(row.data + done + offset, row.flip));
            } else {
                for (int64_t at = done; at < whole; at += VECTOR_BYTES) seen.add(keys_at<F>(row.data + at, row.flip));
                seen.add_tail(row);
            }
            best_step = seen.best > best ? step : best_step;
            best = larger(best, seen.take_best());
        }
        const Key key = largest(best);
        const int64_t first_step = smallest(best == key ? best_step : splat<V>(MAX_STEPS));
        if (key > found.key) found = {key, (start + first_step * STEP) / int64_t(sizeof(Key))};
    }
    *saw_nan |= holds_nan<F>(seen.worst);
    if (found.key > F::NAN_KEY) found.index = first_reaching<F>(row, found.index, Key(found.key));
    return found;
}

// A bit for each of up to COLLECT_STEP scores, from `position` on, that passes the gate.
template <class Key> INLINE uint64_t passing(const Row &row, int64_t position, int64_t length, Gate<Key> gate) {
    using V = Vector<Key>;
    constexpr int N = LANES<Key>;
    const auto failing = [&](V bits)
                             INLINED { return lanes_above(splat<V>(gate.bound), (bits ^ gate.mask) + gate.lift); };
    const char *const data = row.data + position * sizeof(Key);
    uint64_t failed = 0;
    if (length == COLLECT_STEP) {
        for (int lane = 0; lane < COLLECT_STEP; lane += N)
            failed |= failing(load<V>(data + lane * sizeof(Key))) << lane;
        return ~failed;
    }
    int64_t lane = 0;
    for (; lane + N <= length; lane += N) failed |= failing(load<V>(data + lane * sizeof(Key))) << lane;
    if (lane < length) failed |= failing(Tail<Key>(row.data, row.n).bits) >> (lane + N - length) << lane;
    return ~failed & ((uint64_t(1) << length) - 1);
}

constexpr int MAX_NOTED_STEPS = 64;

// Writes the next scores that pass the filter, in column order, and returns how many. It stops at
// the row's end, or where fewer than COLLECT_STEP places are left.
template <class F> int64_t collect(const Row *source, Filter *filter, Entry *found, int64_t room) {
    using Key = typename F::Key;
    using V = Vector<Key>;
    const Row row = *source;
    const char *const maxima = filter->maxima;
    const int64_t first_column = filter->first_column, block_length = maxima ? filter->depth * LANES<Key> : row.n;
    const int64_t floor = larger<int64_t>(filter->floor + filter->strict, LOWEST<Key>);
    int64_t position = filter->strict && filter->floor >= HIGHEST<Key> ? row.n : filter->position, n_found = 0;
    int64_t block = maxima && position ? position / block_length : 0;
    Gate<Key> gate = F::gate(floor);
    gate.mask ^= row.flip;

    while (position < row.n && room - n_found >= COLLECT_STEP) {
        // Noting the hits first and visiting them after leaves no branch that depends on where they lie.
        uint64_t hits[MAX_NOTED_STEPS + 1];
        int64_t starts[MAX_NOTED_STEPS + 1], n_steps = 0, n_hits = 0;
        const int64_t max_hits = room - n_found - COLLECT_STEP;
        while (position < row.n && n_steps < MAX_NOTED_STEPS && n_hits <= max_hits) {
            const int64_t end = smaller((block + 1) * block_length, row.n);
            if (maxima && !lanes_reaching(load<V>(maxima + block * VECTOR_BYTES), splat<V>(floor))) position = end;
            while (position < end && n_steps < MAX_NOTED_STEPS && n_hits <= max_hits) {
                const int64_t length = smaller<int64_t>(end - position, COLLECT_STEP);
                const uint64_t passed = passing(row, position, length, gate);
                hits[n_steps] = passed, starts[n_steps] = position;
                n_steps += passed != 0, n_hits += __builtin_popcountll(passed), position += length;
            }
            block += position == end;
        }
        hits[n_steps] = 0;
        uint64_t left = hits[0];
        for (int64_t step = 0; n_hits > 0; n_hits--) {
            const int64_t column = starts[step] + __builtin_ctzll(left);
            const int64_t key = key_at<F>(row.data + column * sizeof(Key), row.flip);
            found[n_found] = {key, first_column + column};
            n_found += key >= floor;
            left &= left - 1;
            const uint64_t is_done = left == 0;
            left |= hits[step + 1] & -is_done;
            step += is_done;
        }
    }
    filter->position = position;
    return n_found;
}

} // namespace

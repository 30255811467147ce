// Counting a label's scores against those of its positives: the steps of its precision-recall curve.
// The steps' keys lie in a tree whose nodes are cache lines, best first and leaves first. A parent
// holds each child's last key, so the number of keys above a score is the number of the child to visit.
#pragma once
#include "walk.hpp"

namespace {

template <class Key> constexpr int64_t FAN = CACHE_LINE / sizeof(Key);
template <class Key> INLINE int64_t n_nodes_for(uint64_t n_keys) { return (n_keys + FAN<Key> - 1) / FAN<Key>; }

// Returns the bytes that the tree of `n` sorted steps takes, and builds it unless `tree` is NULL.
template <class Key> int64_t build_tree(const Entry *steps, int64_t n, char *tree) {
    Key *const keys = reinterpret_cast<Key *>(tree);
    int64_t start = 0;
    for (int64_t n_keys = n, span = 1; n_keys > (span > 1); n_keys = n_nodes_for<Key>(n_keys), span *= FAN<Key>) {
        const int64_t padded = n_nodes_for<Key>(n_keys) * FAN<Key>;
        for (int64_t i = 0; tree && i < padded; i++) keys[start + i] = Key(steps[smaller((i + 1) * span, n) - 1].key);
        start += padded;
    }
    return start * sizeof(Key);
}

// Adds each score's weight, or 1, to the sum of the first of `n` steps that it reaches.
template <class F>
void count_at_thresholds(const Row *source, const char *tree, int64_t n, const double *weights, double *sums) {
    using Key = typename F::Key;
    constexpr int64_t RUN = 64, MAX_LEVELS = 22;
    const Row row = *source;
    const auto floor = splat<Vector<Key>>(load<Key>(tree + (n - 1) * sizeof(Key)));
    const char *levels[MAX_LEVELS] = {tree};
    int n_levels = 1;
    for (int64_t n_nodes = n_nodes_for<Key>(n); n_nodes > 1; n_nodes = n_nodes_for<Key>(n_nodes), n_levels++)
        levels[n_levels] = levels[n_levels - 1] + n_nodes * CACHE_LINE;

    for (int64_t start = 0; start < row.n; start += RUN) {
        const int64_t length = smaller(row.n - start, RUN);
        const char *scores = row.data + start * sizeof(Key);
        Key keys[RUN];
        if (length < RUN) {
            memset(keys, 0, sizeof keys);
            scores = static_cast<const char *>(memcpy(keys, scores, length * sizeof(Key)));
        }
        uint64_t reaching = 0;
        for (int lane = 0; lane < RUN; lane += LANES<Key>) {
            const auto some = level_nans<F>(keys_at<F>(scores + lane * sizeof(Key), row.flip));
            store(keys + lane, some);
            reaching |= lanes_reaching(some, floor) << lane;
        }
        reaching &= ~uint64_t(0) >> (RUN - length);

        // A level at a time, so that the searches overlap.
        Key found[RUN];
        int64_t places[RUN];
        int n_found = 0;
        for (uint64_t left = reaching; left; left &= left - 1, n_found++) {
            found[n_found] = keys[__builtin_ctzll(left)];
            places[n_found] = count_above(levels[n_levels - 1], found[n_found]);
        }
        for (int level = n_levels - 2; level >= 0; level--)
            for (int i = 0; i < n_found; i++)
                places[i] = places[i] * FAN<Key> + count_above(levels[level] + places[i] * CACHE_LINE, found[i]);
        int i = 0;
        for (; !weights && i + 4 <= n_found; i += 4) {
            const int64_t a = places[i], b = places[i + 1], c = places[i + 2], d = places[i + 3];
            sums[a]++, sums[b]++, sums[c]++, sums[d]++;
        }
        for (; i < n_found; i++, reaching &= reaching - 1)
            sums[places[i]] += weights ? weights[start + __builtin_ctzll(reaching)] : 1;
    }
}

} // namespace

// Estimates the scores of a group of rows and a block of classes, and passes on those that their bounds cannot settle.
#pragma once
#include "exponentials.hpp"
#include "packing.hpp"

namespace {

template <class Visit> INLINE void for_tile(Visit visit) {
#pragma GCC unroll 8
    for (int column = 0; column < TILE_CLASSES; column++)
#pragma GCC unroll 8
        for (int vector = 0; vector < GROUP_VECTORS; vector++) visit(column, vector);
}

// A tile's sums stay in registers. Rows lie in the lanes, and each class's word is broadcast.
template <class A> void estimate(int64_t depth, const Group<A> &group, Block<A> &block, int64_t n_classes) {
    using T = typename A::Real;
    using Word = typename A::Word;
    using Words = Vector<Word>;
    const int64_t steps = n_steps<A>(depth), stride = block.stride(depth), last = n_segments<A>(depth) - 1;
    for (int64_t first = 0; first < n_classes; first += TILE_CLASSES) {
        const char *features = group.words(depth), *weights = block.words(depth) + first * stride;
        for (int64_t segment = 0; segment <= last; segment++) {
            const char *const first_sums = group.first_sums() + segment * group.STEP_BYTES;
            typename A::Sums sums[TILE_CLASSES][GROUP_VECTORS];
            for_tile([&](int c, int v) INLINED { sums[c][v] = load<typename A::Sums>(first_sums + v * VECTOR_BYTES); });
#if !defined(__aarch64__) // where GCC would spill
#pragma GCC unroll 2
#endif
            for (int64_t left = smaller(steps - segment * A::SEGMENT, A::SEGMENT); left > 0; left--) {
                for_tile([&](int c, int v) INLINED {
                    const Words word = splat<Words>(load<Word>(weights + c * stride));
                    sums[c][v] = A::multiply_add(sums[c][v], word, load<Words>(features + v * VECTOR_BYTES));
                });
                features += group.STEP_BYTES, weights += sizeof(Word);
            }
            const auto put_away = [&](bool is_first, bool is_last) INLINED {
                for_tile([&](int c, int v) INLINED {
                    T *const place = block.estimates[first + c] + v * LANES<T>;
                    const Words total = is_first ? A::widened(sums[c][v]) : A::widened(sums[c][v]) + load<Words>(place);
                    if (!is_last) return store(place, total);
                    const auto &own = block.classes[first + c];
                    const auto unit = load<Vector<T>>(group.unit + v * LANES<T>) * own.unit;
                    store(place, A::PER_WORD == 1 ? convert<T>(total) + own.bias : convert<T>(total) * unit + own.bias);
                });
            };
            if (A::SEGMENT == UNLIMITED || last == 0)
                put_away(true, true);
            else
                segment == 0 ? put_away(true, false) : segment < last ? put_away(false, false) : put_away(false, true);
        }
    }
}

// Beyond this a threshold gives way, so that an estimate that overflowed is never taken at its word.
constexpr double MAX_THRESHOLD = 0x1p120;
constexpr double ROOM = 0x1p-21, MIN_ROOM = 0x1p-120; // for a score's rounding to float32, and for a threshold's own

// For SIDE -1, what an estimate must be below for its score to be below `scores`. For SIDE 1, above.
template <int SIDE, class A>
INLINE Vector<typename A::Real> thresholds(const Group<A> &group, int row, const double *scores) {
    using D = Vector<double>;
    typename A::Real lanes[LANES<typename A::Real>];
    for (int lane = 0; lane < LANES<typename A::Real>; lane += LANES<double>) {
        const D given = SIDE * load<D>(scores + row + lane), offset = SIDE * load<D>(group.offset + row + lane);
        const D score = given < -MAX_THRESHOLD ? splat<D>(-MAX_THRESHOLD) : given, gap = score - offset;
        const D room =
            (larger(score, -score) + larger(gap, -gap)) * ROOM + MIN_ROOM + load<D>(group.margin + row + lane);
        store_wide(lanes + lane, SIDE * (score > MAX_THRESHOLD ? splat<D>(__builtin_inf()) : gap + room));
    }
    return load<Vector<typename A::Real>>(lanes);
}

INLINE double highest_score(double upper, double offset, double margin) {
    const double score = upper + offset + margin, clamped = score < -MAX_THRESHOLD ? -MAX_THRESHOLD : score;
    return clamped + __builtin_fabs(clamped) * ROOM + MIN_ROOM;
}

template <class A, class V> INLINE V bound_of(V norm, V error, const typename Block<A>::Class &own) {
    return A::PER_WORD == 1 ? norm * own.error + own.margin : norm * own.error + (error * own.norm + own.margin);
}

// For each class, a bit for each row. Noted at fixed places and listed after, so that in the loop over all the scores,
// no branch and no store's address depends on where the survivors lie.
template <class A> struct Notes {
    using Rows =
        std::conditional_t<(Group<A>::ROWS > 32), int64_t, std::conditional_t<(Group<A>::ROWS > 16), int32_t, int16_t>>;
    Rows surviving[MAX_BLOCK_CLASSES + LANES<Rows>], unsure[MAX_BLOCK_CLASSES];
};

// Every comparison is one that NaN fails, so NaN survives.
template <class A, bool SELECT, bool RANK, bool SUM>
void compare(const Group<A> &group, const Block<A> &block, const Question &question, Notes<A> &notes) {
    using T = typename A::Real;
    using V = Vector<T>;
    using Mask = decltype(V{} < V{});
    constexpr int N = LANES<T>;
    V norm[GROUP_VECTORS], error[GROUP_VECTORS], sum_exp[GROUP_VECTORS] = {};
    V kth[GROUP_VECTORS], below_own[GROUP_VECTORS], above_own[GROUP_VECTORS];
    Mask n_above[GROUP_VECTORS] = {};
    for (int v = 0; v < GROUP_VECTORS; v++) {
        norm[v] = load<V>(group.norm + v * N), error[v] = load<V>(group.error + v * N);
        if (SELECT) kth[v] = thresholds<-1>(group, v * N, question.kth);
        if (RANK) below_own[v] = thresholds<-1>(group, v * N, question.own);
        if (RANK) above_own[v] = thresholds<1>(group, v * N, question.own);
    }
    const int64_t n_classes = question.n_classes;
    const uint64_t present = ~uint64_t(0) >> (64 - question.n_rows);
    for (int64_t column = 0; column < n_classes; column++) {
        uint64_t settled_rows = 0, sure_rows = 0;
#pragma GCC unroll 8
        for (int v = 0; v < GROUP_VECTORS; v++) {
            const V estimate = load<V>(block.estimates[column] + v * N);
            const V bound = bound_of<A>(norm[v], error[v], block.classes[column]), upper = estimate + bound;
            Mask settled = SELECT ? upper < kth[v] : ~Mask{};
            if (RANK) {
                const Mask above = estimate - bound > above_own[v], sure = above | (upper < below_own[v]);
                n_above[v] -= above, settled &= sure, sure_rows |= lanes_above(Mask{}, sure) << (v * N);
            }
            if (SUM) sum_exp[v] += V(Mask(exponential<typename A::Format>(estimate - kth[v])) & settled);
            settled_rows |= lanes_above(Mask{}, settled) << (v * N);
        }
        notes.surviving[column] = ~settled_rows & present, notes.unsure[column] = RANK ? ~sure_rows : 0;
    }
    for (int row = 0; row < question.n_rows && RANK; row++) {
        question.n_above[row] += n_above[row / N][row % N];
        if (SUM) question.sum_exp[row] = sum_exp[row / N][row % N], question.sum_base[row] = kth[row / N][row % N];
    }
}

template <class A>
INLINE int64_t list_survivors(const Group<A> &group, const Block<A> &block, int64_t n_classes, Notes<A> &notes,
                              Survivor *out) {
    using Rows = typename Notes<A>::Rows;
    store(notes.surviving + n_classes, Vector<Rows>{});
    int64_t n = 0;
    for (int first = 0; first < n_classes; first += LANES<Rows>) {
        const Vector<Rows> has_any = load<Vector<Rows>>(notes.surviving + first) != 0;
        for (uint64_t columns = lanes_above(Vector<Rows>{}, has_any); columns; columns &= columns - 1) {
            const int column = first + __builtin_ctzll(columns);
            for (uint64_t rows = std::make_unsigned_t<Rows>(notes.surviving[column]); rows; rows &= rows - 1) {
                const int row = __builtin_ctzll(rows);
                const auto upper = block.estimates[column][row] +
                                   bound_of<A>(group.norm[row], group.error[row], block.classes[column]);
                const double highest = highest_score(upper, group.offset[row], group.margin[row]);
                out[n++] = {highest, int16_t(row), int16_t(column), bool(notes.unsure[column] >> row & 1)};
            }
        }
    }
    return n;
}

// Lists the survivors in the order of their columns. An excluded score counts for nothing, but may be listed.
template <class A>
int64_t sift(int64_t depth, const char *rows, char *classes, const Question *question, Survivor *out) {
    const Group<A> &group = *reinterpret_cast<const Group<A> *>(rows);
    Block<A> &block = *reinterpret_cast<Block<A> *>(classes);
    estimate(depth, group, block, question->n_classes);
    for (const int32_t *cell = question->excluded; cell < question->excluded + question->n_excluded; cell++)
        block.estimates[*cell / MAX_GROUP_ROWS][*cell % MAX_GROUP_ROWS] = -__builtin_inff();
    const auto comparison = question->sum_exp ? compare<A, true, true, true>
                            : !question->own  ? compare<A, true, false, false>
                            : question->kth   ? compare<A, true, true, false>
                                              : compare<A, false, true, false>;
    Notes<A> notes;
    comparison(group, block, *question, notes);
    return list_survivors(group, block, question->n_classes, notes, out);
}

template <class A, class Weight> constexpr Screen screen_for() {
    return {Group<A>::ROWS, Group<A>::bytes, Block<A>::bytes, pack_group<A>, pack_block<A, Weight>, sift<A>};
}

} // namespace

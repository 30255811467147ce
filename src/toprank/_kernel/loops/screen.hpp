// Estimates the scores of a group of rows and a block of classes, and passes on those that their bounds cannot settle.
#pragma once
#include "exponentials.hpp"
#include "packing.hpp"

namespace {

#define UNROLLED _Pragma("GCC unroll 8")

// Rows lie in the lanes, and each class's word is broadcast.
template <class A> void estimate(int64_t depth, const Group<A> &group, Block<A> &block, int64_t n_classes) {
    using Word = typename A::Word;
    using Words = Vector<Word>;
    using V = Vector<typename A::Real>;
    constexpr int N = WIDTH<V>;
    const int64_t steps = n_steps<A>(depth), stride = block.stride(depth), last = n_segments<A>(depth) - 1;
    for (int64_t first = 0; first < n_classes; first += TILE_CLASSES) {
        const char *features = group.words(depth), *weights = block.words(depth) + first * stride;
        for (int64_t segment = 0; segment <= last; segment++) {
            typename A::Sums sums[TILE_CLASSES][GROUP_VECTORS];
            UNROLLED for (int c = 0; c < TILE_CLASSES; c++) UNROLLED for (int v = 0; v < GROUP_VECTORS; v++)
                sums[c][v] = load<typename A::Sums>(group.first_sums() + segment * group.STEP_BYTES + v * VECTOR_BYTES);
            for (int64_t left = smaller(steps - segment * A::SEGMENT, A::SEGMENT); left > 0; left--) {
                Words rows[GROUP_VECTORS];
                UNROLLED for (int v = 0; v < GROUP_VECTORS; v++) rows[v] = load<Words>(features + v * VECTOR_BYTES);
                UNROLLED for (int c = 0; c < TILE_CLASSES; c++) {
                    const Words word = splat<Words>(load<Word>(weights + c * stride));
                    UNROLLED for (int v = 0; v < GROUP_VECTORS; v++) sums[c][v] =
                        A::multiply_add(sums[c][v], word, rows[v]);
                }
                features += group.STEP_BYTES, weights += sizeof(Word);
            }
            UNROLLED for (int c = 0; c < TILE_CLASSES; c++) UNROLLED for (int v = 0; v < GROUP_VECTORS; v++) {
                auto *const total = block.estimates[first + c] + v * N;
                store(total, segment ? load<Words>(total) + A::widened(sums[c][v]) : A::widened(sums[c][v]));
            }
        }
        UNROLLED for (int c = 0; c < TILE_CLASSES; c++) UNROLLED for (int v = 0; v < GROUP_VECTORS; v++) {
            auto *const total = block.estimates[first + c] + v * N;
            const V units = load<V>(group.unit + v * N) * block.classes[first + c].unit;
            store(total, convert<typename A::Real>(load<Words>(total)) * units + block.classes[first + c].bias);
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

// For the vector of rows from `row` on. Every comparison is one that NaN fails, so NaN survives.
template <class A, bool RANK, bool SUM>
INLINE int64_t sift_rows(const Group<A> &group, const Block<A> &block, const Question &question, int row,
                         Survivor *out) {
    using T = typename A::Real;
    using V = Vector<T>;
    using Mask = decltype(V{} < V{});
    const V norm = load<V>(group.norm + row), error = load<V>(group.error + row);
    const V kth = thresholds<-1>(group, row, question.kth);
    const V below_own = RANK ? thresholds<-1>(group, row, question.own) : V{};
    const V above_own = RANK ? thresholds<1>(group, row, question.own) : V{};
    const uint32_t present = (1u << smaller<int64_t>(question.n_rows - row, LANES<T>)) - 1;

    // Noting the survivors first and listing them after leaves no branch that depends on where they lie.
    struct {
        T upper[LANES<T>];
        uint32_t lanes, unsure, column;
    } notes[MAX_BLOCK_CLASSES + 1], *note = notes;
    Mask n_above = {};
    V sum_exp = {};
    for (int64_t column = 0; column < question.n_classes; column++) {
        const auto &own = block.classes[column];
        const V estimate = load<V>(block.estimates[column] + row);
        const V bound = norm * own.error + (error * own.norm + own.margin);
        const V upper = estimate + bound;
        Mask settled = upper < kth;
        if (RANK) {
            const Mask above = estimate - bound > above_own, sure = above | (upper < below_own);
            n_above -= above, settled &= sure;
            note->unsure = ~lanes_above(Mask{}, sure);
        }
        if (SUM) sum_exp += V(Mask(exponential<typename A::Format>(estimate - kth)) & settled);
        store(note->upper, upper);
        note->lanes = ~lanes_above(Mask{}, settled) & present, note->column = column;
        note += note->lanes != 0;
    }
    for (int lane = 0; lane < LANES<T>; lane++) {
        if (RANK) question.n_above[row + lane] += n_above[lane];
        if (SUM) question.sum_exp[row + lane] = sum_exp[lane], question.sum_base[row + lane] = kth[lane];
    }

    Survivor *next = out;
    for (const auto *noted = notes; noted < note; noted++)
        for (uint32_t lanes = noted->lanes; lanes; lanes &= lanes - 1) {
            const int lane = __builtin_ctz(lanes), slot = row + lane;
            const double highest = highest_score(noted->upper[lane], group.offset[slot], group.margin[slot]);
            *next++ = {highest, int16_t(slot), int16_t(noted->column), RANK && (noted->unsure >> lane & 1)};
        }
    return next - out;
}

// Lists each row's survivors in the order of their columns. An excluded score counts for nothing, but may be listed.
template <class A> int64_t sift(int64_t depth, const char *rows, char *classes, const Question *asked, Survivor *out) {
    const Question question = *asked;
    const Group<A> &group = *reinterpret_cast<const Group<A> *>(rows);
    Block<A> &block = *reinterpret_cast<Block<A> *>(classes);
    estimate(depth, group, block, question.n_classes);
    for (int64_t i = 0; i < question.n_excluded; i++)
        block.estimates[question.excluded[i] / MAX_GROUP_ROWS][question.excluded[i] % MAX_GROUP_ROWS] =
            -__builtin_inff();
    int64_t n = 0;
    for (int row = 0; row < question.n_rows; row += LANES<typename A::Real>) {
        if (question.sum_exp)
            n += sift_rows<A, true, true>(group, block, question, row, out + n);
        else if (question.own)
            n += sift_rows<A, true, false>(group, block, question, row, out + n);
        else
            n += sift_rows<A, false, false>(group, block, question, row, out + n);
    }
    return n;
}

template <class A, class Weight> constexpr Screen screen_for() {
    return {Group<A>::ROWS, Group<A>::bytes, Block<A>::bytes, pack_group<A>, pack_block<A, Weight>, sift<A>};
}

} // namespace

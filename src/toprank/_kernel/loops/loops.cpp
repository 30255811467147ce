// The table of loops. The build compiles this file once per instruction set, each under its own TABLE.
#include "cells.hpp"
#include "copy.hpp"
#include "exact_dot.hpp"
#include "exponentials.hpp"
#include "filter.hpp"
#include "lane_top_k.hpp"
#include "ranks.hpp"
#include "screen.hpp"
#include "thresholds.hpp"

namespace {

template <class F> constexpr Loops loops_for(int key_format) {
    using Key = typename F::Key;
    Loops loops = {};
    loops.size = sizeof(Key);
    loops.n_lanes = LANES<Key>;
    loops.n_row_lanes = ROW_LANES<F>;
    loops.max_rank_width = MAX_RANK_WIDTH<Key>;
    loops.has_nan = F::HAS_NAN;
    loops.nan_key = F::NAN_KEY;
    loops.key_format = key_format;
    loops.block_maxima = block_maxima<F>;
    loops.lower_bound = lower_bound<F>;
    loops.locate_best = locate_best<F>;
    loops.collect = collect<F>;
    loops.select_across = select_across<F>;
    loops.read_lane_top_k = read_lane_top_k<F>;
    loops.take = take<Key>;
    loops.label_keys = label_keys<F>;
    loops.rank_along = rank_along<F>;
    loops.rank_across = rank_across<F>;
    loops.build_tree = build_tree<Key>;
    loops.count_at_thresholds = count_at_thresholds<F>;
    loops.copy_lines = copy_lines<Key>;
    if constexpr (F::HAS_NAN)
        loops.sum_exponentials = sum_exponentials<F>, loops.decode = decode<F>, loops.to_losses = to_losses<F>;
    if constexpr (std::is_same_v<F, Integer<int64_t>>) loops.cells_of = cells_of, loops.count_cells = count_cells;
    if constexpr (F::HAS_NAN && sizeof(Key) >= 4) {
        loops.exact_dot = exact_dot<Real<F>>;
        loops.screens[SCREEN_BYTES] = screen_for<Bytes, Real<F>>();
        loops.screens[SCREEN_FLOATS] = screen_for<Floats<float>, Real<F>>();
        loops.screens[SCREEN_DOUBLES] = screen_for<Floats<double>, Real<F>>();
        loops.bytes_pay = Bytes::PAY;
    }
    return loops;
}

} // namespace

extern "C" constexpr Loops TABLE[N_FORMATS] = {
    loops_for<Float<int16_t, 10>>(INT16), loops_for<Float<int16_t, 7>>(INT16), loops_for<Float<int32_t, 23>>(INT32),
    loops_for<Float<int64_t, 52>>(INT64), loops_for<Integer<int8_t>>(INT8),    loops_for<Integer<int16_t>>(INT16),
    loops_for<Integer<int32_t>>(INT32),   loops_for<Integer<int64_t>>(INT64),
};

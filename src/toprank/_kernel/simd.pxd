from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint32_t, uint64_t


cdef extern from * nogil:
    ctypedef bint bool "_Bool"
    int leading_zeros "__builtin_clzll"(uint64_t)


cdef extern from "loops.h" nogil:
    enum:
        FLOAT16, BFLOAT16, FLOAT32, FLOAT64, INT8, INT16, INT32, INT64
        MAX_VECTOR_BYTES, COLLECT_STEP
        WANT_RANK, WANT_PREDICTION, WANT_SUM, WANT_SOFTMAX
        SCREEN_BYTES, SCREEN_FLOATS, SCREEN_DOUBLES
        MAX_GROUP_ROWS, MAX_BLOCK_CLASSES, TILE_CLASSES, DEPTH_PADDING

    ctypedef struct Entry:
        int64_t key, index

    ctypedef struct Row:
        const char* data
        int64_t n, flip

    ctypedef struct Tile:
        const char* data
        int64_t n_rows, n_columns, row_stride, column_stride, first_column, flip, ahead, sweep

    ctypedef struct Filter:
        int64_t floor
        bool strict
        const char* maxima
        int64_t depth, position, first_column

    ctypedef struct RowStats:
        int64_t* label
        int64_t* label_key
        int64_t* n_above
        int64_t* n_tied_before
        int64_t* n_tied
        int64_t* best_key
        int64_t* best_column
        int64_t* worst_key
        double* sum_exp
        double* best
        double* worst
        double* confidence
        double* loss

    ctypedef struct Pairs:
        const int64_t* first
        const int64_t* second
        const uint8_t* keep
        int64_t n_first, n_second, width
        bool diagonal_apart

    ctypedef struct Census:
        int64_t out_of_range, n_empty, n_unequal

    ctypedef struct Balance:
        int64_t depth
        const float* feature_mean
        const float* feature_scale
        const float* weight_mean
        const float* weight_scale
        const float* shift
        double shift_norm, weight_shift_norm

    ctypedef struct Weights:
        const char* data
        const double* bias
        int64_t n_classes, stride

    ctypedef struct Question:
        int64_t n_rows, n_classes
        const double* kth
        const double* own
        const int32_t* excluded
        int64_t n_excluded
        int64_t* n_above
        double* sum_exp
        double* sum_base

    ctypedef struct Survivor:
        double highest
        int16_t row, column
        bool is_unsure

    ctypedef struct Screen:
        int64_t group_rows
        int64_t (*group_bytes)(int64_t) noexcept nogil
        int64_t (*block_bytes)(int64_t, int64_t) noexcept nogil
        void (*pack_group)(const Balance*, const double*, int64_t, char*, char*) noexcept nogil
        void (*pack_block)(const Balance*, const Weights*, char*) noexcept nogil
        int64_t (*sift)(int64_t, const char*, char*, const Question*, Survivor*) noexcept nogil

    ctypedef struct Loops:
        int64_t size, n_lanes, n_row_lanes, max_rank_width, nan_key
        bool has_nan
        int key_format

        bool (*block_maxima)(const Row*, int64_t, char*) noexcept nogil
        int64_t (*lower_bound)(const Row*, int64_t, int64_t, char*, bool*) noexcept nogil
        Entry (*locate_best)(const Row*, bool*) noexcept nogil
        int64_t (*collect)(const Row*, Filter*, Entry*, int64_t) noexcept nogil
        bool (*select_across)(const Tile*, int64_t, char*) noexcept nogil
        void (*read_lane_top_k)(const char*, int64_t, int64_t, int64_t, int64_t*, int64_t) noexcept nogil
        void (*take)(const Tile*, int64_t, const int64_t*, char*, int64_t) noexcept nogil

        void (*label_keys)(const Tile*, const RowStats*) noexcept nogil
        void (*rank_along)(const Tile*, int, const int64_t*, const RowStats*) noexcept nogil
        void (*rank_across)(const Tile*, int, char*, const RowStats*) noexcept nogil

        int64_t (*build_tree)(const Entry*, int64_t, char*) noexcept nogil
        void (*count_at_thresholds)(const Row*, const char*, int64_t, const double*, double*) noexcept nogil

        void (*sum_exponentials)(const Tile*, int, bool, const RowStats*) noexcept nogil
        void (*decode)(const int64_t*, int64_t, double*) noexcept nogil
        void (*to_losses)(const RowStats*, int64_t, int) noexcept nogil

        double (*exact_dot)(const double*, const char*, int64_t) noexcept nogil
        Screen screens[3]
        bool bytes_pay

        void (*cells_of)(const Pairs*, int64_t, int64_t, int64_t*, Census*) noexcept nogil
        void (*count_cells)(const Pairs*, int64_t, int64_t, int, int64_t, uint32_t*, Census*) noexcept nogil

        void (*copy_lines)(const char*, int64_t, int64_t, int64_t, int64_t, char*, int64_t) noexcept nogil


cdef enum:
    # Many cloud processors let no load pass a store whose address is still unknown. Loops that store
    # at computed addresses work out this many first.
    BATCH = 8


ctypedef struct Format:
    const Loops* loops
    const Loops* key_loops
    int64_t flip


cdef Format format_numbered(int number) noexcept nogil
cdef Format format_of(dtype, bint reverse) except *


cdef inline int64_t ceil_div(int64_t n, int64_t unit) noexcept nogil:
    return (n + unit - 1) // unit


cdef inline int64_t round_up(int64_t n, int64_t unit) noexcept nogil:
    return ceil_div(n, unit) * unit


cdef inline int bit_length(uint64_t n) noexcept nogil:
    return 64 - leading_zeros(n) if n else 0


cdef inline int64_t clamp(int64_t n, int64_t low, int64_t high) noexcept nogil:
    return max(low, min(n, high))

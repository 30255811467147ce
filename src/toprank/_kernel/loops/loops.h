/* What Cython sees of the vector loops: one table of functions per score format.
 *
 * A key is a signed integer that orders as its score does. The loops hand keys over as int64_t,
 * so nothing above them depends on the dtype. No loop allocates, raises or starts a thread. */
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { FLOAT16, BFLOAT16, FLOAT32, FLOAT64, INT8, INT16, INT32, INT64, N_FORMATS };

enum { MAX_VECTOR_BYTES = 64, COLLECT_STEP = 64 };

/* Each level includes the first; the last two include the prediction. */
enum { WANT_RANK, WANT_PREDICTION, WANT_SUM, WANT_SOFTMAX };

typedef struct {
    int64_t key, index;
} Entry;

/* Scores that lie side by side. */
typedef struct {
    const char *data;
    int64_t n;
    int64_t flip; /* XORed into every score: reverses the order, or makes unsigned integers signed */
} Row;

/* A rectangle of a matrix. Strides are in bytes. */
typedef struct {
    const char *data;
    int64_t n_rows, n_columns, row_stride, column_stride, first_column, flip;
    int64_t ahead; /* from a score to the one that is worth prefetching while it is read */
    int64_t sweep; /* how many columns a loop across rows reads before it moves down */
} Tile;

/* Which scores `collect` lets through, and how far it has come. */
typedef struct {
    int64_t floor;
    bool strict;        /* whether a key must beat the floor, or only reach it */
    const char *maxima; /* from `block_maxima`, or NULL to read every block */
    int64_t depth, position, first_column;
} Filter;

/* Where each row's label stands among its scores: arrays with a slot for each row of a tile. */
typedef struct {
    int64_t *label; /* negative for a row that is not judged */
    int64_t *label_key, *n_above, *n_tied_before;
    int64_t *n_tied; /* counts the label itself */
    int64_t *best_key, *best_column, *worst_key;
    double *sum_exp; /* WANT_SUM: the sum. WANT_SOFTMAX: the sum of exp(score - best), less the best's 1 */
    /* Beside a sum: the best and the worst score, the best's probability, and the label's log loss. */
    double *best, *worst, *confidence, *loss;
} RowStats;

/* Two classes for each row: a first from 0, and a second from -1. `keep` may be NULL. */
typedef struct {
    const int64_t *first, *second;
    const uint8_t *keep;
    int64_t n_first, n_second, width;
    bool diagonal_apart;
} Pairs;

/* Of the kept pairs: whether one is out of range, how many have a second of -1, and how many differ. */
typedef struct {
    int64_t out_of_range, n_empty, n_unequal;
} Census;

/* A screen estimates a product's scores, with a proven bound on each error, in one of these arithmetics. */
enum { SCREEN_BYTES, SCREEN_FLOATS, SCREEN_DOUBLES, N_SCREENS };

enum { MAX_GROUP_ROWS = 64, MAX_BLOCK_CLASSES = 240, TILE_CLASSES = 6, DEPTH_PADDING = 32 };

/* A screen reads each factor as (x - mean) * scale, where the two scales' product is 1.
 * Only bytes need it; the others take zeros and ones. Every array is followed by DEPTH_PADDING zeros. */
typedef struct {
    int64_t depth;
    const float *feature_mean, *feature_scale, *weight_mean, *weight_scale;
    const float *shift;                   /* feature_mean * feature_scale */
    double shift_norm, weight_shift_norm; /* of that, and of weight_mean * weight_scale */
} Balance;

/* Some classes' weights, with `stride` bytes from one to the next. `bias` may be NULL. */
typedef struct {
    const char *data;
    const double *bias;
    int64_t n_classes, stride;
} Weights;

/* What is asked of a group of rows and a block of classes. The arrays have MAX_GROUP_ROWS slots. */
typedef struct {
    int64_t n_rows, n_classes;
    const double *kth;       /* a score that is surely below this cannot be selected; or NULL */
    const double *own;       /* the labels' scores, or NULL */
    const int32_t *excluded; /* each as its class * MAX_GROUP_ROWS + its row */
    int64_t n_excluded;
    int64_t *n_above; /* gains the scores that are surely above `own` */
    double *sum_exp;  /* NULL, or gets the sum of exp(score - sum_base) over all but the survivors */
    double *sum_base;
} Question;

/* A score that the screen could not settle. It is no higher than `highest`, unless that is NaN. */
typedef struct {
    double highest;
    int16_t row, column;
    bool is_unsure; /* against `own` */
} Survivor;

typedef struct {
    int64_t group_rows;
    int64_t (*group_bytes)(int64_t depth);
    int64_t (*block_bytes)(int64_t depth, int64_t n_classes);
    void (*pack_group)(const Balance *, const double *features, int64_t n_rows, char *group, char *block);
    void (*pack_block)(const Balance *, const Weights *, char *block);
    int64_t (*sift)(int64_t depth, const char *group, char *block, const Question *, Survivor *);
} Screen;

typedef struct Loops {
    int64_t size;           /* bytes per score */
    int64_t n_lanes;        /* scores per vector, along a row */
    int64_t n_row_lanes;    /* rows per vector, across rows */
    int64_t max_rank_width; /* the most columns that one call of `rank_along` can count */
    bool has_nan;
    int64_t nan_key; /* no NaN's key is above it, and every number's is */
    int key_format;  /* the integer format that reads this one's keys */

    bool (*block_maxima)(const Row *, int64_t depth, char *maxima);
    int64_t (*lower_bound)(const Row *, int64_t k, int64_t groups_bytes, char *scratch, bool *saw_nan);
    Entry (*locate_best)(const Row *, bool *saw_nan);
    int64_t (*collect)(const Row *, Filter *, Entry *found, int64_t room);
    bool (*select_across)(const Tile *, int64_t k, char *lane_top_k);
    void (*read_lane_top_k)(const char *lane_top_k, int64_t n_rows, int64_t k, int64_t first_column, int64_t *indices,
                            int64_t row_step);
    void (*take)(const Tile *, int64_t k, const int64_t *indices, char *values, int64_t row_step);

    void (*label_keys)(const Tile *, const RowStats *);
    void (*rank_along)(const Tile *, int wanted, const int64_t *to_beat, const RowStats *);
    void (*rank_across)(const Tile *, int wanted, char *scratch, const RowStats *);
    int64_t (*build_tree)(const Entry *steps, int64_t n, char *tree);
    void (*count_at_thresholds)(const Row *, const char *tree, int64_t n, const double *weights, double *sums);

    /* For floats alone. */
    void (*sum_exponentials)(const Tile *, int wanted, bool across, const RowStats *);
    void (*decode)(const int64_t *keys, int64_t n, double *values);
    void (*to_losses)(const RowStats *, int64_t n, int wanted);

    /* For weights of float32 and float64. */
    double (*exact_dot)(const double *features, const char *weights, int64_t depth);
    Screen screens[N_SCREENS];
    bool bytes_pay; /* whether there is an instruction that multiplies them */

    /* For int64 alone. */
    void (*cells_of)(const Pairs *, int64_t start, int64_t n, int64_t *cells, Census *);
    void (*count_cells)(const Pairs *, int64_t start, int64_t end, int shift, int64_t copy, uint32_t *counts, Census *);

    void (*copy_lines)(const char *source, int64_t n_lines, int64_t line_stride, int64_t length, int64_t step,
                       char *target, int64_t target_stride);
} Loops;

/* The vector loops of the solver, one set for each instruction set.
 *
 * A vector holds one number for each of 32 splits, a "strip". Every set gives the same
 * bits: sums are exact (see exact_sums.py) and nothing is reduced across lanes.
 */
#ifndef SKGROVE_KERNELS_H
#define SKGROVE_KERNELS_H

#include <stddef.h>
#include <stdint.h>

enum {
    LANES = 32,       /* splits in a strip */
    WORD_ROWS = 16,   /* rows in a packed word */
    BLOCK = 8,        /* inner splits counted together; their number is a multiple of it */
    POINT_BLOCK = 8,  /* a point is padded with zeros to a multiple of it, or to TILE */
    TILE = 4,         /* rows or axes multiplied together */
    LISTED_TOGETHER = 8, /* list_rows may write this many numbers too many */
    MATRIX_SLACK = 4, /* pack may read this many numbers past the end of a matrix */
    BATCH_WORDS = 256 /* most words in one add_pairs call, so that they stay in L1 */
};

#define ESTIMATE_ERROR 1e-4

typedef enum { CELL_INT16, CELL_INT32, CELL_FLOAT64 } CellType;

/* A leaf's merit, which is its base less its error, in terms of its values v and weight w. */
typedef enum {
    NO_FORMULA,
    SIGNED,   /* |v| / 2, of one value: the best of two predictions, by their difference */
    LARGEST,  /* the largest v, which is never negative */
    SQUARED,  /* the sum of v * v / w */
    LOG_RATIO /* the sum of v * log(v / w); none is negative */
} Formula;

/* What the cells of a depth-two table hold, and how small a leaf may be. */
typedef struct {
    CellType type;
    Formula formula;
    int n_channels;
    int n_weights; /* the first channels, which add up to w */
    int first_value, n_values;
    int min_sup;       /* if above 1, the last channel counts rows */
    double min_weight; /* of w */
    int needs_value;   /* for LOG_RATIO of one value: whether a leaf must have some of it */
    /* For SQUARED of two channels and whole weights below 2^24: no set of the rows has more
     * value than this, of either sign. Otherwise 0. */
    double largest_value;
} Layout;

/* Some rows, transposed: bit r of lanes[strip][word][lane] says whether
 * rows[16 * word + r] goes left at that split. */
typedef struct {
    uint16_t *lanes;
    int32_t *rows;
    ptrdiff_t n_words;
    int n_strips;
} Packed;

/* A run of words whose rows each add `weight` (times values[row], if given) to a channel. */
typedef struct {
    ptrdiff_t first_word, n_words;
    int channel;
    double weight;
    const double *values;
} Term;

/* A node, split by a strip of outer splits and then by each inner split. */
typedef struct {
    const void *cells; /* [inner][channel][lane]: left of both */
    const void *whole; /* if given, the cells are whole - cells */
    const void *outer; /* [channel][lane]: left of the outer split */
    const void *inner; /* [inner / 32][channel][inner % 32]: left of the inner split */
    const void *total; /* [channel][lane], the same in every lane */
    int n_inner;
} Strip;

/* For each outer split; index 0 is its left side and 1 its right. */
typedef struct {
    double root[LANES];     /* error that the split removes; -inf if a side is too small */
    double stump[2][LANES]; /* most error that a further split of the side removes */
    double merit[2][LANES]; /* the side's error as a leaf is its base minus this */
} Gains;

/* Part of a sorted column, to be summed into the cells of one channel. */
typedef struct {
    const int32_t *rows;
    ptrdiff_t n_rows;
    const uint8_t *closes; /* 1 after the last row left of each inner split; NULL for none */
    const int32_t *ends;   /* the same, as each split's count of rows plus `start` */
    ptrdiff_t start;
    const uint32_t *goes_left; /* by row: a bit for each outer split */
} Run;

typedef struct {
    const double *coordinates; /* [row][width] */
    const double *weights;
    ptrdiff_t width;
} Points;

/* The points of one node, about their centroid. */
typedef struct {
    const int32_t *rows;
    ptrdiff_t n_rows, width;
    float *offsets;           /* [n_rows + TILE][width] */
    float *squares, *shares;  /* of each offset's length; of the node's weight */
    float *sums;              /* working space, [width][lane] */
    double weight, radius;    /* the root of the mean square, so at least the mean distance */
} Cloud;

typedef struct {
    /* cells[inner][channel] += the terms, all of one channel, for the inner splits from
     * first_inner up to n_inner; `fresh` starts from zero. */
    void (*add_pairs)(void *cells, int n_channels, int fresh, const Packed *packed,
                      int strip, int first_inner, int n_inner, const Term *terms, int n_terms);
    /* to[j][channel][lane] = from[lane][channel][j], for j < 32 and lane < n_lanes. */
    void (*mirror)(void *to, const void *from, int n_channels, int n_lanes);
    /* margins[strip][channel] += the terms, over the rows left of split `within` (-1: all). */
    void (*add_margins)(void *margins, int n_channels, const Packed *packed, int within,
                        const Term *terms, int n_terms);
    /* Continues running[lane] and *sum with values[row] (int32 for the integer types),
     * and copies them to cells and inner at each close. */
    void (*add_run)(const Run *run, const void *values, void *running, double *sum,
                    void *cells, void *inner, int n_channels);
    /* The same for all classes in one pass: each row adds to channels[row] alone. */
    void (*add_class_run)(const Run *run, const void *values, const int32_t *channels,
                          int n_classes, void *running, double *sums, void *cells,
                          void *inner, int n_channels);
    void (*subtract)(void *out, const void *whole, const void *part, ptrdiff_t n);
    /* For SIGNED, LARGEST and SQUARED. Sets root and merit, and raises stump, so that inner
     * splits may come in several calls. `relaxed` may be NULL, and must be if any leaf is
     * allowed; it gets the gains that ignore min_sup and min_weight. */
    void (*find_gains)(const Layout *layout, const Strip *strip, Gains *gains, Gains *relaxed);
    /* With a largest_value and no min_sup, the same far sooner, but with close upper bounds
     * for stump; and then the true stumps of one lane. */
    void (*bound_gains)(const Layout *layout, const Strip *strip, Gains *gains);
    void (*settle_stumps)(const Layout *layout, const Strip *strip, int lane,
                          double stump[2][LANES]);
    /* For LOG_RATIO. each[inner][side][lane] is the merit of the two leaves under a side, to
     * within ESTIMATE_ERROR times the node's values, or -inf if one is too small. `most` gets
     * the largest over the inner splits. */
    void (*estimate_merits)(const Layout *layout, const Strip *strip, float *each,
                            float most[2][LANES]);
} CellKernels;

typedef struct {
    const char *name;
    CellKernels cells[3]; /* by CellType */
    /* Fills packed->lanes from matrix[row][strip]. */
    void (*pack)(const Packed *packed, const uint32_t *matrix);
    /* Lists and counts the rows from start to end. `without` may be NULL. */
    ptrdiff_t (*list_rows)(const uint64_t *rows, const uint64_t *without, ptrdiff_t start,
                           ptrdiff_t end, int32_t *out);
    /* out[split] = the sum of its words, each times its word's factor. */
    void (*sign)(const Packed *packed, const uint32_t *factors, uint32_t *out);
    /* Copies the packed rows of a matrix, keeping the columns set in keep[strip]. */
    void (*select_columns)(const Packed *packed, const uint32_t *matrix,
                           const uint32_t *keep, uint32_t *out, int out_strips);
    /* Bits set in a ^ b, or in a if b is NULL. */
    ptrdiff_t (*count_bits)(const uint64_t *a, const uint64_t *b, ptrdiff_t n_words);
    /* Raises best[0] to the best net gain of one level and best[1] to that of two;
     * returns the first lane that raised best[1] the most, or -1. */
    int (*pick_root)(const Gains *gains, double penalty, double best[2]);
    /* Carries the bounds known[0] and known[1] on the sides of one split, of weights
     * sides[0] and sides[1], to both sides of n others; see NodeSplits.spread. */
    void (*spread_bounds)(double *left, double *right, const double *weight_left,
                          const double *overlap, ptrdiff_t n, const double known[2],
                          const double sides[2], double slope, int subsets_only);
    /* The weighted sum of the rows' distances, or squared distances, to their centroid.
     * Equal points give exactly zero. centroid[width] is working space. */
    double (*scatter)(const Points *points, const int32_t *rows, ptrdiff_t n_rows,
                      int squared, double *centroid);
    /* Fills a cloud, given its rows and its arrays. */
    void (*center)(const Points *points, double *centroid, Cloud *cloud);
    /* Close lower bounds on the scatter, not squared, of both sides of 32 splits, whose bits
     * are goes_left[row * stride]. */
    void (*bound_scatter)(const Cloud *cloud, const uint32_t *goes_left, ptrdiff_t stride,
                          double bounds[2][LANES]);
    /* The pinball loss of both sides of 32 splits, given in the same way. The points have one
     * coordinate, by which the rows are sorted. */
    void (*pinball)(const Points *points, const int32_t *rows, ptrdiff_t n_rows, double quantile,
                    const uint32_t *goes_left, ptrdiff_t stride, double errors[2][LANES]);
} Kernels;

/* The index-th set that this CPU can run, slowest first; NULL after the last. */
const Kernels *supported_kernels(int index);

#endif

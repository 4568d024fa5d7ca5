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

/* A leaf's score, which is its base less its error, in terms of its values v and weight w. */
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
    double score[2][LANES]; /* the side's error as a leaf is its base minus this */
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

/* The screen (views/screen.pyx) works on rounded sums in int32, a register of lanes at a time. */

enum { MOST_VECTOR_LANES = 16 };

/* Below every score. A memset with NO_SCORE_BYTE writes it. */
#define NO_SCORE -1.6947395e38f
enum { NO_SCORE_BYTE = 0xfe };

/* A step adds one bin to a running sum, which these flags first clear and then report. */
enum { STEP_BIN = 255, STARTS_CHAIN = 256, ENDS_SPLIT = 512 };

/* One bundle of columns at a node. Its steps make the left side of each of its splits. */
typedef struct {
    /* By row. Four axes share these words, so that rows are moved four bins at a time. */
    uint32_t *bins;
    int shift;
    const uint16_t *steps;
    int n_steps, n_bins, n_splits;
    ptrdiff_t first_bin, first_split; /* among those of all axes */
    /* [own split][plane][split - first_split]. For each of two splits' four boxes, planes 0 to 3
     * hold its score as a leaf, and planes 4 to 7, if there are any, that of its best stump. */
    float *scores;
    ptrdiff_t n_planes, stride;
} Axis;

typedef enum { ONE_NUMBER, TWO_NUMBERS, MANY_NUMBERS, ONE_CLASS } RowForm;

/* What each row adds to a cell of n_channels numbers. */
typedef struct {
    RowForm form;
    int n_channels;
    int n_numbers;    /* of each row: 1, or for MANY_NUMBERS a multiple of 4, padded with zeros */
    int32_t *numbers;
    /* For TWO_NUMBERS, what goes to channel 0. It is never negative. If `weights` is NULL, every
     * row has the common one. */
    int32_t *weights, common_weight;
    uint8_t *classes; /* for ONE_CLASS, the channel to which the row's one number goes */
    int counts;       /* for ONE_CLASS, whether the last channel counts the rows */
} RoundedRows;

/* How a box is scored: by a formula, with channel 0 as w, and SIGNED not halved. */
typedef struct {
    Formula formula;
    int n_channels, first_value, n_values;
    int sums_classes; /* whether channel 0 is still to be summed from the values */
    int size_channel;
    int32_t least_size; /* of a leaf in that channel; 0 for none */
} Scoring;

/* The splits of some neighbouring axes, in lanes, against those of one or two earlier axes. */
typedef struct {
    const Scoring *scoring;
    const Axis *first, *second;
    ptrdiff_t first_lane, n_lanes;
    /* Sums left of the lane's split. For pairs: [vector][first's bin][channel][lane]. For triples:
     * [vector][first's bins up to this][second's bin][channel][lane]. The bins and channels of
     * the innermost axis are padded to `width`, a multiple of the lanes. */
    int32_t *cells;
    ptrdiff_t width;
    const int32_t *total; /* [channel] */
    /* score_pairs writes these two, and score_triples reads them. `pairs` may be NULL. */
    int32_t *margins; /* [channel][split]: left of it */
    int32_t *pairs;   /* [first's split][channel][split]: left of both */
    ptrdiff_t stride;
    float *by_lane; /* [first's split][second's split][box][lane]: stumps, for gather_lanes */
    int32_t *work;
} Panel;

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
    /* For SIGNED, LARGEST and SQUARED. Sets root and score, and raises stump, so that inner
     * splits may come in several calls. `relaxed` may be NULL, and must be if any leaf is
     * allowed; it gets the gains that ignore min_sup and min_weight. */
    void (*find_gains)(const Layout *layout, const Strip *strip, Gains *gains, Gains *relaxed);
    /* With a largest_value and no min_sup, the same far sooner, but with close upper bounds
     * for stump; and then the true stumps of one lane. */
    void (*bound_gains)(const Layout *layout, const Strip *strip, Gains *gains);
    void (*settle_stumps)(const Layout *layout, const Strip *strip, int lane,
                          double stump[2][LANES]);
    /* For LOG_RATIO. each[inner][side][lane] is the score of the two leaves under a side, to
     * within ESTIMATE_ERROR times the node's values, or -inf if one is too small. `most` gets
     * the largest over the inner splits. */
    void (*estimate_scores)(const Layout *layout, const Strip *strip, float *each,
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

    /* sums[j][bins[j][rows[i]]] += values[i]. A cell's width is 1, 2 or a multiple of 4. */
    void (*add_exact_rows)(double *const *sums, const uint8_t *const *bins, int n_histograms,
                           const int32_t *rows, ptrdiff_t n_rows, const double *values, int width);
    /* Divides a set of rows by goes_left[bins[row]], which has 256 entries of 0 or 1. */
    void (*divide_rows)(const uint8_t *bins, const uint8_t *goes_left, const uint64_t *rows,
                        ptrdiff_t n_rows, uint64_t *left, uint64_t *right);

    /* The screen's kernels. They only bound, and may differ between sets in the last digits. */
    int vector_lanes;
    double division_error; /* as a share of a score of score_triples under SQUARED */
    /* cells[each axis's bin][minor bin][channel] += the rows from start to end. A bin of the axes
     * takes `width` numbers. */
    void (*add_rounded_rows)(int32_t *cells, ptrdiff_t width, const Axis *axes, int n_axes,
                             const Axis *minor, const RoundedRows *rows, ptrdiff_t start,
                             ptrdiff_t end);
    /* From such cells, out[vector][k < width][lane] = the sum left of the lane's split, or zero
     * past the last. Vectors are out_stride apart. `work` has room for one. */
    void (*sum_left_sides)(const int32_t *cells, ptrdiff_t width, const Axis *axes, int n_axes,
                           int32_t *work, int32_t *out, ptrdiff_t out_stride);
    /* Writes the first axis's scores as leaves. Panels must come in order, from that axis on. */
    void (*score_pairs)(const Panel *panel);
    /* Raises by_lane, and the stumps of both axes with the splits of one vector. */
    void (*score_triples)(const Panel *panel, ptrdiff_t vector);
    /* Raises the stumps of the first axis with the second, from by_lane. */
    void (*gather_lanes)(const Panel *panel);
    /* Raises best[leaves - 2][side][split] to the scores of the trees on that side that an axis's
     * planes hold: those of two leaves, and with stumps also those of three and four. */
    void (*score_trees)(const Axis *axis, ptrdiff_t n_splits, float *best, ptrdiff_t stride);
} Kernels;

/* The index-th set that this CPU can run, slowest first; NULL after the last. */
const Kernels *supported_kernels(int index);

#endif

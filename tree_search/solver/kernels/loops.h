/* One set of kernels, built on the primitives of the file that includes this; see kernels.h. */

#define JOIN_(a, b) a##_##b
#define JOIN(a, b) JOIN_(a, b)
#define QUOTE_(a) #a
#define QUOTE(a) QUOTE_(a)
#define TYPED(function) JOIN(function, Cell)

/* The natural logarithm, within 2e-5. That of zero is finite. */
INLINE float rough_log(float x) {
    union { float real; int32_t bits; } number = {x}, fraction;
    fraction.bits = (number.bits & 0x007fffff) | 0x3f800000;
    const float f = fraction.real - 1;
    const float tail = 0.28527638f + f * (-0.13158457f + f * 0.03044966f);
    return 0.69314718f * (float)((number.bits >> 23) - 127) +
           (0.9949508e-5f + f * (0.99923592f + f * (-0.49023278f + f * tail)));
}

/* Below any weight on a grid, to keep an empty leaf from dividing by zero. */
#define SLIGHT 1e-30f

/* A split removes (Va Wb - Vb Wa)^2 / (Wa Wb W) of squared error; this is that times W. The
 * form loses nothing to cancellation, and is the same for a split and its complement. TINY
 * makes it 0, not NaN, on an empty side. */
#define TINY 1e-300
INLINE double stump_gain(double v, double w, double value, double weight, double min_weight) {
    const double other_w = weight - w, cross = v * other_w - (value - v) * w;
    const double gain = cross * cross / (w * other_w + TINY);
    return MIN(w, other_w) >= min_weight ? gain : 0;
}

#define Cell int16_t
#define IS_FLOAT 0
#include "sums.h"
#include "gains.h"
#undef Cell
#define Cell int32_t
#include "sums.h"
#include "gains.h"
#undef Cell
#undef IS_FLOAT
#define Cell double
#define IS_FLOAT 1
#include "sums.h"
#include "gains.h"
#undef Cell
#undef IS_FLOAT
#include "pinball.h"
#include "scatter.h"
#include "vectors.h"
#include "histograms.h"
#include "screen.h"

/* Writes a word of each of up to n_wanted strips. An instruction set may bring its own. */
#ifndef STRIPS_PACKED_TOGETHER
#define STRIPS_PACKED_TOGETHER 1
INLINE void pack_word(const uint32_t *matrix, ptrdiff_t n_strips, const int32_t *rows,
                      uint16_t *out, ptrdiff_t strip_size, ptrdiff_t n_wanted) {
    ALIGNED uint16_t word[LANES] = {0};
    UNROLL for (int r = 0; r < WORD_ROWS; r++) {
        ALIGNED int16_t set[LANES];
        expand(matrix[rows[r] * n_strips], set);
        EACH_LANE word[lane] |= set[lane] & LANE_BIT[r];
    }
    EACH_LANE out[lane] = word[lane];
}
#endif

static void pack(const Packed *packed, const uint32_t *matrix) {
    const ptrdiff_t n_strips = packed->n_strips, strip_size = packed->n_words * LANES;
    for (ptrdiff_t w = 0; w < packed->n_words; w++)
        for (ptrdiff_t first = 0; first < n_strips; first += STRIPS_PACKED_TOGETHER)
            pack_word(matrix + first, n_strips, packed->rows + w * WORD_ROWS,
                      packed->lanes + first * strip_size + w * LANES, strip_size, n_strips - first);
}

static ptrdiff_t list_rows(const uint64_t *rows, const uint64_t *without, ptrdiff_t start,
                           ptrdiff_t end, int32_t *out) {
    ptrdiff_t n = 0;
    for (ptrdiff_t w = start / 64; 64 * w < end; w++) {
        uint64_t bits = rows[w] & ~(without ? without[w] : 0);
        if (64 * w < start) bits &= ~(uint64_t)0 << start % 64;
        if (64 * w + 64 > end) bits &= ~(~(uint64_t)0 << end % 64);
        /* Whole groups are written, as the end of a loop over single rows is mispredicted. */
        int32_t *group = out + n;
        for (n += count_ones(bits); bits; group += LISTED_TOGETHER)
            UNROLL for (int k = 0; k < LISTED_TOGETHER; k++, bits &= bits - 1)
                group[k] = (int32_t)(64 * w) + lowest_bit(bits | (uint64_t)1 << 63);
    }
    return n;
}

static void sign(const Packed *packed, const uint32_t *factors, uint32_t *out) {
    const uint16_t *lanes = packed->lanes;
    for (int strip = 0; strip < packed->n_strips; strip++, out += LANES) {
        ALIGNED uint32_t sum[LANES] = {0};
        for (ptrdiff_t w = 0; w < packed->n_words; w++, lanes += LANES)
            EACH_LANE sum[lane] += lanes[lane] * factors[w];
        EACH_LANE out[lane] = sum[lane];
    }
}

static void select_columns(const Packed *packed, const uint32_t *matrix,
                           const uint32_t *keep, uint32_t *out,
                           int out_strips) {
    const ptrdiff_t n_strips = packed->n_strips;
    for (ptrdiff_t r = 0; r < packed->n_words * WORD_ROWS; r++) {
        const uint32_t *from = matrix + packed->rows[r] * n_strips;
        uint32_t *to = out + (ptrdiff_t)packed->rows[r] * out_strips;
        uint64_t pending = 0;
        int n_pending = 0;
        for (ptrdiff_t strip = 0; strip < n_strips; strip++) {
            pending |= (uint64_t)extract_bits(from[strip], keep[strip]) << n_pending;
            n_pending += count_ones(keep[strip]);
            if (n_pending >= LANES) {
                *to++ = (uint32_t)pending;
                pending >>= LANES;
                n_pending -= LANES;
            }
        }
        if (n_pending) *to = (uint32_t)pending;
    }
}

static ptrdiff_t count_bits(const uint64_t *a, const uint64_t *b,
                            ptrdiff_t n_words) {
    ptrdiff_t count = 0;
    if (b)
        for (ptrdiff_t w = 0; w < n_words; w++) count += count_ones(a[w] ^ b[w]);
    else
        for (ptrdiff_t w = 0; w < n_words; w++) count += count_ones(a[w]);
    return count;
}

static int pick_root(const Gains *gains, double penalty, double best[2]) {
    ALIGNED double net[2][LANES];
    int64_t raised = 0;
    const double one_level = best[0], two_levels = best[1];
    EACH_LANE {
        net[0][lane] = gains->root[lane] - penalty;
        net[1][lane] = net[0][lane] + (MAX(gains->stump[0][lane] - penalty, 0) +
                                       MAX(gains->stump[1][lane] - penalty, 0));
    }
    for (int lane = 0; lane < LANES; lane++)
        raised += (net[0][lane] > one_level) | (net[1][lane] > two_levels);
    if (!raised) return -1;
    double most_one = one_level, most_two = two_levels;
    for (int lane = 0; lane < LANES; lane++) {
        most_one = MAX(most_one, net[0][lane]);
        most_two = MAX(most_two, net[1][lane]);
    }
    best[0] = most_one;
    best[1] = most_two;
    if (most_two > two_levels)
        for (int lane = 0; lane < LANES; lane++)
            if (net[1][lane] == most_two) return lane;
    return -1;
}

static void spread_bounds(double *left, double *right,
                          const double *weight_left, const double *overlap,
                          ptrdiff_t n, const double known[2],
                          const double sides[2], double slope,
                          int subsets_only) {
    const double on_left = known[0], on_right = known[1];
    const double left_weight = sides[0], right_weight = sides[1];
    /* A side that reaches outside the known one must not get its bound. */
    const double most_outside = subsets_only ? 0 : INFINITY;
    SIMD for (ptrdiff_t j = 0; j < n; j++) {
        /* The quadrants: first the known split's side, then the other's. */
        double ll = overlap[j], lr = left_weight - ll;
        double rl = weight_left[j] - ll, rr = right_weight - rl;
        double a = rl <= most_outside ? on_left - slope * lr : 0;
        double b = ll <= most_outside ? on_right - slope * rr : 0;
        double c = rr <= most_outside ? on_left - slope * ll : 0;
        double d = lr <= most_outside ? on_right - slope * rl : 0;
        double to_left = MAX(a, b), to_right = MAX(c, d);
        left[j] = MAX(left[j], to_left);
        right[j] = MAX(right[j], to_right);
    }
}

#define CELL_KERNELS(Type)                                                  \
    {add_pairs_##Type, mirror_##Type, add_margins_##Type, add_run_##Type,   \
     add_class_run_##Type, subtract_##Type, find_gains_##Type,             \
     bound_gains_##Type, settle_stumps_##Type, estimate_scores_##Type}

const Kernels JOIN(ISA, kernels) = {
    .name = QUOTE(ISA),
    .cells = {CELL_KERNELS(int16_t), CELL_KERNELS(int32_t), CELL_KERNELS(double)},
    .pack = pack,
    .list_rows = list_rows,
    .sign = sign,
    .select_columns = select_columns,
    .count_bits = count_bits,
    .pick_root = pick_root,
    .spread_bounds = spread_bounds,
    .scatter = scatter,
    .center = center,
    .bound_scatter = bound_scatter,
    .pinball = pinball,
    .divide_rows = divide_rows,
    .vector_lanes = WIDTH,
    .division_error = RECIPROCAL_ERROR,
    .add_exact_rows = add_exact_rows,
    .add_rounded_rows = add_rounded_rows,
    .sum_left_sides = sum_left_sides,
    .score_pairs = score_pairs,
    .score_triples = score_triples,
    .gather_lanes = gather_lanes,
    .score_trees = score_trees,
};

/* The innermost loops of the metrics, shaped so that compilers vectorise them.
 *
 * A compiler may not reorder a floating-point sum, so each sum is spelt out as
 * independent lanes. That fixes the rounding too: every instruction set gives the
 * same bits. The file that includes this names its set as KERNELS, and may supply
 * a CLAMP for finite doubles.
 */
#include <float.h>
#include <math.h>
#include <string.h>

#include "../kernels.h"

#define EACH_LANE(lane, n) KEEP_ROLLED for (int lane = 0; lane < (n); lane++)

enum {
    FACTORS = 16, /* DBL_EPSILON to this power is still a normal number */
    FLOAT_STRIDE = LOG_GROUP / 4,
    PREFETCH_BYTES = 4096
};

static inline double lane_sum(const double *lanes, int n) {
    double total = 0;
    for (int lane = 0; lane < n; lane++) total += lanes[lane];
    return total;
}

static void widen(const float *restrict values, ptrdiff_t n, double *restrict out) {
    for (ptrdiff_t i = 0; i < n; i++) out[i] = values[i];
}

/* Regression: `past` is the sum of the residuals of the members chosen so far. */

#define RESIDUAL_SUM(name, loss)                                                       \
    static double name(const double *past, const double *values, const double *target, \
                       const double *weight, ptrdiff_t n) {                            \
        double sums[LANES] = {0};                                                      \
        ptrdiff_t i = 0;                                                               \
        for (; i + LANES <= n; i += LANES) EACH_LANE(l, LANES)                         \
            sums[l] += loss(past[i + l] + (values[i + l] - target[i + l]),             \
                            weight[i + l]);                                            \
        double total = lane_sum(sums, LANES);                                          \
        for (; i < n; i++) total += loss(past[i] + (values[i] - target[i]), weight[i]);\
        return total;                                                                  \
    }

static inline double absolute(double x, double weight) { return weight * fabs(x); }
static inline double squared(double x, double weight) { return weight * x * x; }
RESIDUAL_SUM(absolute_sum, absolute)
RESIDUAL_SUM(squared_sum, squared)

/* Add to out[k] the dot product of (values - target) with others[k * pitch ...].
 * `upcoming`, with `item_size` bytes to a value, is fetched for the next call: a run of
 * n values is over before the processor's own prefetcher has noticed it. */
static void add_dot_products(const double *values, const double *target,
                             const double *others, ptrdiff_t pitch, ptrdiff_t n,
                             const char *upcoming, ptrdiff_t item_size, double *out) {
    double sums[GRAM_BATCH][LANES] = {{0}};
    ptrdiff_t i = 0;
    for (; i + LANES <= n; i += LANES) {
        PREFETCH(upcoming + i * item_size);
        EACH_LANE(l, LANES) {
            double residual = values[i + l] - target[i + l];
            for (int k = 0; k < GRAM_BATCH; k++)
                sums[k][l] += residual * others[k * pitch + i + l];
        }
    }
    for (int k = 0; k < GRAM_BATCH; k++) out[k] += lane_sum(sums[k], LANES);
    for (; i < n; i++)
        for (int k = 0; k < GRAM_BATCH; k++)
            out[k] += (values[i] - target[i]) * others[k * pitch + i];
}

/* Log loss: |past + value| / size is the mean probability of the true class. */

/* The logarithm of a positive normal number, without the call that would keep a loop
 * scalar: x = m * 2^e with m near 1, and log(m) = 2 atanh((m - 1) / (m + 1)). */
static inline double inline_log(double x) {
    const uint64_t one = 0x3ff0000000000000, root_half = 0x3fe6a09e667f3bcd;
    uint64_t bits;
    double m, e;
    memcpy(&bits, &x, 8);
    uint64_t biased = (bits + (one - root_half)) >> 52;
    bits = bits + one - (biased << 52);
    memcpy(&m, &bits, 8);
    biased |= 0x4330000000000000; /* reads as the double 2^52 + biased */
    memcpy(&e, &biased, 8);
    double s = (m - 1) / (m + 1), z = s * s, zz = z * z;
    double even = 1 + zz * (1. / 5 + zz * (1. / 9 + zz * (1. / 13 + zz * (1. / 17))));
    double odd = 1. / 3 + zz * (1. / 7 + zz * (1. / 11 + zz * (1. / 15 + zz * (1. / 19))));
    return (e - (4503599627370496.0 + 1023)) * 0.6931471805599453 + 2 * s * (even + z * odd);
}

#ifndef CLAMP
static inline double clamp(double x, double low, double high) {
    x = x > low ? x : low;
    return x < high ? x : high;
}
#define CLAMP clamp
#endif

/* The sum is clipped before the division, because compilers use plain min and max
 * instructions only for limits that are not constants. */
static inline double likelihood(double past, double value, double size) {
    const double low = DBL_EPSILON * size;
    return CLAMP(fabs(past + value), low, size - low) * (1 / size);
}

static double weighted_log_sum(const double *past, const double *values, double size,
                               const double *weight, ptrdiff_t n) {
    double sums[STRIDE] = {0};
    ptrdiff_t i = 0;
    for (; i + STRIDE <= n; i += STRIDE) EACH_LANE(l, STRIDE)
        sums[l] += weight[i + l] * inline_log(likelihood(past[i + l], values[i + l], size));
    double total = lane_sum(sums, STRIDE);
    for (; i < n; i++) total += weight[i] * inline_log(likelihood(past[i], values[i], size));
    return total;
}

/* With equal weights, one logarithm serves a product of FACTORS rows. */
static double log_sum(const double *past, const double *values, double size, ptrdiff_t n) {
    double sums[STRIDE] = {0};
    ptrdiff_t i = 0;
    for (; i + FACTORS * STRIDE <= n; i += FACTORS * STRIDE) {
        double products[STRIDE];
        for (int l = 0; l < STRIDE; l++) products[l] = 1;
        for (ptrdiff_t at = i; at < i + FACTORS * STRIDE; at += STRIDE) {
            /* A large pool comes from memory in every round. */
            PREFETCH((const char *)((uintptr_t)(values + at) + PREFETCH_BYTES));
            PREFETCH((const char *)((uintptr_t)(values + at) + PREFETCH_BYTES + 64));
            for (int v = 0; v < STRIDE; v += LANES) EACH_LANE(l, LANES)
                products[v + l] *= likelihood(past[at + v + l], values[at + v + l], size);
        }
        EACH_LANE(l, STRIDE) sums[l] += inline_log(products[l]);
    }
    double total = lane_sum(sums, STRIDE);
    for (; i < n; i++) total += inline_log(likelihood(past[i], values[i], size));
    return total;
}

/* Bounds on log loss: (past + level) / whole is at least the clipped mean probability of the
 * true class, and lies between 2^-52 and about 1. */

/* A level falls short of its probability by less than the epsilon that `past` includes. */
static void round_up_levels(const double *values, const double *flipped, ptrdiff_t n,
                            uint16_t *restrict levels) {
    for (ptrdiff_t i = 0; i < n; i++)
        levels[i] = (uint16_t)(int32_t)(fabs(values[i] - flipped[i]) * LEVEL_OF_ONE + (1 - 1e-11));
}

static inline uint32_t bits_of(float x) {
    uint32_t bits;
    memcpy(&bits, &x, 4);
    return bits;
}

static inline float float_of(uint32_t bits) {
    float x;
    memcpy(&x, &bits, 4);
    return x;
}

/* The sum of the logarithms, as the logarithm of a product, within 3 * 2^-24 a row. After every
 * four factors, a product's exponent moves to an integer sum and is reset to `home`, from
 * where four more factors can neither overflow nor underflow. */
static double rough_log_sum(const float *past, const uint16_t *levels, double whole, ptrdiff_t n) {
    const uint32_t home = 127 + 104 - 4 * ((bits_of((float)whole) >> 23) - 127);
    float products[FLOAT_STRIDE];
    uint32_t exponents[FLOAT_STRIDE] = {0};
    for (int l = 0; l < FLOAT_STRIDE; l++) products[l] = float_of(home << 23);
    for (ptrdiff_t i = 0; i < n; i += LOG_GROUP) EACH_LANE(l, FLOAT_STRIDE) {
        float product = products[l];
        for (int k = 0; k < LOG_GROUP; k += FLOAT_STRIDE)
            product *= past[i + k + l] + (float)levels[i + k + l];
        exponents[l] += bits_of(product) >> 23;
        products[l] = float_of((bits_of(product) & 0x7fffff) | home << 23);
    }
    double mantissas = 1, exponent = -(double)home * (double)(n / 4);
    for (int l = 0; l < FLOAT_STRIDE; l++) {
        mantissas *= float_of((bits_of(products[l]) & 0x7fffff) | 127u << 23);
        exponent += exponents[l];
    }
    return inline_log(mantissas) + exponent * 0.6931471805599453 - (double)n * inline_log(whole);
}

/* `inline_log` in float32, with a shorter series. */
static inline float rough_log(float x) {
    const uint32_t one = 0x3f800000, root_half = 0x3f3504f3;
    uint32_t biased = (bits_of(x) + (one - root_half)) >> 23;
    float m = float_of(bits_of(x) + one - (biased << 23));
    float s = (m - 1) / (m + 1), z = s * s;
    return (float)((int32_t)biased - 127) * 0.69314718f +
           s * (2 + z * (2.f / 3 + z * (2.f / 5 + z * (2.f / 7))));
}

/* The error is within 1e-6 * (1 + |logarithm|) for each unit of weight. */
static double rough_weighted_log_sum(const float *past, const uint16_t *levels, double whole,
                                     const float *weight, ptrdiff_t n) {
    const float scale = (float)(1 / whole);
    double sums[FLOAT_STRIDE] = {0};
    for (ptrdiff_t i = 0; i < n; i += LOG_GROUP) {
        float terms[LOG_GROUP];
        EACH_LANE(l, LOG_GROUP)
            terms[l] = weight[i + l] * rough_log((past[i + l] + (float)levels[i + l]) * scale);
        EACH_LANE(l, FLOAT_STRIDE)
            sums[l] += (terms[l] + terms[l + FLOAT_STRIDE]) +
                       (terms[l + 2 * FLOAT_STRIDE] + terms[l + 3 * FLOAT_STRIDE]);
    }
    return lane_sum(sums, FLOAT_STRIDE);
}

/* Accuracy: a line of margins runs over the members, for one row and one rival class. */

static void quantise(const double *values, double origin, double scale, ptrdiff_t n,
                     int16_t *restrict levels) {
    for (ptrdiff_t i = 0; i < n; i++) levels[i] = (int16_t)((values[i] - origin) * scale);
}

/* Turn STRIDE runs of n levels, `pitch` apart, into n groups of STRIDE. */
static void interleave(const int16_t *restrict runs, ptrdiff_t pitch, ptrdiff_t n,
                       int16_t *restrict groups) {
    for (ptrdiff_t i = 0; i < n; i++)
        for (int l = 0; l < STRIDE; l++) groups[i * STRIDE + l] = runs[l * pitch + i];
}

/* From one row's groups, write STRIDE margins to each of its lines, `pitch` apart. A lone
 * column's levels are the second class's margins already. */
static void write_margins(const int16_t *restrict groups, ptrdiff_t n_columns,
                          ptrdiff_t label, ptrdiff_t pitch, int16_t *restrict lines) {
    if (n_columns == 1) {
        const int16_t sign = (int16_t)(2 * label - 1);
        EACH_LANE(l, STRIDE) lines[l] = (int16_t)(groups[l] * sign);
    }
    for (ptrdiff_t r = 0; r < n_columns - 1; r++) {
        const int16_t *own = groups + label * STRIDE;
        const int16_t *rival = groups + (r + (r >= label)) * STRIDE;
        EACH_LANE(l, STRIDE) lines[r * pitch + l] = (int16_t)(own[l] - rival[l]);
    }
}

static void margin_range(const int16_t *margins, ptrdiff_t n, int16_t *least, int16_t *most) {
    int16_t low = INT16_MAX, high = INT16_MIN;
    for (ptrdiff_t j = 0; j < n; j++) {
        low = margins[j] < low ? margins[j] : low;
        high = margins[j] > high ? margins[j] : high;
    }
    *least = low;
    *most = high;
}

/* Credit `weight` to each member whose margin over every listed rival is the needed one
 * or more. `margins` has a line of `n` per rival, and `n` is a multiple of STRIDE. */
static void credit_row(const int16_t *margins, const int32_t *rivals, const int16_t *needed,
                       ptrdiff_t n_rivals, int32_t weight, ptrdiff_t n,
                       int16_t *restrict passes, int32_t *restrict credit) {
    for (ptrdiff_t j = 0; j < n; j += STRIDE) EACH_LANE(l, STRIDE) passes[j + l] = -1;
    for (ptrdiff_t r = 0; r < n_rivals; r++) {
        const int16_t *margin = margins + rivals[r] * n, need = needed[r];
        for (ptrdiff_t j = 0; j < n; j += STRIDE) EACH_LANE(l, STRIDE)
            passes[j + l] = margin[j + l] < need ? 0 : passes[j + l];
    }
    for (ptrdiff_t j = 0; j < n; j += STRIDE) EACH_LANE(l, STRIDE)
        credit[j + l] += passes[j + l] & weight;
}

/* ROC AUC: a histogram of FOLDS * width bins. Bin b is kept at line b % FOLDS, column
 * b / FOLDS, which turns most of its running sum into additions of whole lines. */

static void find_cells(const float *past, const uint16_t *levels, float step,
                       int32_t width, ptrdiff_t n, int32_t *restrict cells) {
    const float last = (float)(FOLDS * width - 1);
    for (ptrdiff_t i = 0; i < n; i++) {
        float position = past[i] + levels[i] * step;
        position = position > 0 ? position : 0;
        uint32_t bin = (uint32_t)(int32_t)(position < last ? position : last);
        cells[i] = (int32_t)(bin % FOLDS * (uint32_t)width + bin / FOLDS);
    }
}

/* Replace each bin by the sum of the bins up to it. `carry` holds `width` values. */
static void accumulate_bins(uint32_t *restrict bins, ptrdiff_t width,
                            uint32_t *restrict carry) {
    for (ptrdiff_t c = 0; c < width; c++) {
        uint32_t column = 0;
        for (int line = 0; line < FOLDS; line++) column += bins[line * width + c];
        carry[c] = column;
    }
    uint32_t before = 0;
    for (ptrdiff_t c = 0; c < width; c++) {
        uint32_t column = carry[c];
        carry[c] = before;
        before += column;
    }
    for (int line = 0; line < FOLDS; line++)
        for (ptrdiff_t c = 0; c < width; c++)
            bins[line * width + c] = carry[c] += bins[line * width + c];
}

const SelectionKernels KERNELS = {
    .widen = widen,
    .absolute_sum = absolute_sum,
    .squared_sum = squared_sum,
    .add_dot_products = add_dot_products,
    .weighted_log_sum = weighted_log_sum,
    .log_sum = log_sum,
    .round_up_levels = round_up_levels,
    .rough_log_sum = rough_log_sum,
    .rough_weighted_log_sum = rough_weighted_log_sum,
    .quantise = quantise,
    .interleave = interleave,
    .write_margins = write_margins,
    .margin_range = margin_range,
    .credit_row = credit_row,
    .find_cells = find_cells,
    .accumulate_bins = accumulate_bins,
};

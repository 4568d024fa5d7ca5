/* The metrics' vector loops, one set for each instruction set; loops/loops.h describes them. */
#ifndef SKGROVE_ENSEMBLE_KERNELS_H
#define SKGROVE_ENSEMBLE_KERNELS_H

#include <stddef.h>
#include <stdint.h>

#include "runtime/platform.h"

enum {
    LANES = 4,
    STRIDE = 4 * LANES, /* four vectors at a time hide the latency of one */
    GRAM_BATCH = 8,
    FOLDS = 16,
    LEVEL_OF_ONE = 65000, /* leaves room for a probability that was rounded above 1 */
    LOG_GROUP = 128       /* the rough sums of logarithms take a multiple of this many rows */
};

typedef struct {
    void (*widen)(const float *values, ptrdiff_t n, double *out);
    double (*absolute_sum)(const double *past, const double *values, const double *target,
                           const double *weight, ptrdiff_t n);
    double (*squared_sum)(const double *past, const double *values, const double *target,
                          const double *weight, ptrdiff_t n);
    void (*add_dot_products)(const double *values, const double *target, const double *others,
                             ptrdiff_t pitch, ptrdiff_t n, const char *upcoming,
                             ptrdiff_t item_size, double *out);
    double (*weighted_log_sum)(const double *past, const double *values, double size,
                               const double *weight, ptrdiff_t n);
    double (*log_sum)(const double *past, const double *values, double size, ptrdiff_t n);
    void (*round_up_levels)(const double *values, const double *flipped, ptrdiff_t n,
                            uint16_t *levels);
    double (*rough_log_sum)(const float *past, const uint16_t *levels, double whole, ptrdiff_t n);
    double (*rough_weighted_log_sum)(const float *past, const uint16_t *levels, double whole,
                                     const float *weight, ptrdiff_t n);
    void (*quantise)(const double *values, double origin, double scale, ptrdiff_t n,
                     int16_t *levels);
    void (*interleave)(const int16_t *runs, ptrdiff_t pitch, ptrdiff_t n, int16_t *groups);
    void (*write_margins)(const int16_t *groups, ptrdiff_t n_columns, ptrdiff_t label,
                          ptrdiff_t pitch, int16_t *lines);
    void (*margin_range)(const int16_t *margins, ptrdiff_t n, int16_t *least, int16_t *most);
    void (*credit_row)(const int16_t *margins, const int32_t *rivals, const int16_t *needed,
                       ptrdiff_t n_rivals, int32_t weight, ptrdiff_t n, int16_t *passes,
                       int32_t *credit);
    void (*find_cells)(const float *past, const uint16_t *levels, float step, int32_t width,
                       ptrdiff_t n, int32_t *cells);
    void (*accumulate_bins)(uint32_t *bins, ptrdiff_t width, uint32_t *carry);
} SelectionKernels;

extern const SelectionKernels portable_selection, avx2_selection, neon_selection;

/* The set to use when the solver's is, or is not, the portable one. The AVX2 set also serves
 * AVX-512, as the loops have four lanes. */
static inline const SelectionKernels *selection_kernels(int is_portable) {
#if defined(SKGROVE_X86)
    if (!is_portable) return &avx2_selection;
#elif defined(SKGROVE_ARM)
    if (!is_portable) return &neon_selection;
#endif
    return &portable_selection;
}

#endif

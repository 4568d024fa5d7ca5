/* The kernel for the pinball loss; see kernels.h. */

/* The loss about the best prediction is a sum over the gaps between neighbouring targets:
 * each is crossed by the rows below it or by those above it, whichever costs less. So no
 * lane has to find its quantile. */
static void pinball(const Points *points, const int32_t *rows, ptrdiff_t n_rows,
                    double quantile, const uint32_t *goes_left, ptrdiff_t stride,
                    double errors[2][LANES]) {
    const double *targets = points->coordinates, *weights = points->weights;
    const double rest = 1 - quantile;
    ALIGNED double left[LANES] = {0}, below[LANES] = {0}, sums[2][LANES] = {{0}};
    ALIGNED int16_t set[LANES];
    double all = 0, all_below = 0;
    for (ptrdiff_t r = 0; r < n_rows; r++) {
        const double weight = weights[rows[r]];
        expand(goes_left[rows[r] * stride], set);
        EACH_LANE left[lane] -= weight * set[lane];
        all += weight;
    }
    for (ptrdiff_t r = 0; r + 1 < n_rows; r++) {
        const double weight = weights[rows[r]], gap = targets[rows[r + 1]] - targets[rows[r]];
        expand(goes_left[rows[r] * stride], set);
        EACH_LANE below[lane] -= weight * set[lane];
        all_below += weight;
        if (gap == 0) continue;
        const double all_above = all - all_below;
        EACH_LANE {
            const double above = left[lane] - below[lane];
            const double right_below = all_below - below[lane], right_above = all_above - above;
            sums[0][lane] += gap * MIN(rest * below[lane], quantile * above);
            sums[1][lane] += gap * MIN(rest * right_below, quantile * right_above);
        }
    }
    memcpy(errors, sums, sizeof sums);
}

/* The kernel that finds the best stumps from cells of type Cell; see kernels.h.
 *
 * A cell is the quadrant left of both splits; the other three follow from the margins:
 *
 *                  inner left   inner right
 *     outer left       a             b
 *     outer right      c             d
 *
 * `whole` and `counted` are constants at each call, so their tests compile away.
 */

#define CELL(at) (Cell)(whole ? whole[at] - cells[at] : cells[at])
#define INNER(j, channel) inner[(j) / LANES * stride + (channel) * LANES + (j) % LANES]
#define QUADRANTS(j, channel)                                      \
    const Cell a = CELL((j) * stride + (channel) * LANES + lane);  \
    const Cell b = outer[(channel) * LANES + lane] - a;            \
    const Cell c = INNER(j, channel) - a;                          \
    const Cell d = (Cell)(total[(channel) * LANES + lane] - outer[(channel) * LANES + lane]) - c
#define UNPACK                                                                    \
    const Cell *restrict cells = strip->cells, *restrict outer = strip->outer;    \
    const Cell *restrict inner = strip->inner, *restrict total = strip->total;    \
    const size_t stride = (size_t)layout->n_channels * LANES, n_inner = strip->n_inner

/* Two classes: a leaf is right on (weight + |difference|) / 2, so the best stump is the
 * inner split with the highest or the lowest difference. */
INLINE void TYPED(signed_gains)(const Strip *strip, const Cell *restrict whole, Gains *gains) {
    const Cell *restrict cells = strip->cells, *restrict inner = strip->inner;
    const Cell *outer = strip->outer, *total = strip->total;
    ALIGNED Cell high_a[LANES] = {0}, low_a[LANES] = {0};
    ALIGNED Cell high_c[LANES] = {0}, low_c[LANES] = {0};
    for (ptrdiff_t j = 0; j < strip->n_inner; j++) EACH_LANE {
        const Cell a = CELL(j * LANES + lane), c = inner[j] - a;
        high_a[lane] = MAX(high_a[lane], a);
        low_a[lane] = MIN(low_a[lane], a);
        high_c[lane] = MAX(high_c[lane], c);
        low_c[lane] = MIN(low_c[lane], c);
    }
    EACH_LANE {
        const double left = outer[lane], right = (double)total[lane] - left;
        const double on_left = MAX(high_a[lane] - MAX(left, 0), MIN(left, 0) - low_a[lane]);
        const double on_right = MAX(high_c[lane] - MAX(right, 0), MIN(right, 0) - low_c[lane]);
        gains->stump[0][lane] = MAX(gains->stump[0][lane], on_left);
        gains->stump[1][lane] = MAX(gains->stump[1][lane], on_right);
        gains->merit[0][lane] = 0.5 * fabs(left);
        gains->merit[1][lane] = 0.5 * fabs(right);
        gains->root[lane] = 0.5 * (fabs(left) + fabs(right) - fabs(left + right));
    }
}

INLINE void TYPED(class_gains)(const Layout *layout, const Strip *strip,
                               const Cell *restrict whole, int counted, Gains *gains) {
    UNPACK;
    const size_t n_classes = layout->n_channels - (layout->counts_rows != 0);
    const Cell min_sup = (Cell)layout->min_sup;
    ALIGNED Cell leaf[3][LANES] = {{0}}, best[2][LANES] = {{0}};
    for (size_t k = 0; k < n_classes; k++) EACH_LANE {
        const Cell all = total[k * LANES + lane], left = outer[k * LANES + lane];
        const Cell right = all - left;
        leaf[0][lane] = MAX(leaf[0][lane], left);
        leaf[1][lane] = MAX(leaf[1][lane], right);
        leaf[2][lane] = MAX(leaf[2][lane], all);
    }
    for (size_t j = 0; j < n_inner; j++) {
        ALIGNED Cell most[4][LANES] = {{0}};
        for (size_t k = 0; k < n_classes; k++) EACH_LANE {
            QUADRANTS(j, k);
            most[0][lane] = MAX(most[0][lane], a);
            most[1][lane] = MAX(most[1][lane], b);
            most[2][lane] = MAX(most[2][lane], c);
            most[3][lane] = MAX(most[3][lane], d);
        }
        EACH_LANE {
            Cell left = most[0][lane] + most[1][lane], right = most[2][lane] + most[3][lane];
            if (counted) {
                QUADRANTS(j, n_classes);
                left = MIN(a, b) >= min_sup ? left : 0;
                right = MIN(c, d) >= min_sup ? right : 0;
            }
            best[0][lane] = MAX(best[0][lane], left);
            best[1][lane] = MAX(best[1][lane], right);
        }
    }
    for (int side = 0; side < 2; side++) EACH_LANE {
        const double gain = (double)best[side][lane] - leaf[side][lane];
        gains->stump[side][lane] = MAX(gains->stump[side][lane], gain);
        gains->merit[side][lane] = leaf[side][lane];
    }
    EACH_LANE gains->root[lane] = (double)leaf[0][lane] + leaf[1][lane] - leaf[2][lane];
}

#if IS_FLOAT
/* A split removes (Sa Wb - Sb Wa)^2 / (Wa Wb W) of squared error. This form loses nothing
 * to cancellation, and is the same for a split and its complement. TINY makes it 0, not
 * NaN, on an empty side. */
#define TINY 1e-300
INLINE void TYPED(squared_gains)(const Layout *layout, const Strip *strip,
                                 const Cell *restrict whole, int counted, Gains *gains) {
    UNPACK;
    const size_t n_sums = layout->n_channels - (layout->counts_rows != 0);
    const Cell min_sup = layout->min_sup;
    ALIGNED Cell best[2][LANES] = {{0}};
    for (size_t j = 0; j < n_inner; j++) {
        ALIGNED Cell weight[4][LANES], spread[2][LANES];
        EACH_LANE {
            QUADRANTS(j, 0);
            weight[0][lane] = a, weight[1][lane] = b, weight[2][lane] = c, weight[3][lane] = d;
            spread[0][lane] = spread[1][lane] = 0;
        }
        for (size_t k = 1; k < n_sums; k++) EACH_LANE {
            QUADRANTS(j, k);
            const Cell left = a * weight[1][lane] - b * weight[0][lane];
            const Cell right = c * weight[3][lane] - d * weight[2][lane];
            spread[0][lane] += left * left;
            spread[1][lane] += right * right;
        }
        EACH_LANE {
            Cell left = spread[0][lane] / (weight[0][lane] * weight[1][lane] + TINY);
            Cell right = spread[1][lane] / (weight[2][lane] * weight[3][lane] + TINY);
            if (counted) {
                QUADRANTS(j, n_sums);
                left = MIN(a, b) >= min_sup ? left : 0;
                right = MIN(c, d) >= min_sup ? right : 0;
            }
            best[0][lane] = MAX(best[0][lane], left);
            best[1][lane] = MAX(best[1][lane], right);
        }
    }
    ALIGNED Cell squares[3][LANES] = {{0}};
    for (size_t k = 1; k < n_sums; k++) EACH_LANE {
        const Cell left = outer[k * LANES + lane], right = total[k * LANES + lane] - left;
        const Cell cross = left * (total[lane] - outer[lane]) - right * outer[lane];
        squares[0][lane] += left * left;
        squares[1][lane] += right * right;
        squares[2][lane] += cross * cross;
    }
    EACH_LANE {
        const Cell left = outer[lane], right = total[lane] - left;
        const Cell on_left = best[0][lane] / (left + TINY);
        const Cell on_right = best[1][lane] / (right + TINY);
        gains->stump[0][lane] = MAX(gains->stump[0][lane], on_left);
        gains->stump[1][lane] = MAX(gains->stump[1][lane], on_right);
        gains->merit[0][lane] = squares[0][lane] / (left + TINY);
        gains->merit[1][lane] = squares[1][lane] / (right + TINY);
        gains->root[lane] = squares[2][lane] / (left * right + TINY) / total[lane];
    }
}
#undef TINY
#endif

INLINE void TYPED(gains_by_formula)(const Layout *layout, const Strip *strip,
                                    const Cell *whole, int counted, Gains *gains) {
#if IS_FLOAT
    if (layout->formula == SQUARED) TYPED(squared_gains)(layout, strip, whole, counted, gains);
#endif
    if (layout->formula == CLASSES) TYPED(class_gains)(layout, strip, whole, counted, gains);
    if (layout->formula == SIGNED && !counted) TYPED(signed_gains)(strip, whole, gains);
}

static void TYPED(find_gains)(const Layout *layout, const Strip *strip, Gains *gains) {
    const Cell *whole = strip->whole;
    if (layout->min_sup == 1) {
        if (whole) TYPED(gains_by_formula)(layout, strip, whole, 0, gains);
        else TYPED(gains_by_formula)(layout, strip, NULL, 0, gains);
        return;
    }
    if (whole) TYPED(gains_by_formula)(layout, strip, whole, 1, gains);
    else TYPED(gains_by_formula)(layout, strip, NULL, 1, gains);
    const ptrdiff_t counts = (ptrdiff_t)(layout->n_channels - 1) * LANES;
    const Cell *outer = (const Cell *)strip->outer + counts;
    const Cell *total = (const Cell *)strip->total + counts;
    const double min_sup = layout->min_sup;
    EACH_LANE {
        const double left = outer[lane], right = total[lane] - left;
        gains->root[lane] = MIN(left, right) >= min_sup ? gains->root[lane] : -INFINITY;
    }
}

#undef CELL
#undef INNER
#undef QUADRANTS
#undef UNPACK

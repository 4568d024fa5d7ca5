/* The kernels that find the best stumps from cells of type Cell; see kernels.h.
 *
 * A cell is the quadrant left of both splits; the other three follow from the margins:
 *
 *                  inner left   inner right
 *     outer left       a             b
 *     outer right      c             d
 *
 * Where `whole` and `limited` are arguments they are constants, so their tests compile away.
 */

#define CELL(at) (Cell)(whole ? whole[at] - cells[at] : cells[at])
#define INNER(j, channel) inner[(j) / LANES * stride + (channel) * LANES + (j) % LANES]
#define QUADRANTS_FROM(corner, j, channel)                         \
    const Cell a = corner;                                         \
    const Cell b = outer[(channel) * LANES + lane] - a;            \
    const Cell c = INNER(j, channel) - a;                          \
    const Cell d = (Cell)(total[(channel) * LANES + lane] - outer[(channel) * LANES + lane]) - c
#define QUADRANTS(j, channel) \
    QUADRANTS_FROM(CELL((j) * stride + (channel) * LANES + lane), j, channel)
#define UNPACK                                                                    \
    const Cell *restrict cells = strip->cells, *restrict outer = strip->outer;    \
    const Cell *restrict inner = strip->inner, *restrict total = strip->total;    \
    const size_t stride = (size_t)layout->n_channels * LANES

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
        gains->score[0][lane] = 0.5 * fabs(left);
        gains->score[1][lane] = 0.5 * fabs(right);
        gains->root[lane] = 0.5 * (fabs(left) + fabs(right) - fabs(left + right));
    }
}

/* out[quadrant][lane] = the sum of n channels, for inner split j. */
INLINE void TYPED(sum_quadrants)(const Layout *layout, const Strip *strip, size_t j,
                                 size_t first, size_t n, Cell out[4][LANES]) {
    UNPACK;
    const Cell *restrict whole = strip->whole;
    for (int q = 0; q < 4; q++) EACH_LANE out[q][lane] = 0;
    for (size_t k = first; k < first + n; k++) {
        const size_t at = j * stride + k * LANES;
        ALIGNED Cell corner[LANES];
        if (whole) EACH_LANE corner[lane] = whole[at + lane] - cells[at + lane];
        else EACH_LANE corner[lane] = cells[at + lane];
        EACH_LANE {
            QUADRANTS_FROM(corner[lane], j, k);
            out[0][lane] += a, out[1][lane] += b, out[2][lane] += c, out[3][lane] += d;
        }
    }
}

/* out[side][lane] = 1 if inner split j leaves that side's two leaves large enough, else 0. */
INLINE void TYPED(find_allowed)(const Layout *layout, const Strip *strip, size_t j,
                                Cell weight[4][LANES], Cell out[2][LANES]) {
    const Cell min_weight = (Cell)layout->min_weight, min_sup = (Cell)layout->min_sup;
    for (int side = 0; side < 2; side++) EACH_LANE
        out[side][lane] = MIN(weight[2 * side][lane], weight[2 * side + 1][lane]) >= min_weight;
    if (layout->min_sup == 1) return;
    ALIGNED Cell rows[4][LANES];
    TYPED(sum_quadrants)(layout, strip, j, layout->n_channels - 1, 1, rows);
    for (int side = 0; side < 2; side++) EACH_LANE {
        const Cell fewest = MIN(rows[2 * side][lane], rows[2 * side + 1][lane]);
        out[side][lane] = fewest >= min_sup ? out[side][lane] : 0;
    }
}

/* The LARGEST kernels raise best[0][side] among the allowed stumps, and best[1] among all. */
INLINE void TYPED(largest_stumps)(const Layout *layout, const Strip *strip,
                                  const Cell *restrict whole, int limited,
                                  Cell best[2][2][LANES]) {
    UNPACK;
    const size_t first = layout->first_value, end = first + layout->n_values;
    for (size_t j = 0; j < (size_t)strip->n_inner; j++) {
        ALIGNED Cell most[4][LANES] = {{0}}, weight[4][LANES], allowed[2][LANES];
        for (size_t k = first; k < end; k++) EACH_LANE {
            QUADRANTS(j, k);
            most[0][lane] = MAX(most[0][lane], a);
            most[1][lane] = MAX(most[1][lane], b);
            most[2][lane] = MAX(most[2][lane], c);
            most[3][lane] = MAX(most[3][lane], d);
        }
        if (limited) {
            TYPED(sum_quadrants)(layout, strip, j, 0, layout->n_weights, weight);
            TYPED(find_allowed)(layout, strip, j, weight, allowed);
        }
        UNROLL for (int side = 0; side < 2; side++) EACH_LANE {
            const Cell score = most[2 * side][lane] + most[2 * side + 1][lane];
            const Cell counted = limited ? (Cell)(score * allowed[side][lane]) : score;
            best[0][side][lane] = MAX(best[0][side][lane], counted);
            if (limited) best[1][side][lane] = MAX(best[1][side][lane], score);
        }
    }
}

/* The same for two classes and a least weight, the usual case of min_sup. */
INLINE void TYPED(larger_stumps)(const Layout *layout, const Strip *strip,
                                 const Cell *restrict whole, Cell best[2][2][LANES]) {
    UNPACK;
    const Cell min_weight = (Cell)layout->min_weight;
    for (size_t j = 0; j < (size_t)strip->n_inner; j++) EACH_LANE {
        QUADRANTS(j, 0);
        const Cell e = CELL(j * stride + LANES + lane), f = outer[LANES + lane] - e;
        const Cell g = INNER(j, 1) - e, h = (Cell)(total[LANES + lane] - outer[LANES + lane]) - g;
        const Cell left = MAX(a, e) + MAX(b, f), right = MAX(c, g) + MAX(d, h);
        const Cell on_left = MIN((Cell)(a + e), (Cell)(b + f)) >= min_weight ? left : 0;
        const Cell on_right = MIN((Cell)(c + g), (Cell)(d + h)) >= min_weight ? right : 0;
        best[0][0][lane] = MAX(best[0][0][lane], on_left);
        best[0][1][lane] = MAX(best[0][1][lane], on_right);
        best[1][0][lane] = MAX(best[1][0][lane], left);
        best[1][1][lane] = MAX(best[1][1][lane], right);
    }
}

static void TYPED(largest_gains)(const Layout *layout, const Strip *strip, int limited,
                                 Gains *gains, Gains *relaxed) {
    const Cell *outer = strip->outer, *total = strip->total, *whole = strip->whole;
    ALIGNED Cell leaf[3][LANES] = {{0}}, best[2][2][LANES] = {{{0}}};
    if (!limited) {
        if (whole) TYPED(largest_stumps)(layout, strip, whole, 0, best);
        else TYPED(largest_stumps)(layout, strip, NULL, 0, best);
    } else if (layout->n_channels == 2 && layout->n_weights == 2) {
        if (whole) TYPED(larger_stumps)(layout, strip, whole, best);
        else TYPED(larger_stumps)(layout, strip, NULL, best);
    } else {
        if (whole) TYPED(largest_stumps)(layout, strip, whole, 1, best);
        else TYPED(largest_stumps)(layout, strip, NULL, 1, best);
    }
    for (ptrdiff_t k = layout->first_value; k < layout->first_value + layout->n_values; k++)
        EACH_LANE {
            const Cell all = total[k * LANES + lane], left = outer[k * LANES + lane];
            const Cell right = all - left;
            leaf[0][lane] = MAX(leaf[0][lane], left);
            leaf[1][lane] = MAX(leaf[1][lane], right);
            leaf[2][lane] = MAX(leaf[2][lane], all);
        }
    for (int kind = 0; kind < (relaxed ? 2 : 1); kind++) {
        Gains *out = kind ? relaxed : gains;
        for (int side = 0; side < 2; side++) EACH_LANE {
            const double gain = (double)best[kind][side][lane] - leaf[side][lane];
            out->stump[side][lane] = MAX(out->stump[side][lane], gain);
            out->score[side][lane] = leaf[side][lane];
        }
        EACH_LANE out->root[lane] = (double)leaf[0][lane] + leaf[1][lane] - leaf[2][lane];
    }
}

/* The SQUARED kernels set best[side] to the most that a stump removes; see stump_gain. */
static void TYPED(squared_stumps)(const Layout *layout, const Strip *strip,
                                  double best[2][LANES]) {
    const size_t first = layout->first_value, end = first + layout->n_values;
    const int limited = layout->min_sup > 1 || layout->min_weight > 0;
    const Cell *outer = strip->outer, *total = strip->total;
    ALIGNED double sides[2][LANES] = {{0}};
    for (int side = 0; side < 2; side++) EACH_LANE best[side][lane] = 0;
    for (size_t j = 0; j < (size_t)strip->n_inner; j++) {
        ALIGNED Cell weight[4][LANES], value[4][LANES], allowed[2][LANES];
        ALIGNED double spread[2][LANES] = {{0}};
        TYPED(sum_quadrants)(layout, strip, j, 0, layout->n_weights, weight);
        for (size_t k = first; k < end; k++) {
            TYPED(sum_quadrants)(layout, strip, j, k, 1, value);
            UNROLL for (int side = 0; side < 2; side++) EACH_LANE {
                const double cross = (double)value[2 * side][lane] * weight[2 * side + 1][lane] -
                                     (double)value[2 * side + 1][lane] * weight[2 * side][lane];
                spread[side][lane] += cross * cross;
            }
        }
        if (limited) {
            TYPED(find_allowed)(layout, strip, j, weight, allowed);
            for (int side = 0; side < 2; side++) EACH_LANE spread[side][lane] *= allowed[side][lane];
        }
        UNROLL for (int side = 0; side < 2; side++) EACH_LANE {
            const double product = (double)weight[2 * side][lane] * weight[2 * side + 1][lane];
            const double gain = spread[side][lane] / (product + TINY);
            best[side][lane] = MAX(best[side][lane], gain);
        }
    }
    for (ptrdiff_t k = 0; k < layout->n_weights; k++) EACH_LANE {
        sides[0][lane] += outer[k * LANES + lane];
        sides[1][lane] += total[k * LANES + lane] - outer[k * LANES + lane];
    }
    for (int side = 0; side < 2; side++) EACH_LANE best[side][lane] /= sides[side][lane] + TINY;
}

/* The same for two channels, a weight and a value or two classes, and n lanes from `first`. */
INLINE void TYPED(squared_pair_stumps)(const Layout *layout, const Strip *strip,
                                       const Cell *restrict whole, size_t first, size_t n,
                                       double best[2][LANES]) {
    UNPACK;
    const Cell is_classes = layout->n_weights == 2;
    const double min_weight = layout->min_weight;
    ALIGNED double weight[2][LANES], value[2][LANES], most[2][LANES];
    for (size_t k = 0; k < n; k++) {
        const size_t lane = first + k;
        value[0][k] = outer[LANES + lane], value[1][k] = total[LANES + lane] - value[0][k];
        weight[0][k] = outer[lane] + is_classes * value[0][k];
        weight[1][k] = (total[lane] - outer[lane]) + is_classes * value[1][k];
        most[0][k] = most[1][k] = 0;
    }
    for (size_t j = 0; j < (size_t)strip->n_inner; j++) {
        const double inner_value = INNER(j, 1);
        const double inner_weight = INNER(j, 0) + is_classes * inner_value;
        SIMD for (size_t k = 0; k < n; k++) {
            const Cell second = CELL(j * stride + LANES + first + k);
            const double v = second, w = (Cell)(CELL(j * stride + first + k) + is_classes * second);
            const double left = stump_gain(v, w, value[0][k], weight[0][k], min_weight);
            const double right = stump_gain(inner_value - v, inner_weight - w, value[1][k],
                                            weight[1][k], min_weight);
            most[0][k] = MAX(most[0][k], left), most[1][k] = MAX(most[1][k], right);
        }
    }
    for (int side = 0; side < 2; side++)
        for (size_t k = 0; k < n; k++)
            best[side][first + k] = layout->n_values * most[side][k] / (weight[side][k] + TINY);
}

static void TYPED(settle_stumps)(const Layout *layout, const Strip *strip, int lane,
                                 double best[2][LANES]) {
    TYPED(squared_pair_stumps)(layout, strip, strip->whole, lane, 1, best);
}

/* Upper bounds on the same, in float32, where the weights are exact. A stump's gain is
 * W e^2 / (w (W - w)), where e is a leaf's value less its share of the side's. Rounding moves
 * e by `error` at most, and its factor is at most 2. */
INLINE void TYPED(bound_pair_stumps)(const Layout *layout, const Strip *strip,
                                     const Cell *restrict whole, double best[2][LANES]) {
    UNPACK;
    const Cell is_classes = layout->n_weights == 2;
    const float least = (float)MAX(ceil(layout->min_weight), 1);
    ALIGNED float all[2][LANES], mean[2][LANES], most[2][LANES];
    EACH_LANE {
        const Cell left = outer[LANES + lane], right = total[LANES + lane] - left;
        all[0][lane] = (float)(outer[lane] + is_classes * left);
        all[1][lane] = (float)(total[lane] - outer[lane] + is_classes * right);
        mean[0][lane] = (float)left / MAX(all[0][lane], 1);
        mean[1][lane] = (float)right / MAX(all[1][lane], 1);
        most[0][lane] = most[1][lane] = 0;
    }
    for (size_t j = 0; j < (size_t)strip->n_inner; j++) {
        const float inner_value = (float)INNER(j, 1);
        const float inner_weight = (float)(INNER(j, 0) + is_classes * INNER(j, 1));
        ALIGNED float corner[2][LANES];
        EACH_LANE {
            const Cell second = CELL(j * stride + LANES + lane), own = CELL(j * stride + lane);
            corner[0][lane] = (float)(IS_FLOAT ? own : (Cell)(own + is_classes * second));
            corner[1][lane] = (float)second;
        }
        if (IS_FLOAT && is_classes) EACH_LANE corner[0][lane] += corner[1][lane];
        UNROLL for (int side = 0; side < 2; side++) EACH_LANE {
            const float w = side ? inner_weight - corner[0][lane] : corner[0][lane];
            const float v = side ? inner_value - corner[1][lane] : corner[1][lane];
            const float other_w = all[side][lane] - w, excess = v - mean[side][lane] * w;
            const float ratio = excess * excess / (w * other_w);
            const float counted = MIN(w, other_w) >= least ? ratio : 0;
            most[side][lane] = MAX(most[side][lane], counted);
        }
    }
    const float rounding = 1.0f / (1 << 24);
    const float error = 16 * rounding * (float)layout->largest_value + 1e-15f;
    for (int side = 0; side < 2; side++) EACH_LANE {
        const float root = sqrtf(most[side][lane] * all[side][lane]) + 2 * error;
        best[side][lane] = layout->n_values * (root * root * (1 + 32 * rounding));
    }
}

/* Sets root and score, and raises stump to `best`. */
static void TYPED(finish_squared)(const Layout *layout, const Strip *strip,
                                  double best[2][LANES], Gains *gains) {
    const Cell *outer = strip->outer, *total = strip->total;
    ALIGNED double weight[2][LANES] = {{0}}, squares[3][LANES] = {{0}};
    for (ptrdiff_t k = 0; k < layout->n_weights; k++) EACH_LANE {
        weight[0][lane] += outer[k * LANES + lane];
        weight[1][lane] += total[k * LANES + lane] - outer[k * LANES + lane];
    }
    for (ptrdiff_t k = layout->first_value; k < layout->first_value + layout->n_values; k++)
        EACH_LANE {
            const double left = outer[k * LANES + lane], right = total[k * LANES + lane] - left;
            const double cross = left * weight[1][lane] - right * weight[0][lane];
            squares[0][lane] += left * left;
            squares[1][lane] += right * right;
            squares[2][lane] += cross * cross;
        }
    for (int side = 0; side < 2; side++) EACH_LANE {
        gains->stump[side][lane] = MAX(gains->stump[side][lane], best[side][lane]);
        gains->score[side][lane] = squares[side][lane] / (weight[side][lane] + TINY);
    }
    EACH_LANE {
        const double left = weight[0][lane], right = weight[1][lane];
        gains->root[lane] = squares[2][lane] / (left * right + TINY) / (left + right);
    }
}

static void TYPED(squared_gains)(const Layout *layout, const Strip *strip, Gains *gains) {
    ALIGNED double best[2][LANES];
    if (layout->first_value + layout->n_values != 2 || layout->min_sup > 1)
        TYPED(squared_stumps)(layout, strip, best);
    else if (strip->whole)
        TYPED(squared_pair_stumps)(layout, strip, strip->whole, 0, LANES, best);
    else
        TYPED(squared_pair_stumps)(layout, strip, NULL, 0, LANES, best);
    TYPED(finish_squared)(layout, strip, best, gains);
}

/* Rule out the outer splits that leave too little of n channels on a side. */
static void TYPED(forbid_small_sides)(const Strip *strip, ptrdiff_t first, ptrdiff_t n,
                                      double least, Gains *gains) {
    const Cell *outer = strip->outer, *total = strip->total;
    ALIGNED double left[LANES] = {0}, all[LANES] = {0};
    for (ptrdiff_t k = first; k < first + n; k++) EACH_LANE {
        left[lane] += outer[k * LANES + lane];
        all[lane] += total[k * LANES + lane];
    }
    EACH_LANE {
        const double smaller = MIN(left[lane], all[lane] - left[lane]);
        gains->root[lane] = smaller >= least ? gains->root[lane] : -INFINITY;
    }
}

static void TYPED(find_gains)(const Layout *layout, const Strip *strip, Gains *gains,
                              Gains *relaxed) {
    const int limited = layout->min_sup > 1 || layout->min_weight > 0;
    if (layout->formula == SIGNED) {
        if (strip->whole) TYPED(signed_gains)(strip, strip->whole, gains);
        else TYPED(signed_gains)(strip, NULL, gains);
    } else if (layout->formula == LARGEST) {
        TYPED(largest_gains)(layout, strip, limited, gains, relaxed);
    } else {
        Layout any_size = *layout;
        any_size.min_sup = 1, any_size.min_weight = 0;
        TYPED(squared_gains)(layout, strip, gains);
        if (relaxed) TYPED(squared_gains)(&any_size, strip, relaxed);
    }
    if (layout->min_weight > 0)
        TYPED(forbid_small_sides)(strip, 0, layout->n_weights, layout->min_weight, gains);
    if (layout->min_sup > 1)
        TYPED(forbid_small_sides)(strip, layout->n_channels - 1, 1, layout->min_sup, gains);
}

static void TYPED(bound_gains)(const Layout *layout, const Strip *strip, Gains *gains) {
    ALIGNED double best[2][LANES];
    if (strip->whole) TYPED(bound_pair_stumps)(layout, strip, strip->whole, best);
    else TYPED(bound_pair_stumps)(layout, strip, NULL, best);
    TYPED(finish_squared)(layout, strip, best, gains);
    if (layout->min_weight > 0)
        TYPED(forbid_small_sides)(strip, 0, layout->n_weights, layout->min_weight, gains);
}

/* The same as what follows, for a weight and one value, and leaves of any size. */
INLINE void TYPED(estimate_pair_scores)(const Layout *layout, const Strip *strip,
                                        const Cell *restrict whole, float *restrict each,
                                        float (*restrict most)[LANES]) {
    UNPACK;
    for (size_t j = 0; j < (size_t)strip->n_inner; j++, each += 2 * LANES) {
        ALIGNED float weight[4][LANES], value[4][LANES];
        UNROLL for (size_t k = 0; k < 2; k++) EACH_LANE {
            float(*out)[LANES] = k ? value : weight;
            QUADRANTS(j, k);
            out[0][lane] = (float)a, out[1][lane] = (float)b;
            out[2][lane] = (float)c, out[3][lane] = (float)d;
        }
        UNROLL for (int side = 0; side < 2; side++) EACH_LANE {
            const float first = value[2 * side][lane], second = value[2 * side + 1][lane];
            const float score = first * rough_log(first / (weight[2 * side][lane] + SLIGHT)) +
                                second * rough_log(second / (weight[2 * side + 1][lane] + SLIGHT));
            each[side * LANES + lane] = score;
        }
        for (int side = 0; layout->needs_value && side < 2; side++) EACH_LANE {
            const float fewest = MIN(value[2 * side][lane], value[2 * side + 1][lane]);
            each[side * LANES + lane] += fewest > 0 ? 0 : -INFINITY;
        }
        for (int side = 0; side < 2; side++)
            EACH_LANE most[side][lane] = MAX(most[side][lane], each[side * LANES + lane]);
    }
}

static void TYPED(estimate_scores)(const Layout *layout, const Strip *strip, float *each,
                                   float most[2][LANES]) {
    const size_t first = layout->first_value, end = first + layout->n_values;
    const int limited = layout->min_sup > 1 || layout->min_weight > 0;
    for (int side = 0; side < 2; side++) EACH_LANE most[side][lane] = -INFINITY;
    if (first == 1 && end == 2 && !limited) {
        if (strip->whole) TYPED(estimate_pair_scores)(layout, strip, strip->whole, each, most);
        else TYPED(estimate_pair_scores)(layout, strip, NULL, each, most);
        return;
    }
    for (size_t j = 0; j < (size_t)strip->n_inner; j++, each += 2 * LANES) {
        ALIGNED Cell weight[4][LANES], value[4][LANES], allowed[2][LANES];
        ALIGNED float per_weight[4][LANES], score[4][LANES] = {{0}};
        TYPED(sum_quadrants)(layout, strip, j, 0, layout->n_weights, weight);
        for (int q = 0; q < 4; q++)
            EACH_LANE per_weight[q][lane] = 1 / ((float)weight[q][lane] + SLIGHT);
        for (size_t k = first; k < end; k++) {
            TYPED(sum_quadrants)(layout, strip, j, k, 1, value);
            for (int q = 0; q < 4; q++) EACH_LANE {
                const float v = (float)value[q][lane];
                score[q][lane] += v * rough_log(v * per_weight[q][lane]);
            }
        }
        for (int side = 0; side < 2; side++) EACH_LANE
            each[side * LANES + lane] = score[2 * side][lane] + score[2 * side + 1][lane];
        if (limited) {
            TYPED(find_allowed)(layout, strip, j, weight, allowed);
            for (int side = 0; side < 2; side++) EACH_LANE
                each[side * LANES + lane] += (float)allowed[side][lane] > 0 ? 0 : -INFINITY;
        }
        for (int side = 0; layout->needs_value && side < 2; side++) EACH_LANE {
            const float least = (float)MIN(value[2 * side][lane], value[2 * side + 1][lane]);
            each[side * LANES + lane] += least > 0 ? 0 : -INFINITY;
        }
        for (int side = 0; side < 2; side++)
            EACH_LANE most[side][lane] = MAX(most[side][lane], each[side * LANES + lane]);
    }
}

#undef CELL
#undef INNER
#undef QUADRANTS_FROM
#undef QUADRANTS
#undef UNPACK

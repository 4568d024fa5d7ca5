/* The kernels that score every pair and triple of splits in float32; see kernels.h.
 *
 * Two splits a and b divide rows into four boxes, numbered 2 * (a's side) + (b's side). A
 * third split, in front, doubles them. The last split always runs along the lanes.
 *
 * A box that is too small scores NaN, and so may an empty one. No maximum takes a NaN. Where
 * `formula` and `n_channels` are arguments they are mostly constants, so their tests compile away.
 */

#define EACH_BOX UNROLL for (int box = 0; box < n_boxes; box++)
#define AT(vectors, index) ((vectors) + (index) * WIDTH)

/* A set of rows, by the sums of its parts that two splits send left. Each is [channel][lane],
 * but `first`, which is one number for each channel, `stride` apart. */
typedef struct {
    const int32_t *both, *first, *second, *not_second;
    ptrdiff_t stride;
    /* For eight boxes, five vectors a channel: one to add to `both`, and then the four boxes
     * of these rows together with the others. */
    const int32_t *record;
} Corner;

INLINE void find_boxes(const Corner *corner, ptrdiff_t channel, int n_boxes, Ints *boxes) {
    boxes[0] = load_ints(AT(corner->both, channel));
    if (n_boxes == 8) boxes[0] = add_ints(boxes[0], load_ints(AT(corner->record, 5 * channel)));
    boxes[1] = subtract_ints(same_ints(corner->first[channel * corner->stride]), boxes[0]);
    boxes[2] = subtract_ints(load_ints(AT(corner->second, channel)), boxes[0]);
    boxes[3] = subtract_ints(load_ints(AT(corner->not_second, channel)), boxes[1]);
    UNROLL for (int box = 4; box < n_boxes; box++)
        boxes[box] = subtract_ints(load_ints(AT(corner->record, 5 * channel + box - 3)), boxes[box - 4]);
}

INLINE void score_boxes(const Scoring *scoring, Formula formula, int n_channels,
                        int is_limited, const Corner *corner, int n_boxes, Floats *scores) {
    const int is_single = formula == SIGNED || (n_channels == 2 && formula != LARGEST);
    const int first = formula == SIGNED ? 0 : is_single ? 1 : scoring->first_value;
    const int end = is_single ? first + 1 : first + scoring->n_values;
    Ints boxes[8];
    Floats weights[8];
    if (formula == LOG_RATIO) {
        find_boxes(corner, 0, n_boxes, boxes);
        EACH_BOX weights[box] = over(same_floats(1), to_floats(boxes[box]));
    }
#define SCORE_VALUE(channel, is_first)                                                      \
    find_boxes(corner, channel, n_boxes, boxes);                                            \
    EACH_BOX {                                                                              \
        const Floats v = to_floats(boxes[box]);                                             \
        const Floats own = formula == SIGNED    ? magnitude(v)                              \
                           : formula == LARGEST ? v                                         \
                           : formula == SQUARED ? times(v, v)                               \
                                                : times(v, rough_logs(times(v, weights[box]))); \
        scores[box] = is_first             ? own                                            \
                      : formula == LARGEST ? larger(own, scores[box])                       \
                                           : plus(own, scores[box]);                        \
    }
    SCORE_VALUE(first, 1)
    for (int channel = first + 1; channel < end; channel++) { SCORE_VALUE(channel, 0) }
#undef SCORE_VALUE
    if (formula == SQUARED) {
        find_boxes(corner, 0, n_boxes, boxes);
        /* An empty leaf of a pair must score 0, as rounding may have emptied it. */
        EACH_BOX weights[box] = to_floats(boxes[box]);
        if (n_boxes == 4) EACH_BOX weights[box] = larger(weights[box], same_floats(1));
        EACH_BOX scores[box] = n_boxes == 8 && is_single ? roughly_over(scores[box], weights[box])
                                                         : over(scores[box], weights[box]);
    }
    if (formula != SIGNED && is_limited) {
        find_boxes(corner, scoring->size_channel, n_boxes, boxes);
        const Ints least = same_ints(scoring->least_size);
        EACH_BOX scores[box] = blank(scores[box], subtract_ints(boxes[box], least));
    }
}

/* out[split][channel] = the sums left of an axis's first n splits, from bins[bin][channel]. */
INLINE void sum_splits(const Axis *axis, ptrdiff_t n, int n_channels, const int32_t *bins,
                       int32_t *out) {
    const int together = n_channels == 2 ? 2 : 1;
    for (int first = 0; first < n_channels; first += together) {
        Ints sums[2] = {same_ints(0), same_ints(0)};
        const uint16_t *step = axis->steps;
        for (int32_t *to = AT(out, first), *end = AT(to, n * n_channels); to < end; step++) {
            const unsigned code = *step;
            const int32_t *bin = AT(bins, (code & STEP_BIN) * n_channels + first);
            if (code & STARTS_CHAIN) sums[0] = sums[1] = same_ints(0);
            UNROLL for (int k = 0; k < together; k++) {
                sums[k] = add_ints(sums[k], load_ints(AT(bin, k)));
                store_ints(AT(to, k), sums[k]);
            }
            if (code & ENDS_SPLIT) to = AT(to, n_channels);
        }
    }
}

/* Rows of one class add to their own channel only; this fills in the weight. */
static void sum_classes(const Scoring *scoring, int32_t *bins, ptrdiff_t n_bins) {
    for (ptrdiff_t bin = 0; bin < n_bins; bin++, bins += scoring->n_channels * WIDTH) {
        Ints weight = same_ints(0);
        for (int k = 1; k <= scoring->n_values; k++) weight = add_ints(weight, load_ints(AT(bins, k)));
        store_ints(bins, weight);
    }
}

/* Fill `second` and `not_second`, given the sums left of the lanes' splits, `stride` apart. */
INLINE void divide_lanes(const int32_t *left, ptrdiff_t stride, const int32_t *all,
                         ptrdiff_t all_stride, int n_channels, Ints in_use, int32_t *out) {
    for (int k = 0; k < n_channels; k++) {
        const Ints own = zero_ints(load_ints(left + k * stride), in_use);
        store_ints(AT(out, k), own);
        store_ints(AT(out, n_channels + k), subtract_ints(same_ints(all[k * all_stride]), own));
    }
}

INLINE void score_pairs_by(const Panel *panel, Formula formula, int n_channels) {
    const Axis *axis = panel->first;
    const ptrdiff_t stride = panel->stride, n_vectors = (panel->n_lanes + WIDTH - 1) / WIDTH;
    int32_t *sides = panel->work;
    for (ptrdiff_t vector = 0; vector < n_vectors; vector++) {
        int32_t *bins = AT(panel->cells, vector * panel->width);
        if (panel->scoring->sums_classes) sum_classes(panel->scoring, bins, axis->n_bins);
        for (int k = 0; k < n_channels; k++) {
            Ints sum = same_ints(0);
            for (int bin = 0; bin < axis->n_bins; bin++)
                sum = add_ints(sum, load_ints(AT(bins, bin * n_channels + k)));
            store_ints(panel->margins + k * stride + panel->first_lane + vector * WIDTH, sum);
        }
    }
    for (ptrdiff_t vector = 0; vector < n_vectors; vector++) {
        const ptrdiff_t lane = panel->first_lane + vector * WIDTH;
        divide_lanes(panel->margins + lane, stride, panel->total, 1, n_channels, same_ints(0), sides);
        int32_t *both = AT(sides, 2 * n_channels);
        sum_splits(axis, axis->n_splits, n_channels, AT(panel->cells, vector * panel->width), both);
        for (ptrdiff_t split = 0; split < axis->n_splits; split++, both = AT(both, n_channels)) {
            const Corner corner = {both, panel->margins + axis->first_split + split, sides,
                                   AT(sides, n_channels), stride, NULL};
            Floats scores[4];
            score_boxes(panel->scoring, formula, n_channels, panel->scoring->least_size > 0, &corner, 4, scores);
            float *out = axis->scores + split * axis->n_planes * axis->stride + (lane - axis->first_split);
            UNROLL for (int box = 0; box < 4; box++)
                store_floats(out + box * axis->stride, larger(scores[box], same_floats(NO_SCORE)));
            for (int k = 0; panel->pairs && k < n_channels; k++)
                store_ints(panel->pairs + (split * n_channels + k) * stride + lane, load_ints(AT(both, k)));
        }
    }
}

/* The stumps of one split of an axis with the splits from `lane` on, in planes `stride` apart. */
INLINE float *stumps_of(const Axis *axis, ptrdiff_t split, ptrdiff_t lane) {
    return axis->scores + (8 * split + 4) * axis->stride + (lane - axis->first_split);
}

INLINE void raise_stumps(const Axis *axis, ptrdiff_t split, ptrdiff_t lane, const Floats *best,
                         Ints in_use) {
    float *out = stumps_of(axis, split, lane);
    const ptrdiff_t stride = axis->stride;
    UNROLL for (int box = 0; box < 4; box++) raise_to(out + box * stride, blank(best[box], in_use));
}

/* The innermost loop: one first split, with n second ones and the lanes. Each two of the three
 * make boxes that the other may split as a stump. A record ends with those of the later two. */
INLINE void score_stumps(const Scoring *scoring, Formula formula, int n_channels, int is_limited,
                         Corner corner, ptrdiff_t n, float *of_earlier, Floats *of_outer) {
    for (const float *end = AT(of_earlier, 4 * n); of_earlier < end; of_earlier = AT(of_earlier, 4)) {
        float *of_later = (float *)AT(corner.record, 5 * n_channels);
        Floats s[8];
        score_boxes(scoring, formula, n_channels, is_limited, &corner, 8, s);
        UNROLL for (int box = 0; box < 4; box++) {
            const int outer = 4 * (box / 2) + box % 2;
            raise_to(AT(of_earlier, box), plus(s[2 * box], s[2 * box + 1]));
            raise_to(AT(of_later, box), plus(s[box], s[box + 4]));
            of_outer[box] = larger(plus(s[outer], s[outer + 2]), of_outer[box]);
        }
        corner.both = AT(corner.both, n_channels), corner.first++;
        corner.record = AT(corner.record, 5 * n_channels + 4);
    }
}

INLINE void score_triples_by(const Panel *panel, ptrdiff_t vector, Formula formula, int n_channels) {
    const Scoring scoring = *panel->scoring;
    const Axis *first = panel->first, *second = panel->second;
    const ptrdiff_t stride = panel->stride, lane = panel->first_lane + vector * WIDTH;
    const Ints in_use = first_lanes(panel->n_lanes - vector * WIDTH);
    /* Each triple is needed in rising order only. */
    const ptrdiff_t n_first = MIN(first->n_splits, lane + WIDTH - first->first_split);
    const ptrdiff_t n_second = MIN(second->n_splits, lane + WIDTH - second->first_split);
    const ptrdiff_t slice = n_second * n_channels * WIDTH, record = (5 * n_channels + 4) * WIDTH;
    int32_t *sides = panel->work, *records = AT(sides, 2 * n_channels);
    int32_t *below = records + n_second * record; /* [first's bins below this][second's split] */

    /* 1. From the second axis's bins to its splits. */
    memset(below, 0, slice * sizeof(int32_t));
    for (ptrdiff_t bin = 0; bin < first->n_bins; bin++) {
        int32_t *bins = AT(panel->cells, (vector * first->n_bins + bin) * panel->width);
        if (scoring.sums_classes) sum_classes(&scoring, bins, second->n_bins);
        sum_splits(second, n_second, n_channels, bins, below + (bin + 1) * slice);
    }

    /* 2. The boxes of the later two splits, from the slice that holds all the rows. */
    divide_lanes(panel->margins + lane, stride, panel->total, 1, n_channels, in_use, sides);
    for (ptrdiff_t b = 0; b < n_second; b++) {
        const Corner corner = {AT(below + first->n_bins * slice, b * n_channels),
                               panel->margins + second->first_split + b, sides,
                               AT(sides, n_channels), stride, NULL};
        int32_t *out = records + b * record;
        for (int k = 0; k < n_channels; k++, out = AT(out, 5)) {
            Ints boxes[4];
            find_boxes(&corner, k, 4, boxes);
            UNROLL for (int box = 0; box < 4; box++) store_ints(AT(out, 1 + box), boxes[box]);
        }
        UNROLL for (int box = 0; box < 4; box++) {
            store_floats((float *)AT(out, box), same_floats(NO_SCORE));
            PREFETCH(stumps_of(second, b, lane + WIDTH - 1) + box * second->stride);
        }
    }

    /* 3. The left side of split a is one slice plus what the records add. While the steps take
     * bin after bin, only the slice changes. */
    for (ptrdiff_t step = 0, a = 0, next = 0; a < n_first; step++) {
        const int code = first->steps[step], bin = code & STEP_BIN;
        const Ints is_new = same_ints(code & STARTS_CHAIN ? -1 : 0);
        const int32_t *taken = below + next * slice, *skipped = below + bin * slice;
        for (ptrdiff_t b = 0; (code & STARTS_CHAIN || bin != next) && b < n_second; b++)
            for (int k = 0; k < n_channels; k++) {
                int32_t *offset = AT(records + b * record, 5 * k);
                const ptrdiff_t at = b * n_channels + k;
                const Ints so_far = add_ints(load_ints(offset), load_ints(AT(taken, at)));
                store_ints(offset, subtract_ints(zero_ints(so_far, is_new), load_ints(AT(skipped, at))));
            }
        next = bin + 1;
        if (!(code & ENDS_SPLIT)) continue;

        const int32_t *pairs = panel->pairs + a * n_channels * stride;
        divide_lanes(pairs + lane, stride, panel->margins + first->first_split + a, stride,
                     n_channels, in_use, sides);
        for (int k = 0; k < n_channels; k++) PREFETCH(pairs + (n_channels + k) * stride + lane + WIDTH - 1);
        Floats of_outer[4];
        UNROLL for (int box = 0; box < 4; box++) {
            of_outer[box] = same_floats(NO_SCORE);
            PREFETCH(stumps_of(first, a, lane + WIDTH - 1) + box * first->stride);
        }
        const ptrdiff_t b = first == second ? a + 1 : 0;
        const Corner corner = {AT(below + next * slice, b * n_channels), pairs + second->first_split + b,
                               sides, AT(sides, n_channels), stride, records + b * record};
        float *of_earlier = AT(panel->by_lane, 4 * (a * second->n_splits + b));
        if (scoring.least_size > 0)
            score_stumps(&scoring, formula, n_channels, 1, corner, n_second - b, of_earlier, of_outer);
        else
            score_stumps(&scoring, formula, n_channels, 0, corner, n_second - b, of_earlier, of_outer);
        raise_stumps(first, a++, lane, of_outer, in_use);
    }
    for (ptrdiff_t b = 0; b < n_second; b++) {
        const float *of_later = (const float *)AT(records + b * record, 5 * n_channels);
        Floats best[4];
        UNROLL for (int box = 0; box < 4; box++) best[box] = load_floats(AT(of_later, box));
        raise_stumps(second, b, lane, best, in_use);
    }
}

#define BY_FORMULA(CALL)                                                                   \
    const int n = panel->scoring->n_channels;                                              \
    switch (panel->scoring->formula) {                                                     \
    case SIGNED: CALL(SIGNED, 1); break;                                                   \
    case SQUARED: if (n == 2) CALL(SQUARED, 2); else CALL(SQUARED, n); break;              \
    case LOG_RATIO: if (n == 2) CALL(LOG_RATIO, 2); else CALL(LOG_RATIO, n); break;        \
    default: CALL(LARGEST, n);                                                             \
    }

static void score_pairs(const Panel *panel) {
#define CALL(formula, n_channels) score_pairs_by(panel, formula, n_channels)
    BY_FORMULA(CALL)
#undef CALL
}

static void score_triples(const Panel *panel, ptrdiff_t vector) {
#define CALL(formula, n_channels) score_triples_by(panel, vector, formula, n_channels)
    BY_FORMULA(CALL)
#undef CALL
}

/* The largest lane of each of WIDTH vectors, which are `stride` numbers apart. */
INLINE Floats largest_lanes(const float *vectors, ptrdiff_t stride) {
    ALIGNED float turned[WIDTH * WIDTH];
    transpose(vectors, stride, turned);
    Floats most = load_floats(turned);
    UNROLL for (int k = 1; k < WIDTH; k++) most = larger(load_floats(AT(turned, k)), most);
    return most;
}

static void gather_lanes(const Panel *panel) {
    const ptrdiff_t n_second = panel->second->n_splits;
    for (ptrdiff_t a = 0; a < panel->first->n_splits; a++)
        for (ptrdiff_t b = 0; b < n_second; b += WIDTH) {
            Floats best[4];
            UNROLL for (int box = 0; box < 4; box++)
                best[box] = largest_lanes(AT(panel->by_lane, 4 * (a * n_second + b) + box), 4 * WIDTH);
            raise_stumps(panel->first, a, panel->second->first_split + b, best, first_lanes(n_second - b));
        }
}

INLINE void score_trees_of(const Axis *axis, ptrdiff_t n_splits, float *best, ptrdiff_t stride,
                           int n_sizes) {
    for (ptrdiff_t a = 0; a < axis->n_splits; a++) {
        const float *planes = axis->scores + a * axis->n_planes * axis->stride;
        Floats own[6];
        UNROLL for (int k = 0; k < 2 * n_sizes; k++) own[k] = same_floats(NO_SCORE);
        for (ptrdiff_t b = 0; axis->first_split + b < n_splits; b += WIDTH) {
            Floats leaf[4], stump[4];
            UNROLL for (int box = 0; box < 4; box++) {
                leaf[box] = load_floats(planes + box * axis->stride + b);
                stump[box] = n_sizes > 1 ? load_floats(planes + (4 + box) * axis->stride + b) : leaf[box];
            }
            /* The left and right side of a, and then those of b. */
            UNROLL for (int side = 0; side < 4; side++) {
                const int x = side < 2 ? 2 * side : side - 2, y = side < 2 ? x + 1 : x + 2;
                const Floats trees[3] = {
                    plus(leaf[x], leaf[y]),
                    larger(plus(stump[x], leaf[y]), plus(leaf[x], stump[y])),
                    plus(stump[x], stump[y]),
                };
                UNROLL for (int size = 0; size < n_sizes; size++) {
                    const int k = 2 * size + side % 2;
                    if (side < 2) own[k] = larger(trees[size], own[k]);
                    else raise_to(best + k * stride + axis->first_split + b, trees[size]);
                }
            }
        }
        for (int k = 0; k < 2 * n_sizes; k++) {
            ALIGNED float lanes[WIDTH];
            float *out = best + k * stride + axis->first_split + a;
            store_floats(lanes, own[k]);
            for (int lane = 0; lane < WIDTH; lane++) *out = MAX(lanes[lane], *out);
        }
    }
}

static void score_trees(const Axis *axis, ptrdiff_t n_splits, float *best, ptrdiff_t stride) {
    if (axis->n_planes == 8) score_trees_of(axis, n_splits, best, stride, 3);
    else score_trees_of(axis, n_splits, best, stride, 1);
}

#undef BY_FORMULA
#undef EACH_BOX
#undef AT

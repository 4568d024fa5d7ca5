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
    const int32_t *whole; /* for eight boxes: [channel][box][lane] of these rows and the others */
} Corner;

INLINE void find_boxes(const Corner *corner, ptrdiff_t channel, int n_boxes, Ints *boxes) {
    boxes[0] = load_ints(AT(corner->both, channel));
    boxes[1] = subtract_ints(same_ints(corner->first[channel * corner->stride]), boxes[0]);
    boxes[2] = subtract_ints(load_ints(AT(corner->second, channel)), boxes[0]);
    boxes[3] = subtract_ints(load_ints(AT(corner->not_second, channel)), boxes[1]);
    UNROLL for (int box = 4; box < n_boxes; box++)
        boxes[box] = subtract_ints(load_ints(AT(corner->whole, 4 * channel + box - 4)), boxes[box - 4]);
}

INLINE void score_boxes(const Scoring *scoring, Formula formula, int n_channels,
                        const Corner *corner, int n_boxes, Floats *scores) {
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
        EACH_BOX scores[box] = over(scores[box], weights[box]);
    }
    if (formula != SIGNED && scoring->least_size > 0) {
        find_boxes(corner, scoring->size_channel, n_boxes, boxes);
        const Ints least = same_ints(scoring->least_size);
        EACH_BOX scores[box] = blank(scores[box], subtract_ints(boxes[box], least));
    }
}

/* sums[channel] += bins[the step's bin][channel]; returns whether that completes a split. */
INLINE int take_step(int step, const int32_t *bins, int n_channels, int32_t *restrict sums) {
    const int32_t *bin = AT(bins, (step & STEP_BIN) * n_channels);
    if (step & STARTS_CHAIN) for (int k = 0; k < n_channels; k++) store_ints(AT(sums, k), same_ints(0));
    for (int k = 0; k < n_channels; k++)
        store_ints(AT(sums, k), add_ints(load_ints(AT(sums, k)), load_ints(AT(bin, k))));
    return step & ENDS_SPLIT;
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
    int32_t *both = panel->work, *sides = AT(both, n_channels);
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
        for (int step = 0, split = 0; step < axis->n_steps; step++) {
            if (!take_step(axis->steps[step], AT(panel->cells, vector * panel->width), n_channels, both))
                continue;
            const Corner corner = {both, panel->margins + axis->first_split + split, sides,
                                   AT(sides, n_channels), stride, NULL};
            Floats scores[4];
            score_boxes(panel->scoring, formula, n_channels, &corner, 4, scores);
            float *out = axis->scores + split * axis->n_planes * axis->stride + (lane - axis->first_split);
            UNROLL for (int box = 0; box < 4; box++)
                store_floats(out + box * axis->stride, larger(scores[box], same_floats(NO_SCORE)));
            for (int k = 0; panel->pairs && k < n_channels; k++)
                store_ints(panel->pairs + (split * n_channels + k) * stride + lane, load_ints(AT(both, k)));
            split++;
        }
    }
}

/* Raise the stumps of one split of an axis and the splits in the lanes from `lane` on. */
INLINE void raise_stumps(const Axis *axis, ptrdiff_t split, ptrdiff_t lane, const Floats *best,
                         Ints in_use) {
    float *out = axis->scores + (8 * split + 4) * axis->stride + (lane - axis->first_split);
    UNROLL for (int box = 0; box < 4; box++) raise_to(out + box * axis->stride, blank(best[box], in_use));
}

INLINE void score_triples_by(const Panel *panel, ptrdiff_t vector, Formula formula, int n_channels) {
    const Scoring scoring = *panel->scoring;
    const Axis *first = panel->first, *second = panel->second;
    const ptrdiff_t stride = panel->stride, lane = panel->first_lane + vector * WIDTH;
    const ptrdiff_t n_used = (ptrdiff_t)second->n_bins * n_channels, slice = panel->width * WIDTH;
    int32_t *cube = panel->cells + vector * first->n_bins * slice;
    const Ints in_use = first_lanes(panel->n_lanes - vector * WIDTH);
    /* Each triple is needed in rising order only. */
    const ptrdiff_t n_second = MIN(second->n_splits, lane + WIDTH - second->first_split);
    const ptrdiff_t n_first = MIN(first->n_splits, lane + WIDTH - first->first_split);
    const uint16_t *second_steps = second->steps;

    ALIGNED int32_t few[3 * 2 * WIDTH] = {0};
    int32_t *restrict both = n_channels <= 2 ? few : panel->work, *sides = AT(both, n_channels);
    int32_t *restrict bins = AT(panel->work, 3 * n_channels), *restrict whole = AT(bins, n_used);
    float *restrict of_later = (float *)AT(whole, 4 * n_channels * n_second);
    for (int bin = 0; scoring.sums_classes && bin < first->n_bins; bin++)
        sum_classes(&scoring, cube + bin * slice, second->n_bins);

    /* 1. The boxes of the later two splits. The cube's last slice holds all the rows. */
    divide_lanes(panel->margins + lane, stride, panel->total, 1, n_channels, in_use, sides);
    for (ptrdiff_t step = 0, b = 0; b < n_second; step++) {
        if (!take_step(second_steps[step], cube + (first->n_bins - 1) * slice, n_channels, both)) continue;
        const Corner corner = {both, panel->margins + second->first_split + b, sides,
                               AT(sides, n_channels), stride, NULL};
        for (int k = 0; k < n_channels; k++) {
            Ints boxes[4];
            find_boxes(&corner, k, 4, boxes);
            UNROLL for (int box = 0; box < 4; box++) store_ints(AT(whole, 4 * (b * n_channels + k) + box), boxes[box]);
        }
        UNROLL for (int box = 0; box < 4; box++) store_floats(AT(of_later, 4 * b + box), same_floats(NO_SCORE));
        b++;
    }

    for (ptrdiff_t first_step = 0, a = 0; a < n_first; first_step++) {
        /* 2. The rows left of split a, by the second axis's bins. */
        const int code = first->steps[first_step];
        const int32_t *up_to = cube + (code & STEP_BIN) * slice;
        if (code & STARTS_CHAIN) memset(bins, 0, n_used * sizeof(Ints));
        if (code & STEP_BIN)
            for (ptrdiff_t k = 0; k < n_used; k++) {
                const Ints own = subtract_ints(load_ints(AT(up_to, k)), load_ints(AT(up_to - slice, k)));
                store_ints(AT(bins, k), add_ints(load_ints(AT(bins, k)), own));
            }
        else
            for (ptrdiff_t k = 0; k < n_used; k++)
                store_ints(AT(bins, k), add_ints(load_ints(AT(bins, k)), load_ints(AT(up_to, k))));
        if (!(code & ENDS_SPLIT)) continue;

        /* 3. Each two of the three splits make boxes that the other may split as a stump. */
        const int32_t *pairs = panel->pairs + a * n_channels * stride;
        divide_lanes(pairs + lane, stride, panel->margins + first->first_split + a, stride,
                     n_channels, in_use, sides);
        float *restrict of_earlier = AT(panel->by_lane, 4 * a * second->n_splits);
        Floats of_outer[4];
        UNROLL for (int box = 0; box < 4; box++) of_outer[box] = same_floats(NO_SCORE);
        const ptrdiff_t skipped = first == second ? a : -1;
        const int32_t *with_second = pairs + second->first_split;
        for (ptrdiff_t step = 0, b = -1; b < n_second - 1; step++) {
            if (!take_step(second_steps[step], bins, n_channels, both) || ++b <= skipped) continue;
            const Corner corner = {both, with_second + b, sides, AT(sides, n_channels), stride,
                                   AT(whole, 4 * b * n_channels)};
            Floats s[8];
            score_boxes(&scoring, formula, n_channels, &corner, 8, s);
            UNROLL for (int box = 0; box < 4; box++) {
                const int outer = 4 * (box / 2) + box % 2;
                raise_to(AT(of_earlier, 4 * b + box), plus(s[2 * box], s[2 * box + 1]));
                raise_to(AT(of_later, 4 * b + box), plus(s[box], s[box + 4]));
                of_outer[box] = larger(plus(s[outer], s[outer + 2]), of_outer[box]);
            }
        }
        raise_stumps(first, a++, lane, of_outer, in_use);
    }
    for (ptrdiff_t b = 0; b < n_second; b++) {
        Floats best[4];
        UNROLL for (int box = 0; box < 4; box++) best[box] = load_floats(AT(of_later, 4 * b + box));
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

/* The kernels that fill cells of type Cell; see kernels.h. */

#if IS_FLOAT
/* Rows of unequal value, by the method of the Four Russians: the 16 sums of every four
 * rows are made once, and each inner split then picks one. */
INLINE void TYPED(add_valued_pairs)(Cell *cells, ptrdiff_t stride, const Packed *packed,
                                    int strip, int first_inner, int n_inner, const Term *term) {
    const ptrdiff_t strip_size = packed->n_words * LANES;
    for (ptrdiff_t w = term->first_word; w < term->first_word + term->n_words; w++) {
        const uint16_t *word = packed->lanes + w * LANES;
        ALIGNED Cell sums[4][16][LANES];
        ALIGNED int64_t bits[LANES];
        EACH_LANE bits[lane] = word[strip * strip_size + lane];
        for (int group = 0; group < 4; group++) {
            EACH_LANE sums[group][0][lane] = 0;
            UNROLL for (int k = 0; k < 4; k++) {
                const int r = 4 * group + k;
                const Cell value = term->weight * term->values[packed->rows[w * WORD_ROWS + r]];
                const int64_t bit = LANE_BIT[r];
                ALIGNED Cell row[LANES];
                EACH_LANE row[lane] = bits[lane] & bit ? value : 0;
                UNROLL for (int less = 0; less < 1 << k; less++)
                    EACH_LANE sums[group][less + (1 << k)][lane] =
                        sums[group][less][lane] + row[lane];
            }
        }
        for (int j = first_inner; j < n_inner; j++) {
            const unsigned pick = word[j / LANES * strip_size + j % LANES];
            const Cell *a = sums[0][pick & 15], *b = sums[1][pick >> 4 & 15];
            const Cell *c = sums[2][pick >> 8 & 15], *d = sums[3][pick >> 12];
            Cell *out = cells + j * stride;
            EACH_LANE out[lane] += (a[lane] + b[lane]) + (c[lane] + d[lane]);
        }
    }
}

INLINE void TYPED(add_valued_margins)(Cell *out, const uint16_t *lanes, const uint16_t *within,
                                      const Packed *packed, const Term *term) {
    ALIGNED Cell sum[LANES] = {0};
    for (ptrdiff_t w = term->first_word; w < term->first_word + term->n_words; w++) {
        const uint16_t wanted = within ? within[w * LANES] : 0xffff;
        ALIGNED int64_t bits[LANES];
        EACH_LANE bits[lane] = lanes[w * LANES + lane] & wanted;
        for (int r = 0; r < WORD_ROWS; r++) {
            const Cell value = term->values[packed->rows[w * WORD_ROWS + r]];
            const int64_t bit = LANE_BIT[r];
            EACH_LANE sum[lane] += bits[lane] & bit ? value : 0;
        }
    }
    EACH_LANE out[lane] += term->weight * sum[lane];
}
#endif

static void TYPED(add_pairs)(void *table, int n_channels, int fresh,
                             const Packed *packed, int strip, int first_inner,
                             int n_inner, const Term *terms, int n_terms) {
    const ptrdiff_t stride = (ptrdiff_t)n_channels * LANES, strip_size = packed->n_words * LANES;
    Cell *cells = (Cell *)table + terms->channel * LANES;
    const uint16_t *lanes = packed->lanes + strip * strip_size;
#if IS_FLOAT
    if (terms->values) {
        for (int j = first_inner; fresh && j < n_inner; j++) EACH_LANE cells[j * stride + lane] = 0;
        for (int t = 0; t < n_terms; t++)
            TYPED(add_valued_pairs)(cells, stride, packed, strip, first_inner, n_inner, terms + t);
        return;
    }
#endif
    cells += first_inner * stride;
    for (int first = first_inner; first < n_inner; first += BLOCK, cells += BLOCK * stride) {
        const uint16_t *inner = packed->lanes + first / LANES * strip_size + first % LANES;
        ALIGNED Cell sums[BLOCK][LANES];
        if (fresh)
            UNROLL for (int j = 0; j < BLOCK; j++) EACH_LANE sums[j][lane] = 0;
        else
            UNROLL for (int j = 0; j < BLOCK; j++) EACH_LANE sums[j][lane] = cells[j * stride + lane];
        for (int t = 0; t < n_terms; t++) {
            const ptrdiff_t at = terms[t].first_word * LANES;
            const Cell weight = (Cell)terms[t].weight;
            ALIGNED uint16_t counts[BLOCK][LANES];
            count_block(lanes + at, inner + at, terms[t].n_words, BLOCK, counts);
            UNROLL for (int j = 0; j < BLOCK; j++)
                EACH_LANE sums[j][lane] += (Cell)(weight * counts[j][lane]);
        }
        UNROLL for (int j = 0; j < BLOCK; j++) EACH_LANE cells[j * stride + lane] = sums[j][lane];
    }
}

static void TYPED(mirror)(void *to, const void *from, int n_channels, int n_lanes) {
    const ptrdiff_t stride = (ptrdiff_t)n_channels * LANES;
    for (ptrdiff_t at = 0; at < stride; at += LANES) {
        Cell *restrict out = (Cell *)to + at;
        ALIGNED Cell block[LANES][LANES];
        for (int k = 0; k < LANES; k++) {
            if (k < n_lanes) memcpy(block[k], (const Cell *)from + k * stride + at, sizeof *block);
            else memset(block[k], 0, sizeof *block);
        }
        /* Interleaving the two halves of a 32 x 32 block five times transposes it. */
        ALIGNED Cell other[LANES][LANES];
        Cell *source = (Cell *)block, *target = (Cell *)other;
        UNROLL for (int pass = 0; pass < 5; pass++) {
            SIMD for (int k = 0; k < LANES * LANES / 2; k++) {
                target[2 * k] = source[k];
                target[2 * k + 1] = source[k + LANES * LANES / 2];
            }
            Cell *const swapped = source;
            source = target, target = swapped;
        }
        for (int j = 0; j < LANES; j++) memcpy(out + j * stride, other[j], sizeof *other);
    }
}

static void TYPED(add_margins)(void *margins, int n_channels, const Packed *packed,
                               int within, const Term *terms, int n_terms) {
    /* Counts are 16 bits wide, so a long term is counted in pieces. */
    enum { PIECE = 2048 };
    const ptrdiff_t strip_size = packed->n_words * LANES;
    const uint16_t *inner =
        within < 0 ? NULL : packed->lanes + within / LANES * strip_size + within % LANES;
    for (ptrdiff_t strip = 0; strip < packed->n_strips; strip++) {
        const uint16_t *lanes = packed->lanes + strip * strip_size;
        for (const Term *term = terms; term < terms + n_terms; term++) {
            Cell *out = (Cell *)margins + (strip * n_channels + term->channel) * LANES;
#if IS_FLOAT
            if (term->values) {
                TYPED(add_valued_margins)(out, lanes, inner, packed, term);
                continue;
            }
#endif
            const Cell weight = (Cell)term->weight;
            const ptrdiff_t end = term->first_word + term->n_words;
            for (ptrdiff_t w = term->first_word; w < end; w += PIECE) {
                ALIGNED uint16_t counts[1][LANES];
                if (inner)
                    count_block(lanes + w * LANES, inner + w * LANES,
                                MIN(PIECE, end - w), 1, counts);
                else
                    count_block(lanes + w * LANES, NULL, MIN(PIECE, end - w), 1, counts);
                EACH_LANE out[lane] += (Cell)(weight * counts[0][lane]);
            }
        }
    }
}

#if IS_FLOAT
#define Value double
#define WHERE_SET(value) (-(value) * set[lane])
#else
#define Value int32_t
#define WHERE_SET(value) ((value) & set[lane])
#endif

/* The running sums are stored after every row, and the place moves on only where an inner
 * split ends: a branch on that would be mispredicted. */
static void TYPED(add_run)(const Run *run, const void *row_values, void *state,
                           double *state_sum, void *table, void *margins,
                           int n_channels) {
    const Value *restrict values = row_values;
    const int32_t *restrict rows = run->rows;
    const uint8_t *restrict closes = run->closes;
    const uint32_t *restrict goes_left = run->goes_left;
    const size_t stride = (size_t)n_channels * LANES;
    const ptrdiff_t n_rows = run->n_rows;
    Cell *restrict cells = table, *restrict inner = margins, sum = (Cell)*state_sum;
    ALIGNED Cell running[LANES];
    EACH_LANE running[lane] = ((Cell *)state)[lane];
    size_t slot = 0;
    for (ptrdiff_t r = 0; r < n_rows; r++) {
        const Cell value = (Cell)values[rows[r]];
        ALIGNED int16_t set[LANES];
        expand(goes_left[rows[r]], set);
        EACH_LANE running[lane] += WHERE_SET(value);
        sum += value;
        if (!closes) continue;
        EACH_LANE cells[slot * stride + lane] = running[lane];
        inner[slot / LANES * stride + slot % LANES] = sum;
        slot += closes[r];
    }
    EACH_LANE((Cell *)state)[lane] = running[lane];
    *state_sum = sum;
}

static void TYPED(add_class_run)(const Run *run, const void *row_values,
                                 const int32_t *channels, int n_classes, void *state,
                                 double *sums, void *table, void *margins,
                                 int n_channels) {
    const Value *restrict values = row_values;
    const int32_t *restrict rows = run->rows;
    const uint32_t *restrict goes_left = run->goes_left;
    const size_t stride = (size_t)n_channels * LANES;
    const ptrdiff_t n_rows = run->n_rows;
    Cell *restrict cells = table, *restrict inner = margins, *restrict running = state;
    size_t slot = 0;
    for (ptrdiff_t r = 0; r < n_rows; slot++) {
        for (const ptrdiff_t end = run->ends ? run->ends[slot] - run->start : n_rows; r < end; r++) {
            const Cell value = (Cell)values[rows[r]];
            Cell *own = running + channels[rows[r]] * LANES;
            ALIGNED int16_t set[LANES];
            expand(goes_left[rows[r]], set);
            EACH_LANE own[lane] += WHERE_SET(value);
            sums[channels[rows[r]]] += value;
        }
        for (int k = 0; run->ends && k < n_classes; k++) {
            EACH_LANE cells[slot * stride + k * LANES + lane] = running[k * LANES + lane];
            inner[slot / LANES * stride + k * LANES + slot % LANES] = (Cell)sums[k];
        }
    }
}

static void TYPED(subtract)(void *out, const void *whole, const void *part,
                            ptrdiff_t n) {
    SIMD for (ptrdiff_t k = 0; k < n; k++)
        ((Cell *)out)[k] = ((const Cell *)whole)[k] - ((const Cell *)part)[k];
}

#undef Value
#undef WHERE_SET

/* The kernels that fill cells of type Cell; see kernels.h. */

#if IS_FLOAT
/* Up to 64 rows of one split, from its words. */
INLINE uint64_t join_words(const uint16_t *word, int n_words) {
    uint64_t rows = word[0];
    UNROLL for (int w = 1; w < 4; w++)
        if (w < n_words) rows |= (uint64_t)word[w * LANES] << w * WORD_ROWS;
    return rows;
}

/* Rows of unequal value. An inner split's sums are those of the split before it, if one
 * lies within the other, give or take the rows in which they differ. Along a chain those are
 * few. Otherwise they come from none or all of the rows, whichever is nearer. */
INLINE void add_valued_pairs(double *cells, ptrdiff_t stride, int fresh, const Packed *packed,
                             int strip, int first_inner, int n_inner, const Term *term,
                             ptrdiff_t first_word, int n_words) {
    VECTOR_OF(double, Doubles);
    enum { SIZE = sizeof(Doubles) / sizeof(double), VECTORS = LANES / SIZE };
#define EACH_VECTOR UNROLL for (int v = 0; v < VECTORS; v++)
    const ptrdiff_t strip_size = packed->n_words * LANES;
    const uint16_t *words = packed->lanes + first_word * LANES;
    const int n_rows = n_words * WORD_ROWS;
    ALIGNED double on_left[64][LANES];
    Doubles all[VECTORS], sums[VECTORS];
    EACH_VECTOR all[v] = sums[v] = (Doubles){0};
    for (int w = 0; w < n_words; w++) {
        ALIGNED int64_t bits[LANES];
        EACH_LANE bits[lane] = words[strip * strip_size + w * LANES + lane];
        for (int r = 0; r < WORD_ROWS; r++) {
            const int32_t row = packed->rows[(first_word + w) * WORD_ROWS + r];
            const double value = term->weight * term->values[row];
            const int64_t bit = LANE_BIT[r];
            double *out = on_left[w * WORD_ROWS + r];
            EACH_LANE out[lane] = bits[lane] & bit ? value : 0;
            EACH_VECTOR all[v] += ((Doubles *)out)[v];
        }
    }

    const uint64_t every_row = ~(uint64_t)0 >> (64 - n_rows);
    uint64_t before = 0;
    for (size_t j = first_inner; j < (size_t)n_inner; j++) {
        const uint64_t rows = join_words(words + j / LANES * strip_size + j % LANES, n_words);
        const int n_left = count_ones(rows);
        if (count_ones(rows ^ before) > MIN(n_left, n_rows - n_left)) {
            before = 2 * n_left > n_rows ? every_row : 0;
            EACH_VECTOR sums[v] = before ? all[v] : (Doubles){0};
        }
        for (uint64_t more = rows & ~before; more; more &= more - 1)
            EACH_VECTOR sums[v] += ((Doubles *)on_left[lowest_bit(more)])[v];
        for (uint64_t fewer = before & ~rows; fewer; fewer &= fewer - 1)
            EACH_VECTOR sums[v] -= ((Doubles *)on_left[lowest_bit(fewer)])[v];
        before = rows;
        Doubles *out = (Doubles *)(cells + j * stride);
        if (fresh) EACH_VECTOR out[v] = sums[v];
        else EACH_VECTOR out[v] += sums[v];
    }
#undef EACH_VECTOR
}

/* The 16 sums of every four rows are made once, and each split then picks one. */
INLINE void add_valued_margins(double *margins, ptrdiff_t stride, const Packed *packed,
                               const uint16_t *within, const Term *term) {
    for (ptrdiff_t w = term->first_word; w < term->first_word + term->n_words; w++) {
        const unsigned wanted = within ? within[w * LANES] : 0xffff;
        ALIGNED double sums[4][16];
        UNROLL for (int group = 0; group < 4; group++) {
            double value[4];
            UNROLL for (int k = 0; k < 4; k++) {
                const int r = 4 * group + k;
                value[k] = term->weight * term->values[packed->rows[w * WORD_ROWS + r]];
            }
            const double low[4] = {0, value[0], value[1], value[0] + value[1]};
            const double high[4] = {0, value[2], value[3], value[2] + value[3]};
            UNROLL for (int a = 0; a < 4; a++)
                SIMD for (int b = 0; b < 4; b++) sums[group][4 * a + b] = high[a] + low[b];
        }
        for (ptrdiff_t strip = 0; strip < packed->n_strips; strip++) {
            const uint16_t *word = packed->lanes + (strip * packed->n_words + w) * LANES;
            double *out = margins + strip * stride;
            for (int lane = 0; lane < LANES; lane++) {
                const unsigned pick = word[lane] & wanted;
                out[lane] += (sums[0][pick & 15] + sums[1][pick >> 4 & 15]) +
                             (sums[2][pick >> 8 & 15] + sums[3][pick >> 12]);
            }
        }
    }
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
        for (const Term *term = terms; term < terms + n_terms; term++)
            for (ptrdiff_t w = 0; w < term->n_words; w += 4, fresh = 0)
                add_valued_pairs(cells, stride, fresh, packed, strip, first_inner, n_inner, term,
                                 term->first_word + w, (int)MIN(4, term->n_words - w));
        return;
    }
#endif
#ifdef HAS_LIGHT_PAIRS
    if (sizeof(Cell) == sizeof(int16_t) && are_light(terms, n_terms)) {
        add_light_pairs((int16_t *)cells, stride, fresh, packed, strip, first_inner, n_inner,
                        terms, n_terms);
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
#if IS_FLOAT
        for (int k = 0; k < n_lanes; k += BLOCK) {
            const Cell *restrict in = (const Cell *)from + k * stride + at;
            for (int j = 0; j < LANES; j++)
                UNROLL for (int i = 0; i < BLOCK; i++) out[j * stride + k + i] = in[i * stride + j];
        }
        for (int j = 0; n_lanes < LANES && j < LANES; j++)
            memset(out + j * stride + n_lanes, 0, (LANES - n_lanes) * sizeof(Cell));
#else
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
#endif
    }
}

static void TYPED(add_margins)(void *margins, int n_channels, const Packed *packed,
                               int within, const Term *terms, int n_terms) {
    /* Counts are 16 bits wide, so a long term is counted in pieces. */
    enum { PIECE = 2048 };
    const ptrdiff_t strip_size = packed->n_words * LANES;
    const uint16_t *inner =
        within < 0 ? NULL : packed->lanes + within / LANES * strip_size + within % LANES;
    for (const Term *term = terms; term < terms + n_terms; term++) {
        Cell *out = (Cell *)margins + term->channel * LANES;
#if IS_FLOAT
        if (term->values) {
            add_valued_margins(out, (ptrdiff_t)n_channels * LANES, packed, inner, term);
            continue;
        }
#endif
        for (ptrdiff_t strip = 0; strip < packed->n_strips; strip++, out += n_channels * LANES) {
            const uint16_t *lanes = packed->lanes + strip * strip_size;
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

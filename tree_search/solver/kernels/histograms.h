/* The kernels that add rows to histograms, and turn bins into splits; see kernels.h.
 *
 * Rows that follow each other often share a cell, and then each addition waits for the last.
 * So every loop over rows fills several histograms at once.
 */

enum { HISTOGRAMS_AT_ONCE = 4, HISTOGRAM_BYTES_AT_ONCE = 40000 };

INLINE void add_exact_to(double *const *sums, const uint8_t *const *bins, int n_histograms,
                         const int32_t *rows, ptrdiff_t n_rows, const double *restrict values,
                         ptrdiff_t width, int together) {
    double *own_sums[HISTOGRAMS_AT_ONCE];
    const uint8_t *own_bins[HISTOGRAMS_AT_ONCE];
    UNROLL for (int j = 0; j < n_histograms; j++) own_sums[j] = sums[j], own_bins[j] = bins[j];
    for (ptrdiff_t i = 0; i < n_rows; i++, values += width) {
        const ptrdiff_t row = rows[i];
        UNROLL for (int j = 0; j < n_histograms; j++) {
            double *restrict cell = own_sums[j] + own_bins[j][row] * width;
            for (ptrdiff_t k = 0; k < width; k += together)
                SIMD for (int at = 0; at < together; at++) cell[k + at] += values[k + at];
        }
    }
}

static void add_exact_rows(double *const *sums, const uint8_t *const *bins, int n_histograms,
                           const int32_t *rows, ptrdiff_t n_rows, const double *values, int width) {
#define ADD(n, width, together) add_exact_to(sums + j, bins + j, n, rows, n_rows, values, width, together)
#define ADD_ALL(width, together)                                  \
    {                                                             \
        int j = 0;                                                \
        for (; j + 4 <= n_histograms; j += 4) ADD(4, width, together); \
        if (j + 2 <= n_histograms) ADD(2, width, together), j += 2;    \
        if (j < n_histograms) ADD(1, width, together);            \
    }
    if (width == 1) ADD_ALL(1, 1)
    else if (width == 2) ADD_ALL(2, 2)
    else if (width == 4) ADD_ALL(4, 4)
    else ADD_ALL(width, 4)
#undef ADD
#undef ADD_ALL
}

/* The cells of a batch of rows are worked out first, in vectors. That leaves the loop that adds
 * with few instructions and few pointers. */
enum { ROWS_AT_ONCE = 256 };

INLINE void add_rounded_to(uint32_t *cells, uint32_t places[][ROWS_AT_ONCE], int n_histograms,
                           const uint64_t *pairs, const uint32_t *restrict numbers,
                           ptrdiff_t n_numbers, ptrdiff_t n_rows, RowForm form) {
    for (ptrdiff_t i = 0; i < n_rows; i++, numbers += n_numbers) {
        const uint64_t both = form == TWO_NUMBERS ? pairs[i] : numbers[0];
        UNROLL for (int j = 0; j < n_histograms; j++) {
            uint32_t *restrict cell = cells + places[j][i];
            if (form == TWO_NUMBERS) {
                /* The first number is never negative, so nothing carries into the second. */
                uint64_t sum;
                memcpy(&sum, cell, 8);
                sum += both;
                memcpy(cell, &sum, 8);
            } else if (form == MANY_NUMBERS) {
                for (ptrdiff_t k = 0; k < n_numbers; k += 4)
                    SIMD for (int at = 0; at < 4; at++) cell[k + at] += numbers[k + at];
            } else {
                *cell += (uint32_t)both;
            }
        }
    }
}

static void add_rounded_batch(uint32_t *cells, uint32_t width, const Axis *axes, int n_axes,
                              const Axis *minor, const RoundedRows *rows, ptrdiff_t start,
                              int n_rows) {
    ALIGNED uint32_t within[ROWS_AT_ONCE], places[HISTOGRAMS_AT_ONCE][ROWS_AT_ONCE];
    ALIGNED uint64_t pairs[ROWS_AT_ONCE];
    const uint32_t n_channels = rows->n_channels;
    const uint32_t *numbers = (const uint32_t *)rows->numbers + start * rows->n_numbers;
    const uint8_t *classes = rows->form == ONE_CLASS ? rows->classes + start : NULL;
    const uint32_t *bins = minor->bins + start;
    int shift = minor->shift;
    SIMD for (int i = 0; i < n_rows; i++) within[i] = (bins[i] >> shift & 255) * n_channels;
    if (classes) SIMD for (int i = 0; i < n_rows; i++) within[i] += classes[i];
    for (int j = 0; j < n_axes; j++) {
        bins = axes[j].bins + start, shift = axes[j].shift;
        const uint32_t offset = (uint32_t)(axes[j].first_bin - axes->first_bin) * width;
        SIMD for (int i = 0; i < n_rows; i++)
            places[j][i] = (bins[i] >> shift & 255) * width + within[i] + offset;
    }
#define ADD(n, n_numbers, form) \
    add_rounded_to(cells, places, n, form == TWO_NUMBERS ? pairs : NULL, numbers, n_numbers, n_rows, form)
#define ADD_ALL(n_numbers, form)                                                    \
    (n_axes == 4 ? ADD(4, n_numbers, form) : n_axes == 3 ? ADD(3, n_numbers, form) \
     : n_axes == 2 ? ADD(2, n_numbers, form) : ADD(1, n_numbers, form))
    if (rows->form == TWO_NUMBERS) {
        const int32_t *weights = rows->weights, common = rows->common_weight;
        if (weights) SIMD for (int i = 0; i < n_rows; i++) pairs[i] = (uint64_t)numbers[i] << 32 | (uint32_t)weights[start + i];
        else SIMD for (int i = 0; i < n_rows; i++) pairs[i] = (uint64_t)numbers[i] << 32 | (uint32_t)common;
        ADD_ALL(1, TWO_NUMBERS);
    } else if (rows->form == MANY_NUMBERS) ADD_ALL(rows->n_numbers, MANY_NUMBERS);
    else ADD_ALL(1, ONE_NUMBER);
#undef ADD
#undef ADD_ALL
    for (int j = 0; classes && rows->counts && j < n_axes; j++)
        for (int i = 0; i < n_rows; i++) cells[places[j][i] - classes[i] + n_channels - 1]++;
}

static void add_rounded_rows(int32_t *cells, ptrdiff_t width, const Axis *axes, int n_axes,
                             const Axis *minor, const RoundedRows *rows, ptrdiff_t start,
                             ptrdiff_t end) {
    for (int n; n_axes; axes += n, n_axes -= n) {
        /* One histogram is not left over to be filled alone. */
        const int most = n_axes == HISTOGRAMS_AT_ONCE + 1 ? 3 : MIN(n_axes, HISTOGRAMS_AT_ONCE);
        ptrdiff_t n_bins = 0;
        for (n = 0; n < most; n_bins += axes[n++].n_bins)
            if (n > 1 && n_axes > 3 && (n_bins + axes[n].n_bins) * width * 4 > HISTOGRAM_BYTES_AT_ONCE) break;
        for (ptrdiff_t at = start; at < end; at += ROWS_AT_ONCE)
            add_rounded_batch((uint32_t *)cells, (uint32_t)width, axes, n, minor, rows, at,
                              (int)MIN(end - at, ROWS_AT_ONCE));
        cells += n_bins * width;
    }
}

static void sum_left_sides(const int32_t *cells, ptrdiff_t width, const Axis *axes, int n_axes,
                           int32_t *work, int32_t *out, ptrdiff_t out_stride) {
    /* `work` is a ring of one vector's worth of splits, which stays in the first cache. */
    const int32_t *before = work;
    int lane = 0;
    for (const Axis *axis = axes; axis < axes + n_axes; cells += axis->n_bins * width, axis++)
        for (const uint16_t *step = axis->steps, *end = step + axis->n_steps; step < end; step++) {
            const int32_t *bin = cells + (*step & STEP_BIN) * width;
            int32_t *sum = work + lane * width;
            const Ints kept = same_ints(*step & STARTS_CHAIN ? -1 : 0);
            for (ptrdiff_t k = 0; k < width; k += WIDTH)
                store_ints(sum + k, add_ints(zero_ints(load_ints(before + k), kept), load_ints(bin + k)));
            before = sum;
            if (!(*step & ENDS_SPLIT) || ++lane < WIDTH) continue;
            for (ptrdiff_t k = 0; k < width; k += WIDTH) transpose(work + k, width, out + k * WIDTH);
            lane = 0, out += out_stride;
        }
    if (!lane) return;
    memset(work + lane * width, 0, (WIDTH - lane) * width * sizeof(int32_t));
    for (ptrdiff_t k = 0; k < width; k += WIDTH) transpose(work + k, width, out + k * WIDTH);
}

static void divide_rows(const uint8_t *bins, const uint8_t *goes_left, const uint64_t *rows,
                        ptrdiff_t n_rows, uint64_t *left, uint64_t *right) {
    ptrdiff_t word = 0;
#ifdef X86
    /* The table becomes 256 bits, whose bytes are looked up 32 at a time. */
    ALIGNED uint32_t table[8];
    for (int k = 0; k < 8; k++)
        table[k] = (uint32_t)_mm256_movemask_epi8(
            _mm256_slli_epi16(_mm256_loadu_si256((const __m256i *)goes_left + k), 7));
    const __m256i low = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table));
    const __m256i high = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)table + 1));
    const __m256i powers = _mm256_set1_epi64x((int64_t)0x8040201008040201u);
    const __m256i nibble = _mm256_set1_epi8(15);
    for (; word < n_rows / 64; word++) {
        uint64_t bits = 0;
        UNROLL for (int half = 0; half < 2; half++) {
            const __m256i bin = _mm256_loadu_si256((const __m256i *)bins + 2 * word + half);
            const __m256i at = _mm256_and_si256(_mm256_srli_epi16(bin, 3), nibble);
            const __m256i byte =
                _mm256_blendv_epi8(_mm256_shuffle_epi8(low, at), _mm256_shuffle_epi8(high, at), bin);
            const __m256i bit = _mm256_shuffle_epi8(powers, _mm256_and_si256(bin, nibble));
            const __m256i is_set = _mm256_cmpeq_epi8(_mm256_and_si256(byte, bit), bit);
            bits |= (uint64_t)(uint32_t)_mm256_movemask_epi8(is_set) << 32 * half;
        }
        left[word] = rows[word] & bits, right[word] = rows[word] & ~bits;
    }
#endif
    for (; 64 * word < n_rows; word++) {
        uint64_t bits = 0;
        for (uint64_t rest = rows[word]; rest; rest &= rest - 1)
            bits |= (uint64_t)goes_left[bins[64 * word + lowest_bit(rest)]] << lowest_bit(rest);
        left[word] = bits, right[word] = rows[word] & ~bits;
    }
}

/* AVX2, which counts bits by looking up nibbles (Mula, Kurz and Lemire, 2018). */
#define ISA avx2
#define VECTOR_BYTES 32
#include <immintrin.h>

#include "primitives.h"

INLINE void expand(uint32_t bits, int16_t *out) {
    const __m256i bit = _mm256_loadu_si256((const __m256i *)LANE_BIT);
    UNROLL for (int half = 0; half < 2; half++) {
        __m256i part = _mm256_and_si256(_mm256_set1_epi16((short)(bits >> 16 * half)), bit);
        _mm256_storeu_si256((__m256i *)out + half, _mm256_cmpeq_epi16(part, bit));
    }
}

INLINE __m256i nibble_counts(void) {
    return _mm256_broadcastsi128_si256(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
}

INLINE void count_block(const uint16_t *lanes, const uint16_t *inner, ptrdiff_t n, int size,
                        uint16_t out[][LANES]) {
    const __m256i nibble = _mm256_set1_epi8(15), ones = _mm256_set1_epi8(1);
    const __m256i table = nibble_counts();
    UNROLL for (int half = 0; half < 2; half++) {
        ptrdiff_t start = 0;
        do {
            __m256i bytes[BLOCK];
            UNROLL for (int j = 0; j < size; j++) bytes[j] = _mm256_setzero_si256();
            for (ptrdiff_t w = start; w < MIN(start + WORDS_PER_BYTE_COUNT, n); w++) {
                __m256i x = _mm256_loadu_si256((const __m256i *)(lanes + w * LANES) + half);
                __m256i low = _mm256_and_si256(x, nibble);
                __m256i high = _mm256_and_si256(_mm256_srli_epi16(x, 4), nibble);
                UNROLL for (int j = 0; j < size; j++) {
                    __m256i y = _mm256_set1_epi16((short)INNER_WORD(w, j));
                    __m256i both = _mm256_add_epi8(
                        _mm256_shuffle_epi8(table, _mm256_and_si256(low, y)),
                        _mm256_shuffle_epi8(table, _mm256_and_si256(high, _mm256_srli_epi16(y, 4))));
                    bytes[j] = _mm256_add_epi8(bytes[j], both);
                }
            }
            UNROLL for (int j = 0; j < size; j++) {
                __m256i *to = (__m256i *)out[j] + half;
                __m256i sum = _mm256_maddubs_epi16(bytes[j], ones);
                if (start) sum = _mm256_add_epi16(sum, _mm256_loadu_si256(to));
                _mm256_storeu_si256(to, sum);
            }
        } while ((start += WORDS_PER_BYTE_COUNT) < n);
    }
}

/* Exchanges the bits of a that `mask` leaves out with those of b that it has. */
INLINE void swap_bits(__m256i *a, __m256i *b, int distance, char mask) {
    const __m256i moved = _mm256_and_si256(_mm256_xor_si256(_mm256_srli_epi16(*a, distance), *b),
                                           _mm256_set1_epi8(mask));
    *b = _mm256_xor_si256(*b, moved);
    *a = _mm256_xor_si256(*a, _mm256_slli_epi16(moved, distance));
}

/* Four strips at a time, as transpositions of 8 x 8 bits and then of 8 x 8 words. */
#define STRIPS_PACKED_TOGETHER 4
INLINE void pack_word(const uint32_t *matrix, ptrdiff_t n_strips, const int32_t *rows,
                      uint16_t *out, ptrdiff_t strip_size, ptrdiff_t n_wanted) {
    __m256i v[8], mixed[8];
    UNROLL for (int r = 0; r < 8; r++)
        v[r] = _mm256_loadu2_m128i((const __m128i *)(matrix + rows[r + 8] * n_strips),
                                   (const __m128i *)(matrix + rows[r] * n_strips));
    UNROLL for (int r = 0; r < 4; r++) swap_bits(v + r, v + r + 4, 4, 0x0f);
    UNROLL for (int r = 0; r < 6; r++) if (!(r & 2)) swap_bits(v + r, v + r + 2, 2, 0x33);
    UNROLL for (int r = 0; r < 8; r += 2) swap_bits(v + r, v + r + 1, 1, 0x55);
    /* Byte b of each half of v[k] now has eight rows of split 8 * b + k. */
    const __m256i join_halves = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 8, 1, 9, 2, 10, 3, 11, 4, 12, 5, 13, 6, 14, 7, 15));
    UNROLL for (int k = 0; k < 8; k++)
        v[k] = _mm256_shuffle_epi8(_mm256_permute4x64_epi64(v[k], 0xd8), join_halves);
    UNROLL for (int pass = 0; pass < 3; pass++) {
        UNROLL for (int k = 0; k < 4; k++) {
            mixed[2 * k] = _mm256_unpacklo_epi16(v[k], v[k + 4]);
            mixed[2 * k + 1] = _mm256_unpackhi_epi16(v[k], v[k + 4]);
        }
        UNROLL for (int k = 0; k < 8; k++) v[k] = mixed[k];
    }
    UNROLL for (int k = 0; k < 8; k++) {
        if (k / 2 >= n_wanted) break;
        const __m256i a = v[2 * k % 8], b = v[2 * k % 8 + 1];
        _mm256_storeu_si256((__m256i *)(out + k / 2 * strip_size) + k % 2,
                            k < 4 ? _mm256_permute2x128_si256(a, b, 0x20)
                                  : _mm256_permute2x128_si256(a, b, 0x31));
    }
}

/* An update has a few words in each of several terms, and widening the counts after each
 * term would be a third of the work. Small weights go into the nibbles' table instead. */
#define HAS_LIGHT_PAIRS
enum { MOST_LIGHT_WEIGHT = 3, WEIGHT_IN_A_BYTE = 127 / 8 };

typedef struct {
    ptrdiff_t at; /* in a strip */
    int weight;
} LightWord;

static void add_light_words(int16_t *cells, ptrdiff_t stride, int fresh, const Packed *packed,
                            int strip, int first_inner, int n_inner, const LightWord *words,
                            int n_words) {
    enum { GROUP = 4 };
    const ptrdiff_t strip_size = packed->n_words * LANES;
    const __m256i nibble = _mm256_set1_epi8(15), ones = _mm256_set1_epi8(1);
    __m256i low[WEIGHT_IN_A_BYTE][2], high[WEIGHT_IN_A_BYTE][2], tables[WEIGHT_IN_A_BYTE];
    for (int w = 0; w < n_words; w++) {
        const uint16_t *word = packed->lanes + strip * strip_size + words[w].at;
        UNROLL for (int half = 0; half < 2; half++) {
            const __m256i x = _mm256_loadu_si256((const __m256i *)word + half);
            low[w][half] = _mm256_and_si256(x, nibble);
            high[w][half] = _mm256_and_si256(_mm256_srli_epi16(x, 4), nibble);
        }
        const __m256i size = _mm256_set1_epi16((short)ABS(words[w].weight));
        tables[w] = _mm256_sign_epi8(_mm256_mullo_epi16(nibble_counts(), size),
                                     _mm256_set1_epi8((char)words[w].weight));
    }
    for (size_t first = first_inner; first < (size_t)n_inner; first += GROUP) {
        const uint16_t *inner = packed->lanes + first / LANES * strip_size + first % LANES;
        __m256i bytes[GROUP][2];
        UNROLL for (int j = 0; j < GROUP; j++) bytes[j][0] = bytes[j][1] = _mm256_setzero_si256();
        for (int w = 0; w < n_words; w++) {
            const uint16_t *word = inner + words[w].at;
            UNROLL for (int j = 0; j < GROUP; j++) {
                const __m256i y = _mm256_set1_epi16((short)word[j]), y_high = _mm256_srli_epi16(y, 4);
                UNROLL for (int half = 0; half < 2; half++) {
                    const __m256i both = _mm256_add_epi8(
                        _mm256_shuffle_epi8(tables[w], _mm256_and_si256(low[w][half], y)),
                        _mm256_shuffle_epi8(tables[w], _mm256_and_si256(high[w][half], y_high)));
                    bytes[j][half] = _mm256_add_epi8(bytes[j][half], both);
                }
            }
        }
        UNROLL for (int j = 0; j < GROUP; j++) UNROLL for (int half = 0; half < 2; half++) {
            __m256i *to = (__m256i *)(cells + (first + j) * stride) + half;
            const __m256i sum = _mm256_maddubs_epi16(ones, bytes[j][half]);
            _mm256_storeu_si256(to, fresh ? sum : _mm256_add_epi16(_mm256_loadu_si256(to), sum));
        }
    }
}

INLINE int are_light(const Term *terms, int n_terms) {
    int all = 1;
    for (int t = 0; t < n_terms; t++) all &= ABS(terms[t].weight) <= MOST_LIGHT_WEIGHT;
    return all;
}

INLINE void add_light_pairs(int16_t *cells, ptrdiff_t stride, int fresh, const Packed *packed,
                            int strip, int first_inner, int n_inner, const Term *terms,
                            int n_terms) {
    LightWord words[WEIGHT_IN_A_BYTE];
    int n = 0, room = WEIGHT_IN_A_BYTE;
    for (const Term *term = terms; term < terms + n_terms; term++) {
        const int weight = (int)term->weight;
        for (ptrdiff_t w = 0; weight && w < term->n_words; w++, room -= ABS(weight)) {
            if (ABS(weight) > room) {
                add_light_words(cells, stride, fresh, packed, strip, first_inner, n_inner, words, n);
                n = fresh = 0, room = WEIGHT_IN_A_BYTE;
            }
            words[n++] = (LightWord){(term->first_word + w) * LANES, weight};
        }
    }
    add_light_words(cells, stride, fresh, packed, strip, first_inner, n_inner, words, n);
}

#include "loops.h"

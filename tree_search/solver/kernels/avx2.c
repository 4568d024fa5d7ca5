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

INLINE void count_block(const uint16_t *lanes, const uint16_t *inner, ptrdiff_t n, int size,
                        uint16_t out[][LANES]) {
    const __m256i nibble = _mm256_set1_epi8(15), ones = _mm256_set1_epi8(1);
    const __m256i table = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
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

#include "loops.h"

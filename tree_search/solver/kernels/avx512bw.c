/* AVX-512 without its popcount, as on Skylake and Cascade Lake. It counts as avx2.c does. */
#define ISA avx512bw
#define VECTOR_BYTES 64
#include <immintrin.h>

#include "primitives.h"

INLINE void expand(uint32_t bits, int16_t *out) { _mm512_storeu_si512(out, _mm512_movm_epi16(bits)); }

INLINE void count_block(const uint16_t *lanes, const uint16_t *inner, ptrdiff_t n, int size,
                        uint16_t out[][LANES]) {
    const __m512i nibble = _mm512_set1_epi8(15), ones = _mm512_set1_epi8(1);
    const __m512i table =
        _mm512_broadcast_i32x4(_mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4));
    ptrdiff_t start = 0;
    do {
        __m512i bytes[BLOCK];
        UNROLL for (int j = 0; j < size; j++) bytes[j] = _mm512_setzero_si512();
        for (ptrdiff_t w = start; w < MIN(start + WORDS_PER_BYTE_COUNT, n); w++) {
            __m512i x = _mm512_loadu_si512(lanes + w * LANES);
            __m512i low = _mm512_and_si512(x, nibble);
            __m512i high = _mm512_and_si512(_mm512_srli_epi16(x, 4), nibble);
            UNROLL for (int j = 0; j < size; j++) {
                __m512i y = _mm512_set1_epi16((short)INNER_WORD(w, j));
                __m512i both = _mm512_add_epi8(
                    _mm512_shuffle_epi8(table, _mm512_and_si512(low, y)),
                    _mm512_shuffle_epi8(table, _mm512_and_si512(high, _mm512_srli_epi16(y, 4))));
                bytes[j] = _mm512_add_epi8(bytes[j], both);
            }
        }
        UNROLL for (int j = 0; j < size; j++) {
            __m512i sum = _mm512_maddubs_epi16(bytes[j], ones);
            if (start) sum = _mm512_add_epi16(sum, _mm512_loadu_si512(out[j]));
            _mm512_storeu_si512(out[j], sum);
        }
    } while ((start += WORDS_PER_BYTE_COUNT) < n);
}

#include "loops.h"

/* AVX-512 with its popcount, as on Ice Lake, Zen 4 and later. */
#define ISA avx512
#define VECTOR_BYTES 64
#include <immintrin.h>

#include "primitives.h"

INLINE void expand(uint32_t bits, int16_t *out) { _mm512_storeu_si512(out, _mm512_movm_epi16(bits)); }

INLINE void count_block(const uint16_t *lanes, const uint16_t *inner, ptrdiff_t n, int size,
                        uint16_t out[][LANES]) {
    __m512i sums[BLOCK];
    UNROLL for (int j = 0; j < size; j++) sums[j] = _mm512_setzero_si512();
    for (ptrdiff_t w = 0; w < n; w++) {
        __m512i x = _mm512_loadu_si512(lanes + w * LANES);
        UNROLL for (int j = 0; j < size; j++) {
            __m512i y = _mm512_set1_epi16((short)INNER_WORD(w, j));
            sums[j] = _mm512_add_epi16(sums[j], _mm512_popcnt_epi16(_mm512_and_si512(x, y)));
        }
    }
    UNROLL for (int j = 0; j < size; j++) _mm512_storeu_si512(out[j], sums[j]);
}

#include "loops.h"

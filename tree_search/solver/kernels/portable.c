/* Plain C, which the compiler vectorises as far as every processor of its target allows. */
#define ISA portable
#define VECTOR_BYTES 16
#include "primitives.h"

INLINE void expand(uint32_t bits, int16_t *out) {
    for (int half = 0; half < 2; half++) {
        uint16_t part = (uint16_t)(bits >> 16 * half);
        SIMD for (int i = 0; i < 16; i++) out[16 * half + i] = part & LANE_BIT[i] ? -1 : 0;
    }
}

INLINE void count_block(const uint16_t *lanes, const uint16_t *inner, ptrdiff_t n, int size,
                        uint16_t out[][LANES]) {
    for (int j = 0; j < size; j++) {
        EACH_LANE out[j][lane] = 0;
        for (ptrdiff_t w = 0; w < n; w++) EACH_LANE {
            uint16_t x = lanes[w * LANES + lane] & INNER_WORD(w, j);
            x -= x >> 1 & 0x5555;
            x = (x & 0x3333) + (x >> 2 & 0x3333);
            x = (uint16_t)(x + (x >> 4)) & 0x0f0f;
            out[j][lane] += (uint16_t)(x * 0x0101) >> 8;
        }
    }
}

#include "loops.h"

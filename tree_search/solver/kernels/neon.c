/* NEON, which counts the bits of each byte in one instruction. */
#define ISA neon
#define VECTOR_BYTES 16
#include <arm_neon.h>

#include "primitives.h"

enum {
    VECTOR_LANES = 8,
    VECTORS = LANES / VECTOR_LANES,
    GROUP = 4 /* inner splits counted together: their sums take 16 of the 32 registers */
};

INLINE void expand(uint32_t bits, int16_t *out) {
    UNROLL for (int v = 0; v < VECTORS; v++) {
        const uint16x8_t half = vdupq_n_u16((uint16_t)(bits >> 16 * (v / 2)));
        const uint16x8_t set = vtstq_u16(half, vld1q_u16(LANE_BIT + v % 2 * VECTOR_LANES));
        vst1q_s16(out + v * VECTOR_LANES, vreinterpretq_s16_u16(set));
    }
}

INLINE void count_block(const uint16_t *lanes, const uint16_t *inner, ptrdiff_t n, int size,
                        uint16_t out[][LANES]) {
    const int group = MIN(size, GROUP);
    for (int first = 0; first < size; first += group) {
        ptrdiff_t start = 0;
        do {
            uint8x16_t bytes[GROUP][VECTORS];
            UNROLL for (int j = 0; j < group; j++)
                UNROLL for (int v = 0; v < VECTORS; v++) bytes[j][v] = vdupq_n_u8(0);
            for (ptrdiff_t w = start; w < MIN(start + WORDS_PER_BYTE_COUNT, n); w++) {
                UNROLL for (int j = 0; j < group; j++) {
                    const uint16x8_t y = vdupq_n_u16(INNER_WORD(w, first + j));
                    UNROLL for (int v = 0; v < VECTORS; v++) {
                        const uint16x8_t x = vld1q_u16(lanes + w * LANES + v * VECTOR_LANES);
                        const uint8x16_t ones = vcntq_u8(vreinterpretq_u8_u16(vandq_u16(x, y)));
                        bytes[j][v] = vaddq_u8(bytes[j][v], ones);
                    }
                }
            }
            UNROLL for (int j = 0; j < group; j++) UNROLL for (int v = 0; v < VECTORS; v++) {
                uint16_t *to = out[first + j] + v * VECTOR_LANES;
                vst1q_u16(to, start ? vpadalq_u8(vld1q_u16(to), bytes[j][v]) : vpaddlq_u8(bytes[j][v]));
            }
        } while ((start += WORDS_PER_BYTE_COUNT) < n);
    }
}

#include "loops.h"

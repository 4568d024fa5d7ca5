/* What the file of each instruction set supplies, before it includes loops.h: its name as
 * ISA, the size of its registers as VECTOR_BYTES, and the two functions declared here. */
#ifndef SKGROVE_PRIMITIVES_H
#define SKGROVE_PRIMITIVES_H

#include <math.h>
#include <string.h>

#include "kernels.h"
#include "runtime/platform.h"

/* out[lane] = -1 where that bit is set, else 0. */
INLINE void expand(uint32_t bits, int16_t *out);

/* out[j][lane] = the bits set in lanes[w][lane] & inner[w][j], over n words, for j < size.
 * The size is the constant BLOCK or 1; with 1, a NULL inner stands for all rows. */
INLINE void count_block(const uint16_t *lanes, const uint16_t *inner, ptrdiff_t n, int size,
                        uint16_t out[][LANES]);

#define INNER_WORD(w, j) (size == 1 && !inner ? 0xffff : inner[(w) * LANES + (j)])

/* A byte can count this many words: each adds at most 8. */
enum { WORDS_PER_BYTE_COUNT = 31 };

#define EACH_LANE SIMD for (int lane = 0; lane < LANES; lane++)
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define ABS(a) MAX(a, -(a))
#define MIN(a, b) ((a) < (b) ? (a) : (b))

static const uint16_t LANE_BIT[16] = {1,   2,   4,    8,    16,   32,   64,    128,
                                      256, 512, 1024, 2048, 4096, 8192, 16384, 32768};

#endif

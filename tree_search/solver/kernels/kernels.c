/* Each instruction set supplies four primitives; loops.h builds the kernels on them.
 *
 *   popcount(word), extract(word, mask)   as POPCNT and PEXT
 *   expand(bits, out)                     out[lane] = -1 where the bit is set, else 0
 *   count_block(lanes, inner, n, size, out)
 *       out[j][lane] = the bits set in lanes[w][lane] & inner[w][j], over n words, j < size;
 *       with a size of 1, a NULL inner stands for all rows
 */
#include "kernels.h"

#include <math.h>
#include <string.h>

#if defined(__GNUC__) || defined(__clang__)
#define INLINE static inline __attribute__((always_inline)) TARGET
#define SIMD _Pragma("omp simd")
#define UNROLL _Pragma("GCC unroll 16")
#define ALIGNED __attribute__((aligned(64)))
#define VECTOR_OF(Item, Name) \
    typedef Item Name __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(Item)), may_alias))
#else
#define INLINE static __forceinline
#define SIMD
#define UNROLL
#define ALIGNED
#define VECTOR_OF(Item, Name) typedef Item Name
#define restrict __restrict
#endif

#define EACH_LANE SIMD for (int lane = 0; lane < LANES; lane++)
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define JOIN_(a, b) a##_##b
#define JOIN(a, b) JOIN_(a, b)
#define QUOTE_(a) #a
#define QUOTE(a) QUOTE_(a)
#define NAME(function) JOIN(function, ISA)
#define INNER_WORD(w, j) (size == 1 && !inner ? 0xffff : inner[(w) * LANES + (j)])

static const uint16_t LANE_BIT[16] = {1,   2,   4,    8,    16,   32,   64,    128,
                                      256, 512, 1024, 2048, 4096, 8192, 16384, 32768};

#define ISA portable
#define VECTOR_BYTES 16
#define TARGET
INLINE int popcount_portable(uint64_t word) {
    word -= word >> 1 & 0x5555555555555555u;
    word = (word & 0x3333333333333333u) + (word >> 2 & 0x3333333333333333u);
    return (int)(((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0fu) * 0x0101010101010101u >> 56);
}
INLINE uint32_t extract_portable(uint32_t word, uint32_t mask) {
    uint32_t out = 0;
    for (uint32_t bit = 1; mask; mask &= mask - 1, bit <<= 1)
        out |= word & mask & (0u - mask) ? bit : 0;
    return out;
}
INLINE void expand_portable(uint32_t bits, int16_t *out) {
    for (int half = 0; half < 2; half++) {
        uint16_t part = (uint16_t)(bits >> 16 * half);
        SIMD for (int i = 0; i < 16; i++) out[16 * half + i] = part & LANE_BIT[i] ? -1 : 0;
    }
}
INLINE void count_block_portable(const uint16_t *lanes, const uint16_t *inner, ptrdiff_t n,
                                 int size, uint16_t out[][LANES]) {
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

/* MSVC has no per-function targets and Arm none of these sets: both run the portable one. */
#if defined(__x86_64__) && defined(__GNUC__)
#define HAS_X86_KERNELS
#include <immintrin.h>

#define ISA popcnt
#define VECTOR_BYTES 16
#define TARGET __attribute__((target("popcnt,sse4.2")))
#define popcount_popcnt __builtin_popcountll
#define extract_popcnt extract_portable
#define expand_popcnt expand_portable
INLINE void count_block_popcnt(const uint16_t *lanes, const uint16_t *inner, ptrdiff_t n,
                               int size, uint16_t out[][LANES]) {
    memset(out, 0, sizeof(uint16_t) * LANES * size);
    for (ptrdiff_t w = 0; w < n; w += 4) {
        uint64_t wide[LANES] = {0}, wide_inner[BLOCK] = {0};
        for (ptrdiff_t k = w; k < MIN(w + 4, n); k++) {
            EACH_LANE wide[lane] = wide[lane] << 16 | lanes[k * LANES + lane];
            for (int j = 0; j < size; j++)
                wide_inner[j] = wide_inner[j] << 16 | INNER_WORD(k, j);
        }
        for (int j = 0; j < size; j++) UNROLL for (int lane = 0; lane < LANES; lane++)
            out[j][lane] += (uint16_t)__builtin_popcountll(wide[lane] & wide_inner[j]);
    }
}
#include "loops.h"

#define ISA avx2
#define VECTOR_BYTES 32
#define TARGET __attribute__((target("popcnt,bmi2,avx2")))
#define popcount_avx2 __builtin_popcountll
#define extract_avx2 _pext_u32
INLINE void expand_avx2(uint32_t bits, int16_t *out) {
    const __m256i bit = _mm256_loadu_si256((const __m256i *)LANE_BIT);
    UNROLL for (int half = 0; half < 2; half++) {
        __m256i part = _mm256_and_si256(_mm256_set1_epi16((short)(bits >> 16 * half)), bit);
        _mm256_storeu_si256((__m256i *)out + half, _mm256_cmpeq_epi16(part, bit));
    }
}
/* Popcount by nibble look-up (Mula, Kurz and Lemire, 2018). A byte holds 31 words' counts. */
#define NIBBLE_COUNTS _mm_setr_epi8(0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4)
INLINE void count_block_avx2(const uint16_t *lanes, const uint16_t *inner, ptrdiff_t n,
                             int size, uint16_t out[][LANES]) {
    const __m256i nibble = _mm256_set1_epi8(15), ones = _mm256_set1_epi8(1);
    const __m256i table = _mm256_broadcastsi128_si256(NIBBLE_COUNTS);
    UNROLL for (int half = 0; half < 2; half++) {
        ptrdiff_t start = 0;
        do {
            __m256i bytes[BLOCK];
            UNROLL for (int j = 0; j < size; j++) bytes[j] = _mm256_setzero_si256();
            for (ptrdiff_t w = start; w < MIN(start + 31, n); w++) {
                __m256i x = _mm256_loadu_si256((const __m256i *)(lanes + w * LANES) + half);
                __m256i low = x & nibble, high = _mm256_srli_epi16(x, 4) & nibble;
                UNROLL for (int j = 0; j < size; j++) {
                    __m256i y = _mm256_set1_epi16((short)INNER_WORD(w, j));
                    __m256i both = _mm256_add_epi8(
                        _mm256_shuffle_epi8(table, low & y),
                        _mm256_shuffle_epi8(table, high & _mm256_srli_epi16(y, 4)));
                    bytes[j] = _mm256_add_epi8(bytes[j], both);
                }
            }
            UNROLL for (int j = 0; j < size; j++) {
                __m256i *to = (__m256i *)out[j] + half;
                __m256i sum = _mm256_maddubs_epi16(bytes[j], ones);
                if (start) sum = _mm256_add_epi16(sum, _mm256_loadu_si256(to));
                _mm256_storeu_si256(to, sum);
            }
        } while ((start += 31) < n);
    }
}
#include "loops.h"

#define AVX512 "popcnt,bmi2,avx512f,avx512bw,avx512dq,avx512vl"
#ifdef __clang__
#define WIDE_TARGET(sets) __attribute__((target(sets), min_vector_width(512)))
#else
#define WIDE_TARGET(sets) __attribute__((target(sets ",prefer-vector-width=512")))
#endif

/* Skylake and Cascade Lake servers have AVX-512 without its popcount. */
#define ISA avx512bw
#define VECTOR_BYTES 64
#define TARGET WIDE_TARGET(AVX512)
#define popcount_avx512bw __builtin_popcountll
#define extract_avx512bw _pext_u32
INLINE void expand_avx512bw(uint32_t bits, int16_t *out) {
    _mm512_storeu_si512(out, _mm512_movm_epi16(bits));
}
INLINE void count_block_avx512bw(const uint16_t *lanes, const uint16_t *inner, ptrdiff_t n,
                                 int size, uint16_t out[][LANES]) {
    const __m512i nibble = _mm512_set1_epi8(15), ones = _mm512_set1_epi8(1);
    const __m512i table = _mm512_broadcast_i32x4(NIBBLE_COUNTS);
    ptrdiff_t start = 0;
    do {
        __m512i bytes[BLOCK];
        UNROLL for (int j = 0; j < size; j++) bytes[j] = _mm512_setzero_si512();
        for (ptrdiff_t w = start; w < MIN(start + 31, n); w++) {
            __m512i x = _mm512_loadu_si512(lanes + w * LANES);
            __m512i low = x & nibble, high = _mm512_srli_epi16(x, 4) & nibble;
            UNROLL for (int j = 0; j < size; j++) {
                __m512i y = _mm512_set1_epi16((short)INNER_WORD(w, j));
                __m512i both = _mm512_add_epi8(
                    _mm512_shuffle_epi8(table, low & y),
                    _mm512_shuffle_epi8(table, high & _mm512_srli_epi16(y, 4)));
                bytes[j] = _mm512_add_epi8(bytes[j], both);
            }
        }
        UNROLL for (int j = 0; j < size; j++) {
            __m512i sum = _mm512_maddubs_epi16(bytes[j], ones);
            if (start) sum = _mm512_add_epi16(sum, _mm512_loadu_si512(out[j]));
            _mm512_storeu_si512(out[j], sum);
        }
    } while ((start += 31) < n);
}
#include "loops.h"

#define ISA avx512
#define VECTOR_BYTES 64
#define TARGET WIDE_TARGET(AVX512 ",avx512bitalg,avx512vpopcntdq")
#define popcount_avx512 __builtin_popcountll
#define extract_avx512 _pext_u32
#define expand_avx512 expand_avx512bw
INLINE void count_block_avx512(const uint16_t *lanes, const uint16_t *inner, ptrdiff_t n,
                               int size, uint16_t out[][LANES]) {
    __m512i sums[BLOCK];
    UNROLL for (int j = 0; j < size; j++) sums[j] = _mm512_setzero_si512();
    for (ptrdiff_t w = 0; w < n; w++) {
        __m512i x = _mm512_loadu_si512(lanes + w * LANES);
        UNROLL for (int j = 0; j < size; j++) {
            __m512i y = _mm512_set1_epi16((short)INNER_WORD(w, j));
            sums[j] = _mm512_add_epi16(sums[j], _mm512_popcnt_epi16(x & y));
        }
    }
    UNROLL for (int j = 0; j < size; j++) _mm512_storeu_si512(out[j], sums[j]);
}
#include "loops.h"
#endif

const Kernels *supported_kernels(int index) {
    if (index == 0) return &kernels_portable;
#ifdef HAS_X86_KERNELS
#define HAS __builtin_cpu_supports
    if (!HAS("popcnt") || !HAS("sse4.2")) return NULL;
    if (index == 1) return &kernels_popcnt;
    if (!HAS("avx2") || !HAS("bmi2")) return NULL;
    if (index == 2) return &kernels_avx2;
    if (!HAS("avx512bw") || !HAS("avx512dq") || !HAS("avx512vl")) return NULL;
    if (index == 3) return &kernels_avx512bw;
    if (!HAS("avx512bitalg") || !HAS("avx512vpopcntdq")) return NULL;
    if (index == 4) return &kernels_avx512;
#endif
    return NULL;
}

/* Everything that differs by compiler, system or processor.
 *
 * It is written for GCC, Clang and MSVC, on 64-bit x86 and Arm. No other file may use a
 * compiler's extensions or a system's headers; the kernels may use their set's intrinsics.
 */
#ifndef SKGROVE_PLATFORM_H
#define SKGROVE_PLATFORM_H

#include <stdint.h>

#if defined(_MSC_VER) && !defined(__clang__)
#define SKGROVE_MSVC
#include <intrin.h>
#elif defined(__BMI2__)
#include <immintrin.h>
#endif

/* Hints for vector loops. SIMD promises that the next loop's iterations are independent.
 * VECTOR_OF needs VECTOR_BYTES, and gives a scalar where there are no vector types. */

#define ALIGNED _Alignas(64)
#ifdef SKGROVE_MSVC
#pragma fp_contract(off) /* as meson.build asks of the other compilers */
#define INLINE static __forceinline
#define SIMD __pragma(loop(ivdep))
#define UNROLL
#define PREFETCH(address) ((void)(address))
#define VECTOR_OF(Item, Name) typedef Item Name
#else
#define INLINE static inline __attribute__((always_inline))
#define SIMD _Pragma("omp simd")
#define UNROLL _Pragma("GCC unroll 16")
#define PREFETCH(address) __builtin_prefetch(address)
#define VECTOR_OF(Item, Name) \
    typedef Item Name __attribute__((vector_size(VECTOR_BYTES), aligned(sizeof(Item)), may_alias))
#endif

/* GCC unrolls a short loop before it vectorises, and then no longer sees the lanes. */
#if defined(__GNUC__) && !defined(__clang__)
#define KEEP_ROLLED _Pragma("GCC unroll 1")
#else
#define KEEP_ROLLED
#endif

/* Bits. Each function is one instruction in a file whose flags allow it. */

/* The word must not be zero. */
static inline int lowest_bit(uint64_t word) {
#ifdef SKGROVE_MSVC
    unsigned long index;
    _BitScanForward64(&index, word);
    return (int)index;
#else
    return __builtin_ctzll(word);
#endif
}

static inline int count_ones(uint64_t word) {
#if defined(SKGROVE_MSVC) && defined(__AVX2__)
    return (int)__popcnt64(word);
#elif defined(__POPCNT__) || defined(__aarch64__)
    return __builtin_popcountll(word);
#else
    word -= word >> 1 & 0x5555555555555555u;
    word = (word & 0x3333333333333333u) + (word >> 2 & 0x3333333333333333u);
    return (int)(((word + (word >> 4)) & 0x0f0f0f0f0f0f0f0fu) * 0x0101010101010101u >> 56);
#endif
}

/* The bits of the word that the mask selects, moved together at the low end. */
static inline uint32_t extract_bits(uint32_t word, uint32_t mask) {
#if defined(__BMI2__) || (defined(SKGROVE_MSVC) && defined(__AVX2__))
    return _pext_u32(word, mask);
#else
    uint32_t out = 0;
    for (uint32_t bit = 1; mask; mask &= mask - 1, bit <<= 1)
        out |= word & mask & (0u - mask) ? bit : 0;
    return out;
#endif
}

/* Threads. Reads acquire and writes release, which Arm does not give for free. */

#ifdef _WIN32
/* Declared here because windows.h defines thousands of plain names, such as ERROR and min. */
__declspec(dllimport) int __stdcall SwitchToThread(void);
static inline void yield_core(void) { SwitchToThread(); }
#else
#include <sched.h>
static inline void yield_core(void) { sched_yield(); }
#endif

#ifdef SKGROVE_MSVC
static inline uint64_t atomic_read(uint64_t *cell) {
#ifdef _M_ARM64
    return __ldar64((volatile unsigned __int64 *)cell);
#else
    const uint64_t value = *(volatile uint64_t *)cell;
    _ReadWriteBarrier();
    return value;
#endif
}
static inline void atomic_write(uint64_t *cell, uint64_t value) {
    _InterlockedExchange64((volatile __int64 *)cell, (__int64)value);
}
static inline int atomic_claim(uint64_t *cell, uint64_t value) {
    return _InterlockedCompareExchange64((volatile __int64 *)cell, (__int64)value, 0) == 0;
}
#else
static inline uint64_t atomic_read(uint64_t *cell) {
    return __atomic_load_n(cell, __ATOMIC_ACQUIRE);
}
static inline void atomic_write(uint64_t *cell, uint64_t value) {
    __atomic_store_n(cell, value, __ATOMIC_RELEASE);
}
static inline int atomic_claim(uint64_t *cell, uint64_t value) {
    uint64_t empty = 0;
    return __atomic_compare_exchange_n(cell, &empty, value, 0, __ATOMIC_ACQ_REL,
                                       __ATOMIC_ACQUIRE);
}
#endif

/* The processor. Each instruction set of an architecture includes those before it. */

#if defined(__x86_64__) || defined(_M_X64)
#define SKGROVE_X86

typedef struct {
    uint32_t eax, ebx, ecx, edx;
} CpuidLeaf;

#ifdef SKGROVE_MSVC
static inline CpuidLeaf read_cpuid(int leaf) {
    int out[4];
    __cpuidex(out, leaf, 0);
    return (CpuidLeaf){out[0], out[1], out[2], out[3]};
}
static inline uint32_t saved_registers(void) { return (uint32_t)_xgetbv(0); }
#else
static inline CpuidLeaf read_cpuid(int leaf) {
    CpuidLeaf out;
    __asm__ volatile("cpuid"
                     : "=a"(out.eax), "=b"(out.ebx), "=c"(out.ecx), "=d"(out.edx)
                     : "a"(leaf), "c"(0));
    return out;
}
static inline uint32_t saved_registers(void) {
    uint32_t low, high;
    __asm__ volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    return low;
}
#endif

static inline int has_all(uint32_t word, uint32_t bits) { return (word & bits) == bits; }

/* How many of portable, avx2, avx512bw and avx512 can run. The processor must have the
 * instructions, and the system must save their registers when it switches threads. */
static inline int count_instruction_sets(void) {
    const uint32_t popcnt = 1u << 23, xgetbv = 1u << 27, avx = 1u << 28;
    const uint32_t avx2 = 1u << 5, bmi2 = 1u << 8;
    const uint32_t avx512_f_dq_bw_vl = 1u << 16 | 1u << 17 | 1u << 30 | 1u << 31;
    const uint32_t bitalg = 1u << 12, vpopcntdq = 1u << 14;
    const uint32_t ymm_registers = 0x06, zmm_registers = 0xe6;
    if (read_cpuid(0).eax < 7 || !has_all(read_cpuid(1).ecx, popcnt | xgetbv | avx)) return 1;
    const CpuidLeaf extended = read_cpuid(7);
    const uint32_t saved = saved_registers();
    if (!has_all(saved, ymm_registers) || !has_all(extended.ebx, avx2 | bmi2)) return 1;
    if (!has_all(saved, zmm_registers) || !has_all(extended.ebx, avx512_f_dq_bw_vl)) return 2;
    return has_all(extended.ecx, bitalg | vpopcntdq) ? 4 : 3;
}
#elif defined(__aarch64__) || defined(_M_ARM64)
#define SKGROVE_ARM
/* Portable and neon: every 64-bit Arm processor that runs Python has NEON. */
static inline int count_instruction_sets(void) { return 2; }
#else
static inline int count_instruction_sets(void) { return 1; }
#endif

#endif

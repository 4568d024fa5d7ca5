/* The few things the solver needs that differ by compiler or system. */
#ifndef SKGROVE_PLATFORM_H
#define SKGROVE_PLATFORM_H

#include <stdint.h>

#ifdef _WIN32
#define WIN32_LEAN_AND_MEAN
#include <windows.h>
static inline void yield_core(void) { SwitchToThread(); }
#else
#include <sched.h>
static inline void yield_core(void) { sched_yield(); }
#endif

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
static inline int lowest_bit(uint64_t word) {
    unsigned long index;
    _BitScanForward64(&index, word);
    return (int)index;
}
static inline uint64_t atomic_read(uint64_t *cell) { return *(volatile uint64_t *)cell; }
static inline void atomic_write(uint64_t *cell, uint64_t value) {
    _InterlockedExchange64((volatile __int64 *)cell, (__int64)value);
}
static inline int atomic_claim(uint64_t *cell, uint64_t value) {
    return _InterlockedCompareExchange64((volatile __int64 *)cell, (__int64)value, 0) == 0;
}
#else
static inline int lowest_bit(uint64_t word) { return __builtin_ctzll(word); }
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

#endif

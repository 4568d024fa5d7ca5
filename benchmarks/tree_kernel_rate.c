/* How near each kernel's pair counting is to the CPU's popcount rate (x86-64). From the top:
 *
 *   cc -O3 -fopenmp-simd -Itree_search/solver/kernels benchmarks/tree_kernel_rate.c \
 *      tree_search/solver/kernels/kernels.c -lm -o /tmp/kernel_rate && /tmp/kernel_rate
 *
 * The ceiling is a loop of nothing but independent popcount instructions: VPOPCNTW for the
 * avx512 kernel, and POPCNT for the others, whose sets have no vector popcount. A kernel must
 * also load, AND and add.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "kernels.h"

enum { N_STRIPS = 4, N_SPLITS = N_STRIPS * LANES, CHAINS = 8, ROUNDS = 1 << 16 };

static _Alignas(64) uint16_t lanes[N_STRIPS * BATCH_WORDS * LANES];
static _Alignas(64) int16_t cells[N_SPLITS * LANES];
static const Kernels *kernels;
static ptrdiff_t n_words;

/* Each of these returns the bits that it counted. */

static double scalar_popcounts(void) {
    for (int round = 0; round < ROUNDS; round++)
        __asm__ volatile(".irp r,8,9,10,11,12,13,14,15\npopcnt %%r\\r, %%r\\r\n.endr" ::
                             : "r8", "r9", "r10", "r11", "r12", "r13", "r14", "r15", "cc");
    return 64.0 * CHAINS * ROUNDS;
}

static double vector_popcounts(void) {
    for (int round = 0; round < ROUNDS; round++)
        __asm__ volatile(".irp r,0,1,2,3,4,5,6,7\nvpopcntw %%zmm8, %%zmm\\r\n.endr" ::
                             : "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7");
    return 512.0 * CHAINS * ROUNDS;
}

/* Whole depth-two tables of two equal classes. */
static double pair_tables(void) {
    enum { TABLES = 32 };
    const Packed packed = {.lanes = lanes, .n_words = n_words, .n_strips = N_STRIPS};
    const Term classes[] = {{.first_word = 0, .n_words = n_words / 2, .weight = 1},
                            {.first_word = n_words / 2, .n_words = n_words / 2, .weight = -1}};
    for (int k = 0; k < TABLES * N_STRIPS; k++)
        kernels->cells[INT16].add_pairs(cells, 1, 1, &packed, k % N_STRIPS, 0, N_SPLITS, classes, 2);
    return (double)TABLES * N_SPLITS * N_SPLITS * n_words * WORD_ROWS;
}

static double nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e9 * now.tv_sec + now.tv_nsec;
}

static double best_rate(double (*count)(void)) {
    double best = 0;
    for (const double first = nanoseconds(); nanoseconds() - first < 1e8;) {
        const double start = nanoseconds(), bits = count(), rate = bits / (nanoseconds() - start);
        if (rate > best) best = rate;
    }
    return best;
}

int main(void) {
    for (size_t k = 0; k < sizeof lanes / sizeof *lanes; k++) lanes[k] = (uint16_t)rand();
    printf("Bits counted per nanosecond, %d x %d splits\n", N_SPLITS, N_SPLITS);
    printf("%-9s %6s %9s %9s %6s\n", "kernel", "rows", "rate", "ceiling", "share");
    /* Kernel 0 is the portable one, for CPUs that may have no popcount. */
    for (int index = 1; (kernels = supported_kernels(index)); index++) {
        const int vectors = strcmp(kernels->name, "avx512") == 0;
        const double ceiling = best_rate(vectors ? vector_popcounts : scalar_popcounts);
        for (n_words = BATCH_WORDS / 16; n_words <= BATCH_WORDS; n_words *= 4) {
            const double rate = best_rate(pair_tables);
            printf("%-9s %6td %9.0f %9.0f %5.0f%%\n", kernels->name, n_words * WORD_ROWS, rate,
                   ceiling, 100 * rate / ceiling);
        }
    }
    return 0;
}

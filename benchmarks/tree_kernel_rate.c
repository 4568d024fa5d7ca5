/* How near each kernel's pair counting is to the CPU's popcount rate, on x86-64: `make rate`.
 *
 * The ceiling is a loop of nothing but independent popcount instructions: VPOPCNTW for the
 * avx512 kernel, and POPCNT for the others, whose sets have no vector popcount. A kernel must
 * also load, AND and add.
 *
 * Given KERNEL and TABLES, on any CPU, it fills that many tables and prints the 64-bit words
 * that it counted; tools/cross/count_instructions.sh runs that in an emulator.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "kernels/kernels.h"

enum { N_STRIPS = 4, N_SPLITS = N_STRIPS * LANES, CHAINS = 8, ROUNDS = 1 << 16 };

static _Alignas(64) uint16_t lanes[N_STRIPS * BATCH_WORDS * LANES];
static _Alignas(64) int16_t cells[N_SPLITS * LANES];
static const Kernels *kernels;
static ptrdiff_t n_words;
static int n_tables = 32;

/* Whole depth-two tables of two equal classes. Returns the bits that it counted. */
static double pair_tables(void) {
    const Packed packed = {.lanes = lanes, .n_words = n_words, .n_strips = N_STRIPS};
    const Term classes[] = {{.first_word = 0, .n_words = n_words / 2, .weight = 1},
                            {.first_word = n_words / 2, .n_words = n_words / 2, .weight = -1}};
    for (int k = 0; k < n_tables * N_STRIPS; k++)
        kernels->cells[CELL_INT16].add_pairs(cells, 1, 1, &packed, k % N_STRIPS, 0, N_SPLITS, classes, 2);
    return (double)n_tables * N_SPLITS * N_SPLITS * n_words * WORD_ROWS;
}

#ifdef __x86_64__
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

static void print_rates(void) {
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
}
#endif

int main(int argc, char **argv) {
#ifdef __x86_64__
    if (argc == 1) return print_rates(), 0;
#endif
    for (int index = 0; argc == 3 && (kernels = supported_kernels(index)); index++) {
        if (strcmp(kernels->name, argv[1]) != 0) continue;
        n_words = BATCH_WORDS / 4;
        n_tables = atoi(argv[2]);
        printf("%.0f\n", pair_tables() / 64);
        return 0;
    }
    fprintf(stderr, "Usage: %s [KERNEL TABLES], with a kernel that this CPU can run\n", argv[0]);
    return 1;
}

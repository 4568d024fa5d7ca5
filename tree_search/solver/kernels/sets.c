/* The sets of kernels that this architecture has; meson.build lists the same. */
#include "kernels.h"
#include "runtime/platform.h"

extern const Kernels portable_kernels, avx2_kernels, avx512bw_kernels, avx512_kernels, neon_kernels;

static const Kernels *const SETS[] = {
    &portable_kernels,
#if defined(SKGROVE_X86)
    &avx2_kernels,
    &avx512bw_kernels,
    &avx512_kernels,
#elif defined(SKGROVE_ARM)
    &neon_kernels,
#endif
};

const Kernels *supported_kernels(int index) {
    return index < count_instruction_sets() ? SETS[index] : NULL;
}

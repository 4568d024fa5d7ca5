/* The same loops, which meson.build compiles for AVX2. */
#define KERNELS avx2_selection
#include "loops.h"

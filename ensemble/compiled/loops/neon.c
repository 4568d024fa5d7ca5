/* The same loops for NEON. Its minimum and maximum instructions are those of fmin and fmax,
 * while x86's are those of a comparison. */
#define KERNELS neon_selection
#define CLAMP(x, low, high) fmin(fmax(x, low), high)
#include "loops.h"

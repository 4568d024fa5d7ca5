/* The loops for every processor of the compiler's target. */
#define KERNELS portable_selection
#include "loops.h"

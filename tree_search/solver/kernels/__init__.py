"""The vector loops, in C, and the choice of instruction set."""

from skgrove.tree_search.solver.kernels.dispatch import (
    active_kernel,
    available_kernels,
    use_kernel,
)

__all__ = ["active_kernel", "available_kernels", "use_kernel"]

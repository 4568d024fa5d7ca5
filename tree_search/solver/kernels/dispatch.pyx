"""Choosing the instruction set that searches run on."""

import os

cdef const Kernels* chosen = NULL


def available_kernels():
    """The names of the kernels that this CPU can run, slowest first."""
    names = []
    while supported_kernels(len(names)) != NULL:
        names.append(supported_kernels(len(names)).name.decode())
    return tuple(names)


def active_kernel():
    """The name of the kernel that new searches use."""
    return chosen_kernels().name.decode()


def use_kernel(name):
    """Make new searches use the kernel of this name."""
    global chosen
    names = available_kernels()
    if name not in names:
        raise ValueError(
            f"The kernel {name!r} is unknown, or this CPU cannot run it. "
            f"SKGROVE_KERNEL may be one of {', '.join(names)}."
        )
    chosen = supported_kernels(names.index(name))


cdef const Kernels* chosen_kernels() except NULL:
    return chosen


use_kernel(os.environ.get("SKGROVE_KERNEL") or list(available_kernels()).pop())

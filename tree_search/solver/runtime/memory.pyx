"""The memory that a search may take."""

cimport cython
from cpython.buffer cimport PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from libc.stdint cimport uintptr_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

import numpy as np

cdef enum:
    ALIGNMENT = 64


class OverBudget(ValueError):
    """The search does not fit in ``max_memory``. Its argument is a least need, in bytes."""

    def __str__(self):
        need = f": it needs more than {self.args[0] / 2**20:.3g} MiB" if self.args[0] else ""
        return (
            f"This search does not fit in max_memory{need}. Raise max_memory, or lower "
            "max_depth, max_thresholds or the number of columns."
        )


@cython.no_gc
cdef class Memory:
    """Hands out up to ``limit`` bytes, and frees them when it is collected."""

    def __cinit__(self, double limit):
        self.limit = limit
        self.blocks = []

    def __dealloc__(self):
        for block in self.blocks or ():
            free(<void*><uintptr_t>block)

    @property
    def left(self):
        return self.limit - self.taken - self.set_aside

    cdef void* take(self, double count, size_t item_size) except NULL:
        # In floating point, so that no product of sizes can overflow.
        cdef double size = count * item_size + ALIGNMENT
        if self.taken + self.set_aside + size > self.limit:
            raise OverBudget(self.taken + size)
        cdef void* block = calloc(<size_t>size, 1) if size < 2.0 ** 62 else NULL
        if block == NULL:
            raise MemoryError(f"The search could not allocate {size:.0f} bytes.")
        self.blocks.append(<uintptr_t>block)
        self.taken += size
        return <char*>block + (-<uintptr_t>block) % ALIGNMENT


cdef object copy_to_array(const void* values, Py_ssize_t n, dtype):
    cdef Py_buffer view
    array = np.empty(n, dtype)
    PyObject_GetBuffer(array, &view, PyBUF_WRITABLE)
    memcpy(view.buf, values, view.len)
    PyBuffer_Release(&view)
    return array

# Fronts of non-dominated labelled subtrees, after van der Linden, de Weerdt and Demirović
# (NeurIPS 2023).

cimport cython
from libc.stdint cimport int32_t

# As in labelled_tree.py.
cdef enum:
    NEGATIVE = -1
    POSITIVE = -2
    PADDING = -3


# What a subtree adds to the whole tree's sums; see RateLimit.
cdef struct Measures:
    double cost
    double rate
    double excess


cdef struct Point:
    Measures sums
    # Whoever inserts a point decides what these say of its tree.
    int32_t split
    int32_t left
    int32_t right


# Points in order of their rates. The whole tree's rate must lie in a window of `width`.
#
# A point is dominated if two that cost no more lie on either side of it, at most `width`
# apart: whatever completes it to a feasible tree completes one of them too. With an infinite
# width the window has no lower end, and the point of lower rate is enough.
@cython.final
cdef class Frontier:
    cdef Point* points
    cdef Py_ssize_t size
    cdef Py_ssize_t capacity
    cdef double width
    cdef double room  # bytes

    cdef int insert(
        self, Measures sums, int32_t split, int32_t left, int32_t right
    ) except -1 nogil
    # The points' measures, of shape (size, 3).
    cdef object measures(self)
    cdef bint _is_dominated(
        self, const Measures* sums, Py_ssize_t below, Py_ssize_t above
    ) noexcept nogil
    cdef int _grow(self) except -1 with gil


cdef inline Measures add(Measures a, Measures b) noexcept nogil:
    return Measures(a.cost + b.cost, a.rate + b.rate, a.excess + b.excess)

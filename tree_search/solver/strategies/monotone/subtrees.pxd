cimport cython
from libc.stdint cimport uint8_t, uint64_t


# The steps from the root to a leaf. A step is twice its test's number, plus 1 for right.
cdef struct Route:
    int* steps
    int length


# Which leaves a monotone tree must put in order: those that hold two inputs which differ
# in one constrained column alone. A missing value has no place in that column's order.
@cython.final
cdef class LeafOrder:
    cdef const Py_ssize_t[::1] column  # by test
    cdef const double[::1] threshold
    cdef const uint8_t[::1] missing_left
    cdef const Py_ssize_t[::1] level_offsets
    cdef const uint8_t[::1] level_left
    cdef const Py_ssize_t[::1] sign  # by test, its column's
    cdef const uint8_t[::1] may_be_missing  # by test, its column's
    cdef const uint8_t[::1] is_barred  # it sets apart levels that are not an end of an order

    # 1 if the first leaf's value must not be above the second's, -1 if not below, else 0.
    cdef int compare(self, Route first, Route second) noexcept nogil
    # The same, if it holds between the first and every leaf that may come below the second.
    cdef int compare_with_all(self, Route leaf, Route node) noexcept nogil
    cdef bint _implies(self, int step, int other) noexcept nogil
    cdef bint _share_a_cell(
        self, Route first, Route second, int test, bint counts_missing
    ) noexcept nogil
    cdef bint _admits_level(self, Route route, int test, Py_ssize_t level) noexcept nogil

    cdef inline uint64_t column_bit(self, int test) noexcept nogil:
        return <uint64_t>1 << (self.column[test] & 63)

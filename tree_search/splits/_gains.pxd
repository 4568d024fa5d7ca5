from libc.stdint cimport int32_t

from skgrove.tree_search.solver.runtime.clock cimport Clock
from skgrove.tree_search.splits._sorting cimport Item

# A set of rows is summed up as its row count, its weight, then one sum per slot: the
# weight of a class, or the weighted deviation of a coordinate from the node's mean.
cdef enum:
    COUNT = 0
    WEIGHT = 1
    SLOTS = 2


cdef struct Cut:
    double gain  # negative if there is no cut
    Py_ssize_t feature  # twice the column, plus one for a set of levels
    Py_ssize_t variant  # which sweep of the feature found it
    double threshold
    double n_left


cdef class NodeGains:
    cdef Clock clock
    cdef list buffers
    cdef const Py_ssize_t[::1] classes
    cdef const double[:, ::1] points
    cdef const double[::1] weights
    cdef bint has_classes
    cdef bint is_counted  # classes, and every weight is 1
    cdef Py_ssize_t max_width
    cdef bint entropy
    cdef Py_ssize_t min_rows

    # The node. A row is known by its position: its class's field in the sums, or its amounts.
    cdef const int32_t* rows
    cdef Py_ssize_t n_rows, width, n_amounts
    cdef int32_t* fields
    cdef double* row_weights
    cdef double* amounts
    cdef double* total
    cdef int32_t* field_of_class
    cdef double impurity, scale, tolerance

    # The sweep: the rows on the left so far, and the current feature's best cut.
    cdef double* left
    cdef double* terms
    cdef Py_ssize_t variant
    cdef Cut cut

    # No cut of a lower gain can be the best, or tie with it.
    cdef double floor
    cdef Cut* contenders
    cdef Py_ssize_t n_contenders

    cdef void* take(self, Py_ssize_t count, size_t size) except NULL

    # Turn to a node. False if all its rows have one target.
    cdef bint load(self, const int32_t* rows, Py_ssize_t n_rows) noexcept nogil
    cdef bint _load_classes(self) noexcept nogil
    cdef bint _load_points(self) noexcept nogil

    # Negative if a side has too few rows.
    cdef double gain(self, const double* left) noexcept nogil
    # At least the gain of sending left `before` and any of the rows of `between`. For
    # points, the sums of `between` are followed by those of the amounts' sizes.
    cdef double bound(self, const double* before, const double* between) noexcept nogil

    # Start with these rows on the left, or none; move more, trying a cut after each value.
    cdef void begin_sweep(self, Py_ssize_t variant, const double* sums) noexcept nogil
    cdef int move_sums(self, const double* sums, double value) except -1 nogil
    cdef int move_items(self, const Item* items, Py_ssize_t n) except -1 nogil
    cdef int _try_cut(self, double threshold) except -1 nogil
    cdef void end_feature(self, Py_ssize_t feature) noexcept nogil


cdef inline void add_row(NodeGains node, double* sums, Py_ssize_t position) noexcept nogil:
    cdef Py_ssize_t k
    sums[COUNT] += 1
    sums[WEIGHT] += node.row_weights[position]
    if node.has_classes:
        sums[node.fields[position]] += node.row_weights[position]
    else:
        for k in range(node.n_amounts):
            sums[SLOTS + k] += node.amounts[position * node.n_amounts + k]


cdef inline void add_sums(double* sums, const double* more, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(width):
        sums[k] += more[k]

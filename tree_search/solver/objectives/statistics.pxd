# What is summed over a set of rows. Every sum is exact in any order; see exact_sums.py.

from libc.math cimport log
from libc.stdint cimport int32_t, uint64_t

from skgrove.tree_search.solver.kernels.dispatch cimport CellType, Kernels, Layout


# Each row of a stratum adds `weight` (times values[row], if given) to one of the sums.
# Values end with a zero, for the row that pads words.
cdef struct Part:
    int stratum
    int sum
    double weight
    const double* values


# Which sums a depth-two table holds: sum k goes to channel[k] (-1: nowhere), times sign[k].
# Channels rise with the sums.
cdef struct TablePlan:
    Layout layout
    int* channel
    double* sign
    bint holds_weight  # whether the layout's w is the weight of the rows
    double base_share  # a leaf's error is this times its rows' bases, less its score


cdef enum:
    STRETCH_ROWS = 4096  # the most that `sum_rows` lists at once


# Working space of one thread.
cdef struct Scratch:
    int32_t* rows  # room for the kernels to list every row
    double* numbers  # room for the loss's n_numbers
    float* floats  # and for its n_floats


cdef class Statistics:
    cdef const Kernels* kernels
    # The solver sorts the rows into strata, which are counted with bit operations.
    cdef readonly object reordering  # the caller's number of each row, or None if it is the same
    cdef object wide_order  # made only when `order` is asked for
    cdef readonly Py_ssize_t n_rows
    cdef int n_strata
    cdef const Py_ssize_t[::1] stratum_starts

    # The first n_weights sums add up to the weight, and the last counts the rows.
    cdef int n_sums
    cdef int n_weights
    cdef int n_values  # weighted sums that follow the weight; none if the weights are by class
    # Sum by sum, and in each sum stratum by stratum. Every stratum has as many.
    cdef Part* parts
    cdef int n_parts
    cdef readonly bint is_one_hot  # whether each row adds to one sum, besides the count
    cdef readonly bint is_counted  # whether the parts that splits are ranked by have no values
    cdef bint has_values  # whether any part has
    cdef readonly bint has_integer_weights

    cdef const double[::1] row_weights
    cdef readonly double total_weight
    cdef double common_weight  # of every row; 0 if they differ
    cdef readonly double weight_unit  # the user's weight for a weight of 1
    cdef readonly double weight_rounding  # how far the grid moved light rows' weights, in all
    cdef const double[::1] x_log_x_table  # empty unless the weights are small integers

    cdef void sum_rows(
        self, const uint64_t* rows, double* sums, Scratch* scratch
    ) noexcept nogil
    # The squared error of the values, or any positive scale for it. For ranking only.
    cdef double variation(self, const double* sums) noexcept nogil
    # From 0 to 1, given the errors per weight of a node and of the root.
    cdef double purity(self, const double* sums, double node, double root) noexcept nogil
    # The narrowest cells that hold these sums.
    cdef CellType cell_type(self, const double* sums) noexcept nogil
    # Write sums as a table's cells, [channel][lane], the same in every lane.
    cdef void write_totals(
        self, const TablePlan* plan, const double* sums, void* out
    ) noexcept nogil
    cdef int _allocate_parts(self, int n_parts) except -1

    cdef inline double weight(self, const double* sums) noexcept nogil:
        cdef double total = 0
        cdef int k
        for k in range(self.n_weights):
            total += sums[k]
        return total

    cdef inline double weight_log_weight(self, double weight) noexcept nogil:
        if self.x_log_x_table.shape[0]:
            return self.x_log_x_table[<Py_ssize_t>weight]
        return weight * log(weight) if weight > 0 else 0


# The weight of each class, then the row count.
cdef class ClassWeights(Statistics):
    cdef readonly object labels
    cdef readonly object given_weights

    # Give a channel to each class that these sums have.
    cdef void plan_classes(self, const double* sums, TablePlan* plan) noexcept nogil


# The weight, the sums of `moments_on_grid`, then the row count.
cdef class Moments(Statistics):
    cdef readonly object points
    cdef readonly object given_weights
    cdef readonly double length  # the user's distance for a distance of 1
    cdef const double[:, ::1] moments  # [sum - 1][row]


# The weight, then one sum for each real channel, then the row count.
cdef class Channels(Statistics):
    cdef const double[:, ::1] values  # [sum][row], with the weights but not the count
    # By sum, the most that a row adds or takes; infinite unless all add counted integers.
    cdef const double[::1] integer_limits
    cdef double largest_square  # of a row's ranked values, per unit of its weight

    # Choose the narrowest cells for a plan's channels, over any subset of these rows.
    cdef void narrow_cells(self, const double* sums, TablePlan* plan) noexcept nogil


# The order in which a node tries its splits. This base keeps the order of the columns.
cdef class Ranking:
    cdef Statistics statistics

    # What a split leaves of a node's impurity: lower is better, and it is at least 0.
    cdef double score(
        self, const double* node, const double* left, const double* right
    ) noexcept nogil

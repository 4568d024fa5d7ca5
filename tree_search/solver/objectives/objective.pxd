# What a search minimises: the sum of its leaves' errors, plus a penalty for each.
#
# Costs are multiples of `quantum`, so they add and compare exactly (see grids.py).

from libc.stdint cimport int32_t, uint32_t, uint64_t

from skgrove.tree_search.solver.runtime.clock cimport Clock
from skgrove.tree_search.solver.kernels.dispatch cimport Kernels, Layout


cdef enum Heuristic:
    COLUMN_ORDER
    ENTROPY
    GINI


# Each row of a stratum adds `weight` (times values[row], if given) to one of the sums.
# Values end with a zero, for the row that pads words.
cdef struct Part:
    int stratum
    int sum
    double weight
    const double* values


# Which sums a table holds: sum k goes to channel[k] (-1: nowhere), times sign[k].
cdef struct Plan:
    Layout layout
    int* channel
    double* sign


# Working space of one thread.
cdef struct Scratch:
    int32_t* rows  # room for every row
    double* numbers  # room for n_numbers
    float* floats  # room for n_floats


cdef class Objective:
    cdef const Kernels* kernels
    # Ranks the splits and fixes the order of the rows; None if this objective does that.
    cdef readonly Additive guide
    cdef readonly double unit  # the user's error for a cost of 1
    cdef readonly double scale  # no cost that matters is above it
    cdef readonly double quantum
    cdef readonly double slack  # most that rounding moves a tree's cost
    cdef double weight_rounding  # most that the rounding of light rows' weights moves it
    cdef readonly bint needs_gil
    # Up to this many cuts in the average chain, a BitView is faster than a SortedView.
    cdef readonly int cuts_for_bits
    cdef bint ignores_sums  # in leaf_error
    cdef Py_ssize_t n_numbers
    cdef Py_ssize_t n_floats

    # The error of a leaf, given its rows and the guide's sums over them. Never negative.
    cdef double leaf_error(
        self, const uint64_t* rows, const double* sums, Scratch* scratch
    ) except -1 nogil
    # Where it is quicker than leaf_error, add lower bounds on the errors of both sides of
    # n_splits splits to out[side][split]. The matrix is a BitView's.
    cdef int bound_leaves(
        self,
        const uint64_t* rows,
        const uint32_t* matrix,
        Py_ssize_t n_splits,
        double** out,
        Scratch* scratch,
        Clock clock,
    ) except -1 nogil


# An objective whose error follows from sums over the rows. It must obey two laws, on which
# the bounds and the depth-two solvers rest: a further row never lowers a leaf's error, and
# raises it by at most `slope` times its weight.
cdef class Additive(Objective):
    # The solver sorts the rows into strata, which are counted with bit operations.
    cdef readonly object order  # the caller's number of each row
    cdef readonly Py_ssize_t n_rows
    cdef int n_strata
    cdef const Py_ssize_t[::1] stratum_starts

    # The first n_weights sums add up to the weight, and the last counts the rows.
    cdef int n_sums
    cdef int n_weights
    cdef Part* parts  # by sum
    cdef int n_parts

    cdef const double[::1] row_weights
    cdef double weight_unit  # the user's weight for a weight of 1
    cdef const double[::1] row_bases  # see Gains.merit
    cdef double slope

    cdef void sum_rows(
        self, const uint64_t* rows, double* sums, Scratch* scratch
    ) noexcept nogil
    cdef double weight(self, const double* sums) noexcept nogil
    cdef double error(self, const double* sums) noexcept nogil
    # What a split leaves of a node's impurity: lower is better, and it is at least 0.
    cdef double score(
        self, const double* left, const double* right, Heuristic heuristic
    ) noexcept nogil
    # Given the errors per weight of a node and of the root, in some objective's unit.
    cdef double purity(self, double node, double root, double unit) noexcept nogil
    # Plan the depth-two tables for any subset of rows with these sums.
    cdef void plan_table(self, const double* sums, int min_sup, Plan* plan) noexcept nogil
    # Write sums as a table's cells, [channel][lane], the same in every lane.
    cdef void write_totals(self, const Plan* plan, const double* sums, void* out) noexcept nogil
    cdef int _allocate_parts(self, int n_parts) except -1

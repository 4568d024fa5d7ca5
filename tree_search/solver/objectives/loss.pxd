# What a leaf costs. A search minimises the sum of its leaves' errors, plus a penalty for each.
#
# Costs are multiples of `quantum`, so they add and compare exactly (see exact_sums.py).

from libc.math cimport ceil, rint
from libc.stdint cimport int32_t, uint32_t, uint64_t

from skgrove.tree_search.solver.kernels.dispatch cimport Kernels
from skgrove.tree_search.solver.objectives.statistics cimport Scratch, Statistics, TablePlan
from skgrove.tree_search.solver.runtime.clock cimport Clock


# All that the search knows of a loss. Each law that holds gives it a solver or a bound.
cdef struct Laws:
    # The error follows from the sums alone.
    bint from_sums
    # The error is the least, over the predictions, of a sum over the rows of terms that are
    # not negative. So a split never raises it, and it is monotone.
    bint is_superadditive
    # A further row never lowers the error.
    bint is_monotone
    # A further row adds at most this times its weight; infinite if there is no such limit.
    double slope


# The splits of a node along one chain of a SortedView.
cdef struct Cuts:
    const int32_t* sorted_rows
    const int32_t* n_left  # rising
    Py_ssize_t n_cuts
    double* bounds[2]  # [side][cut]


cdef class Loss:
    cdef const Kernels* kernels
    cdef readonly Statistics statistics
    cdef readonly Laws laws

    cdef readonly double unit  # the user's error for a cost of 1
    cdef readonly double scale  # no cost that matters is above it
    cdef readonly double quantum
    cdef readonly double slack  # most that rounding moves a tree's cost
    cdef double weight_rounding  # most that the rounding of light rows' weights moves it

    # If not -1, a leaf is allowed only where this sum is above zero. No row takes from it, so
    # the search treats it as a least size. Under LOG_RATIO it must be the one value.
    cdef int needed_sum

    cdef readonly bint needs_gil
    # Up to this many cuts in the average chain, a BitView is faster than a SortedView.
    cdef readonly int cuts_for_bits
    cdef bint has_tight_slope  # whether rows often add that much, so that it bounds well
    cdef Py_ssize_t n_numbers  # of Scratch
    cdef Py_ssize_t n_floats
    cdef Py_ssize_t work_per_row  # rough nanoseconds of leaf_error
    cdef public bint is_tuned  # tests turn it off, to check a formula against error()
    cdef const double[::1] row_bases  # see TablePlan.base_share

    # Set scale, quantum and slack.
    cdef void set_scale(self, double scale) noexcept
    # The error of a leaf, on the grid and never negative. `sums` is valid only if the loss
    # is from sums.
    cdef double leaf_error(
        self, const uint64_t* rows, const double* sums, Scratch* scratch
    ) except -1 nogil
    # From 0 to 1, given the errors per weight of a node and of the root.
    cdef double purity(self, const double* sums, double node, double root) noexcept nogil

    # A loss from sums must give this. It must not read the row count.
    cdef double error(self, const double* sums) noexcept nogil
    # It may also name a formula of the kernels, for tables over any subset of the rows that
    # have these sums. The plan comes in with every sum but the count, and no formula.
    cdef void tune_table(
        self, const double* sums, bint has_minimum, TablePlan* plan
    ) noexcept nogil
    # With LOG_RATIO, the value of that formula, from the sums that the table holds.
    cdef double leaf_score(self, const double* sums) noexcept nogil

    # Any other loss may give this, if it is quicker than leaf_error: add lower bounds on the
    # errors of both sides of n_splits splits to out[side][split]. The matrix is a BitView's.
    cdef int bound_leaves(
        self,
        const uint64_t* rows,
        const uint32_t* matrix,
        Py_ssize_t n_splits,
        double** out,
        Scratch* scratch,
        Clock clock,
    ) except -1 nogil
    # The same for a chain, adding to its bounds.
    cdef void bound_cuts(
        self, const uint64_t* rows, const Cuts* cuts, Scratch* scratch
    ) noexcept nogil

    # For the search: the tables of any subset of these rows, with the least size of a leaf.
    cdef void plan_table(
        self, const double* sums, int min_sup, double min_weight, TablePlan* plan
    ) noexcept nogil

    cdef inline bint allows_leaf(self, const double* sums) noexcept nogil:
        return self.needed_sum < 0 or sums[self.needed_sum] > 0

    # To the nearest step. What is left of zero, a few steps, is zero.
    cdef inline double on_grid(self, double error) noexcept nogil:
        cdef double quanta = rint(error / self.quantum)
        return quanta * self.quantum if quanta > 8 else 0


# A loss that needs the rows of a leaf.
cdef class RowLoss(Loss):
    # Upwards, so that only an error of zero costs nothing.
    cdef inline double round_up(self, double error) noexcept nogil:
        return ceil(min(error, 2 * self.scale) / self.quantum) * self.quantum

"""A leaf's error from a Python function. It obeys no law."""

cimport cython
from libc.stdint cimport int32_t, uint64_t

from skgrove.tree_search.solver.objectives.loss cimport RowLoss
from skgrove.tree_search.solver.objectives.statistics cimport Scratch, Statistics
from skgrove.tree_search.solver.runtime.row_sets cimport list_rows

import numpy as np

cdef enum:
    ANY_TIME = 1 << 20


@cython.final
cdef class UserError(RowLoss):
    """``function`` of a leaf's class weights, or of its sorted row numbers.

    The function must check that its result is finite and not negative. ``largest`` is
    the greatest error that matters; by default, the root's.
    """

    cdef object function
    cdef bint takes_counts

    def __init__(self, function, Statistics statistics, bint takes_counts, largest=None):
        super().__init__(statistics)
        self.function, self.takes_counts = function, takes_counts
        self.needs_gil, self.work_per_row, self.n_numbers = True, ANY_TIME, statistics.n_sums
        if largest is None:
            largest = self.measure(np.arange(statistics.n_rows))
        self.unit = 2.0 ** (np.frexp(largest)[1] - 1)
        self.set_scale(largest / self.unit)

    def measure(self, rows):
        return self.function(self.statistics.measure(rows) if self.takes_counts else np.sort(rows))

    def rescaled(self, double largest):
        return UserError(self.function, self.statistics, self.takes_counts, largest)

    cdef double _ask(self, const uint64_t* rows, Scratch* scratch) except -1 with gil:
        cdef Statistics statistics = self.statistics
        # Only integers are on the grid as they were given.
        if self.takes_counts and statistics.has_integer_weights:
            statistics.sum_rows(rows, scratch.numbers, scratch)
            counts = [scratch.numbers[k] for k in range(statistics.n_weights)]
            return self.function(np.array(counts) * statistics.weight_unit)
        cdef Py_ssize_t n = list_rows(rows, NULL, 0, statistics.n_rows, scratch.rows)
        return self.measure(statistics.order[np.asarray(<int32_t[:n]>scratch.rows)])

    cdef double leaf_error(
        self, const uint64_t* rows, const double* sums, Scratch* scratch
    ) except -1 nogil:
        cdef double error = self._ask(rows, scratch)
        return self.round_up(max(error / self.unit, self.quantum)) if error else 0

    cdef double purity(self, const double* sums, double node, double root) noexcept nogil:
        if self.statistics.is_one_hot:
            return 1 - node * (self.unit / self.statistics.weight_unit)
        return self.statistics.purity(sums, node, root)

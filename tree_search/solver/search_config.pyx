"""The fixed facts of one search."""

cimport cython
from libc.math cimport ceil, floor
from libc.stdint cimport int32_t

from skgrove.tree_search.solver.kernels.dispatch cimport LISTED_TOGETHER, n_groups
from skgrove.tree_search.solver.objectives.statistics cimport STRETCH_ROWS
from skgrove.tree_search.solver.runtime.platform cimport lowest_bit
from skgrove.tree_search.solver.runtime.row_sets cimport range_mask

import numpy as np

from skgrove.tree_search.solver.objectives.statistics import choose_ranking

# Stands for an infinite slope, so that it gives 0 when it multiplies no weight.
cdef double STEEPEST = 1e280
# In the order of `Formula` in kernels.h.
FORMULA_NAMES = None, "signed", "largest", "squared", "log_ratio"


@cython.final
cdef class SearchConfig:
    def __init__(self, splits, Loss loss, settings, bint has_rules, Memory memory):
        self.memory, self.loss, self.kernels = memory, loss, loss.kernels
        self.statistics, self.laws = loss.statistics, loss.laws
        self.laws.slope = min(self.laws.slope, STEEPEST)
        self.ranking = choose_ranking(loss.statistics, settings.heuristic)
        if max(splits.n_rows, splits.n_splits) >= 2**30:
            raise ValueError("A search takes fewer than 2**30 rows and candidate splits.")
        self.n_rows, self.n_splits = splits.n_rows, splits.n_splits
        self.n_words, self.n_chains = n_groups(self.n_rows, 64), len(splits.n_cuts)

        self.min_sup = settings.min_sup
        self.min_weight = settings.min_weight / self.statistics.weight_unit
        self.has_minimum = self.min_sup > 1 or self.min_weight > 0 or loss.needed_sum >= 0
        self.penalty = on_grid(loss, settings.leaf_penalty)
        self.has_rules = has_rules
        self.prunes_by_penalty = (
            self.penalty > 0
            and self.laws.from_sums
            and self.laws.is_superadditive
            and not has_rules
        )
        self.free_levels = 2 if settings.fast_d2 else 0
        self.has_depth_two = settings.fast_d2 and self.laws.from_sums
        self.similarity_lb = settings.similarity_lb and not has_rules
        self.dynamic_branching = settings.dynamic_branching and not has_rules
        if not settings.always_sort:
            self.root_scores = <uint32_t*>memory.take(self.n_splits, sizeof(uint32_t))

        most_leaves = self.useful_leaves(self.n_rows, self._measure_root())
        self.max_leaves = min(settings.max_leaves or ANY, most_leaves)
        self.max_depth = min(settings.max_depth, self.n_splits, self.max_leaves - 1)
        most_leaves = min(most_leaves, 1 << min(self.max_depth, 30))
        if self.max_leaves >= most_leaves:
            self.max_leaves = most_leaves if settings.all_sizes else ANY

    def _measure_root(self):
        """Returns its cost as a leaf."""
        self.new_scratch(&self.scratch, False)
        self.all_rows, self.all_sums = self.new_rows(), self.new_sums()
        for word in range(self.n_words):
            self.all_rows[word] = range_mask(word, 0, self.n_rows)
        self.statistics.sum_rows(self.all_rows, self.all_sums, &self.scratch)
        cdef double error = self.loss.leaf_error(self.all_rows, self.all_sums, &self.scratch)
        self.root_error = error / self.statistics.total_weight
        return error + self.penalty

    def describe_tables(self):
        """The fields of ``costs.Shape`` that follow from the loss."""
        cdef TablePlan plan
        self.new_plan(&plan)
        self.loss.plan_table(self.all_sums, self.min_sup, self.min_weight, &plan)
        return {
            "n_sums": self.statistics.n_sums,
            "n_channels": plan.layout.n_channels,
            "formula": FORMULA_NAMES[<int>plan.layout.formula],
            "is_from_sums": self.laws.from_sums,
            "is_one_hot": self.statistics.is_one_hot,
            "is_counted": self.statistics.is_counted,
            "has_tight_slope": self.loss.has_tight_slope,
            "cuts_for_bits": self.loss.cuts_for_bits,
        }

    def price_groups(self, const Py_ssize_t[::1] rows, const Py_ssize_t[::1] starts):
        """By row, the error of each group at its first row; see ``group_equal_rows``."""
        cdef uint64_t[::1] group = np.zeros(self.n_words, dtype=np.uint64)
        cdef double[::1] sums = np.empty(self.statistics.n_sums)
        cdef double[::1] errors = np.zeros(self.n_rows)
        cdef Py_ssize_t k, at
        cdef double error
        for k in range(len(starts) - 1):
            for at in range(starts[k], starts[k + 1]):
                group[rows[at] >> 6] |= <uint64_t>1 << (rows[at] & 63)
            self.statistics.sum_rows(&group[0], &sums[0], &self.scratch)
            error = self.loss.leaf_error(&group[0], &sums[0], &self.scratch)
            errors[rows[starts[k]]] = error
            for at in range(starts[k], starts[k + 1]):
                group[rows[at] >> 6] = 0
        return np.asarray(errors)

    def keep_forced_errors(self, const double[::1] errors):
        """Bound every node by errors from ``price_groups``. No job may be running."""
        cdef Py_ssize_t row
        if not np.any(errors):
            return
        self.forcing_rows = self.new_rows()
        self.forced_errors = <double*>self.memory.take(self.n_rows, sizeof(double))
        for row in range(self.n_rows):
            self.forced_errors[row] = errors[row]
            self.forcing_rows[row >> 6] |= <uint64_t>(errors[row] > 0) << (row & 63)

    cdef uint64_t* new_rows(self) except NULL:
        return <uint64_t*>self.memory.take(self.n_words, sizeof(uint64_t))

    cdef double* new_sums(self) except NULL:
        return <double*>self.memory.take(self.statistics.n_sums, sizeof(double))

    cdef int* new_tree(self) except NULL:
        return <int*>self.memory.take(self.tree_capacity(), sizeof(int))

    cdef int new_plan(self, TablePlan* plan) except -1:
        plan.channel = <int*>self.memory.take(self.statistics.n_sums, sizeof(int))
        plan.sign = self.new_sums()
        return 0

    cdef int plan_sums(self, TablePlan* plan, int start, int end, bint as_one) except -1:
        cdef int k
        self.new_plan(plan)
        plan.layout.n_channels = 1 if as_one else end - start
        for k in range(self.statistics.n_sums):
            plan.channel[k] = -1 if not start <= k < end else 0 if as_one else k - start
            plan.sign[k] = 1
        return 0

    cdef int new_scratch(self, Scratch* scratch, bint lists_rows=True) except -1:
        cdef Py_ssize_t n_rows = self.n_rows
        if self.laws.from_sums and not lists_rows:
            n_rows = min(n_rows, STRETCH_ROWS)
        scratch.rows = <int32_t*>self.memory.take(n_rows + LISTED_TOGETHER, 4)
        scratch.numbers = <double*>self.memory.take(self.loss.n_numbers, 8)
        scratch.floats = <float*>self.memory.take(self.loss.n_floats, 4)
        return 0

    cdef Py_ssize_t tree_capacity(self) noexcept nogil:
        return 2 * min(self.n_rows, (<Py_ssize_t>1) << min(self.max_depth, 30)) + 3

    cdef double leaf_cost(
        self, const uint64_t* rows, const double* sums, Scratch* scratch
    ) except -1 nogil:
        return self.loss.leaf_error(rows, sums, scratch) + self.penalty

    cdef double forced_error(self, const uint64_t* rows) noexcept nogil:
        cdef double total = 0
        cdef uint64_t bits
        cdef Py_ssize_t word
        if self.forced_errors == NULL:
            return 0
        for word in range(self.n_words):
            bits = rows[word] & self.forcing_rows[word]
            while bits:
                total += self.forced_errors[64 * word + lowest_bit(bits)]
                bits &= bits - 1
        return total

    cdef int useful_leaves(self, Py_ssize_t n_rows, double leaf_cost) noexcept nogil:
        cdef double most = n_rows if self.min_sup == 1 else <int>n_rows // self.min_sup
        if self.prunes_by_penalty:
            # The quotient is never rounded down past a whole number, so this is never too few.
            most = min(most, floor((leaf_cost - self.loss.quantum) / self.penalty))
        return <int>max(most, 1)

    cdef bint is_final(self, double cost, const double* sums) noexcept nogil:
        return (
            cost <= 2 * self.penalty
            or sums[self.statistics.n_sums - 1] < 2.0 * self.min_sup
            or (self.min_weight > 0 and self.statistics.weight(sums) < 2 * self.min_weight)
        )


cdef double on_grid(Loss loss, double penalty) noexcept:
    """Rounded up, so that ties go to the smaller tree. Above the scale, all act alike."""
    if penalty == 0:
        return 0
    cdef double quanta = min(penalty / loss.unit, loss.scale) / loss.quantum
    return max(ceil(quanta), 1) * loss.quantum

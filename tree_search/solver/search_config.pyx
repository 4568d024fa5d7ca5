"""The fixed facts of one search."""

cimport cython
from libc.math cimport ceil
from libc.stdint cimport int32_t

from skgrove.tree_search.solver.kernels.dispatch cimport n_groups
from skgrove.tree_search.solver.objectives.objective cimport COLUMN_ORDER, ENTROPY, GINI
from skgrove.tree_search.solver.runtime.row_sets cimport range_mask
from skgrove.tree_search.solver.runtime.platform cimport lowest_bit

import numpy as np

# Information gain is the node's entropy minus the weighted entropy, so both rank alike.
HEURISTICS = {
    "information_gain": ENTROPY,
    "weighted_entropy": ENTROPY,
    "gini": GINI,
    "none": COLUMN_ORDER,
}

# Shallower trees seldom come near the error that equal rows force on them.
cdef int DEPTH_FOR_EQUAL_ROWS = 5


@cython.final
cdef class SearchConfig:
    def __init__(self, splits, Objective objective, settings, bint has_rules, Memory memory):
        self.memory, self.objective, self.kernels = memory, objective, objective.kernels
        self.is_additive = objective.guide is None
        self.guide = objective if self.is_additive else objective.guide
        if max(splits.n_rows, splits.n_splits) >= 2**30:
            raise ValueError("A search takes fewer than 2**30 rows and candidate splits.")
        self.n_rows, self.n_splits = splits.n_rows, splits.n_splits
        self.n_words, self.n_chains = n_groups(self.n_rows, 64), len(splits.n_cuts)
        self.all_rows = self.new_rows()
        for word in range(self.n_words):
            self.all_rows[word] = range_mask(word, 0, self.n_rows)

        self.min_sup = settings.min_sup
        most_tests = max(0, self.n_rows // self.min_sup - 1)
        self.max_depth = min(settings.max_depth, self.n_splits, most_tests)
        self.free_levels = 2 if settings.fast_d2 else 0
        self.has_depth_two = settings.fast_d2 and self.is_additive
        self.penalty = on_grid(objective, settings.leaf_penalty)
        self.heuristic = HEURISTICS[settings.heuristic]
        if not settings.always_sort:
            self.root_scores = <uint32_t*>memory.take(self.n_splits, sizeof(uint32_t))
        self.similarity_lb = settings.similarity_lb and not has_rules
        self.dynamic_branching = settings.dynamic_branching and not has_rules

    def find_equal_rows(self, splits):
        if not self.is_additive or self.max_depth < DEPTH_FOR_EQUAL_ROWS:
            return
        codes = np.ascontiguousarray(splits.codes.T).view(np.uint8)
        cells = np.ascontiguousarray(np.hstack([splits.bits, codes])[self.guide.order])
        groups = np.unique(cells.view(f"V{cells.shape[1]}"), return_inverse=True)[1]
        cdef const double[::1] errors = self.guide.unavoidable_errors(groups.ravel())
        cdef Py_ssize_t row
        if not np.any(errors):
            return
        self.unavoidable_rows = self.new_rows()
        self.unavoidable = <double*>self.memory.take(self.n_rows, sizeof(double))
        for row in range(self.n_rows):
            self.unavoidable[row] = errors[row]
            self.unavoidable_rows[row >> 6] |= <uint64_t>(errors[row] > 0) << (row & 63)

    cdef uint64_t* new_rows(self) except NULL:
        return <uint64_t*>self.memory.take(self.n_words, sizeof(uint64_t))

    cdef double* new_sums(self) except NULL:
        return <double*>self.memory.take(self.guide.n_sums, sizeof(double))

    cdef int* new_tree(self, int depth) except NULL:
        return <int*>self.memory.take(self.tree_capacity(depth), sizeof(int))

    cdef int new_plan(self, Plan* plan) except -1:
        plan.channel = <int*>self.memory.take(self.guide.n_sums, sizeof(int))
        plan.sign = self.new_sums()
        return 0

    cdef int new_scratch(self, Scratch* scratch) except -1:
        scratch.rows = <int32_t*>self.memory.take(self.n_rows, 4)
        scratch.numbers = <double*>self.memory.take(self.objective.n_numbers, 8)
        scratch.floats = <float*>self.memory.take(self.objective.n_floats, 4)
        return 0

    cdef Py_ssize_t tree_capacity(self, int depth) noexcept nogil:
        return 2 * min(self.n_rows, (<Py_ssize_t>1) << min(depth, 30)) + 1

    cdef double leaf_cost(
        self, const uint64_t* rows, const double* sums, Scratch* scratch
    ) except -1 nogil:
        return self.objective.leaf_error(rows, sums, scratch) + self.penalty

    cdef Py_ssize_t row_error_work(self, const double* sums) noexcept nogil:
        if self.objective.needs_gil:
            return 1 << 30
        return <Py_ssize_t>sums[self.guide.n_sums - 1] * self.objective.n_numbers

    cdef double least_cost(self, const uint64_t* rows) noexcept nogil:
        cdef double total = 0
        cdef uint64_t bits
        cdef Py_ssize_t word
        if self.unavoidable == NULL:
            return self.penalty
        for word in range(self.n_words):
            bits = rows[word] & self.unavoidable_rows[word]
            while bits:
                total += self.unavoidable[64 * word + lowest_bit(bits)]
                bits &= bits - 1
        return self.penalty + max(total - self.objective.slack, 0)

    cdef bint is_final(self, double cost, const double* sums) noexcept nogil:
        return cost <= 2 * self.penalty or sums[self.guide.n_sums - 1] < 2.0 * self.min_sup


cdef double on_grid(Objective objective, double penalty) noexcept:
    """Rounded up, so that ties go to the smaller tree. Above the scale, all act alike."""
    if penalty == 0:
        return 0
    cdef double quanta = min(penalty / objective.unit, objective.scale) / objective.quantum
    return max(ceil(quanta), 1) * objective.quantum

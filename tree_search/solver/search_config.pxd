from libc.stdint cimport uint32_t, uint64_t

from skgrove.tree_search.solver.kernels.dispatch cimport Kernels
from skgrove.tree_search.solver.runtime.memory cimport Memory
from skgrove.tree_search.solver.objectives.objective cimport (
    Additive,
    Heuristic,
    Objective,
    Plan,
    Scratch,
)

# As in problem.py.
cdef enum:
    LEAF = -1
    STUMP = -2
    GREEDY = -3
    MAX_RULES = 15


# What no part of a search changes, so that its threads share it.
cdef class SearchConfig:
    cdef const Kernels* kernels
    cdef readonly Memory memory
    cdef readonly Objective objective
    cdef readonly Additive guide
    cdef readonly bint is_additive

    cdef Py_ssize_t n_rows
    cdef Py_ssize_t n_words  # of a set of rows
    cdef Py_ssize_t n_splits
    cdef Py_ssize_t n_chains
    cdef uint64_t* all_rows

    cdef readonly int max_depth
    cdef readonly int free_levels  # the last ones, which rules do not restrict
    cdef readonly bint has_depth_two
    cdef int min_sup
    cdef readonly double penalty
    cdef Heuristic heuristic
    cdef bint has_root_scores
    cdef bint similarity_lb
    cdef bint dynamic_branching
    cdef uint32_t* root_scores  # by split; NULL if every node scores its own

    # Rows that no split tells apart share a leaf, and that has a cost. NULL if unknown.
    cdef double* unavoidable
    cdef uint64_t* unavoidable_rows

    cdef uint64_t* new_rows(self) except NULL
    cdef double* new_sums(self) except NULL
    cdef int* new_tree(self, int depth) except NULL
    cdef int new_plan(self, Plan* plan) except -1
    cdef int new_scratch(self, Scratch* scratch) except -1
    cdef Py_ssize_t tree_capacity(self, int depth) noexcept nogil
    # With the penalty.
    cdef double leaf_cost(
        self, const uint64_t* rows, const double* sums, Scratch* scratch
    ) except -1 nogil
    # Roughly the nanoseconds that a leaf takes if the objective needs its rows.
    cdef Py_ssize_t row_error_work(self, const double* sums) noexcept nogil
    # No tree on these rows costs less.
    cdef double least_cost(self, const uint64_t* rows) noexcept nogil
    # Whether a leaf of this cost, penalty included, is surely as good as any tree.
    cdef bint is_final(self, double cost, const double* sums) noexcept nogil

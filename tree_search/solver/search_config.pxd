cimport cython
from libc.stdint cimport uint32_t, uint64_t

from skgrove.tree_search.solver.kernels.dispatch cimport Kernels
from skgrove.tree_search.solver.objectives.loss cimport Laws, Loss
from skgrove.tree_search.solver.objectives.statistics cimport Ranking
from skgrove.tree_search.solver.objectives.statistics cimport Scratch, Statistics, TablePlan
from skgrove.tree_search.solver.runtime.memory cimport Memory

# As in jobs.py.
cdef enum:
    LEAF = -1
    STUMP = -2
    GREEDY = -3
    MAX_RULES = 15
    MAX_DEPTH = 64
    ANY = 1 << 30  # a limit on depth or leaves that does not bind


# What no part of a search changes, so that its threads share it.
@cython.final
cdef class SearchConfig:
    cdef const Kernels* kernels
    cdef readonly Memory memory
    cdef readonly Loss loss
    cdef Laws laws  # the loss's, with a slope that is finite
    cdef Statistics statistics
    cdef Ranking ranking

    cdef Py_ssize_t n_rows
    cdef Py_ssize_t n_words  # of a set of rows
    cdef Py_ssize_t n_splits
    cdef Py_ssize_t n_chains
    cdef uint64_t* all_rows
    cdef double* all_sums
    cdef Scratch scratch  # for the calling thread
    cdef double root_error  # per unit of weight

    cdef readonly int max_depth
    cdef readonly int max_leaves
    cdef readonly int free_levels  # the last ones, which rules do not restrict
    cdef readonly bint has_depth_two
    cdef int min_sup
    cdef double min_weight
    cdef bint has_minimum  # either of those two
    cdef readonly double penalty
    # Whether the search may use that a good tree has few leaves, each worth its penalty.
    cdef readonly bint prunes_by_penalty
    cdef public bint keeps_left_sums  # of each candidate, for a screen
    cdef bint has_rules
    cdef bint similarity_lb
    cdef bint dynamic_branching
    cdef uint32_t* root_scores  # by split; NULL if every node scores its own
    cdef bint has_root_scores

    # Rows that no split tells apart share a leaf. The first of each such group carries the
    # error that the group forces on it. NULL if unknown.
    cdef double* forced_errors
    cdef uint64_t* forcing_rows

    cdef uint64_t* new_rows(self) except NULL
    cdef double* new_sums(self) except NULL
    cdef int* new_tree(self) except NULL
    cdef int new_plan(self, TablePlan* plan) except -1
    # A new plan of the sums from `start` to `end`, each in a channel or all in one.
    cdef int plan_sums(self, TablePlan* plan, int start, int end, bint as_one) except -1
    # Without `lists_rows`, it serves only to sum and price leaves.
    cdef int new_scratch(self, Scratch* scratch, bint lists_rows=*) except -1
    cdef Py_ssize_t tree_capacity(self) noexcept nogil
    # With the penalty.
    cdef double leaf_cost(
        self, const uint64_t* rows, const double* sums, Scratch* scratch
    ) except -1 nogil
    # No tree on these rows has less error.
    cdef double forced_error(self, const uint64_t* rows) noexcept nogil
    # The most leaves of a tree that beats a leaf of this cost, which may be infinite.
    cdef int useful_leaves(self, Py_ssize_t n_rows, double leaf_cost) noexcept nogil
    # Whether a leaf of this cost, penalty included, is surely as good as any tree.
    cdef bint is_final(self, double cost, const double* sums) noexcept nogil

"""The bases of the two ways to hold a table; views.pxd has the interface."""

from libc.math cimport rint
from libc.string cimport memcpy

from skgrove.tree_search.solver.search_config cimport LEAF, STUMP


cdef class View:
    def __init__(self, SearchConfig config):
        self.config, self.rows, self.sums = config, config.new_rows(), config.new_sums()

    def set_sums(self, const double[::1] sums):
        """Tell the source its sums."""
        memcpy(self.rows, self.config.all_rows, 8 * self.config.n_words)
        memcpy(self.sums, &sums[0], 8 * self.config.guide.n_sums)

    cdef int load(self, View parent, const uint64_t* rows, NodeSplits out) except -1 nogil:
        raise NotImplementedError

    cdef void find_overlaps(
        self, NodeSplits candidates, Py_ssize_t candidate, double* out
    ) noexcept nogil:
        pass

    cdef int bound_leaves(self, NodeSplits candidates, Scratch* scratch) except -1 nogil:
        return 0

    cdef void split_rows(
        self, int split, const uint64_t* rows, uint64_t* left, uint64_t* right
    ) noexcept nogil:
        pass


cdef class DepthTwo:
    cdef double solve(
        self, View parent, const uint64_t* rows, const double* sums, int* partial_tree
    ) except -1 nogil:
        cdef double penalty = self.config.penalty, slack = self.config.objective.slack
        cdef double quantum = self.config.objective.quantum
        cdef double cost = self.config.guide.error(sums) + penalty
        self.gain[0] = self.gain[1] = 0
        self.find_gains(parent, rows, sums, cost)
        # Ties, and gains that are only rounding, go to the smaller tree.
        if self.gain[1] > self.gain[0] + slack / 16:
            partial_tree[0], partial_tree[1], partial_tree[2] = self.root, STUMP, STUMP
            cost -= rint(self.gain[1] / quantum) * quantum
        elif self.gain[0] > slack / 16:
            partial_tree[0] = STUMP
            cost -= rint(self.gain[0] / quantum) * quantum
        else:
            partial_tree[0] = LEAF
            return cost
        return cost if cost > 2 * penalty + slack / 16 else 2 * penalty

    cdef int find_gains(
        self, View parent, const uint64_t* rows, const double* sums, double leaf_cost
    ) except -1 nogil:
        raise NotImplementedError

"""The bases of the ways to hold a table; view.pxd has the interface."""

from libc.math cimport INFINITY, rint
from libc.string cimport memcpy

from skgrove.tree_search.solver.kernels.dispatch cimport LANES
from skgrove.tree_search.solver.search_config cimport ANY, LEAF, STUMP

include "gain_finder.pxi"


cdef class View:
    def __init__(self, SearchConfig config):
        self.config, self.rows, self.sums = config, config.new_rows(), config.new_sums()

    cdef void hold_all_rows(self) noexcept:
        memcpy(self.rows, self.config.all_rows, 8 * self.config.n_words)
        memcpy(self.sums, self.config.all_sums, 8 * self.config.statistics.n_sums)

    cdef int load(self, View parent, const uint64_t* rows, NodeSplits out) except -1 nogil:
        raise NotImplementedError

    cdef int find_overlaps(
        self, NodeSplits splits, Py_ssize_t candidate, double* out
    ) except -1 nogil:
        raise NotImplementedError

    cdef const double* weigh_for_parent(self, Py_ssize_t candidate) except NULL nogil:
        with gil:
            raise NotImplementedError

    cdef int bound_leaves(self, NodeSplits splits, Scratch* scratch) except -1 nogil:
        return 0

    cdef void split_rows(
        self, int split, const uint64_t* rows, uint64_t* left, uint64_t* right
    ) noexcept nogil:
        pass


cdef class DepthTwo:
    def __init__(self, SearchConfig config, Clock clock, Py_ssize_t most_inner_splits):
        self.config, self.clock = config, clock
        self.finder = GainFinder(config.loss, clock, config.memory, most_inner_splits)
        config.new_plan(&self.plan)

    cdef int solve(
        self, View parent, const uint64_t* rows, const double* sums, int max_leaves
    ) except -1 nogil:
        self.max_leaves = max_leaves
        self.leaf_cost = self.config.loss.error(sums) + self.config.penalty
        self.gain[0] = self.gain[1] = self.gain_of_three = 0
        self.relaxed_gain = INFINITY
        return self.find_gains(parent, rows, sums)

    cdef double best_tree(self, int max_leaves, int* partial_tree) noexcept nogil:
        cdef double gain = self.goal(max_leaves).net_gain, quantum = self.config.loss.quantum
        cdef double noise = self.config.loss.slack / 16
        # Ties, and gains that are only rounding, go to the smaller tree.
        if gain > self.gain[0] + noise:
            partial_tree[0], partial_tree[1], partial_tree[2] = self.root, STUMP, STUMP
            if max_leaves == 3:
                partial_tree[0], partial_tree[2 - self.side_of_three] = self.root_of_three, LEAF
        elif self.gain[0] > noise:
            partial_tree[0], gain = STUMP, self.gain[0]
        else:
            partial_tree[0] = LEAF
            return self.leaf_cost
        cdef double cost = self.leaf_cost - rint(gain / quantum) * quantum
        return cost if cost > 2 * self.config.penalty + noise else 2 * self.config.penalty

    cdef int look_ahead(self, View view, NodeSplits splits) except -1 nogil:
        return 0

    cdef int find_gains(
        self, View parent, const uint64_t* rows, const double* sums
    ) except -1 nogil:
        raise NotImplementedError

    cdef int split_of(self, int lane) noexcept nogil:
        return LEAF

    cdef void pick(self, const Gains* gains) noexcept nogil:
        cdef double net, penalty = self.config.penalty
        cdef int lane = self.config.kernels.pick_root(gains, penalty, self.gain)
        if lane >= 0:
            self.root = self.split_of(lane)
        for lane in range(0 if self.config.max_leaves == ANY else LANES):
            net = net_gain(gains.root[lane], gains.stump[0][lane], gains.stump[1][lane], penalty, 3)
            if net > self.gain_of_three:
                self.gain_of_three, self.root_of_three = net, self.split_of(lane)
                self.side_of_three = gains.stump[1][lane] > gains.stump[0][lane]

    cdef void plan_table(self, const double* sums) noexcept nogil:
        self.config.loss.plan_table(sums, self.config.min_sup, self.config.min_weight, &self.plan)

    cdef Goal goal(self, int max_leaves) noexcept nogil:
        cdef double gain = self.gain_of_three if max_leaves == 3 else self.gain[1]
        return Goal(gain, self.config.penalty, max_leaves)

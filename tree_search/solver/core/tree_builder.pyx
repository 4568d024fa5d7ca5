"""From a partial_tree to a whole tree, pruned and scored from the rows."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t

from skgrove.tree_search.solver.views.node_splits cimport NodeSplits
from skgrove.tree_search.solver.runtime.clock cimport Clock, Signals
from skgrove.tree_search.solver.search_config cimport GREEDY, LEAF, STUMP, SearchConfig
from skgrove.tree_search.solver.objectives.objective cimport Scratch
from skgrove.tree_search.solver.views.view cimport View

import numpy as np

from skgrove.tree_search.solver.problem import ScoredTree


@cython.final
cdef class TreeBuilder:
    cdef SearchConfig config
    cdef View source
    cdef View view
    cdef NodeSplits candidates
    cdef Scratch scratch
    cdef double* sums
    cdef uint64_t* sides  # two sets of rows for each depth

    cdef const int* partial_tree
    cdef int* tree
    cdef double* costs
    cdef Py_ssize_t size

    def __init__(self, View source):
        cdef SearchConfig config = source.config
        self.config, self.source = config, source
        # No deadline stops this clock: there must always be a tree.
        self.view = source.new_view(Clock(Signals()))
        self.candidates = NodeSplits(config)
        config.new_scratch(&self.scratch)
        self.sums = config.new_sums()
        self.sides = <uint64_t*>config.memory.take(2 * config.max_depth, 8 * config.n_words)
        self.tree = config.new_tree(config.max_depth)
        self.costs = <double*>config.memory.take(config.tree_capacity(config.max_depth), 8)

    def measure_root(self):
        """The guide's sums over all rows, and the root's error per unit of weight."""
        cdef SearchConfig config = self.config
        config.guide.sum_rows(config.all_rows, self.sums, &self.scratch)
        error = config.objective.leaf_error(config.all_rows, self.sums, &self.scratch)
        sums = np.array(<double[:config.guide.n_sums]>self.sums)
        return sums, error / config.guide.weight(self.sums)

    def keep_root_scores(self):
        """Have every node rank its splits as the root does."""
        cdef SearchConfig config = self.config
        cdef Py_ssize_t k
        config.guide.sum_rows(config.all_rows, self.sums, &self.scratch)
        self._list_splits(config.all_rows)
        for k in range(self.candidates.size):
            config.root_scores[self.candidates.split[k]] = self.candidates.score[k]
        config.has_root_scores = True

    def complete(self, const int[::1] partial_tree):
        self.partial_tree, self.size = &partial_tree[0], 0
        with nogil:
            self._grow(self._read(), self.config.all_rows, self.config.max_depth)
        splits = np.array(<int[:self.size]>self.tree, dtype=np.int32)
        costs = np.array(<double[:self.size]>self.costs)
        return ScoredTree(splits, costs, costs[0] - (self.size + 1) // 2 * self.config.penalty)

    cdef inline int _read(self) noexcept nogil:
        cdef int wanted = self.partial_tree[0]
        self.partial_tree += 1
        return wanted

    cdef int _list_splits(self, const uint64_t* rows) except -1 nogil:
        self.candidates.begin(self.sums, True, True)
        return self.view.load(self.source, rows, self.candidates)

    cdef int _grow(self, int wanted, const uint64_t* rows, int depth) except -1 nogil:
        """Append the subtree for one node of the partial_tree."""
        cdef Py_ssize_t best, node = self.size
        cdef int split = wanted, stump = LEAF
        cdef double stump_cost = INFINITY
        self.config.guide.sum_rows(rows, self.sums, &self.scratch)
        cdef double leaf_cost = self.config.leaf_cost(rows, self.sums, &self.scratch)
        if wanted == STUMP or wanted == GREEDY:
            split = LEAF
            if depth > 0 and not self.config.is_final(leaf_cost, self.sums):
                self._list_splits(rows)
                if self.candidates.size:
                    best = self._best_stump()
                    stump, stump_cost = self.candidates.split[best], self.candidates.bound(best)
                    split = self.candidates.split[best if wanted == STUMP else self.candidates.best]
        if split != LEAF:
            self._divide(node, split, wanted, rows, depth)
            # Greedy splits can be idle; one test will do if it costs the same.
            if self.config.is_additive and self.size > node + 3 and self.costs[node] == stump_cost:
                self._divide(node, stump, STUMP, rows, depth)
        if split == LEAF or self.costs[node] >= leaf_cost - self.config.objective.slack / 16:
            self.tree[node], self.costs[node], self.size = LEAF, leaf_cost, node + 1
        return 0

    cdef int _divide(
        self, Py_ssize_t node, int split, int wanted, const uint64_t* rows, int depth
    ) except -1 nogil:
        cdef uint64_t* sides = self.sides + 2 * (depth - 1) * self.config.n_words
        cdef Py_ssize_t side, child
        self.source.split_rows(split, rows, sides, sides + self.config.n_words)
        self.tree[node], self.costs[node], self.size = split, 0, node + 1
        for side in range(2):
            child = self.size
            self._grow(
                self._read() if wanted >= 0 else GREEDY if wanted == GREEDY else LEAF,
                sides + side * self.config.n_words,
                depth - 1,
            )
            self.costs[node] += self.costs[child]
        return 0

    cdef Py_ssize_t _best_stump(self) noexcept nogil:
        """Among stumps of equal cost, the one that the heuristic likes best."""
        cdef Py_ssize_t k, best = 0
        for k in range(self.candidates.size):
            if self.candidates.bound(k) < self.candidates.bound(best) or (
                self.candidates.bound(k) == self.candidates.bound(best)
                and self.candidates.score[k] < self.candidates.score[best]
            ):
                best = k
        return best

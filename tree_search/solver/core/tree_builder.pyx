"""From a partial tree to a whole one, pruned and scored from the rows."""

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from skgrove.tree_search.solver.objectives.statistics cimport Scratch
from skgrove.tree_search.solver.runtime.clock cimport Clock, Signals
from skgrove.tree_search.solver.runtime.memory cimport copy_to_array
from skgrove.tree_search.solver.search_config cimport ANY, GREEDY, LEAF, STUMP, SearchConfig
from skgrove.tree_search.solver.views.node_splits cimport NodeSplits
from skgrove.tree_search.solver.views.view cimport View

import numpy as np

from skgrove.tree_search.solver.scored_tree import ScoredTree


@cython.final
cdef class TreeBuilder:
    cdef SearchConfig config
    cdef View source
    cdef View view
    cdef NodeSplits splits
    cdef Scratch scratch
    cdef double* sums
    cdef uint64_t* top
    cdef uint64_t* sides  # two sets of rows for each depth

    cdef const int* partial_tree
    cdef int* tree
    cdef int* sizes
    cdef double* costs
    cdef double* leaf_costs
    cdef Py_ssize_t size

    def __init__(self, View source):
        cdef SearchConfig config = source.config
        self.config, self.source = config, source
        # No deadline stops this clock: there must always be a tree.
        self.view = source.new_view(Clock(Signals()))
        self.splits = NodeSplits(config)
        config.new_scratch(&self.scratch, False)
        self.sums, self.top = config.new_sums(), config.new_rows()
        self.sides = <uint64_t*>config.memory.take(2 * config.max_depth + 2, 8 * config.n_words)
        self.tree, self.sizes = config.new_tree(), config.new_tree()
        self.costs = <double*>config.memory.take(config.tree_capacity(), 8)
        self.leaf_costs = <double*>config.memory.take(config.tree_capacity(), 8)

    def keep_root_scores(self):
        """Have every node rank its splits as the root does."""
        cdef SearchConfig config = self.config
        cdef Py_ssize_t k
        self._list_splits(config.all_rows, config.all_sums)
        for k in range(self.splits.size):
            config.root_scores[self.splits.split[k]] = self.splits.score[k]
        config.has_root_scores = True

    def complete(self, const int[::1] partial_tree, int depth, path=()):
        """The subtree at the end of a path. Tests that break the limits become leaves."""
        memcpy(self.top, self.config.all_rows, 8 * self.config.n_words)
        for split, side in path:
            self.source.split_rows(split, self.top, self.sides, self.sides + self.config.n_words)
            memcpy(self.top, self.sides + <int>side * self.config.n_words, 8 * self.config.n_words)
        self.partial_tree, self.size = &partial_tree[0], 0
        with nogil:
            self._grow(self._read(), self.top, depth)
        return ScoredTree(
            copy_to_array(self.tree, self.size, np.int32),
            copy_to_array(self.sizes, self.size, np.int32),
            copy_to_array(self.costs, self.size, np.float64),
            copy_to_array(self.leaf_costs, self.size, np.float64),
        )

    cdef inline int _read(self) noexcept nogil:
        cdef int wanted = self.partial_tree[0]
        self.partial_tree += 1
        return wanted

    cdef void _skip_sides(self) noexcept nogil:
        cdef Py_ssize_t n_open = 2
        while n_open:
            n_open += 1 if self._read() >= 0 else -1

    cdef int _list_splits(self, const uint64_t* rows, const double* sums) except -1 nogil:
        self.splits.begin(sums, True, True)
        return self.view.load(self.source, rows, self.splits)

    cdef int _grow(self, int wanted, const uint64_t* rows, int depth) except -1 nogil:
        """Append the subtree for one node of the partial tree."""
        cdef Py_ssize_t best, node = self.size
        cdef int split = wanted, stump = LEAF
        cdef double stump_cost = INFINITY
        self.config.statistics.sum_rows(rows, self.sums, &self.scratch)
        cdef double leaf_cost = self.config.leaf_cost(rows, self.sums, &self.scratch)
        if wanted == STUMP or wanted == GREEDY:
            split = LEAF
            if depth > 0 and not self.config.is_final(leaf_cost, self.sums):
                self._list_splits(rows, self.sums)
                if self.splits.size:
                    best = self._best_stump()
                    stump, stump_cost = self.splits.split[best], self.splits.bound(best, ANY)
                    split = self.splits.split[best if wanted == STUMP else self.splits.best]
        elif split != LEAF and not (depth > 0 and self._is_allowed(split, rows, depth)):
            self._skip_sides()
            split = LEAF
        if split != LEAF:
            self._divide(node, split, wanted, rows, depth)
            # Greedy splits can be idle; one test will do if it costs the same.
            if self.config.laws.from_sums and self.size > node + 3:
                if self.costs[node] == stump_cost:
                    self._divide(node, stump, STUMP, rows, depth)
        if split == LEAF or self.costs[node] >= leaf_cost - self.config.loss.slack / 16:
            self.tree[node], self.costs[node], self.size = LEAF, leaf_cost, node + 1
        self.sizes[node], self.leaf_costs[node] = <int>(self.size - node), leaf_cost
        return 0

    cdef bint _is_allowed(self, int split, const uint64_t* rows, int depth) noexcept nogil:
        """Whether both sides are large enough. A tree from elsewhere may not know the limits."""
        cdef Py_ssize_t side, n_words = self.config.n_words
        cdef uint64_t* sides = self.sides + 2 * (depth - 1) * n_words
        self.source.split_rows(split, rows, sides, sides + n_words)
        for side in range(2):
            rows = sides + side * n_words
            if self.config.kernels.count_bits(rows, NULL, n_words) < self.config.min_sup:
                return False
            if self.config.min_weight > 0 or self.config.loss.needed_sum >= 0:
                self.config.statistics.sum_rows(rows, self.sums, &self.scratch)
                if self.config.statistics.weight(self.sums) < self.config.min_weight:
                    return False
                if not self.config.loss.allows_leaf(self.sums):
                    return False
        return True

    cdef int _divide(
        self, Py_ssize_t node, int split, int wanted, const uint64_t* rows, int depth
    ) except -1 nogil:
        cdef uint64_t* sides = self.sides + 2 * (depth - 1) * self.config.n_words
        cdef Py_ssize_t side, child
        if wanted < 0:  # Otherwise _is_allowed has divided them.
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
        cdef double cost, least = INFINITY
        for k in range(self.splits.size):
            cost = self.splits.bound(k, ANY)
            if cost < least or (cost == least and self.splits.score[k] < self.splits.score[best]):
                best, least = k, cost
        return best


def pruned_splits(tree, Py_ssize_t max_leaves):
    """The cheapest tree of at most so many leaves that pruning a ScoredTree gives."""
    cdef const int32_t[::1] splits = tree.splits, sizes = tree.sizes
    cdef const double[::1] leaf_costs = tree.leaf_costs
    # From starts[node] on, the least cost of 1, 2, ... leaves, and how many go on the left.
    most = np.minimum((tree.sizes + 1) // 2, max_leaves)
    cdef const Py_ssize_t[::1] starts = np.append(0, most.cumsum()).astype(np.intp)
    cdef double[::1] least = np.full(starts[len(splits)], INFINITY)
    cdef int32_t[::1] shares = np.zeros(len(least), dtype=np.int32)
    cdef Py_ssize_t node, right, on_left, on_right, at, n_leaves
    cdef double cost
    for node in reversed(range(len(splits))):
        least[starts[node]] = leaf_costs[node]
        if splits[node] == LEAF:
            continue
        right = node + 1 + sizes[node + 1]
        for on_left in range(starts[node + 2] - starts[node + 1]):
            for on_right in range(starts[right + 1] - starts[right]):
                at = starts[node] + on_left + on_right + 1
                if at >= starts[node + 1]:
                    break
                cost = least[starts[node + 1] + on_left] + least[starts[right] + on_right]
                if cost < least[at]:
                    least[at], shares[at] = cost, <int32_t>on_left + 1

    kept, waiting = [], [(0, np.argmin(least[:starts[1]]) + 1)]
    while waiting:
        node, n_leaves = waiting.pop()
        kept.append(LEAF if n_leaves == 1 else splits[node])
        if n_leaves > 1:
            on_left = shares[starts[node] + n_leaves - 1]
            waiting += [(node + 1 + sizes[node + 1], n_leaves - on_left), (node + 1, on_left)]
    return np.array(kept, dtype=np.int32)

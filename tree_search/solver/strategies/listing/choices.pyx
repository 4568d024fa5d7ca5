"""The splits of one node that are good enough; choices.pxd has the interface."""

cimport cython
from libc.math cimport INFINITY, floor
from libc.string cimport memcpy

from skgrove.tree_search.solver.core.frame cimport count_layers
from skgrove.tree_search.solver.search_config cimport ANY
from skgrove.tree_search.solver.views.node_splits cimport NodeSplits

import numpy as np

include "equal_splits.pxi"


@cython.final
cdef class ChoiceLister:
    """Given ``columns``, the column of each split, it lists only the first of a column's
    splits that divide a node alike. ``most_shares`` is the most ways to share leaves."""

    def __init__(self, Worker worker, splits, int most_shares, columns=None):
        cdef SearchConfig config = worker.config
        cdef Py_ssize_t n_splits = config.n_splits
        self.config, self.source, self.clock = config, worker.source, worker.clock
        self.worker, self.frame = worker, Frame(worker.source, worker.clock, 0)
        self.frame.splits.drops_useless = False
        self.frame.sides[0].budgets[0] = self.frame.sides[1].budgets[0] = INFINITY
        self.equal_splits = EqualSplits(worker.source, splits)
        self.columns = np.empty(0, dtype=np.intp) if columns is None else columns
        self.task.rows, self.sums = config.new_rows(), config.new_sums()
        config.new_scratch(&self.scratch)
        self.distinct = <Choice*>config.memory.take(n_splits + 1, most_shares * sizeof(Choice))
        self.choices = <Choice*>config.memory.take(n_splits, most_shares * sizeof(Choice))
        self.distinct_splits = <int32_t*>config.memory.take(n_splits, 4)
        self.distinct_starts = <int32_t*>config.memory.take(n_splits + 1, 4)
        self.last_columns = <Py_ssize_t*>config.memory.take(n_splits, sizeof(Py_ssize_t))

    @property
    def margin(self):
        """The most by which a tree's cost on the grid can be above its true cost."""
        return 4 * self.config.loss.slack + self.config.loss.weight_rounding + (
            self.config.n_rows * self.config.loss.quantum
        )

    cdef double leaf_cost(self, const uint64_t* rows) except -1 nogil:
        self.config.statistics.sum_rows(rows, self.sums, &self.scratch)
        cdef double n_rows = self.sums[self.config.statistics.n_sums - 1]
        self.clock.tick(200 + <Py_ssize_t>n_rows * (1 + self.config.loss.work_per_row))
        return self.config.leaf_cost(rows, self.sums, &self.scratch)

    cdef Py_ssize_t list_choices(
        self, const uint64_t* rows, int depth, int leaves, double budget
    ) except -1 nogil:
        cdef Py_ssize_t position, candidate, end = 0, n_distinct = 0
        cdef int left, first = ANY, last = ANY
        cdef Choice* choice
        if budget < 2 * self.config.penalty:
            return 0
        if leaves != ANY:
            last = min(leaves - 1, 1 << min(depth - 1, 30))
            first = leaves - last
        self._load(rows, depth)
        for position in range(self.frame.splits.size):
            candidate = self.frame.splits.visit_order[position] if depth > 1 else position
            if self.frame.splits.n_layers > 1:
                if self.frame.splits.bound(candidate, leaves) > budget:
                    continue
            for left in range(first, last + 1):
                choice = self.distinct + end
                choice.leaves[0], choice.leaves[1] = left, ANY if leaves == ANY else leaves - left
                end += self._fits(candidate, choice, budget)
            if end > self.distinct_starts[n_distinct]:
                self.distinct_splits[n_distinct] = self.frame.splits.split[candidate]
                n_distinct += 1
                self.distinct_starts[n_distinct] = <int32_t>end
        return self._add_equal_splits(n_distinct) if n_distinct else 0

    cdef int _load(self, const uint64_t* rows, int depth) except -1 nogil:
        cdef bint from_sums = self.config.laws.from_sums
        memcpy(self.task.rows, rows, 8 * self.config.n_words)
        self.task.depth = self.task.height = depth
        self.task.leaves = ANY
        # A worker's frame has layers for the depth that is left at its level.
        cdef int level = max(self.config.max_depth - depth, 0) + 1
        self.frame.sides[0].level = self.frame.sides[1].level = level
        self.config.statistics.sum_rows(rows, self.sums, &self.scratch)
        self.frame.splits.begin(self.sums, depth == 1 and from_sums, True)
        self.frame.splits.n_small = from_sums
        self.frame.view.load(self.source, rows, self.frame.splits)
        if depth == 1 and not from_sums:
            self.frame.view.bound_leaves(self.frame.splits, &self.scratch)
        self.frame.splits.add_layers(count_layers(self.config, depth))
        if depth == 1:
            return 0
        if self.worker.depth_two is not None:
            self.frame.look_ahead(self.worker.depth_two)
        self.frame.is_sorted = False
        self.frame.sort()
        return 0

    cdef bint _fits(self, Py_ssize_t candidate, Choice* choice, double budget) except -1 nogil:
        """Bound the sides of a choice, and say whether they may be within the budget."""
        cdef int side, depth = self.task.depth
        cdef int leaves[2]
        cdef bint are_known = True
        cdef double quantum = self.config.loss.quantum
        for side in range(2):
            # A search with no limit on leaves gives bounds that hold under any limit.
            leaves[side] = ANY if self.config.max_leaves == ANY else choice.leaves[side]
            are_known &= bound_side(
                self.frame.splits, side, candidate, depth - 1, choice.leaves[side], choice.lower
            )
        if choice.lower[0] + choice.lower[1] > budget:
            return False
        if not are_known:
            self.worker.solve_sides(
                self.frame,
                &self.task,
                candidate,
                leaves[0],
                leaves[1],
                (floor(budget / quantum) + 2) * quantum,
            )
            for side in range(2):
                choice.lower[side] = max(choice.lower[side], self.frame.sides[side].budgeted_lower)
            if choice.lower[0] + choice.lower[1] > budget:
                return False
        for side in range(2):
            choice.lower[side] = max(choice.lower[side] - self.config.loss.slack, 0)
        return True

    cdef Py_ssize_t _add_equal_splits(self, Py_ssize_t n_distinct) noexcept nogil:
        cdef Py_ssize_t k, at, n = 0
        cdef int split, match, side
        self.equal_splits.match(self.task.rows, self.distinct_splits, n_distinct)
        for k in range(n_distinct):
            self.last_columns[k] = -1
        for split in range(self.config.n_splits):
            match = self.equal_splits.matches[split]
            if match < 0:
                continue
            k = match >> 1
            if self.columns.shape[0]:
                if self.last_columns[k] == self.columns[split]:
                    continue
                self.last_columns[k] = self.columns[split]
            for at in range(self.distinct_starts[k], self.distinct_starts[k + 1]):
                self.choices[n].split = split
                for side in range(2):
                    self.choices[n].leaves[side] = self.distinct[at].leaves[side ^ match & 1]
                    self.choices[n].lower[side] = self.distinct[at].lower[side ^ match & 1]
                n += 1
        return n


cdef inline bint bound_side(
    NodeSplits splits, int side, Py_ssize_t candidate, int depth, int leaves, double* lower
) noexcept nogil:
    """Set lower[side] from the node's table. Says whether no search could raise it."""
    if splits.n_small and (depth == 0 or leaves == 1):
        lower[side] = splits.leaf_cost[side][candidate]
        return True
    if splits.n_small == 2 and (depth == 1 or leaves == 2):
        lower[side] = splits.small_cost[side][candidate]
        return True
    lower[side] = splits.side_bound(side, leaves, candidate)[0]
    return False


include "explorer.pxi"

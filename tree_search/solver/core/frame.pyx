"""The open node of one level of a search; frame.pxd has the interface."""

cimport cython
from libc.math cimport INFINITY
from libc.string cimport memcmp

from skgrove.tree_search.solver.runtime.clock cimport Clock
from skgrove.tree_search.solver.search_config cimport ANY

cdef enum:
    # A first sweep takes every so-manyth cut, and bounds the cuts between them.
    SWEEP_STRIDE = 4
    # On a longer chain, bisection rules out more cuts than a sweep saves work.
    LONGEST_SWEPT_CHAIN = 96


@cython.final
cdef class Frame:
    def __init__(self, View source, Clock clock, int level):
        cdef SearchConfig config = source.config
        self.config, self.view = config, source.new_view(clock)
        self.splits = NodeSplits(config, count_layers(config, max(config.max_depth - level, 1)))
        self.screened_below = -INFINITY
        self.splits.drops_useless = config.prunes_by_penalty
        self.keys = <uint64_t*>config.memory.take(config.n_splits, 2 * sizeof(uint64_t))
        self.overlaps = <double*>config.memory.take(config.n_splits, sizeof(double))
        self.put_off = <int32_t*>config.memory.take(config.n_splits, sizeof(int32_t))
        for side in range(2):
            self.sides[side].rows, self.sides[side].tree = config.new_rows(), config.new_tree()
            self.sides[side].level = level + 1
        if (
            config.similarity_lb
            and config.laws.is_monotone
            and config.max_depth - level > 2 + config.has_depth_two
            and self.view.own_candidates != NULL
        ):
            self.children = Siblings(config)
        if (
            config.keeps_left_sums
            and config.laws.is_superadditive
            and config.max_depth - level >= 4
            and not config.has_minimum
        ):
            self.between = <double*>config.memory.take(config.n_splits + config.n_chains, 8)

    cdef int load(
        self, const Task* task, View parent, const double* sums, Scratch* scratch
    ) except -1 nogil:
        cdef bint is_last = task.height == 1
        cdef Py_ssize_t k
        self.leaves = task.leaves
        if (
            self.is_loaded
            and self.depth == task.depth
            and (self.height == 1) == is_last
            and not memcmp(self.view.rows, task.rows, 8 * self.config.n_words)
        ):
            return 0
        self.is_loaded = self.is_sorted = False
        self.screened_below, self.n_tried = -INFINITY, 0
        self.sliced_error = self.kept_error = 0
        for k in range(self.config.n_splits + self.config.n_chains if self.between else 0):
            self.between[k] = -1
        self.depth, self.height = task.depth, task.height
        self.splits.begin(
            sums, is_last and self.config.laws.from_sums, needs_sums(self.config, task.height)
        )
        self.view.load(parent, task.rows, self.splits)
        if is_last and not self.config.laws.from_sums:
            self.view.bound_leaves(self.splits, scratch)
        self.splits.add_layers(1 if is_last else count_layers(self.config, task.depth))
        self.parent, self.parent_loads = <void*>parent, parent.n_loads
        self.is_loaded = True
        return 0

    cdef bint inherit(self, Frame above, int side) except -1 nogil:
        if above.children is None or above.children.capacity < 2 or self.height == 1:
            return False
        if self.parent != <void*>above.view or self.parent_loads != above.view.n_loads:
            return False
        above.children.follow(self.parent_loads, above.splits.size)
        above.children.open(<int>(2 * above.candidate + side), self.depth, self.view, self.splits)
        return True

    cdef void pass_on(self, Frame above, double lower) noexcept nogil:
        above.children.close(self.view, self.splits, lower)

    cdef int look_ahead(self, DepthTwo depth_two) except -1 nogil:
        cdef int side
        cdef Py_ssize_t k
        cdef double* of_two
        cdef double* of_any
        cdef double* small_cost
        cdef double three_leaves = 3 * self.config.penalty
        if self.splits.n_small != 1:
            return 0
        self.is_loaded = False  # If this is stopped, the costs are half written.
        depth_two.look_ahead(self.view, self.splits)
        self.is_loaded = True
        for side in range(2 if self.splits.n_small == 2 else 0):
            small_cost = self.splits.small_cost[side]
            of_two = self.splits.side_bound(side, 2, 0)
            of_any = self.splits.side_bound(side, ANY, 0)
            for k in range(self.splits.size):
                of_any[k] = max(of_any[k], min(small_cost[k], three_leaves))
            for k in range(self.splits.size if of_two != of_any else 0):
                of_two[k] = max(of_two[k], small_cost[k])
        return 0

    cdef void sort(self) noexcept nogil:
        if not self.is_sorted:
            self.splits.sort(self.keys)
            self.is_sorted = True

    cdef const int32_t* order_along_chains(self) noexcept nogil:
        cdef Py_ssize_t k, n = 0, size = self.splits.size
        cdef Py_ssize_t span[2]
        cdef int32_t* order = <int32_t*>self.keys
        cdef int32_t* position = order + size  # by candidate; -1 once it is in the order
        if not self.view.updates_tables:
            return NULL
        span[1] = 0
        while span[1] < size:
            self.splits.find_chain(span[1], span)
            if span[1] - span[0] > LONGEST_SWEPT_CHAIN:
                return NULL
            n += 1
        if size < 2 * n:
            return NULL
        # Each chain's best cut stays in front, to find a low cost early.
        for k in range(size):
            order[k] = <int32_t>k
            position[self.splits.visit_order[k]] = order[k] if k >= n else -1
        for k in range(size):
            if k % SWEEP_STRIDE == 0 and position[k] >= 0:
                order[n], position[k] = position[k], -1
                n += 1
        for k in reversed(range(size)):
            if position[k] >= 0:
                order[n] = position[k]
                n += 1
        return order

    cdef const int32_t* order_lowest_first(self, int leaves) noexcept nogil:
        cdef int32_t* order = <int32_t*>self.keys
        cdef int32_t position, lowest = 0
        cdef double bound, least = INFINITY
        for position in range(self.splits.size):
            order[position] = position
            bound = self.splits.bound(self.splits.visit_order[position], leaves)
            if bound < least:
                least, lowest = bound, position
        order[0], order[lowest] = lowest, 0
        return order

    cdef Py_ssize_t count_open(self, int leaves) noexcept nogil:
        cdef Py_ssize_t k, n_open = 0
        for k in range(self.splits.size):
            n_open += self.splits.bound(k, leaves) < self.best_cost
        return n_open

    cdef void add_slices(self, Py_ssize_t candidate) noexcept nogil:
        cdef const double* between = self.between + self.splits.chain[candidate]
        cdef double* left = self.splits.side_bound(0, ANY, 0)
        cdef double* right = self.splits.side_bound(1, ANY, 0)
        cdef double bound = self.config.penalty, slack = self.config.loss.slack
        cdef Py_ssize_t span[2]
        cdef Py_ssize_t k
        self.splits.find_chain(candidate, span)
        for k in range(span[0], span[1]):
            bound = left[k] = max(left[k], bound + max(between[k], 0) - slack)
        bound = self.config.penalty
        for k in reversed(range(span[0], span[1])):
            bound = right[k] = max(right[k], bound + max(between[k + 1], 0) - slack)

    cdef void find_run(self, Py_ssize_t candidate, Py_ssize_t* run) noexcept nogil:
        cdef const double* between = self.between + self.splits.chain[candidate]
        cdef const double* left = self.splits.side_bound(0, ANY, 0)
        cdef const double* right = self.splits.side_bound(1, ANY, 0)
        cdef double slack = 2 * self.config.loss.slack, penalty = self.config.penalty
        cdef Py_ssize_t span[2]
        cdef Py_ssize_t k = candidate
        self.splits.find_chain(candidate, span)
        while k > span[0] and left[k] <= left[k - 1] + max(between[k], 0) + slack:
            k -= 1
        run[0] = k + (k > span[0] or left[k] > penalty + max(between[k], 0))
        k = candidate
        while k + 1 < span[1] and right[k] <= right[k + 1] + max(between[k + 1], 0) + slack:
            k += 1
        run[1] = k + 2 - (k + 1 < span[1] or right[k] > penalty + max(between[k + 1], 0))

    cdef int learn(self, Py_ssize_t candidate, const int* leaves) except -1 nogil:
        cdef Py_ssize_t k
        cdef Py_ssize_t span[2]
        cdef int side
        cdef double* known
        cdef bint is_news = False
        for side in range(2):
            known = self.splits.side_bound(side, leaves[side], candidate)
            is_news |= self.sides[side].lower > known[0]
            known[0] = max(known[0], self.sides[side].lower)
        if not (is_news and self.config.laws.is_monotone and self.splits.needs_sums):
            return 0
        if self.height == 3 and self.best_cost <= self.screened_below:
            return 0  # The screen's bounds are closer than any from another split.

        if self.config.similarity_lb:
            span[0], span[1] = 0, self.splits.size
            self.view.find_overlaps(self.splits, candidate, self.overlaps)
        else:
            self.splits.find_chain(candidate, span)
            for k in range(span[0], span[1]):
                self.overlaps[k] = min(
                    self.splits.weight_left[k], self.splits.weight_left[candidate]
                )
        # With a least size of a leaf, a tree for B is sure to be allowed on A only if B lies
        # within A. A bound that ignores that size has no such limit.
        spread(
            self, candidate, span, leaves,
            self.sides[0].lower, self.sides[1].lower, self.config.has_minimum,
        )
        if self.sides[0].relaxed_lower > 0 or self.sides[1].relaxed_lower > 0:
            spread(
                self, candidate, span, leaves,
                self.sides[0].relaxed_lower, self.sides[1].relaxed_lower, False,
            )
        if self.kept_error > 0:
            self.add_slices(candidate)
        return 0


cdef inline void spread(
    Frame frame,
    Py_ssize_t candidate,
    const Py_ssize_t* span,
    const int* leaves,
    double on_left,
    double on_right,
    bint to_subsets,
) noexcept nogil:
    cdef int left = frame.splits.layer(leaves[0]), right = frame.splits.layer(leaves[1])
    if left == right:
        frame.splits.spread(candidate, span, frame.overlaps, left, on_left, on_right, to_subsets)
        return
    frame.splits.spread(candidate, span, frame.overlaps, left, on_left, 0, to_subsets)
    frame.splits.spread(candidate, span, frame.overlaps, right, 0, on_right, to_subsets)


include "siblings.pxi"

# The splits of one open node and the bounds on their sides; branching.pxd has the fields.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport UINT32_MAX


@cython.final
cdef class Level:
    def __init__(self, SteeredSearch search, int number, int most_layers):
        cdef SearchConfig config = search.config
        self.config, self.split_sums = config, search.split_sums
        self.columns, self.most_ratio = search.columns, search.most_ratio
        self.splits, self.table = NodeSplits(config, most_layers), self.split_sums.new_table()
        self.keys = <uint64_t*>config.memory.take(config.n_splits, 16)
        for side in range(2):
            self.sides[side].rows, self.sides[side].level = config.new_rows(), number + 1

    cdef int list_splits(self, double leaf_cost) except -1:
        """Fill and sort ``splits``. A fee counts against a split's heuristic score."""
        cdef NodeSplits splits = self.splits
        cdef Terms terms = self.terms
        cdef Py_ssize_t chain, split, k, last = self.config.statistics.n_sums - 1
        cdef const double* left
        cdef double n_before, worst = 0, error = leaf_cost - self.config.penalty
        self.split_sums.fill(self.task.rows, terms.chains, self.table)
        splits.begin(self.split_sums.totals(self.table), False, True)
        for chain in terms.chains:
            n_before = 0
            for split in range(self.split_sums.firsts[chain], self.split_sums.firsts[chain + 1]):
                left = self.table + split * self.split_sums.width
                if left[last] == n_before or terms.is_forced and not terms.is_wanted[split]:
                    continue
                n_before = left[last]
                if min(n_before, splits.n_rows - n_before) >= self.config.min_sup:
                    splits.add(<int>split, <int>chain, left)
        if terms.most_price and error > 0:
            for k in range(splits.size):
                worst = max(worst, splits.score[k])
            for k in range(splits.size):
                share = terms.prices[self.columns[splits.split[k]]] * self.weight / error
                splits.score[k] = <unsigned int>min(splits.score[k] + share * worst, UINT32_MAX)
            for k in range(splits.size):
                splits.best = k if splits.score[k] < splits.score[splits.best] else splits.best
        splits.sort(self.keys)
        return 0

    cdef double bound(self, Py_ssize_t candidate, int left_leaves) noexcept:
        cdef int right_leaves = ANY if left_leaves == ANY else self.task.leaves - left_leaves
        return (
            self.terms.prices[self.columns[self.splits.split[candidate]]] * self.weight
            + self.splits.side_bound(0, left_leaves, candidate)[0]
            + self.splits.side_bound(1, right_leaves, candidate)[0]
        )

    cdef void put_lowest_first(self, int first, int last) noexcept:
        """Begin the order of visit with the split of the lowest bound."""
        cdef int* order = <int*>self.splits.visit_order
        cdef Py_ssize_t position, lowest = 0
        cdef double bound, least = INFINITY
        cdef int left
        for position in range(self.splits.size):
            for left in range(first, last + 1):
                bound = self.bound(order[position], left)
                if bound < least:
                    least, lowest = bound, position
        order[0], order[lowest] = order[lowest], order[0]

    cdef void spread(self, Py_ssize_t candidate, int side, int leaves, Answer answer) noexcept:
        """Keep the bound on one side of a split, and carry it along the split's chain.

        More rows never cost less, unless they allow a split that was too small or is forced.
        Fewer rows save at most the slope of the loss, and their fees.
        """
        cdef NodeSplits splits = self.splits
        cdef Py_ssize_t k
        cdef Py_ssize_t span[2]
        cdef int layer
        cdef double* lower
        cdef double bound, above = answer.of_supersets, slope = self.config.laws.slope
        if not self.config.has_minimum:
            above = answer.lower
        if self.terms.most_price:
            slope += self.terms.most_price * (self.task.depth - 1) * self.most_ratio
        span[0], span[1] = candidate, candidate + 1
        if self.config.laws.is_monotone and answer.lower < INFINITY and not (
            self.terms.is_forced and self.terms.state.forced.sides[side] is not None
        ):
            splits.find_chain(candidate, span)
        for k in range(span[0], span[1]):
            if k == candidate:
                bound = answer.lower
            elif (k < candidate) == side:
                bound = above
            else:
                bound = answer.lower - slope * abs(
                    splits.weight_left[k] - splits.weight_left[candidate]
                )
            # What bounds a larger tree bounds a smaller one.
            for layer in range(splits.layer(leaves) + 1):
                lower = splits.lower[side] + layer * splits.stride + k
                if bound > lower[0]:
                    lower[0] = bound

# The front of a node's subtrees of depth two at most, from sums over pairs of splits.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint64_t
from libc.string cimport memcpy

from skgrove.tree_search.solver.kernels.dispatch cimport LANES
from skgrove.tree_search.solver.objectives.statistics cimport Scratch
from skgrove.tree_search.solver.runtime.clock cimport Clock
from skgrove.tree_search.solver.search_config cimport SearchConfig
from skgrove.tree_search.solver.views.bit_view cimport BitView
from skgrove.tree_search.solver.views.node_splits cimport NodeSplits

import numpy as np

from skgrove.tree_search.solver.strategies.labelled.labelled_tree import Front

cdef enum:
    MAX_KINDS = 4
    NO_SPLIT = -1


# How the measures of a set of rows change when their label turns from negative to positive.
cdef struct Flip:
    Measures change
    double n_rows
    double size  # as a multiple of the least weight of a leaf


@cython.final
cdef class ShallowFronts:
    """The first sums of ``config`` are those of each kind (see rows.py). It has no penalty.

    ``prices[label, kind]`` are the measures of a unit of that kind. ``sizes[kind]`` is what such
    a unit counts towards the least weight of a leaf; all are zero if there is no least weight.
    """

    cdef SearchConfig config
    cdef Clock clock
    cdef BitView source
    cdef BitView view
    cdef NodeSplits splits
    cdef Scratch scratch
    cdef uint64_t* rows
    cdef uint64_t* sides[2]
    cdef double* sums

    cdef int n_kinds
    cdef Measures negative_prices[MAX_KINDS]
    cdef Measures flip_prices[MAX_KINDS]
    cdef Measures per_leaf
    cdef double sizes[MAX_KINDS]
    cdef double least_size

    # For each candidate split: the rows on its left, and those of them on each side of the root.
    cdef Flip* lefts
    cdef Flip* within[2]
    cdef Measures* negative_lefts  # the left side as a negative leaf
    cdef Frontier whole
    cdef Frontier left_stumps
    cdef Frontier right_stumps

    def __init__(
        self, splits, SearchConfig config, Clock clock, prices, sizes, penalty, width, room
    ):
        self.config, self.clock, self.n_kinds = config, clock, prices.shape[1]
        prices = prices * config.statistics.weight_unit
        for kind in range(self.n_kinds):
            self.negative_prices[kind] = as_measures(prices[0, kind])
            self.flip_prices[kind] = as_measures(prices[1, kind] - prices[0, kind])
            self.sizes[kind] = sizes[kind] * config.statistics.weight_unit
        self.least_size = sizes.any()
        self.per_leaf = Measures(penalty, 0, penalty)
        self.source = BitView(config)
        self.source.become_source()
        self.view, self.splits = self.source.new_view(clock), NodeSplits(config)
        config.new_scratch(&self.scratch)
        self.rows, self.sums = config.new_rows(), config.new_sums()
        self.lefts = <Flip*>config.memory.take(config.n_splits, sizeof(Flip))
        self.negative_lefts = <Measures*>config.memory.take(config.n_splits, sizeof(Measures))
        for side in range(2):
            self.sides[side] = config.new_rows()
            self.within[side] = <Flip*>config.memory.take(config.n_splits, sizeof(Flip))
        self.whole = Frontier(width, room)
        self.left_stumps, self.right_stumps = Frontier(width, room), Frontier(width, room)
        self.source.fill(splits, self.clock)

    def splits_at(self, path):
        """The splits that differ on a node's rows and leave both sides large enough."""
        self._go_to(path)
        with nogil:
            self._load()
        cdef Flip node = self._flip(self.sums, 1)
        return [
            self.splits.split[k]
            for k in range(self.splits.size)
            if self._is_allowed(node, self._flip(self._margins(k), LANES))
        ]

    def front(self, path, int max_leaves, double bound):
        """The front of a node's trees of depth two, so many leaves and at most this excess."""
        self._go_to(path)
        with nogil:
            self._solve(max_leaves, bound)
        trees = np.full((self.whole.size, 7), PADDING, dtype=np.int32)
        cdef int32_t[:, ::1] out = trees
        cdef Py_ssize_t k
        for k in range(self.whole.size):
            write_tree(self.whole.points[k], &out[k, 0])
        return Front(self.whole.measures(), trees)

    cdef int _go_to(self, path) except -1:
        cdef Py_ssize_t n_bytes = 8 * self.config.n_words
        memcpy(self.rows, self.config.all_rows, n_bytes)
        for split, side in path:
            self.source.split_rows(split, self.rows, self.sides[0], self.sides[1])
            memcpy(self.rows, self.sides[side], n_bytes)
        self.config.statistics.sum_rows(self.rows, self.sums, &self.scratch)
        return self.clock.tick(n_bytes * len(path) + 5000)

    cdef int _load(self) except -1 nogil:
        self.splits.begin(self.sums, True, True)
        return self.view.load(self.source, self.rows, self.splits)

    cdef int _solve(self, int max_leaves, double bound) except -1 nogil:
        cdef Measures negative = self._price(self.negative_prices, self.sums, 1)
        cdef Flip node = self._flip(self.sums, 1)
        cdef Py_ssize_t k
        if max_leaves > 1:
            self._load()
            for k in range(self.splits.size):
                self.lefts[k] = self._flip(self._margins(k), LANES)
                self.negative_lefts[k] = self._price(self.negative_prices, self._margins(k), LANES)
        self._list_stumps(self.whole, negative, node, self.lefts if max_leaves > 1 else NULL, bound)
        for k in range(self.splits.size if max_leaves > 2 else 0):
            if self._is_allowed(node, self.lefts[k]):
                self._try_root(k, negative, node, max_leaves, bound)
        return 0

    cdef int _try_root(
        self, Py_ssize_t root, Measures negative, Flip node, int max_leaves, double bound
    ) except -1 nogil:
        cdef Py_ssize_t k, n = self.splits.size
        cdef Measures negatives[2]
        cdef Flip totals[2]
        cdef double least[2]
        cdef int side
        self.clock.tick(self.view.packing.packed.n_words * self.config.n_splits // 16 + 20 * n)
        self.view._sum_margins(&self.view.every_sum, self.view.lane_of[root])
        for k in range(n):
            self.within[0][k] = self._flip(self._margins(k), LANES)
            self.within[1][k] = without(self.lefts[k], self.within[0][k])
        negatives[0], totals[0] = self.negative_lefts[root], self.lefts[root]
        negatives[1], totals[1] = subtract(negative, negatives[0]), without(node, totals[0])
        for side in range(2):
            least[side] = self._least_excess(negatives[side], totals[side], self.within[side])
        if least[0] + least[1] > bound:
            return 0

        # With three leaves, each side in turn is a leaf.
        for side in range(2 if max_leaves == 3 else 1):
            self._list_stumps(
                self.left_stumps,
                negatives[0],
                totals[0],
                NULL if max_leaves == 3 and side == 0 else self.within[0],
                bound - least[1],
            )
            self._list_stumps(
                self.right_stumps,
                negatives[1],
                totals[1],
                NULL if max_leaves == 3 and side == 1 else self.within[1],
                bound - least[0],
            )
            self._join_stumps(self.splits.split[root], bound)
        return 0

    cdef double _least_excess(
        self, Measures negative, Flip node, const Flip* lefts
    ) noexcept nogil:
        """The least excess of a leaf or a stump, even one whose leaves are too small."""
        cdef double change, least = INFINITY
        cdef Py_ssize_t k
        for k in range(self.splits.size):
            change = lefts[k].change.excess
            least = min(least, change, node.change.excess - change)
        least = min(least + self.per_leaf.excess, 0, node.change.excess)
        return negative.excess + self.per_leaf.excess + least

    cdef int _list_stumps(
        self, Frontier out, Measures negative, Flip node, const Flip* lefts, double bound
    ) except -1 nogil:
        """Fill ``out`` with the two leaves and, given ``lefts``, the stumps of two labels."""
        cdef Measures leaf = add(negative, self.per_leaf), stump = add(leaf, self.per_leaf)
        cdef Measures sums
        cdef Py_ssize_t k
        cdef int label
        out.size = 0
        for label in range(2):
            sums = add(leaf, node.change) if label else leaf
            if sums.excess <= bound:
                out.insert(sums, NO_SPLIT, stump_code(NO_SPLIT, label), 0)
        for k in range(self.splits.size if lefts != NULL else 0):
            if not self._is_allowed(node, lefts[k]):
                continue
            for label in range(2):
                sums = add(
                    stump, lefts[k].change if label else subtract(node.change, lefts[k].change)
                )
                if sums.excess <= bound:
                    out.insert(sums, NO_SPLIT, stump_code(self.splits.split[k], label), 0)
        return 0

    cdef int _join_stumps(self, int split, double bound) except -1 nogil:
        cdef const Point* left
        cdef const Point* right
        for left in self.left_stumps.points[:self.left_stumps.size]:
            self.clock.tick(self.right_stumps.size * (20 + self.whole.size // 64))
            for right in self.right_stumps.points[:self.right_stumps.size]:
                if left.sums.excess + right.sums.excess <= bound:
                    self.whole.insert(add(left.sums, right.sums), split, left.left, right.left)
        return 0

    cdef inline const double* _margins(self, Py_ssize_t candidate) noexcept nogil:
        """The view's last sums for a candidate; they lie LANES apart."""
        cdef size_t lane = self.view.lane_of[candidate]
        return self.view.margins + lane // LANES * (self.n_kinds + 1) * LANES + lane % LANES

    cdef inline Flip _flip(self, const double* sums, int stride) noexcept nogil:
        cdef double size = 0
        cdef int kind
        for kind in range(self.n_kinds if self.least_size else 0):
            size += self.sizes[kind] * sums[kind * stride]
        return Flip(self._price(self.flip_prices, sums, stride), sums[self.n_kinds * stride], size)

    cdef inline bint _is_allowed(self, Flip node, Flip left) noexcept nogil:
        """Whether a split of a node leaves both sides large enough."""
        return (
            min(left.n_rows, node.n_rows - left.n_rows) >= self.config.min_sup
            and min(left.size, node.size - left.size) >= self.least_size
        )

    cdef inline Measures _price(
        self, const Measures* prices, const double* sums, int stride
    ) noexcept nogil:
        cdef Measures total = Measures(0, 0, 0)
        cdef int kind
        for kind in range(self.n_kinds):
            total.cost += prices[kind].cost * sums[kind * stride]
            total.rate += prices[kind].rate * sums[kind * stride]
            total.excess += prices[kind].excess * sums[kind * stride]
        return total


cdef Measures as_measures(values):
    return Measures(values[0], values[1], values[2])


cdef inline Measures subtract(Measures a, Measures b) noexcept nogil:
    return Measures(a.cost - b.cost, a.rate - b.rate, a.excess - b.excess)


cdef inline Flip without(Flip rows, Flip some) noexcept nogil:
    return Flip(
        subtract(rows.change, some.change), rows.n_rows - some.n_rows, rows.size - some.size
    )


cdef inline int32_t stump_code(int split, int label) noexcept nogil:
    """One number for a leaf and its label, or for a stump and the label on its left."""
    return 2 * (split + 1) + label


cdef inline int32_t* write_stump(int32_t code, int32_t* out) noexcept nogil:
    """Returns the end of what it wrote."""
    if code // 2 - 1 == NO_SPLIT:
        out[0] = POSITIVE if code & 1 else NEGATIVE
        return out + 1
    out[0] = code // 2 - 1
    out[1], out[2] = POSITIVE if code & 1 else NEGATIVE, NEGATIVE if code & 1 else POSITIVE
    return out + 3


cdef inline void write_tree(Point point, int32_t* out) noexcept nogil:
    if point.split == NO_SPLIT:
        write_stump(point.left, out)
    else:
        out[0] = point.split
        write_stump(point.right, write_stump(point.left, out + 1))

"""The best subtree whose leaves are in order with each other, and with those around it.

A node's choices are tried from the lowest bound up. A side is first bounded by its optimum
without the constraint, and then by its best monotone subtree when it stands alone.

Two sides constrain each other only below a test of a constrained column.
If their own best subtrees clash there, the left side's are listed leaf by leaf, and the
right side is solved again whenever a new leaf rules its subtree out.
"""

cimport cython
from libc.math cimport INFINITY, NAN, fabs, isnan
from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport free, qsort
from libc.string cimport memcpy

from skgrove.tree_search.solver.strategies.listing.choices cimport Choice, ChoiceLister
from skgrove.tree_search.solver.runtime.clock cimport Clock
from skgrove.tree_search.solver.runtime.row_sets cimport list_rows
from skgrove.tree_search.solver.search_config cimport ANY, LEAF, MAX_DEPTH, SearchConfig
from skgrove.tree_search.solver.strategies.steered.split_sums cimport SplitSums
from skgrove.tree_search.solver.strategies.steered.branching cimport SteeredSearch, Terms

from collections import namedtuple

import numpy as np

include "leaf_order.pxi"
include "regions.pxi"

Priced = namedtuple("Priced", "cost splits")

# Values that differ by less than this share are equal, but for the rounding of their sums.
cdef double ROUNDING = 1e-13
# A value from a histogram is off by less than this share of the largest, for each time that
# the node outweighs the leaf.
cdef double BLUR = 1e-9

cdef enum:
    BYTES_PER_NODE = 300


@cython.final
cdef class SubtreeSearch:
    """A leaf's value is as ``ordering`` says.

    Nodes are kept for later visits while they fit in ``room`` bytes. With a ``steered``
    search, the trees obey it too.
    """

    cdef ChoiceLister lister
    cdef SearchConfig config
    cdef LeafOrder order
    cdef SteeredSearch steered
    cdef Clock clock
    cdef SplitSums split_sums  # which end with those of `terms` and of `weights`
    cdef double* table
    cdef double* right_sums
    cdef const Py_ssize_t[::1] all_chains
    cdef double largest_value, fees
    cdef const double[::1] terms, weights
    cdef object value_of
    cdef double room, taken
    cdef list placed  # the leaves that the subtree in hand must be in order with
    cdef Region top
    cdef object on_subtree
    cdef readonly double margin  # by which a cost must fall, to be more than rounding
    cdef readonly uint64_t n_visits

    def __init__(self, ChoiceLister lister, splits, ordering, SteeredSearch steered, room):
        self.lister, self.config, self.steered, self.room = lister, lister.config, steered, room
        self.order = LeafOrder(ordering.tests, ordering.signs, ordering.may_be_missing)
        self.clock = lister.clock if steered is None else steered.clock
        rows, weights = self.config.statistics.order, ordering.weights
        # From the middle, so that a common offset costs no digits.
        values = ordering.values - np.sort(ordering.values)[len(rows) // 2]
        self.terms, self.weights = (values * weights)[rows], weights[rows]
        self.largest_value = np.abs(values).max()
        self.value_of = None if self.config.laws.from_sums else ordering.value_of
        self.split_sums = SplitSums(lister.source, splits, (values * weights, weights))
        self.table = self.split_sums.new_table()
        self.right_sums = <double*>self.config.memory.take(self.split_sums.width, 8)
        self.all_chains = np.arange(self.config.n_chains)
        self.margin = 8 * self.config.loss.slack if steered is None else 8 * steered.margin

    @property
    def least_gain(self):
        return self.config.loss.slack / 16 + self.config.loss.quantum

    def price(self, tuple splits):
        """A whole tree with its cost, which is infinite unless it is monotone and obeys."""
        cdef Region leaf
        cdef double cost = 0
        self.placed = []
        if any([split != LEAF and self.order.is_barred[split] for split in splits]):
            return Priced(INFINITY, splits)
        for _, leaf in self._leaves(splits):
            cost += leaf.cost if self._agrees(leaf, self.placed) else INFINITY
            self.placed.append(leaf)
        return Priced(cost + self.fees, splits)

    def improve(self, tuple splits, Py_ssize_t at, int depth, int leaves, upper, on_tree=None):
        """The best tree below ``upper`` that differs from a monotone one only under a node.

        ``depth`` and ``leaves`` limit the new subtree. ``on_tree`` hears of each better tree.
        """
        cdef Py_ssize_t end = at, n_open = 1
        while n_open:
            n_open += -1 if splits[end] == LEAF else 1
            end += 1
        before, after = splits[:at], splits[end:]
        nodes = dict(self._leaves(before + (LEAF,) + after))
        self.top, self.placed = nodes.pop(at), list(nodes.values())
        self._limit(self.top, depth, leaves)
        outside = self.fees + sum([(<Region>leaf).cost for leaf in self.placed])
        self.on_subtree = on_tree and (
            lambda subtree: on_tree(grafted(before, subtree, after, outside))
        )
        try:
            found = self._search(self.top, upper - outside)
        finally:
            self.top = self.placed = self.on_subtree = None
        return None if found is None else grafted(before, found, after, outside)

    cdef list _leaves(self, tuple splits):
        """Each leaf's place in the preorder, and its node. It sets ``fees``."""
        cdef Region node = self._new_node(0)
        memcpy(node.rows, self.config.all_rows, 8 * self.config.n_words)
        node.terms = None if self.steered is None else self.steered.root_terms()
        self._price_leaf(node)
        self.taken = self.fees = 0
        waiting, leaves = [node], []
        for at, split in enumerate(splits):
            node = waiting.pop()
            if split == LEAF:
                leaves.append((at, node))
            elif self._fee(node, split) == INFINITY:
                self.fees = INFINITY
                break
            else:
                self.fees += self._fee(node, split)
                waiting.extend(self._divide(node, split)[::-1])
        return leaves

    cdef inline double _fee(self, Region node, int split) noexcept:
        return 0 if node.terms is None else self.steered.fee(node.terms, split, node.rows)

    cdef int _price_leaf(self, Region node) except -1:
        node.cost = INFINITY if is_forced(node) else self.lister.leaf_cost(node.rows)
        return 0

    cdef void _limit(self, Region node, int depth, int leaves) noexcept:
        # The engine's limits leave out only trees whose penalties outweigh all error.
        if not is_forced(node):
            depth, leaves = min(depth, self.config.max_depth), min(leaves, self.config.max_leaves)
        node.depth = min(depth, leaves - 1)
        node.leaves = ANY if leaves >= 1 << min(node.depth, 30) else leaves

    cdef Region _new_node(self, int level):
        cdef Region node = Region.__new__(Region)
        node.rows = <uint64_t*>allocate(8 * self.config.n_words)
        node.route = Route(<int*>allocate(level * sizeof(int)), level)
        node.value, node.budget = NAN, -1
        self.taken += BYTES_PER_NODE + 8 * self.config.n_words
        return node

    cdef tuple _divide(self, Region node, int split):
        cdef int side, level = node.route.length
        cdef Region child, left = self._new_node(level + 1), right = self._new_node(level + 1)
        self.lister.source.split_rows(split, node.rows, left.rows, right.rows)
        for side in range(2):
            child = right if side else left
            memcpy(child.route.steps, node.route.steps, level * sizeof(int))
            child.route.steps[level] = 2 * split + side
            if node.terms is not None:
                child.terms = self.steered.after(node.terms, split, side)
            self._price_leaf(child)
        return left, right

    cdef tuple _sides(self, Region node, const Option* choice):
        key = <uint64_t>choice.split << 32 | choice.leaves[0]
        cdef tuple sides = node.children.get(key)
        if sides is None:
            sides = self._divide(node, choice.split)
            self._limit(sides[0], node.depth - 1, choice.leaves[0])
            self._limit(sides[1], node.depth - 1, choice.leaves[1])
            if self.taken < self.room and node is not self.top:
                node.children[key] = sides
        return sides

    cdef int _open(self, Region node, double upper) except -1:
        """See that the node has all its choices that may cost less than ``upper``."""
        cdef double budget = upper - self.config.loss.quantum
        self.n_visits += 1
        self.clock.tick(200 + 20 * len(self.placed))
        if node.depth == 0 or budget <= node.budget:
            return 0
        if is_forced(node) or (node.depth == 1 and self.value_of is None):
            self._list_by_histogram(node)
            budget = INFINITY
        else:
            self._list_by_engine(node, min(budget, 4 * self.config.loss.scale))
        qsort(node.choices, node.n_choices, sizeof(Option), by_bound)
        node.budget, node.children = budget, node.children or {}
        return 0

    cdef int _make_room(self, Region node, Py_ssize_t n_choices) except -1:
        free(node.choices)
        node.choices, node.n_choices = NULL, 0
        node.choices = <Option*>allocate(n_choices * sizeof(Option))
        self.taken += n_choices * sizeof(Option)
        return 0

    cdef int _list_by_engine(self, Region node, double budget) except -1:
        cdef Py_ssize_t k, n
        cdef Choice* choice
        cdef Option* option
        with nogil:
            n = self.lister.list_choices(node.rows, node.depth, node.leaves, budget)
        self._make_room(node, n)
        for k in range(n):
            choice, option = self.lister.choices + k, node.choices + node.n_choices
            option.split, option.leaves, option.lower = choice.split, choice.leaves, choice.lower
            option.fee, option.blur = self._fee(node, choice.split), INFINITY
            node.n_choices += option.fee < INFINITY and not self.order.is_barred[choice.split]
        return 0

    cdef int _list_by_histogram(self, Region node) except -1:
        """List a forced node's choices, or the stumps whose two leaves may be in order."""
        cdef Py_ssize_t k, chain, split, width = self.split_sums.width
        cdef const Py_ssize_t[::1] chains = self.all_chains
        cdef const double* total = self.split_sums.totals(self.table)
        cdef const double* sums[2]
        cdef int left, first = ANY, last = ANY
        cdef Option option
        if node.terms is not None:
            chains = node.terms.chains
        if node.leaves != ANY:
            last = min(node.leaves - 1, 1 << min(node.depth - 1, 30))
            first = node.leaves - last
        self.split_sums.fill(node.rows, chains, self.table)
        self.clock.tick(64 * self.config.n_words * chains.shape[0] + 50 * self.config.n_splits)
        self._make_room(node, self.config.n_splits * (last + 1 - first))
        option.lower[0] = option.lower[1] = self.config.penalty
        option.blur, sums[1] = INFINITY, self.right_sums
        for chain in chains:
            option.fee = self._fee(node, <int>self.split_sums.firsts[chain])
            for split in range(self.split_sums.firsts[chain], self.split_sums.firsts[chain + 1]):
                option.split, sums[0] = <int>split, self.table + split * width
                if is_forced(node):
                    option.fee = self._fee(node, option.split)
                if option.fee == INFINITY or self.order.is_barred[split]:
                    continue
                for k in range(width):
                    self.right_sums[k] = total[k] - sums[0][k]
                if not (self.split_sums.allows(sums[0]) and self.split_sums.allows(sums[1])):
                    continue
                if is_forced(node) or self._describe_stump(node, &option, sums):
                    for left in range(first, last + 1):
                        option.leaves[0] = left
                        option.leaves[1] = ANY if left == ANY else node.leaves - left
                        node.choices[node.n_choices] = option
                        node.n_choices += 1
        return 0

    cdef bint _describe_stump(self, Region node, Option* option, const double** sums) noexcept:
        """Set the values and the costs of its leaves. False if they are surely out of order."""
        cdef Py_ssize_t side, last = self.split_sums.width - 1
        cdef int steps[2][MAX_DEPTH + 1]
        cdef double lighter = min(sums[0][last], sums[1][last])
        option.blur = INFINITY
        if lighter > 0:
            option.blur = BLUR * self.largest_value * (sums[0][last] + sums[1][last]) / lighter
            for side in range(2):
                option.values[side] = sums[side][last - 1] / sums[side][last]
            if self.order.sign[option.split] * (option.values[0] - option.values[1]) > option.blur:
                if self.order.compare(
                    extended(node.route, 2 * option.split, steps[0]),
                    extended(node.route, 2 * option.split + 1, steps[1]),
                ):
                    return False
        for side in range(2):
            option.lower[side] = self.config.loss.error(sums[side]) + self.config.penalty
        return True

    cdef int _find_neighbours(self, Region node, Neighbour* found) except -1:
        """List some of them if the node's choices are stumps, and return their number."""
        cdef Region other
        cdef int step, order, n = 0
        for other in self.placed if node.depth == 1 else ():
            order = self.order.compare(node.route, other.route)
            if order and n < MOST_NEIGHBOURS:
                found[n] = Neighbour(other.route, order, self._value(other), 0)
                for step in other.route.steps[:other.route.length]:
                    found[n].columns |= self.order.column_bit(step >> 1)
                n += 1
        return n

    cdef bint _mean_agrees(self, Region node) except -1:
        """If all of a node's leaves must be on one side of a placed leaf, so must their mean."""
        cdef Region other
        cdef int order
        for other in self.placed if self.value_of is None else ():
            order = self.order.compare_with_all(other.route, node.route)
            if order and (
                order * (self._value(other) - self._value(node)) > BLUR * self.largest_value
            ):
                return False
        return True

    cdef double _value(self, Region leaf) except? -1:
        cdef int32_t* listed = self.lister.scratch.rows
        cdef Py_ssize_t row, n
        cdef double total = 0, weight = 0
        if not isnan(leaf.value):
            return leaf.value
        n = list_rows(leaf.rows, NULL, 0, self.config.n_rows, listed)
        if self.value_of is not None:
            rows = self.config.statistics.order[np.asarray(<int32_t[:n]>listed)]
            leaf.value = self.value_of(rows)
            return leaf.value
        for row in listed[:n]:
            total += self.terms[row]
            weight += self.weights[row]
        leaf.value = total / weight
        return leaf.value

    cdef bint _agrees(self, Region leaf, others) except -1:
        cdef Region other
        cdef int order
        cdef double own, theirs
        for other in others:
            order = self.order.compare(leaf.route, other.route)
            if order:
                own, theirs = self._value(leaf), self._value(other)
                if order * (own - theirs) > ROUNDING * (fabs(own) + fabs(theirs)):
                    return False
        return True

    cdef bint _all_agree(self, Subtree subtree, others) except -1:
        for leaf in subtree.leaves:
            if not self._agrees(leaf, others):
                return False
        return True

    cdef Subtree _best_alone(self, Region node, double upper):
        """As ``_best``, if no leaves were placed. The node remembers the answer."""
        cdef list placed = self.placed
        cdef Subtree found
        if not node.is_solved and node.lower < upper and node.terms is not None and node.depth > 1:
            path = tuple([(step >> 1, step & 1) for step in node.route.steps[:node.route.length]])
            steered = self.steered.solve_at(
                node.rows, node.terms, path, node.depth, node.leaves, upper
            )
            node.lower = max(node.lower, steered.lower)
        if not node.is_solved and node.lower < upper:
            self.placed = []
            try:
                found = self._search(node, upper)
            finally:
                self.placed = placed
            node.is_solved = found is not None
            node.lower = found.cost if node.is_solved else upper
            node.alone = found if node.is_solved and len(found.splits) > 1 else None
        if node.lower >= upper:
            return None
        return node.alone or new_subtree(node.cost, (LEAF,), (node,))

    cdef Subtree _best(self, Region node, double upper):
        """The best subtree in order with the placed leaves; None unless it is below ``upper``."""
        if node.lower >= upper or not self._mean_agrees(node):
            return None
        cdef Subtree alone = self._best_alone(node, upper)
        if alone is None or self._all_agree(alone, self.placed):
            return alone
        return self._search(node, upper)

    cdef Subtree _search(self, Region node, double upper):
        cdef Subtree found, best = None
        cdef Py_ssize_t k
        if node.cost < upper and self._agrees(node, self.placed):
            best, upper = new_subtree(node.cost, (LEAF,), (node,)), node.cost - self.margin
        self._open(node, upper)
        cdef Neighbour neighbours[MOST_NEIGHBOURS]
        cdef int n_neighbours = self._find_neighbours(node, neighbours)
        for k in range(node.n_choices):
            if max(bound(node.choices + k), node.lower) >= upper:
                break
            if node is self.top:  # Nothing is left of its earlier choices' nodes.
                self.taken = 0
            if not may_agree(self.order, node.route, node.choices + k, neighbours, n_neighbours):
                continue
            found = self._best_with(node, node.choices + k, upper - node.choices[k].fee)
            if found is not None:
                found.cost += node.choices[k].fee
                best, upper = found, found.cost - self.margin
                if node is self.top and self.on_subtree is not None:
                    self.on_subtree(best)
        return best

    cdef bint _sides_fit(self, tuple sides, const Option* choice, double upper) except -1:
        """Whether both may cost less than ``upper`` together. If so, each is solved alone."""
        cdef Region left = sides[0], right = sides[1]
        return (
            self._mean_agrees(left)
            and self._mean_agrees(right)
            and self._best_alone(left, upper - max(choice.lower[1], right.lower)) is not None
            and self._best_alone(right, upper - left.lower) is not None
        )

    cdef Subtree _best_with(self, Region node, const Option* choice, double upper):
        """``upper`` and the cost of the result leave out the choice's fee."""
        cdef tuple sides = self._sides(node, choice)
        cdef Region left = sides[0], right = sides[1]
        if not self._sides_fit(sides, choice, upper):
            return None
        cdef Subtree on_left = self._best(left, upper - right.lower)
        if on_left is None:
            return None
        cdef Subtree on_right = self._best(right, upper - on_left.cost)
        if on_right is None:
            return None
        cdef double cost = on_left.cost + on_right.cost
        if not self.order.sign[choice.split] or self._all_agree(on_left, on_right.leaves):
            splits = (choice.split,) + on_left.splits + on_right.splits
            return new_subtree(cost, splits, on_left.leaves + on_right.leaves)
        if node.depth == 1:
            return None
        cdef Clash clash = Clash.__new__(Clash)
        clash.right, clash.n_outside = right, len(self.placed)
        clash.sign = <int>self.order.sign[choice.split]
        clash.lower, clash.upper = cost, upper
        self._list_left(clash, (left, None), left.lower, on_right)
        return clash.best

    cdef int _list_left(self, Clash clash, tuple waiting, double least, Subtree right) except -1:
        """Finish the left side in every way that may be good enough.

        ``waiting`` links its open nodes, each solved alone, as (node, the rest). ``least`` sums
        their bounds, its fees and its leaves' costs. ``right`` is the best that the leaves allow.
        """
        if waiting is None:
            leaves = tuple(self.placed[clash.n_outside :]) + right.leaves
            splits = splits_of(leaves, clash.right.route.length - 1)
            clash.best = new_subtree(least + right.cost, splits, leaves)
            clash.upper = clash.best.cost - self.margin
            return 0
        cdef Region first, second, node = waiting[0]
        cdef Subtree allowed = right
        cdef const Option* choice
        cdef Py_ssize_t k
        if not self._mean_agrees(node):
            return 0
        least -= node.lower
        if least + node.cost + right.cost < clash.upper and self._agrees(node, self.placed):
            self.placed.append(node)
            if not self._agrees(node, right.leaves):
                allowed = self._best(clash.right, clash.upper - least - node.cost)
            if allowed is not None:
                self._list_left(clash, waiting[1], least + node.cost, allowed)
            self.placed.pop()
        self._open(node, clash.upper - least - right.cost)
        cdef Neighbour neighbours[MOST_NEIGHBOURS]
        cdef int n_neighbours = self._find_neighbours(node, neighbours)
        for k in range(node.n_choices):
            choice = node.choices + k
            if max(least + bound(choice) + right.cost, clash.lower) >= clash.upper:
                break
            if not may_agree(self.order, node.route, choice, neighbours, n_neighbours):
                continue
            first, second = sides = self._sides(node, choice)
            if self._sides_fit(sides, choice, clash.upper - least - choice.fee - right.cost):
                # The side that is most out of order goes first, as it fails soonest.
                if clash.sign * (self._value(second) - self._value(first)) > 0:
                    first, second = second, first
                both = choice.fee + first.lower + second.lower
                self._list_left(clash, (first, (second, waiting[1])), least + both, right)
        return 0


cdef object grafted(tuple before, Subtree subtree, tuple after, double cost_outside):
    return Priced(cost_outside + subtree.cost, before + subtree.splits + after)

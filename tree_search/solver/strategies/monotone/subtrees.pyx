"""The best subtree whose leaves are in order with each other, and with those around it.

A node's choices are tried from the lowest bound up, and the bounds are the optima without
the constraint. Two sides constrain each other only below a test of a constrained column.
If their own best subtrees clash there, the left side's are listed leaf by leaf, and the
right side is solved again whenever a new leaf rules its subtree out.
"""

cimport cython
from libc.math cimport INFINITY, NAN, fabs, isnan
from libc.stdint cimport int32_t, uint64_t
from libc.stdlib cimport free, malloc, qsort
from libc.string cimport memcpy

from skgrove.tree_search.solver.strategies.listing.choices cimport Choice, ChoiceLister
from skgrove.tree_search.solver.runtime.row_sets cimport list_rows
from skgrove.tree_search.solver.search_config cimport ANY, LEAF, SearchConfig

from collections import namedtuple

import numpy as np

include "leaf_order.pxi"

Priced = namedtuple("Priced", "cost splits")

# Values that differ by less than this share are equal, but for the rounding of their sums.
cdef double ROUNDING = 1e-13

cdef enum:
    BYTES_PER_NODE = 300


# A node of the tree in hand: its rows, the route to it, and the ways to split it.
@cython.final
@cython.no_gc
cdef class Region:
    cdef uint64_t* rows
    cdef Route route
    cdef int depth, leaves
    cdef double cost, value  # as a leaf; the value is NaN until it is needed
    cdef double budget  # for which the choices were listed
    cdef Choice* choices
    cdef Py_ssize_t n_choices
    cdef dict children

    def __dealloc__(self):
        free(self.rows)
        free(self.route.steps)
        free(self.choices)


@cython.final
@cython.no_gc
cdef class Subtree:
    cdef double cost
    cdef tuple splits
    cdef tuple leaves


# Two sides that clash, while the left one's subtrees are listed.
@cython.final
@cython.no_gc
cdef class Clash:
    cdef Region right
    cdef list splits  # so far, from the test above the two sides
    cdef Py_ssize_t n_outside  # the leaves that were placed before
    cdef double lower, upper
    cdef Subtree best


@cython.final
cdef class SubtreeSearch:
    """A leaf's value is the weighted mean of ``values``, or else ``value_of(rows)``.

    Nodes are kept for later visits while they fit in ``room`` bytes.
    """

    cdef ChoiceLister lister
    cdef SearchConfig config
    cdef LeafOrder order
    cdef const double[::1] terms, weights
    cdef object value_of
    cdef double room, taken
    cdef list placed  # the leaves that the subtree in hand must be in order with
    cdef Region top
    cdef object on_subtree
    cdef readonly double margin  # by which a cost must fall, to be more than rounding
    cdef readonly uint64_t n_visits

    def __init__(self, ChoiceLister lister, LeafOrder order, values, weights, value_of, room):
        self.lister, self.config, self.order = lister, lister.config, order
        rows = self.config.statistics.order
        # From the middle, so that a common offset costs no digits.
        self.terms = ((values - np.sort(values)[len(values) // 2]) * weights)[rows]
        self.weights, self.value_of, self.room = weights[rows], value_of, room
        self.margin = 8 * self.config.loss.slack

    @property
    def least_gain(self):
        return self.config.loss.slack / 16 + self.config.loss.quantum

    def price(self, tuple splits):
        """A whole tree with its cost, which is infinite unless it is monotone."""
        cdef Region leaf
        cdef double cost = 0
        self.placed = []
        if any([split != LEAF and self.order.is_barred[split] for split in splits]):
            return Priced(INFINITY, splits)
        for _, leaf in self._leaves(splits):
            cost += leaf.cost if self._agrees(leaf, self.placed) else INFINITY
            self.placed.append(leaf)
        return Priced(cost, splits)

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
        limit(self.top, depth, leaves)
        outside = sum([(<Region>leaf).cost for leaf in self.placed])

        def grafted(Subtree subtree):
            return Priced(outside + subtree.cost, before + subtree.splits + after)

        self.on_subtree = on_tree and (lambda subtree: on_tree(grafted(subtree)))
        try:
            found = self._best(self.top, upper - outside)
        finally:
            self.top = self.placed = self.on_subtree = None
        return None if found is None else grafted(found)

    cdef list _leaves(self, tuple splits):
        """Each leaf's place in the preorder, and its node."""
        cdef Region root = self._new_node(0)
        memcpy(root.rows, self.config.all_rows, 8 * self.config.n_words)
        root.cost, self.taken = self.lister.leaf_cost(root.rows), 0
        waiting, leaves = [root], []
        for at, split in enumerate(splits):
            if split == LEAF:
                leaves.append((at, waiting.pop()))
            else:
                waiting.extend(self._divide(waiting.pop(), split)[::-1])
        return leaves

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
            child.cost = self.lister.leaf_cost(child.rows)
        return left, right

    cdef tuple _sides(self, Region node, const Choice* choice):
        key = <uint64_t>choice.split << 32 | choice.leaves[0]
        cdef tuple sides = node.children.get(key)
        if sides is None:
            sides = self._divide(node, choice.split)
            limit(sides[0], node.depth - 1, choice.leaves[0])
            limit(sides[1], node.depth - 1, choice.leaves[1])
            if self.taken < self.room and node is not self.top:
                node.children[key] = sides
        return sides

    cdef int _open(self, Region node, double upper) except -1:
        """See that the node has all its choices that may cost less than ``upper``."""
        cdef Py_ssize_t k, n
        cdef double budget = upper - self.config.loss.quantum
        self.n_visits += 1
        self.lister.clock.tick(200 + 20 * len(self.placed))
        if node.depth == 0 or budget <= node.budget:
            return 0
        with nogil:
            n = self.lister.list_choices(node.rows, node.depth, node.leaves, budget)
        free(node.choices)
        node.choices, node.n_choices = NULL, 0
        node.choices = <Choice*>allocate(n * sizeof(Choice))
        for k in range(n):
            if not self.order.is_barred[self.lister.choices[k].split]:
                node.choices[node.n_choices] = self.lister.choices[k]
                node.n_choices += 1
        qsort(node.choices, node.n_choices, sizeof(Choice), by_bound)
        node.budget, node.children = budget, node.children or {}
        self.taken += n * sizeof(Choice)
        return 0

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

    cdef Subtree _best(self, Region node, double upper):
        """None if no subtree costs less than ``upper``."""
        cdef Subtree found, best = None
        cdef Py_ssize_t k
        if node.cost < upper and self._agrees(node, self.placed):
            best, upper = new_subtree(node.cost, (LEAF,), (node,)), node.cost - self.margin
        self._open(node, upper)
        for k in range(node.n_choices):
            if bound(node.choices + k) >= upper:
                break
            if node is self.top:  # Nothing is left of its earlier choices' nodes.
                self.taken = 0
            found = self._best_with(node, node.choices + k, upper)
            if found is not None:
                best, upper = found, found.cost - self.margin
                if node is self.top and self.on_subtree is not None:
                    self.on_subtree(best)
        return best

    cdef Subtree _best_with(self, Region node, const Choice* choice, double upper):
        cdef Region left, right, leaf
        left, right = self._sides(node, choice)
        cdef Subtree on_left = self._best(left, upper - choice.lower[1])
        if on_left is None:
            return None
        cdef Subtree on_right = self._best(right, upper - on_left.cost)
        if on_right is None:
            return None
        cdef double cost = on_left.cost + on_right.cost
        for leaf in on_left.leaves if self.order.sign[choice.split] else ():
            if not self._agrees(leaf, on_right.leaves):
                break
        else:
            splits = (choice.split,) + on_left.splits + on_right.splits
            return new_subtree(cost, splits, on_left.leaves + on_right.leaves)
        if node.depth == 1:
            return None
        cdef Clash clash = Clash.__new__(Clash)
        clash.right, clash.splits, clash.n_outside = right, [choice.split], len(self.placed)
        clash.lower, clash.upper = cost, upper
        self._list_left(clash, (left, choice.lower[0], None), choice.lower[0], on_right)
        return clash.best

    cdef int _list_left(self, Clash clash, tuple waiting, double least, Subtree right) except -1:
        """Finish the left side in every way that may be good enough.

        ``waiting`` links its open nodes, as (node, bound, the rest). ``least`` is the sum of
        those bounds and of its leaves' costs. ``right`` is the best that the leaves allow.
        """
        if waiting is None:
            leaves = tuple(self.placed[clash.n_outside :]) + right.leaves
            cost = sum([(<Region>leaf).cost for leaf in leaves])
            clash.best = new_subtree(cost, tuple(clash.splits) + right.splits, leaves)
            clash.upper = cost - self.margin
            return 0
        cdef Region node = waiting[0]
        cdef Subtree allowed = right
        cdef const Choice* choice
        cdef Py_ssize_t k
        least -= <double>waiting[1]
        if least + node.cost + right.cost < clash.upper and self._agrees(node, self.placed):
            self.placed.append(node)
            clash.splits.append(LEAF)
            if not self._agrees(node, right.leaves):
                allowed = self._best(clash.right, clash.upper - least - node.cost)
            if allowed is not None:
                self._list_left(clash, waiting[2], least + node.cost, allowed)
            self.placed.pop()
            clash.splits.pop()
        self._open(node, clash.upper - least - right.cost)
        for k in range(node.n_choices):
            choice = node.choices + k
            if max(least + bound(choice) + right.cost, clash.lower) >= clash.upper:
                break
            first, second = self._sides(node, choice)
            clash.splits.append(choice.split)
            both = first, choice.lower[0], (second, choice.lower[1], waiting[2])
            self._list_left(clash, both, least + bound(choice), right)
            clash.splits.pop()
        return 0


cdef inline double bound(const Choice* choice) noexcept nogil:
    return choice.lower[0] + choice.lower[1]


cdef int by_bound(const void* first, const void* second) noexcept nogil:
    cdef const Choice* a = <const Choice*>first
    cdef const Choice* b = <const Choice*>second
    if bound(a) != bound(b):
        return -1 if bound(a) < bound(b) else 1
    return a.split - b.split if a.split != b.split else a.leaves[0] - b.leaves[0]


cdef void limit(Region node, int depth, int leaves) noexcept:
    node.depth = min(depth, leaves - 1)
    node.leaves = ANY if leaves >= 1 << min(node.depth, 30) else leaves


cdef Subtree new_subtree(double cost, tuple splits, tuple leaves):
    cdef Subtree subtree = Subtree.__new__(Subtree)
    subtree.cost, subtree.splits, subtree.leaves = cost, splits, leaves
    return subtree


cdef void* allocate(size_t size) except NULL:
    cdef void* block = malloc(size + 1)
    if block == NULL:
        raise MemoryError()
    return block

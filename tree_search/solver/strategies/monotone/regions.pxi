# The records of the search for monotone subtrees.

cimport cython
from libc.math cimport INFINITY
from libc.stdint cimport uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy


# One way to split a node.
cdef struct Option:
    int split
    int leaves[2]
    double lower[2]  # no monotone tree within the limits costs less on that side
    double fee
    # If the sides are leaves, their values to within `blur`, which is otherwise infinite.
    double values[2]
    double blur


# A placed leaf that a node's leaves may have to be in order with.
cdef struct Neighbour:
    Route route
    int order  # as LeafOrder.compare gives it for the node
    double value
    uint64_t columns  # a bit, modulo 64, for each column whose test may end that relation


cdef enum:
    MOST_NEIGHBOURS = 16


# A node of the tree in hand: its rows, the route to it, and the ways to split it.
@cython.final
@cython.no_gc
cdef class Region:
    cdef uint64_t* rows
    cdef Route route
    cdef int depth, leaves
    cdef double cost, value  # as a leaf; the value is NaN until it is needed
    cdef Terms terms  # None without steering
    # Its best subtree if no other leaves constrain it, once that is known, and a bound on it.
    # A leaf is only flagged, since its subtree would refer to this node in a cycle.
    cdef Subtree alone
    cdef bint is_solved
    cdef double lower
    cdef double budget  # for which the choices were listed
    cdef Option* choices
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
    cdef int sign  # of the test above the two sides
    cdef Py_ssize_t n_outside  # the leaves that were placed before
    cdef double lower, upper  # of the two sides together
    cdef Subtree best


cdef inline double bound(const Option* choice) noexcept nogil:
    return choice.fee + choice.lower[0] + choice.lower[1]


cdef int by_bound(const void* first, const void* second) noexcept nogil:
    cdef const Option* a = <const Option*>first
    cdef const Option* b = <const Option*>second
    if bound(a) != bound(b):
        return -1 if bound(a) < bound(b) else 1
    return a.split - b.split if a.split != b.split else a.leaves[0] - b.leaves[0]


cdef inline Route extended(Route route, int step, int* steps) noexcept nogil:
    """The route with one more step, written into ``steps``."""
    memcpy(steps, route.steps, route.length * sizeof(int))
    steps[route.length] = step
    return Route(steps, route.length + 1)


cdef inline bint may_agree(
    LeafOrder order, Route route, const Option* stump, const Neighbour* neighbours, int n
) noexcept:
    """False if one of a stump's leaves is surely out of order with a neighbour of its node."""
    cdef int steps[MAX_DEPTH + 1]
    cdef const Neighbour* other
    cdef int k, side
    for k in range(n if stump.blur < INFINITY else 0):
        other = neighbours + k
        for side in range(2):
            if other.order * (stump.values[side] - other.value) > stump.blur and (
                not other.columns & order.column_bit(stump.split)
                or order.compare(extended(route, 2 * stump.split + side, steps), other.route)
            ):
                return False
    return True


cdef inline bint is_forced(Region node) noexcept:
    return node.terms is not None and node.terms.is_forced


cdef Subtree new_subtree(double cost, tuple splits, tuple leaves):
    cdef Subtree subtree = Subtree.__new__(Subtree)
    subtree.cost, subtree.splits, subtree.leaves = cost, splits, leaves
    return subtree


cdef void* allocate(size_t size) except NULL:
    cdef void* block = malloc(size + 1)
    if block == NULL:
        raise MemoryError()
    return block


cdef tuple splits_of(leaves, int level):
    """The subtree, in preorder, whose root is at this level and which has these leaves."""
    cdef Region leaf = leaves[0]
    if leaf.route.length == level:
        return (LEAF,)
    sides = [], []
    for leaf in leaves:
        sides[leaf.route.steps[level] & 1].append(leaf)
    split = leaf.route.steps[level] >> 1
    return (split, *splits_of(sides[0], level + 1), *splits_of(sides[1], level + 1))

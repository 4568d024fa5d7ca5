"""Building fronts from fronts; fronts.pxd says what dominates what."""

cimport cython
from libc.math cimport INFINITY
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memmove

from skgrove.tree_search.solver.runtime.clock cimport Clock

import numpy as np

from skgrove.tree_search.solver.strategies.labelled.labelled_tree import Front
from skgrove.tree_search.solver.runtime.memory import OverBudget

cdef enum:
    KEPT = -1  # in place of a split: the point was in the front before


@cython.final
cdef class Frontier:
    def __init__(self, double width, double room):
        self.width, self.room = width, room

    def __dealloc__(self):
        free(self.points)

    def join(self, front, int split, left, right, double bound, Clock clock not None):
        """``front``, with each tree of this split and these sides whose excess is in bound."""
        cdef const double[:, ::1] old = front.measures
        cdef const double[:, ::1] lefts = left.measures
        cdef const double[:, ::1] rights = right.measures
        cdef Py_ssize_t i, j
        cdef bint is_changed = False
        while self.capacity <= old.shape[0]:
            self._grow()
        self.size = old.shape[0]
        with nogil:
            for i in range(self.size):
                self.points[i] = Point(row(old, i), KEPT, <int32_t>i, 0)
            for i in range(lefts.shape[0]):
                for j in range(rights.shape[0]):
                    if lefts[i, 2] + rights[j, 2] <= bound:
                        is_changed |= self.insert(
                            add(row(lefts, i), row(rights, j)), split, <int32_t>i, <int32_t>j
                        )
                        clock.tick(20 + self.size // 8)
                clock.tick(rights.shape[0])
        if not is_changed:
            return front
        return Front(self.measures(), joined_trees(self, front.trees, left.trees, right.trees))

    cdef int insert(
        self, Measures sums, int32_t split, int32_t left, int32_t right
    ) except -1 nogil:
        """Returns whether the point was kept."""
        cdef Py_ssize_t middle, above = 0, end = self.size
        while above < end:
            middle = (above + end) >> 1
            if self.points[middle].sums.rate <= sums.rate:
                above = middle + 1
            else:
                end = middle
        if self._is_dominated(&sums, above - 1, above):
            return False
        if self.size + 1 >= self.capacity:
            self._grow()

        # The new point takes the place of those from `first` up to `above`. Meanwhile it
        # waits in a spare place, so that it can be named as a neighbour.
        cdef Py_ssize_t first = above, spare = self.capacity - 1
        cdef Point point = Point(sums, split, left, right)
        self.points[spare] = point
        if first and self.points[first - 1].sums.rate == sums.rate:
            first -= 1
        while first and self._is_dominated(&self.points[first - 1].sums, first - 2, spare):
            first -= 1
        while above < self.size and self._is_dominated(&self.points[above].sums, spare, above + 1):
            above += 1
        if above != first + 1:
            memmove(
                self.points + first + 1, self.points + above, (self.size - above) * sizeof(Point)
            )
        self.points[first] = point
        self.size += first + 1 - above
        return True

    cdef inline bint _is_dominated(
        self, const Measures* sums, Py_ssize_t below, Py_ssize_t above
    ) noexcept nogil:
        """``below`` may be -1, and ``above`` may be ``size``."""
        if below < 0 or self.points[below].sums.cost > sums.cost:
            return False
        if self.width == INFINITY or self.points[below].sums.rate == sums.rate:
            return True
        return (
            above != self.size
            and self.points[above].sums.cost <= sums.cost
            and self.points[above].sums.rate - self.points[below].sums.rate <= self.width
        )

    cdef int _grow(self) except -1 with gil:
        cdef Py_ssize_t capacity = max(2 * self.capacity, 64)
        if capacity * sizeof(Point) > self.room:
            raise OverBudget(0)
        cdef void* points = realloc(self.points, capacity * sizeof(Point))
        if points == NULL:
            raise MemoryError()
        self.points, self.capacity = <Point*>points, capacity
        return 0

    cdef object measures(self):
        array = np.empty((self.size, 3))
        cdef double[:, ::1] out = array
        cdef Py_ssize_t k
        for k in range(self.size):
            memcpy(&out[k, 0], &self.points[k].sums, sizeof(Measures))
        return array


def cheapest_pair(left, right, double low, double high):
    """The cheapest sum of a point of each front whose rate is from low to high.

    Returns its cost and the two positions; the cost is infinite if there is none.
    """
    cdef const double[:, ::1] lefts = left.measures
    cdef const double[:, ::1] rights = right.measures
    # The right points in the window that no later one undercuts; the cheapest is first.
    cdef Py_ssize_t[::1] queue = np.empty(rights.shape[0] + 1, dtype=np.intp)
    cdef Py_ssize_t i, j = 0, head = 0, tail = 0, best_left = 0, best_right = 0
    cdef double least = INFINITY
    for i in range(lefts.shape[0] - 1, -1, -1):
        while j < rights.shape[0] and lefts[i, 1] + rights[j, 1] <= high:
            while tail > head and rights[queue[tail - 1], 0] > rights[j, 0]:
                tail -= 1
            queue[tail] = j
            tail, j = tail + 1, j + 1
        while head < tail and lefts[i, 1] + rights[queue[head], 1] < low:
            head += 1
        if head < tail and lefts[i, 0] + rights[queue[head], 0] < least:
            best_left, best_right = i, queue[head]
            least = lefts[i, 0] + rights[best_right, 0]
    return least, best_left, best_right


cdef object joined_trees(
    Frontier frontier,
    const int32_t[:, ::1] old,
    const int32_t[:, ::1] lefts,
    const int32_t[:, ::1] rights,
):
    cdef Point point
    cdef Py_ssize_t k, n_left, longest = 1
    for point in frontier.points[:frontier.size]:
        if point.split == KEPT:
            longest = max(longest, tree_size(old, point.left))
        else:
            longest = max(
                longest, 1 + tree_size(lefts, point.left) + tree_size(rights, point.right)
            )
    if <double>frontier.size * longest * sizeof(int32_t) > frontier.room:
        raise OverBudget(0)
    trees = np.full((frontier.size, longest), PADDING, dtype=np.int32)
    cdef int32_t[:, ::1] out = trees
    for k in range(frontier.size):
        point = frontier.points[k]
        if point.split == KEPT:
            copy_tree(&out[k, 0], old, point.left)
        else:
            out[k, 0] = point.split
            n_left = copy_tree(&out[k, 1], lefts, point.left)
            copy_tree(&out[k, 1 + n_left], rights, point.right)
    return trees


cdef inline Measures row(const double[:, ::1] measures, Py_ssize_t k) noexcept nogil:
    return Measures(measures[k, 0], measures[k, 1], measures[k, 2])


cdef inline Py_ssize_t tree_size(const int32_t[:, ::1] trees, Py_ssize_t k) noexcept nogil:
    cdef Py_ssize_t size = trees.shape[1]
    while trees[k, size - 1] == PADDING:
        size -= 1
    return size


cdef inline Py_ssize_t copy_tree(
    int32_t* out, const int32_t[:, ::1] trees, Py_ssize_t k
) noexcept nogil:
    cdef Py_ssize_t size = tree_size(trees, k)
    memcpy(out, &trees[k, 0], size * sizeof(int32_t))
    return size


include "shallow_fronts.pxi"

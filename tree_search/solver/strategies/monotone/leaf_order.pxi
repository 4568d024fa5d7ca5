# The regions of a tree's leaves; subtrees.pxd has the interface.

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY

import numpy as np


@cython.final
cdef class LeafOrder:
    """``tests`` has the arrays in which a ``Tree`` keeps its own. The rest are by column."""

    def __init__(self, tests, signs, may_be_missing):
        column, offsets = tests.feature.clip(0), tests.level_offsets
        threshold, is_barred = tests.threshold.copy(), np.zeros(len(column), dtype=np.uint8)
        # A constrained category is read as a number: its level's place in the order.
        for test in np.flatnonzero((np.diff(offsets) > 0) & (signs[column] != 0)).tolist():
            goes_left = tests.level_goes_left[offsets[test] : offsets[test + 1]]
            n_left = np.count_nonzero(goes_left)
            threshold[test] = INFINITY if n_left == len(goes_left) else n_left - 0.5
            is_barred[test] = not goes_left[:n_left].all()
        self.column, self.threshold, self.is_barred = column, threshold, is_barred
        self.missing_left, self.level_offsets = tests.missing_go_to_left, offsets
        self.level_left, self.sign = tests.level_goes_left, signs[column]
        self.may_be_missing = may_be_missing[column].view(np.uint8)

    def pairs(self, routes):
        """Two rows of leaves, by position: the first's values must not be above the second's."""
        cdef int[::1] steps = np.array([step for route in routes for step in route] + [0], np.intc)
        cdef int[::1] starts = np.cumsum([0, *map(len, routes)], dtype=np.intc)
        cdef Py_ssize_t a, b
        cdef int order
        found = []
        for a in range(len(routes)):
            PyErr_CheckSignals()
            for b in range(a):
                order = self.compare(
                    Route(&steps[starts[a]], starts[a + 1] - starts[a]),
                    Route(&steps[starts[b]], starts[b + 1] - starts[b]),
                )
                if order:
                    found.append((a, b) if order > 0 else (b, a))
        return np.array(found, dtype=np.intp).reshape(-1, 2).T

    cdef int compare(self, Route first, Route second) noexcept nogil:
        cdef int a, b, test, fork = 0
        while first.steps[fork] == second.steps[fork]:
            fork += 1
        cdef int parting = first.steps[fork] >> 1
        if not self.sign[parting]:
            return 0
        # A column that only one of them narrows further cannot keep them apart.
        for a in range(fork + 1, first.length):
            test = first.steps[a] >> 1
            for b in range(fork + 1, second.length):
                if self.column[test] == self.column[second.steps[b] >> 1] != self.column[parting]:
                    if not self._share_a_cell(first, second, test, self.may_be_missing[test]):
                        return 0
                    break
        if self.may_be_missing[parting] and not (
            self._share_a_cell(first, first, parting, False)
            and self._share_a_cell(second, second, parting, False)
        ):
            return 0
        return <int>(-self.sign[parting] if first.steps[fork] & 1 else self.sign[parting])

    cdef int compare_with_all(self, Route leaf, Route node) noexcept nogil:
        cdef int a, b, fork = 0
        while leaf.steps[fork] == node.steps[fork]:
            fork += 1
        cdef int parting = node.steps[fork] >> 1
        if self.may_be_missing[parting] and self.missing_left[parting] != node.steps[fork] & 1:
            return 0  # A leaf below the node might hold the missing values alone.
        # In every other column, the node must lie within the leaf.
        for a in range(fork + 1, leaf.length):
            if self.column[leaf.steps[a] >> 1] != self.column[parting]:
                for b in range(fork + 1, node.length):
                    if self._implies(node.steps[b], leaf.steps[a]):
                        break
                else:
                    return 0
        return self.compare(leaf, node)

    cdef bint _implies(self, int step, int other) noexcept nogil:
        """True only if all values that take one step would take the other too."""
        cdef int a = step >> 1, b = other >> 1, side = step & 1
        if step == other:
            return True
        if self.column[a] != self.column[b] or side != other & 1:
            return False
        if self.level_offsets[a + 1] > self.level_offsets[a]:
            return False
        if self.may_be_missing[a] and self.missing_left[a] != side == self.missing_left[b]:
            return False
        if side:
            return self.threshold[a] >= self.threshold[b]
        return self.threshold[a] <= self.threshold[b]

    cdef bint _share_a_cell(
        self, Route first, Route second, int test, bint counts_missing
    ) noexcept nogil:
        """Whether any value of the test's column passes both routes."""
        cdef double low = -INFINITY, high = INFINITY
        cdef Py_ssize_t level, n_levels = self.level_offsets[test + 1] - self.level_offsets[test]
        cdef int k, step
        for k in range(first.length + second.length):
            step = first.steps[k] if k < first.length else second.steps[k - first.length]
            if self.column[step >> 1] == self.column[test]:
                counts_missing &= self.missing_left[step >> 1] != step & 1
                if step & 1:
                    low = max(low, self.threshold[step >> 1])
                else:
                    high = min(high, self.threshold[step >> 1])
        if counts_missing or self.sign[test] or not n_levels:
            return counts_missing or low < high
        for level in range(n_levels):
            if self._admits_level(first, test, level) and self._admits_level(second, test, level):
                return True
        return False

    cdef bint _admits_level(self, Route route, int test, Py_ssize_t level) noexcept nogil:
        cdef int step
        for step in route.steps[:route.length]:
            if self.column[step >> 1] == self.column[test]:
                if self.level_left[self.level_offsets[step >> 1] + level] == step & 1:
                    return False
        return True

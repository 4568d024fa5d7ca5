"""The values of all the leaves that a row reaches, over all the trees of a set.

A path is part of some tree exactly if its regrets are within the slack, since every node
off the path can take its best subtree.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memset

from skgrove.tree_search.table.routing cimport goes_left, sides_of_levels

import numpy as np

from skgrove.tree_search.solver.jobs import MAX_DEPTH


@cython.final
cdef class Reach:
    cdef const int64_t[::1] first, regret
    cdef const int32_t[::1] origin, test, left, right
    cdef const double[:, ::1] values
    cdef const double[::1] weights, threshold
    cdef const uint8_t[::1] missing_left, level_left
    cdef const Py_ssize_t[::1] level_offsets, positions
    cdef int64_t slack
    cdef double shrinkage

    # Of the row in hand.
    cdef const double* row
    cdef double* low
    cdef double* high
    cdef int64_t[::1] visited  # by node, the most slack that it was reached with
    cdef double[:, ::1] inherited  # by level; see shrinkage.py

    def __init__(self, graph, nodes, tests, double shrinkage):
        self.first, self.origin, self.test = graph.first, graph.origin, graph.test
        self.left, self.right, self.regret = graph.left, graph.right, graph.regret
        self.values = np.ascontiguousarray(nodes.value.reshape(len(nodes.value), -1))
        self.weights, self.threshold = nodes.weighted_n_node_samples, tests.threshold
        self.missing_left, self.level_left = tests.missing_go_to_left, tests.level_goes_left
        self.level_offsets, self.slack, self.shrinkage = tests.level_offsets, graph.slack, shrinkage
        self.visited = np.empty(len(graph.origin), dtype=np.int64)
        self.inherited = np.zeros((MAX_DEPTH + 2, self.values.shape[1]))

    def ranges(self, const double[:, ::1] matrix, const Py_ssize_t[::1] positions):
        """The lowest values and the highest. A test reads the column at its position."""
        out = np.full((2, matrix.shape[0], self.values.shape[1]), np.inf)
        out[1] = -np.inf
        cdef double[:, :, ::1] cells = out
        cdef Py_ssize_t row, n_nodes = self.visited.shape[0]
        self.positions = positions
        for row in range(matrix.shape[0]):
            PyErr_CheckSignals()
            self.row, self.low, self.high = &matrix[row, 0], &cells[0, row, 0], &cells[1, row, 0]
            with nogil:
                memset(&self.visited[0], -1, n_nodes * sizeof(int64_t))
                self._visit(n_nodes - 1, self.slack, 0, 1)
        return out

    cdef void _visit(self, Py_ssize_t node, int64_t slack, int level, double share) noexcept nogil:
        # A shrunk value depends on the whole path, so then no visit stands for another.
        if self.shrinkage == 0 and self.visited[node] >= slack:
            return
        if level + 1 >= self.inherited.shape[0]:  # Only a damaged pickle is that deep.
            return
        self.visited[node] = slack
        cdef Py_ssize_t option, k, child, n_values = self.values.shape[1]
        cdef const double* own = &self.values[self.origin[node], 0]
        cdef double value, below = 1 / (1 + self.shrinkage / self.weights[self.origin[node]])
        for k in range(n_values):
            self.inherited[level + 1, k] = self.inherited[level, k] + (share - below) * own[k]
        for option in range(self.first[node], self.first[node + 1]):
            if self.regret[option] > slack:
                return
            if self.left[option] >= 0:
                child = self.left[option] if self._goes_left(self.test[option]) else (
                    self.right[option]
                )
                self._visit(child, slack - self.regret[option], level + 1, below)
                continue
            for k in range(n_values):
                value = self.inherited[level, k] + share * own[k]
                self.low[k], self.high[k] = min(self.low[k], value), max(self.high[k], value)

    cdef inline bint _goes_left(self, Py_ssize_t test) noexcept nogil:
        cdef double x = self.row[self.positions[test]]
        cdef const uint8_t* sides = NULL
        if self.level_left.shape[0]:
            sides = sides_of_levels(&self.level_offsets[test], &self.level_left[0])
        return goes_left(x, self.threshold[test], self.missing_left[test], sides)

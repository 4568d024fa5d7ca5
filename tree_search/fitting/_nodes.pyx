"""Sums over the nodes of a tree in preorder, where ``ends`` closes each subtree."""

import numpy as np


def add_up(double[:, ::1] sums, const Py_ssize_t[::1] ends):
    """Given the sums of the leaves, fill in those of the nodes above them."""
    cdef Py_ssize_t node, k
    for node in reversed(range(ends.shape[0])):
        if ends[node] > node + 1:
            for k in range(sums.shape[1]):
                sums[node, k] = sums[node + 1, k] + sums[ends[node + 1], k]


def moments(
    const double[:, ::1] points,
    const double[::1] weights,
    const Py_ssize_t[::1] leaves,
    const Py_ssize_t[::1] ends,
):
    """Each node's weighted mean, and the weighted sum of squares about it.

    A mean is held as a heavy point of the node and a shift from it. So nothing is lost
    far from zero, and equal points have exactly their own value as their mean.
    """
    cdef Py_ssize_t n_nodes = ends.shape[0], width = points.shape[1], row, node, k
    cdef Py_ssize_t heavy, light
    cdef Py_ssize_t[::1] origins = np.full(n_nodes, -1, dtype=np.intp)
    cdef double[::1] totals = np.zeros(n_nodes), errors = np.zeros(n_nodes)
    cdef double[:, ::1] shifts = np.zeros((n_nodes, width))
    cdef double step, share
    with nogil:
        for row in range(points.shape[0]):
            node = leaves[row]
            totals[node] += weights[row]
            if origins[node] < 0 or weights[row] > weights[origins[node]]:
                origins[node] = row
        for row in range(points.shape[0]):
            node = leaves[row]
            for k in range(width):
                shifts[node, k] += (points[row, k] - points[origins[node], k]) * weights[row]
        for node in range(n_nodes):
            for k in range(width if totals[node] else 0):
                shifts[node, k] /= totals[node]
        for row in range(points.shape[0]):
            node = leaves[row]
            for k in range(width):
                step = points[row, k] - points[origins[node], k] - shifts[node, k]
                errors[node] += step * step * weights[row]

        for node in reversed(range(n_nodes)):
            if ends[node] == node + 1:
                continue
            heavy, light = node + 1, ends[node + 1]
            if totals[light] > totals[heavy]:
                heavy, light = light, heavy
            origins[node], totals[node] = origins[heavy], totals[heavy] + totals[light]
            errors[node], share = errors[heavy] + errors[light], totals[light] / totals[node]
            for k in range(width):
                step = points[origins[light], k] - points[origins[heavy], k]
                step += shifts[light, k] - shifts[heavy, k]
                shifts[node, k] = shifts[heavy, k] + share * step
                errors[node] += step * step * (share * totals[heavy])
        for node in range(n_nodes):
            for k in range(width):
                shifts[node, k] += points[origins[node], k]
    return np.asarray(shifts), np.asarray(errors)

"""Send rows down a tree."""

from libc.math cimport isfinite
from libc.stdint cimport uint8_t

from skgrove.tree_search.table.matrix_cell cimport Cell
from skgrove.tree_search.table.routing cimport goes_left, sides_of_levels

import numpy as np

cdef enum:
    TILE = 256
    LANES = 16
    LEVELS_PER_SIFTING = 6  # rows that have arrived are set aside this often


def walk(
    const Cell[:, :] matrix,
    const Py_ssize_t[::1] columns,
    tree,
    Py_ssize_t[::1] leaves,
    bint sums_cells,
):
    """Write each row's leaf. The root is a test, and a node tests columns[node].

    With ``sums_cells``, the matrix must be C-contiguous, and the result says whether its
    sum is finite. That brings each tile into the cache, so checking costs no second pass.
    """
    cdef const Py_ssize_t[::1] right = tree.children_right
    cdef const Py_ssize_t[::1] level_offsets = tree.level_offsets
    cdef const double[::1] threshold = tree.threshold
    cdef const uint8_t[::1] missing_left = tree.missing_go_to_left
    cdef const uint8_t[::1] level_left = tree.level_goes_left
    cdef bint has_levels = level_left.shape[0] > 0
    cdef Py_ssize_t[TILE] rows
    cdef Py_ssize_t[TILE] nodes
    cdef Py_ssize_t n_rows = matrix.shape[0], n_moving, n_before, tile, i, node, level
    cdef Py_ssize_t depth = tree.max_depth
    cdef const uint8_t* sides = NULL
    cdef double x, total = 0
    # By node: right, then left, which in preorder is the next node. A leaf leads to itself.
    cdef Py_ssize_t[:, ::1] following = np.empty((len(right), 2), dtype=np.intp)
    for node in range(len(right)):
        following[node, 0] = right[node] if right[node] >= 0 else node
        following[node, 1] = node + (right[node] >= 0)

    # A tile of rows goes down one level at a time and without branches, so that the
    # rows' loads overlap and no turn is mispredicted.
    with nogil:
        for tile in range((n_rows + TILE - 1) // TILE):
            n_moving = min(<Py_ssize_t>TILE, n_rows - tile * TILE)
            if sums_cells:
                total += sum_cells(&matrix[tile * TILE, 0], n_moving * matrix.shape[1])
            for i in range(n_moving):
                rows[i], nodes[i] = tile * TILE + i, 0
            for level in range(1, depth + 1):
                for i in range(n_moving):
                    node = nodes[i]
                    x = matrix[rows[i], columns[node]]
                    if has_levels:
                        sides = sides_of_levels(&level_offsets[node], &level_left[0])
                    nodes[i] = following[
                        node, goes_left(x, threshold[node], missing_left[node], sides)
                    ]
                if level % LEVELS_PER_SIFTING and level < depth:
                    continue
                n_before, n_moving = n_moving, 0
                for i in range(n_before):
                    leaves[rows[i]] = node = nodes[i]
                    rows[n_moving], nodes[n_moving] = rows[i], node
                    n_moving += level < depth and right[node] >= 0
    return isfinite(total)


cdef double sum_cells(const Cell* cells, Py_ssize_t n) noexcept nogil:
    cdef Cell[LANES] sums
    cdef Py_ssize_t block, k
    cdef double total = 0
    for k in range(LANES):
        sums[k] = 0
    for block in range(n // LANES):
        for k in range(LANES):
            sums[k] += cells[block * LANES + k]
    for k in range(LANES):
        total += sums[k]
    for k in range(n - n % LANES, n):
        total += cells[k]
    return total

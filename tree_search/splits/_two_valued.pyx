"""Find the columns that hold two values, and pack them into bits, without a copy."""

from libc.math cimport NAN
from libc.stdint cimport uint8_t

from skgrove.tree_search.table.matrix_cell cimport Cell

# Rows are taken a tile at a time, which suits C and Fortran order alike.
cdef enum:
    TILE = 128


def find_two_values(
    const Cell[:, :] matrix,
    const Py_ssize_t[::1] columns,
    double[::1] low,
    double[::1] high,
):
    """Write the two values of each column, which are equal if it is constant.

    Both are NaN if the column has a third value or a missing one.
    """
    cdef Py_ssize_t n_rows = matrix.shape[0], tile, row, k, column
    cdef Py_ssize_t start, stop, n_known
    cdef double x, first, second
    with nogil:
        for k in range(columns.shape[0]):
            low[k] = high[k] = matrix[0, columns[k]]
        for tile in range((n_rows + TILE - 1) // TILE):
            for k in range(columns.shape[0]):
                column, first, second = columns[k], low[k], high[k]
                if first != first:
                    continue
                # Count first: a branch on each random bit would be mispredicted.
                start, stop = tile * TILE, min(n_rows, (tile + 1) * TILE)
                n_known = 0
                for row in range(start, stop):
                    x = matrix[row, column]
                    n_known += (x == first) + (x == second)
                if first < second and n_known == stop - start:
                    continue
                for row in range(start, stop):
                    x = matrix[row, column]
                    if x == first or x == second:
                        continue
                    if first != second or x != x:
                        first = second = NAN
                        break
                    first, second = min(x, first), max(x, first)
                low[k], high[k] = first, second


def pack_at_most(
    const Cell[:, :] matrix,
    const Py_ssize_t[::1] columns,
    const double[::1] limits,
    uint8_t[:, :] bits,
):
    """Set bit k of each row of the zeroed `bits` if its columns[k] <= limits[k]."""
    cdef Py_ssize_t n_rows = matrix.shape[0], tile, row, k, column
    cdef double limit
    with nogil:
        for tile in range((n_rows + TILE - 1) // TILE):
            for k in range(columns.shape[0]):
                column, limit = columns[k], limits[k]
                for row in range(tile * TILE, min(n_rows, (tile + 1) * TILE)):
                    bits[row, k >> 3] |= (
                        <int>(<double>matrix[row, column] <= limit) << (k & 7)
                    )

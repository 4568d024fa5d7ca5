"""The training rows of a tree's nodes, and the gaps around its thresholds, from the bins."""

from libc.math cimport INFINITY
from libc.stdint cimport INT32_MAX, int32_t, uint8_t
from libc.string cimport memcpy

import numpy as np

from skgrove.tree_search.solver.jobs import LEAF
from skgrove.tree_search.solver.splits import IN_BITS


def route_rows(splits, const int32_t[::1] preorder):
    """The node that each row reaches in a tree of split numbers, and the rows by leaf."""
    cdef const uint8_t[:, ::1] bits = splits.bits
    cdef const int32_t[::1] n_cuts = splits.n_cuts, chain_columns = splits.chain_columns
    cdef const Py_ssize_t[::1] places = splits.places
    cdef Py_ssize_t node, chain, cut, i, start = 0, stop, n_waiting = 1, n_rows = bits.shape[0]
    cdef int32_t leaf = LEAF, in_bits = IN_BITS
    result = np.empty(n_rows, dtype=np.intp)
    cdef Py_ssize_t[::1] leaves = result
    # A node is a range of the rows. It starts where the last leaf ended, and stops at the top
    # of this stack.
    cdef Py_ssize_t[::1] stops = np.empty(preorder.shape[0], dtype=np.intp)
    cdef int32_t[::1] rows = np.arange(n_rows, dtype=np.int32), spare = np.empty_like(rows.base)
    cdef ColumnView column
    stops[0] = n_rows
    for node in range(preorder.shape[0]):
        stop = stops[n_waiting - 1]
        if preorder[node] == leaf:
            for i in range(start, stop):
                leaves[rows[i]] = node
            start, n_waiting = stop, n_waiting - 1
            continue
        chain, cut = 0, preorder[node]
        while cut >= n_cuts[chain]:
            chain, cut = chain + 1, cut - n_cuts[chain]
        stops[n_waiting], n_waiting = start, n_waiting + 1
        if start == stop:
            continue
        if chain_columns[chain] == in_bits:
            i = part_by_bit(bits, places[chain], &rows[start], stop - start, &spare[0])
        else:
            bins, ranks = splits.columns[chain_columns[chain]], splits.ranks[places[chain]]
            column = ColumnView(address_of(bins), bins.itemsize, NULL, 0)
            i = part_by_rank(
                &column, <int32_t*>address_of(ranks), cut, &rows[start], stop - start, &spare[0]
            )
        memcpy(&rows[start] + i, &spare[0], (stop - start - i) * sizeof(int32_t))
        stops[n_waiting - 1] += i
    return result, rows.base


# These two move the rows that go left to the front, write the others in `spare`, and count
# the first. Each row is written to both places, as a branch would be mispredicted.

cdef Py_ssize_t part_by_bit(
    const uint8_t[:, ::1] bits, Py_ssize_t bit, int32_t* rows, Py_ssize_t n, int32_t* spare
) noexcept nogil:
    cdef Py_ssize_t i, n_left = 0
    cdef int32_t row
    for i in range(n):
        spare[i - n_left] = rows[n_left] = row = rows[i]
        n_left += bits[row, bit >> 3] >> (bit & 7) & 1
    return n_left


cdef Py_ssize_t part_by_rank(
    const ColumnView* column,
    const int32_t* ranks,
    Py_ssize_t cut,
    int32_t* rows,
    Py_ssize_t n,
    int32_t* spare,
) noexcept nogil:
    cdef int32_t[ENCODED_ROWS] bins
    cdef Py_ssize_t i, size, first = 0, n_left = 0
    while first < n:
        size = min(n - first, <Py_ssize_t>ENCODED_ROWS)
        list_bins(column, 0, rows + first, size, bins)
        for i in range(size):
            spare[first + i - n_left] = rows[n_left] = rows[first + i]
            n_left += ranks[bins[i]] <= cut
        first += size
    return n_left


def gap_in_bins(
    ColumnReader reader,
    Py_ssize_t column,
    binned_column,
    const int32_t[::1] rows,
    double threshold,
    bint may_be_missing,
):
    """As ``ColumnReader.gap``, but it reads only the values of the bins nearest the gap."""
    cdef ColumnView view = view_of(binned_column)
    cdef int32_t[ENCODED_ROWS] numbers
    cdef int32_t[ENCODED_ROWS] bins
    cdef Py_ssize_t i, n, first, n_rows = reader.n_rows if rows is None else rows.shape[0]
    cdef bint is_exact = binned_column.is_exact
    # All the values of the bins below `middle` go left, and those from `right` on go right.
    cdef int32_t middle = binned_column.edges.searchsorted(threshold, "right")
    cdef int32_t right = middle + (not is_exact), missing = <int32_t>view.n_edges
    cdef int32_t low = -1, high = INT32_MAX, highest = -1
    for first in range(0, n_rows, ENCODED_ROWS):
        n = tile_of_rows(rows, first, n_rows, numbers)
        list_bins(&view, 0, numbers, n, bins)
        for i in range(n):
            low = max(low, bins[i] if bins[i] < middle else -1)
            high = min(high, bins[i] if bins[i] >= right else INT32_MAX)
            highest = max(highest, bins[i])
        if low + 1 == middle and high == right and (highest == missing or not may_be_missing):
            break
    if is_exact:
        return (
            view.edges[low] if low >= 0 else -INFINITY,
            view.edges[high] if high < missing else INFINITY,
            highest == missing,
        )
    cdef int32_t[::1] near = np.empty(n_rows + 1, dtype=np.int32)
    cdef Py_ssize_t n_near = 0
    high = min(high, missing - 1)
    for first in range(0, n_rows, ENCODED_ROWS):
        n = tile_of_rows(rows, first, n_rows, numbers)
        list_bins(&view, 0, numbers, n, bins)
        for i in range(n):
            near[n_near] = numbers[i]
            n_near += (low <= bins[i]) & (bins[i] <= high)
    below, above, _ = reader.gap(column, near[:n_near], threshold)
    return below, above, highest == missing


cdef inline Py_ssize_t tile_of_rows(
    const int32_t[::1] rows, Py_ssize_t first, Py_ssize_t n_rows, int32_t* out
) noexcept:
    """Write some rows from ``first`` on, of ``rows`` or of all, and say how many."""
    cdef Py_ssize_t i, n = min(n_rows - first, <Py_ssize_t>ENCODED_ROWS)
    if rows is None:
        for i in range(n):
            out[i] = <int32_t>(first + i)
    else:
        memcpy(out, &rows[first], n * sizeof(int32_t))
    return n

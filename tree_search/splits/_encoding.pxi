"""Finding each row's bin: by sorting a short column, or by a search among given edges."""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t, uint16_t

from skgrove.tree_search.splits._sorting cimport Item, sort_items

import numpy as np

from skgrove.tree_search.solver.splits import bin_type

cdef enum:
    # A tile of so many rows and columns stays in L2 while each of its columns is read.
    ENCODED_ROWS = 512
    ENCODED_COLUMNS = 32
    # One more value than a column of bytes has bins for.
    MOST_NEW_VALUES = 256

COLUMNS_AT_ONCE = ENCODED_COLUMNS


cdef void* address_of(array) except? NULL:
    cdef Py_buffer view
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    cdef void* address = view.buf
    PyBuffer_Release(&view)
    return address


cdef ColumnView view_of(binned_column) except *:
    bins, edges = binned_column.bins, binned_column.edges
    return ColumnView(address_of(bins), bins.itemsize, <double*>address_of(edges), len(edges))


ctypedef fused Bin:
    uint8_t
    uint16_t
    int32_t


cdef inline void load_bins(
    const Bin* bins, const int32_t* rows, Py_ssize_t n, int32_t* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = bins[i if rows == NULL else rows[i]]


cdef void list_bins(
    const ColumnView* column, Py_ssize_t first, const int32_t* rows, Py_ssize_t n, int32_t* out
) noexcept nogil:
    if column.bin_size == 1:
        load_bins(<const uint8_t*>column.bins + first, rows, n, out)
    elif column.bin_size == 2:
        load_bins(<const uint16_t*>column.bins + first, rows, n, out)
    else:
        load_bins(<const int32_t*>column.bins + first, rows, n, out)


cdef inline void narrow_bins(const int32_t* bins, Py_ssize_t n, Bin* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = <Bin>bins[i]


cdef void store_bins(
    const int32_t* bins, Py_ssize_t n, void* out, Py_ssize_t bin_size, Py_ssize_t first
) noexcept nogil:
    if bin_size == 1:
        narrow_bins(bins, n, <uint8_t*>out + first)
    elif bin_size == 2:
        narrow_bins(bins, n, <uint16_t*>out + first)
    else:
        narrow_bins(bins, n, <int32_t*>out + first)


def renumber_bins(binned_column, const int32_t[::1] numbers, Py_ssize_t n_numbers):
    """``numbers[bins]`` in the narrowest type, with no array of wider numbers between."""
    cdef ColumnView column = view_of(binned_column)
    cdef Py_ssize_t first, i, n, n_rows = len(binned_column.bins)
    result = np.empty(n_rows, dtype=bin_type(n_numbers))
    cdef void* out = address_of(result)
    cdef Py_ssize_t bin_size = result.itemsize
    cdef int32_t[ENCODED_ROWS] bins
    for first in range(0, n_rows, ENCODED_ROWS):
        n = min(<Py_ssize_t>ENCODED_ROWS, n_rows - first)
        list_bins(&column, first, NULL, n, bins)
        for i in range(n):
            bins[i] = numbers[bins[i]]
        store_bins(bins, n, out, bin_size, first)
    return result


def rank_values(ColumnReader reader, Py_ssize_t column):
    """Give each value of a column its own bin. The result is each row's bin, and the
    distinct values in order."""
    cdef Py_ssize_t i, n = 0, n_edges = 0, n_rows = reader.n_rows
    memory = np.empty(n_rows * (2 * sizeof(Item) + sizeof(double)), dtype=np.uint8)
    cdef Item* items = <Item*>address_of(memory)
    cdef double* values = <double*>(items + 2 * n_rows)
    reader.read(column, 0, NULL, n_rows, values)
    for i in range(n_rows):
        items[n] = Item(values[i], <int32_t>i, 0)
        n += values[i] == values[i]
    sort_items(items, items + n_rows, n, reader.clock)
    for i in range(n):
        n_edges += i == 0 or items[i].value != items[i - 1].value
        items[i].bucket = <int32_t>(n_edges - 1)
    bins, edges = np.empty(n_rows, dtype=bin_type(n_edges + 1)), np.empty(n_edges)
    cdef double* distinct = <double*>address_of(edges)
    cdef int32_t* ranks = <int32_t*>values
    for i in range(n_rows if n < n_rows else 0):
        ranks[i] = <int32_t>n_edges
    for i in range(n):
        ranks[items[i].position], distinct[items[i].bucket] = items[i].bucket, items[i].value
    store_bins(ranks, n_rows, address_of(bins), bins.itemsize, 0)
    reader.clock.tick(10 * n_rows)
    return bins, edges


cdef struct Search:
    Py_ssize_t column
    ColumnView view
    bint may_be_missing, looks_for_new_values
    # The edges that cut, which are all but the last, followed by infinities.
    const double* cuts
    # An even grid over the cuts. Each step has the number of cuts before it, so a value
    # is compared only with the few cuts of its own step.
    const int32_t* n_before
    double origin, scale, last_step
    Py_ssize_t most_in_a_step


cdef inline int32_t step_of(double x, double origin, double scale, double last) noexcept nogil:
    """The step never falls as x rises, whatever the scale, because NaN counts as 0."""
    x = (x - origin) * scale
    x = x if x > 0 else 0
    return <int32_t>(x if x < last else last)


@cython.final
cdef class Encoder:
    """Fills the ``bins`` of a BinnedColumn. A value above its last edge gets the last bin."""

    cdef Search search
    cdef object memory

    def __init__(
        self, Py_ssize_t column, binned_column, bint may_be_missing, bint looks_for_new_values
    ):
        cdef Search* search = &self.search
        search.column, search.view = column, view_of(binned_column)
        search.may_be_missing = may_be_missing
        search.looks_for_new_values = looks_for_new_values
        cdef const double* edges = search.view.edges
        cdef Py_ssize_t k, n_cuts = search.view.n_edges - 1
        # With eight steps a cut, the steps of a bell-shaped column hold one cut at most.
        cdef Py_ssize_t n_steps = max(min(8 * n_cuts, 2048), 2 * n_cuts, 1)
        search.origin, search.last_step = edges[0], n_steps - 1
        search.scale = search.last_step / (edges[max(n_cuts - 1, 0)] - edges[0])
        cdef int32_t[::1] n_before = np.zeros(n_steps + 1, dtype=np.int32)
        for k in range(n_cuts):
            n_before[step_of(edges[k], search.origin, search.scale, search.last_step) + 1] += 1
        for k in range(n_steps):
            search.most_in_a_step = max(search.most_in_a_step, n_before[k + 1])
            n_before[k + 1] += n_before[k]
        cdef double[::1] cuts = np.full(n_cuts + search.most_in_a_step + 1, INFINITY)
        for k in range(n_cuts):
            cuts[k] = edges[k]
        search.cuts, search.n_before = &cuts[0], &n_before[0]
        self.memory = binned_column, cuts, n_before


def encode(ColumnReader reader, list encoders, Py_ssize_t first, Py_ssize_t stop):
    """Bin a range of rows in up to ``COLUMNS_AT_ONCE`` columns; of a sparse table, in one.

    The result has, for each encoder that looks for them, some of the values that are
    none of its edges. Threads may encode different ranges of a dense table at once.
    """
    cdef Search[ENCODED_COLUMNS] searches
    cdef Py_ssize_t[ENCODED_COLUMNS] n_new
    cdef Py_ssize_t k, n, start = first, n_columns = len(encoders)
    for k in range(n_columns):
        searches[k], n_new[k] = (<Encoder?>encoders[k]).search, 0
    new_values = np.empty((n_columns, MOST_NEW_VALUES))
    cdef double[:, ::1] new = new_values
    cdef double[ENCODED_ROWS] tile
    cdef int32_t[ENCODED_ROWS] bins
    cdef const double* values = tile
    cdef const double[::1] whole_column
    if reader.is_sparse:
        whole_column = reader.values(searches[0].column)
    with nogil:
        while start < stop:
            n = min(<Py_ssize_t>ENCODED_ROWS, stop - start)
            for k in range(n_columns):
                if reader.is_sparse:
                    values = &whole_column[start]
                else:
                    reader.read_dense(searches[k].column, start, NULL, n, tile)
                    reader.prefetch(searches[k].column, start + n, min(n, stop - start - n))
                find_bins(searches[k], values, n, bins)
                if searches[k].looks_for_new_values:
                    note_new_values(&searches[k].view, values, bins, n, &new[k, 0], &n_new[k])
                store_bins(bins, n, searches[k].view.bins, searches[k].view.bin_size, start)
            start += n
    return [new_values[k, :n_new[k]] for k in range(n_columns)]


cdef void find_bins(
    Search search, const double* values, Py_ssize_t n, int32_t* bins
) noexcept nogil:
    """A binary search without branches. Each stage runs over all the values, so that it
    is vectorised or its loads overlap."""
    cdef Py_ssize_t i
    cdef int32_t half, found, size = <int32_t>search.most_in_a_step
    cdef int32_t missing = <int32_t>search.view.n_edges
    for i in range(n):
        bins[i] = step_of(values[i], search.origin, search.scale, search.last_step)
    if size <= 1:
        for i in range(n):
            found = search.n_before[bins[i]]
            bins[i] = found + (search.cuts[found] < values[i])
    else:
        for i in range(n):
            bins[i] = search.n_before[bins[i]]
        size += 1  # So many bins are still possible.
        while size > 1:
            half = size >> 1
            for i in range(n):
                bins[i] += half & -<int32_t>(search.cuts[bins[i] + half - 1] < values[i])
            size -= half
    for i in range(n if search.may_be_missing else 0):
        bins[i] = max(bins[i], missing & -<int32_t>(values[i] != values[i]))


cdef void note_new_values(
    const ColumnView* column,
    const double* values,
    const int32_t* bins,
    Py_ssize_t n,
    double* new,
    Py_ssize_t* n_new,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef const double* edges = column.edges
    cdef int32_t last = <int32_t>column.n_edges - 1
    cdef double edge
    for i in range(n):
        # Both comparisons are false for a missing value, so it is no mispredicted branch.
        edge = edges[min(bins[i], last)]
        if (values[i] < edge) | (values[i] > edge):
            if n_new[0] == MOST_NEW_VALUES:
                return
            new[n_new[0]] = values[i]
            n_new[0] += 1

"""The best split of a node of a greedy tree, found from the bins of its rows."""

cimport cython
from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from skgrove.tree_search.splits._binning cimport ColumnReader, ColumnView, list_bins, view_of
from skgrove.tree_search.splits._sorting cimport Item
from skgrove.tree_search.table.routing cimport goes_left

import numpy as np

include "_gains.pxi"

cdef enum:
    SAMPLE_ROWS = 1 << 13


cdef class Finder:
    """Offers a node the cuts of one kind of column."""

    cdef NodeGains node
    cdef ColumnReader reader
    cdef const Py_ssize_t[::1] columns
    cdef Item* items
    cdef Item* spare

    def __init__(self, NodeGains node, ColumnReader reader, columns, Py_ssize_t n_items):
        self.node, self.reader, self.columns = node, reader, columns
        self.items = <Item*>node.take(n_items, sizeof(Item))
        self.spare = <Item*>node.take(n_items, sizeof(Item))

    cdef int screen(self, bint is_sample) except -1 nogil:
        """Called before each search. If the node holds a sample of its rows for now, the
        search may leave out the columns that the sample shows to be far from the best."""
        return 0

    cdef int search(self) except -1 nogil:
        return 0

    cdef double* new_sums(self, Py_ssize_t count) except NULL:
        return <double*>self.node.take(count * self.node.max_width, sizeof(double))


include "_level_finder.pxi"
include "_threshold_finder.pxi"


@cython.final
cdef class BitFinder(Finder):
    """The tests that are held as bits, eight at a time: rows are summed by a byte's value."""

    cdef const uint8_t[:, ::1] bits
    cdef const double[::1] limits
    cdef const uint8_t[::1] missing_left
    cdef double* by_value
    cdef double* by_bit

    def __init__(self, node, reader, tests, bits):
        super().__init__(node, reader, tests.columns, 0)
        self.limits, self.missing_left = tests.limits, tests.missing_left
        self.bits = np.ascontiguousarray(bits.T)
        self.by_value, self.by_bit = self.new_sums(256), self.new_sums(8)
        memset(self.by_value, 0, 256 * self.node.max_width * sizeof(double))

    cdef int search(self) except -1 nogil:
        cdef Py_ssize_t byte, i, value, bit, width = self.node.width
        cdef const uint8_t* bits
        cdef double* sums
        for byte in range(self.bits.shape[0]):
            bits = &self.bits[byte, 0]
            for i in range(self.node.n_rows):
                add_row(self.node, self.by_value + bits[self.node.rows[i]] * width, i)
            memset(self.by_bit, 0, 8 * width * sizeof(double))
            for value in range(256):
                sums = self.by_value + value * width
                if sums[COUNT]:
                    for bit in range(8):
                        if value >> bit & 1:
                            add_sums(self.by_bit + bit * width, sums, width)
                    memset(sums, 0, width * sizeof(double))
            for i in range(8 * byte, min(8 * byte + 8, self.columns.shape[0])):
                self.node.begin_sweep(self.missing_left[i], NULL)
                self.node.move_sums(self.by_bit + i % 8 * width, self.limits[i])
                self.node.end_feature(2 * self.columns[i])
            self.reader.clock.tick(2 * self.node.n_rows + 256 * width)
        return 0


@cython.final
cdef class Splitter:
    """Holds the rows of one growing tree, in which each node is a range of ``rows``."""

    cdef readonly object rows
    cdef int32_t[::1] order
    cdef int32_t* spare
    cdef double* values
    cdef NodeGains node
    cdef ColumnReader reader
    cdef list finders
    cdef Py_ssize_t most_unscreened

    def __init__(self, NodeGains node, ColumnReader reader, list finders, most_unscreened):
        """A node of more rows than ``most_unscreened`` first ranks the columns on a sample."""
        self.most_unscreened = max(most_unscreened, SAMPLE_ROWS)
        self.node, self.reader, self.finders = node, reader, finders
        self.spare = <int32_t*>node.take(reader.n_rows, sizeof(int32_t))
        self.values = <double*>node.take(reader.n_rows, sizeof(double))

    def start_tree(self, bint entropy):
        self.node.entropy = entropy
        self.order = self.rows = np.arange(self.reader.n_rows, dtype=np.int32)

    def best_cuts(self, Py_ssize_t start, Py_ssize_t stop):
        """The best cut of each feature that ties for the highest gain, in order, as
        (feature, gain, sweep, threshold)."""
        cdef Finder finder
        cdef Py_ssize_t i
        cdef const Cut* cut
        self._screen(start, stop - start)
        if not self.node.load(&self.order[start], stop - start):
            return []
        self.reader.clock.tick(5 * (stop - start) * (1 + self.node.n_amounts) + 5000)
        for finder in self.finders:
            # Taking the GIL back from a busy thread costs more than a small node.
            if (stop - start) * finder.columns.shape[0] < 100_000:
                finder.search()
            else:
                with nogil:
                    finder.search()
        cuts = []
        for i in range(self.node.n_contenders):
            cut = self.node.contenders + i
            if cut.gain >= self.node.floor:
                cuts.append((cut.feature, cut.gain, cut.variant, cut.threshold))
        cuts.sort()
        return cuts

    cdef int _screen(self, Py_ssize_t start, Py_ssize_t n_rows) except -1:
        cdef Finder finder
        cdef Py_ssize_t i, min_rows = self.node.min_rows, step = n_rows // SAMPLE_ROWS
        cdef bint is_sample = n_rows > self.most_unscreened
        if is_sample:
            # Regular steps could keep time with a pattern in the rows.
            for i in range(SAMPLE_ROWS):
                self.spare[i] = self.order[
                    start + i * n_rows // SAMPLE_ROWS
                    + <Py_ssize_t>(<uint64_t><uint32_t>(i * 2654435769U) * step >> 32)
                ]
            is_sample = self.node.load(self.spare, SAMPLE_ROWS)
            self.node.min_rows = max(min_rows // step, 1)
        for finder in self.finders:
            finder.screen(is_sample)
        self.node.min_rows = min_rows
        return 0

    def divide(
        self,
        Py_ssize_t start,
        Py_ssize_t stop,
        question,
        const uint8_t[::1] level_sides,
        binned_column,
    ):
        """Put first, in their order, the rows that go left; return where the others start.

        ``binned_column`` is None for a column that is held as bits.
        """
        cdef int32_t* rows = &self.order[start]
        cdef const uint8_t* level_goes_left = NULL
        if level_sides is not None:
            level_goes_left = &level_sides[0]
        cdef bint missing_left = question.missing_left
        cdef double threshold = question.threshold
        cdef Py_ssize_t i, n_left = 0
        if binned_column is None:
            self.reader.read(question.column, 0, rows, stop - start, self.values)
        else:
            self._read_edges(question.column, binned_column, rows, stop - start, threshold)
        for i in range(stop - start):
            self.spare[i - n_left] = rows[n_left] = rows[i]
            n_left += goes_left(self.values[i], threshold, missing_left, level_goes_left)
        memcpy(rows + n_left, self.spare, (stop - start - n_left) * sizeof(int32_t))
        return start + n_left

    cdef int _read_edges(
        self, Py_ssize_t column, binned_column, const int32_t* rows, Py_ssize_t n, double threshold
    ) except -1:
        """Fill ``values`` with each row's edge or, in the bin that the threshold cuts, with
        its own value. Bytes are far quicker to fetch than the table's cells."""
        cdef ColumnView view = view_of(binned_column)
        cdef Py_ssize_t i, cut_bin = -1
        if not binned_column.is_exact and threshold < INFINITY:
            cut_bin = binned_column.edges.searchsorted(threshold)
            cut_bin = -1 if view.edges[cut_bin] == threshold else cut_bin
        list_bins(&view, 0, rows, n, self.spare)
        for i in range(n):
            self.values[i] = view.edges[self.spare[i]] if self.spare[i] < view.n_edges else NAN
            if self.spare[i] == cut_bin:
                self.reader.read(column, 0, rows + i, 1, self.values + i)
        return 0

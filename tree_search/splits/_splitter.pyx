"""The best split of a node, over every threshold and over its levels in sorted order."""

cimport cython
from libc.math cimport INFINITY, fabs, nextafter, rint, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t
from libc.string cimport memcpy, memset

from skgrove.tree_search.splits._gains cimport (
    COUNT, SLOTS, WEIGHT, Cut, NodeGains, add_row, add_sums
)
from skgrove.tree_search.splits._reader cimport ColumnReader
from skgrove.tree_search.splits._sorting cimport Item, sort_items

import numpy as np

cdef enum:
    MISSING_BIN = 65535
    MOST_BINS = 4097
    # A smaller node is sorted outright.
    ROWS_WORTH_BINS = 512
    # Levels are sorted by each class of at least one in this many, or this many coordinates.
    MOST_ORDERS = 16
    ALONE = -1

# Means are rounded to it, as a share of their scale, so that rounding orders no levels.
cdef double MEAN_STEP = 2.0 ** -40

missing_bin = MISSING_BIN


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

    cdef int search(self) except -1 nogil:
        return 0

    cdef double* new_sums(self, Py_ssize_t count) except NULL:
        return <double*>self.node.take(count * self.node.max_width, sizeof(double))

    cdef void end_numbers(self, Py_ssize_t column, double n_missing) noexcept nogil:
        cdef Cut* cut = &self.node.cut
        if not cut.variant and cut.n_left + n_missing == self.node.n_rows:
            cut.threshold = INFINITY
        self.node.end_feature(2 * column)


@cython.final
cdef class BitFinder(Finder):
    """Columns of two values, eight at a time: rows are summed by the value of a byte."""

    cdef const uint8_t[:, ::1] bits
    cdef const double[::1] limits
    cdef double* by_value
    cdef double* by_bit

    def __init__(self, node, reader, columns, limits, bits):
        super().__init__(node, reader, columns, 0)
        self.limits, self.bits = limits, np.ascontiguousarray(bits.T)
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
                self.node.begin_sweep(0, NULL)
                self.node.move_sums(self.by_bit + i % 8 * width, self.limits[i])
                self.node.end_feature(2 * self.columns[i])
            self.reader.clock.tick(2 * self.node.n_rows + 256 * width)
        return 0


@cython.final
cdef class DenseFinder(Finder):
    """Numeric columns. Sweep 0 sends the missing values right, and sweep 1 left.

    Of a large node, a histogram bounds the gain within each bin, and only the rows of
    the bins that may hold the best cut are sorted (after Alsabti, Ranka and Singh,
    "CLOUDS", KDD 1998). So the result is that of sorting them all.
    """

    cdef double* values
    cdef double* missing
    cdef bint has_bins
    cdef const uint16_t[:, ::1] bins
    cdef const double[:, ::1] edges
    cdef const Py_ssize_t[::1] n_edges

    # The node's histogram of one column, with the missing values after the last bin.
    cdef double* histogram
    cdef int32_t* counts
    cdef Py_ssize_t n_bins, stride
    cdef uint16_t* row_bins
    cdef int32_t* open_rows
    cdef double[MOST_BINS + 1] bounds
    cdef uint8_t[MOST_BINS + 1] is_open
    cdef uint8_t[MOST_BINS + 1] has_one_value

    def __init__(self, node, reader, columns, bins=None, edges=None, n_edges=None):
        """Bin b of column k holds the values above edges[k, b - 1], up to edges[k, b]."""
        super().__init__(node, reader, columns, reader.n_rows)
        self.values = <double*>self.node.take(reader.n_rows, sizeof(double))
        self.missing, self.has_bins = self.new_sums(1), bins is not None
        if self.has_bins:
            self.bins, self.edges, self.n_edges = bins, edges, n_edges
            self.histogram = self.new_sums(2 * (self.edges.shape[1] + 2))
            self.counts = <int32_t*>self.new_sums(self.edges.shape[1] + 2)
            self.row_bins = <uint16_t*>self.node.take(reader.n_rows, sizeof(uint16_t))
            self.open_rows = <int32_t*>self.node.take(reader.n_rows, sizeof(int32_t))

    cdef int search(self) except -1 nogil:
        # With this many bins, bounds are tight enough even if the target is noise.
        cdef Py_ssize_t k, n_rows = self.node.n_rows
        cdef Py_ssize_t wanted = min(<Py_ssize_t>(4 * sqrt(n_rows)), n_rows // self.node.width)
        for k in range(self.columns.shape[0]):
            if self.has_bins and n_rows >= ROWS_WORTH_BINS and wanted >= 64:
                self._fill_histogram(k, wanted)
                self._sort_open_rows(self.columns[k])
                self._sweep_bins(k)
            else:
                self._sweep_rows(self.columns[k])
        return 0

    cdef int _sweep_rows(self, Py_ssize_t column) except -1 nogil:
        cdef Py_ssize_t i, n = 0, variant
        self.reader.read(column, 0, self.node.rows, self.node.n_rows, self.values)
        memset(self.missing, 0, self.node.width * sizeof(double))
        for i in range(self.node.n_rows):
            if self.values[i] == self.values[i]:
                self.items[n].value, self.items[n].position = self.values[i], <int32_t>i
                n += 1
            else:
                add_row(self.node, self.missing, i)
        sort_items(self.items, self.spare, n, self.reader.clock)
        for variant in range(2 if self.missing[COUNT] else 1):
            self.node.begin_sweep(variant, self.missing if variant else NULL)
            self.node.move_items(self.items, n)
        self.end_numbers(column, self.missing[COUNT])
        return 0

    cdef int _fill_histogram(self, Py_ssize_t k, Py_ssize_t wanted) except -1 nogil:
        """Neighbouring bins are joined until there are no more than ``wanted``."""
        cdef Py_ssize_t b, shift = 0, n_edges = self.n_edges[k], width = self.node.width
        while n_edges >> shift > wanted:
            shift += 1
        self.n_bins, self.stride = (n_edges >> shift) + 1, width + self.node.n_amounts
        list_bins(
            &self.bins[k, 0], self.node.rows, self.node.n_rows, <int>shift,
            <uint16_t>self.n_bins, self.row_bins,
        )
        if self.node.is_counted:
            self._count_classes()
        else:
            self._sum_rows()
        for b in range(self.n_bins):
            self.has_one_value[b] = (
                not shift
                and 0 < b < n_edges
                and self.edges[k, b] <= nextafter(self.edges[k, b - 1], INFINITY)
            )
        return self.reader.clock.tick(4 * self.node.n_rows + 20 * self.n_bins * width)

    cdef void _count_classes(self) noexcept nogil:
        """With no weights, whole numbers will do, and they fit in the nearest cache."""
        cdef Py_ssize_t i, b, n_slots = self.node.width - SLOTS
        cdef const uint16_t* row_bins = self.row_bins
        cdef const int32_t* fields = self.node.fields
        cdef int32_t* counts = self.counts
        cdef double* sums
        memset(counts, 0, (self.n_bins + 1) * n_slots * sizeof(int32_t))
        for i in range(self.node.n_rows):
            counts[row_bins[i] * n_slots + fields[i] - SLOTS] += 1
        for b in range(self.n_bins + 1):
            sums = self.histogram + b * self.stride
            sums[COUNT] = 0
            for i in range(n_slots):
                sums[COUNT] += counts[b * n_slots + i]
                sums[SLOTS + i] = counts[b * n_slots + i]
            sums[WEIGHT] = sums[COUNT]

    cdef void _sum_rows(self) noexcept nogil:
        cdef Py_ssize_t i, k, width = self.node.width, n_amounts = self.node.n_amounts
        cdef double* sums
        memset(self.histogram, 0, (self.n_bins + 1) * self.stride * sizeof(double))
        if n_amounts == 1:  # One target, spelled out: the short loops cost as much again.
            for i in range(self.node.n_rows):
                sums = self.histogram + self.row_bins[i] * (SLOTS + 2)
                sums[COUNT], sums[WEIGHT], sums[SLOTS], sums[SLOTS + 1] = (
                    sums[COUNT] + 1,
                    sums[WEIGHT] + self.node.row_weights[i],
                    sums[SLOTS] + self.node.amounts[i],
                    sums[SLOTS + 1] + fabs(self.node.amounts[i]),
                )
            return
        for i in range(self.node.n_rows):
            sums = self.histogram + self.row_bins[i] * self.stride
            add_row(self.node, sums, i)
            for k in range(n_amounts):
                sums[width + k] += fabs(self.node.amounts[i * n_amounts + k])

    cdef void _bound_bins(self) noexcept nogil:
        """Also raises the node's floor by the cuts between the bins."""
        cdef const double* missing = self.histogram + self.n_bins * self.stride
        cdef const double* sums
        cdef double* left = self.node.left
        cdef Py_ssize_t b, variant
        cdef double bound
        memset(self.bounds, 0, self.n_bins * sizeof(double))
        for variant in range(2 if missing[COUNT] else 1):
            self.node.begin_sweep(variant, missing if variant else NULL)
            for b in range(self.n_bins):
                sums = self.histogram + b * self.stride
                if not sums[COUNT]:
                    continue
                bound = self.node.bound(left, sums) + self.node.tolerance
                self.bounds[b] = max(self.bounds[b], bound)
                add_sums(left, sums, self.node.width)
                if bound >= self.node.floor:
                    self.node.floor = max(
                        self.node.floor, self.node.gain(left) - self.node.tolerance
                    )

    cdef int _sort_open_rows(self, Py_ssize_t column) except -1 nogil:
        """Sort the rows of the bins within which the best cut may lie."""
        cdef Py_ssize_t i, b, n = 0
        cdef bint is_any_open = False
        self._bound_bins()
        for b in range(self.n_bins):
            self.is_open[b] = (
                self.histogram[b * self.stride + COUNT] > 0
                and self.bounds[b] >= self.node.floor
                and not self.has_one_value[b]
            )
            is_any_open |= self.is_open[b]
        self.is_open[self.n_bins] = False
        cdef const uint16_t* row_bins = self.row_bins
        for i in range(self.node.n_rows if is_any_open else 0):
            if self.is_open[row_bins[i]]:
                self.items[n].position, self.open_rows[n] = <int32_t>i, self.node.rows[i]
                n += 1
        self.reader.read(column, 0, self.open_rows, n, self.values)
        for i in range(n):
            self.items[i].value = self.values[i]
        return sort_items(self.items, self.spare, n, self.reader.clock)

    cdef int _sweep_bins(self, Py_ssize_t k) except -1 nogil:
        cdef const double* missing = self.histogram + self.n_bins * self.stride
        cdef const double* sums
        cdef const Item* items
        cdef Py_ssize_t b, variant
        for variant in range(2 if missing[COUNT] else 1):
            self.node.begin_sweep(variant, missing if variant else NULL)
            items = self.items
            for b in range(self.n_bins):
                sums = self.histogram + b * self.stride
                if self.is_open[b]:
                    self.node.move_items(items, <Py_ssize_t>sums[COUNT])
                    items += <Py_ssize_t>sums[COUNT]
                elif sums[COUNT] and self.has_one_value[b]:
                    self.node.move_sums(sums, self.edges[k, b])
                else:
                    add_sums(self.node.left, sums, self.node.width)
        self.end_numbers(self.columns[k], missing[COUNT])
        return 0


cdef void list_bins(
    const uint16_t* bins,
    const int32_t* rows,
    Py_ssize_t n,
    int shift,
    uint16_t missing,
    uint16_t* out,
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = bins[rows[i]]
    for i in range(n):  # On its own, so that it is vectorised.
        out[i] = min(<uint16_t>(out[i] >> shift), missing)


@cython.final
cdef class SparseFinder(Finder):
    """Numeric columns by their stored entries; all the zeros move as one."""

    cdef const int64_t[::1] starts
    cdef const int32_t[::1] entry_columns
    cdef const double[::1] entry_values
    cdef int64_t[::1] ends
    cdef double* missing
    cdef double* zeros

    def __init__(self, node, reader, columns):
        by_row = reader.matrix[:, columns].tocsr()
        by_row.eliminate_zeros()
        super().__init__(node, reader, columns, by_row.nnz)
        self.starts = np.ascontiguousarray(by_row.indptr, np.int64)
        self.entry_columns = np.ascontiguousarray(by_row.indices, np.int32)
        self.entry_values = np.ascontiguousarray(by_row.data, np.float64)
        self.ends = np.empty(len(columns) + 1, dtype=np.int64)
        self.missing, self.zeros = self.new_sums(1), self.new_sums(1)

    cdef int search(self) except -1 nogil:
        cdef Py_ssize_t i, k, entry, row, start = 0
        self.ends[:] = 0
        for i in range(self.node.n_rows):
            row = self.node.rows[i]
            for entry in range(self.starts[row], self.starts[row + 1]):
                self.ends[self.entry_columns[entry] + 1] += 1
        for k in range(self.columns.shape[0]):
            self.ends[k + 1] += self.ends[k]
        for i in range(self.node.n_rows):
            row = self.node.rows[i]
            for entry in range(self.starts[row], self.starts[row + 1]):
                k = self.entry_columns[entry]
                self.items[self.ends[k]] = Item(self.entry_values[entry], <int32_t>i, 0)
                self.ends[k] += 1
            self.reader.clock.tick(10 * (self.starts[row + 1] - self.starts[row]))
        for k in range(self.columns.shape[0]):
            if self.ends[k] > start:
                self._sweep(self.columns[k], self.items + start, self.ends[k] - start)
            start = self.ends[k]
        return self.reader.clock.tick(3 * self.columns.shape[0])

    cdef int _sweep(self, Py_ssize_t column, Item* items, Py_ssize_t n_entries) except -1 nogil:
        cdef Py_ssize_t i, variant, n = 0, n_negative = 0
        memset(self.missing, 0, self.node.width * sizeof(double))
        memset(self.zeros, 0, self.node.width * sizeof(double))
        for i in range(n_entries):
            add_row(self.node, self.zeros, items[i].position)
            if items[i].value == items[i].value:
                n_negative += items[i].value < 0
                items[n] = items[i]
                n += 1
            else:
                add_row(self.node, self.missing, items[i].position)
        for i in range(self.node.width):
            self.zeros[i] = self.node.total[i] - self.zeros[i]
        sort_items(items, self.spare, n, self.reader.clock)
        for variant in range(2 if self.missing[COUNT] else 1):
            self.node.begin_sweep(variant, self.missing if variant else NULL)
            self.node.move_items(items, n_negative)
            if self.zeros[COUNT]:
                self.node.move_sums(self.zeros, 0)
            self.node.move_items(items + n_negative, n - n_negative)
        self.end_numbers(column, self.missing[COUNT])
        return self.reader.clock.tick(10 * n)


@cython.final
cdef class LevelFinder(Finder):
    """Categorical columns. Tries each group of levels alone, then the cuts of the groups
    in the order of their means, which hold the best set for squared error and for two
    classes (Fisher 1958; Breiman et al. 1984). A sweep is named by the slot it sorts by.
    """

    cdef public bint tries_sets
    cdef const int32_t[::1] groups
    cdef const Py_ssize_t[::1] offsets
    cdef int32_t[::1] places
    cdef double* values
    cdef double* sums
    # The node's groups in rising order, each with the place of its sums.
    cdef Item* present
    cdef Py_ssize_t n_present

    def __init__(self, node, reader, columns, groups):
        """``groups[k]`` has the group of each level of column k, and last of the missing
        values. Group 0 is never tried alone."""
        n_groups = int(max(own.max() for own in groups)) + 1
        super().__init__(node, reader, columns, n_groups)
        self.tries_sets, self.groups = True, np.concatenate(groups)
        self.offsets = np.cumsum([0, *map(len, groups)], dtype=np.intp)
        self.places = np.full(n_groups, -1, dtype=np.int32)
        self.values = <double*>self.node.take(reader.n_rows, sizeof(double))
        self.sums = self.new_sums(n_groups)
        self.present = <Item*>self.node.take(n_groups, sizeof(Item))

    cdef int search(self) except -1 nogil:
        cdef Py_ssize_t k, i, field, width = self.node.width
        for k in range(self.columns.shape[0]):
            self._sum_groups(k)
            for i in range(self.n_present):
                if self.present[i].value:
                    self.node.begin_sweep(ALONE, NULL)
                    self.node.move_sums(self.sums + self.present[i].position * width, i)
            for field in range(SLOTS, width if self.tries_sets and self.n_present > 2 else 0):
                if self._is_worth_sorting_by(field):
                    self._sort_by(field)
                    self.node.begin_sweep(field, NULL)
                    for i in range(self.n_present - 1):
                        self.node.move_sums(self._sums_of(self.items[i].position), i)
                    self.reader.clock.tick(10 * width * self.n_present)
            self.node.end_feature(2 * self.columns[k] + 1)
        return 0

    def left_groups(self, Py_ssize_t k, Py_ssize_t variant, Py_ssize_t threshold):
        """The groups on each side of a cut of column k, at the node last searched."""
        self._sum_groups(k)
        groups = [<int>self.present[i].value for i in range(self.n_present)]
        if variant == ALONE:
            return [groups.pop(threshold)], groups
        self._sort_by(variant)
        groups = [groups[self.items[i].position] for i in range(self.n_present)]
        return groups[:threshold + 1], groups[threshold + 1:]

    cdef inline double* _sums_of(self, Py_ssize_t i) noexcept nogil:
        return self.sums + self.present[i].position * self.node.width

    cdef bint _is_worth_sorting_by(self, Py_ssize_t field) noexcept nogil:
        if not self.node.has_classes:
            return field < SLOTS + MOST_ORDERS
        if field == SLOTS or self.node.width == SLOTS + 2:
            return field == SLOTS  # The second of two classes gives the same cuts.
        return (
            self.node.width <= SLOTS + MOST_ORDERS
            or self.node.total[field] * MOST_ORDERS >= self.node.total[WEIGHT]
        )

    cdef int _sum_groups(self, Py_ssize_t k) except -1 nogil:
        cdef const int32_t* groups = &self.groups[self.offsets[k]]
        cdef Py_ssize_t missing = self.offsets[k + 1] - self.offsets[k] - 1
        cdef Py_ssize_t i, group, n = 0, width = self.node.width
        cdef double code
        self.reader.read(self.columns[k], 0, self.node.rows, self.node.n_rows, self.values)
        for i in range(self.node.n_rows):
            code = self.values[i]
            group = groups[<Py_ssize_t>code if code == code else missing]
            if self.places[group] < 0:
                self.places[group], self.present[n] = <int32_t>n, Item(group, <int32_t>n, 0)
                memset(self.sums + n * width, 0, width * sizeof(double))
                n += 1
            add_row(self.node, self.sums + self.places[group] * width, i)
        for i in range(n):
            self.places[<Py_ssize_t>self.present[i].value] = -1
        self.n_present = n
        sort_items(self.present, self.spare, n, self.reader.clock)
        return self.reader.clock.tick(4 * self.node.n_rows + 10 * width * n)

    cdef int _sort_by(self, Py_ssize_t field) except -1 nogil:
        cdef Py_ssize_t i
        cdef double mean
        for i in range(self.n_present):
            mean = self._sums_of(i)[field] / self._sums_of(i)[WEIGHT]
            self.items[i] = Item(rint(mean / self.node.scale / MEAN_STEP), <int32_t>i, 0)
        return sort_items(self.items, self.spare, self.n_present, self.reader.clock)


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

    def __init__(self, NodeGains node, ColumnReader reader, list finders):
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

    def divide(self, Py_ssize_t start, Py_ssize_t stop, condition):
        """Put first, in their order, the rows that go left; return where the others start."""
        cdef int32_t* rows = &self.order[start]
        cdef const uint8_t[::1] level_goes_left = condition.level_goes_left
        cdef bint has_levels = level_goes_left is not None, goes_left
        cdef bint missing_left = condition.missing_left
        cdef double x, threshold = condition.threshold
        cdef Py_ssize_t i, n_left = 0
        self.reader.read(condition.column, 0, rows, stop - start, self.values)
        for i in range(stop - start):
            x = self.values[i]
            if x != x:
                goes_left = missing_left
            else:
                goes_left = level_goes_left[<Py_ssize_t>x] if has_levels else x <= threshold
            self.spare[i - n_left] = rows[i]
            rows[n_left] = rows[i]
            n_left += goes_left
        memcpy(rows + n_left, self.spare, (stop - start - n_left) * sizeof(int32_t))
        return start + n_left

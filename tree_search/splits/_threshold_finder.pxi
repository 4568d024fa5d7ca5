"""The best threshold of each numeric column at a node."""

cimport cython
from libc.math cimport INFINITY, NAN, fabs, sqrt
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from skgrove.tree_search.splits._binning cimport ColumnView, list_bins, view_of
from skgrove.tree_search.splits._sorting cimport Item, sort_items

cdef enum:
    MOST_GROUPS = 4096
    # A node of fewer rows is sorted outright, unless the column has very few bins.
    ROWS_WORTH_BOUNDS = 512
    # A histogram of single bins is used if it has at most this many sums for each row.
    SUMS_PER_ROW = 4
    # How many bins on each side of the best edge are searched for a better threshold.
    NEARBY_BINS = 3
    ROWS_AT_ONCE = 1024
    # The gain of a side with fewer rows of a sample is far from normally distributed.
    FEW_IN_SAMPLE = 64

# A column is left out if, on a sample, it is this many standard errors behind the best.
cdef double ERRORS_BEHIND = 6


@cython.final
cdef class ThresholdFinder(Finder):
    """Sweep 0 sends the missing values right, and sweep 1 left.

    The result is the best of all the edges of the bins. If a column has many, its bins
    are joined in groups. Their histogram bounds the gain within each group, and only the
    rows of the groups that may hold the best cut are sorted (after Alsabti, Ranka and
    Singh, "CLOUDS", KDD 1998).

    If the best edge is in a column whose bins hold several values, the values of the
    bins near it are then searched in the same way. A node of a long table leaves out the
    columns that a sample of its rows shows to be far behind.
    """

    cdef list binned_columns
    cdef ColumnView* views
    cdef uint8_t* may_cut_bins
    cdef double* scores
    cdef uint8_t* is_left_out
    cdef double* values
    cdef double* missing

    # The node's histogram of one column. A group has 2 ** shift bins, and the missing
    # values come after the last group.
    cdef double* histogram
    cdef int32_t* counts
    cdef Py_ssize_t n_groups, stride
    cdef int shift
    cdef int32_t* open_rows
    cdef double[MOST_GROUPS + 1] bounds
    cdef uint8_t[MOST_GROUPS + 1] is_open

    def __init__(self, node, reader, columns, list binned_columns):
        super().__init__(node, reader, columns, reader.n_rows)
        self.binned_columns = binned_columns
        self.views = <ColumnView*>self.node.take(len(columns), sizeof(ColumnView))
        self.may_cut_bins = <uint8_t*>self.node.take(len(columns), 1)
        self.scores = <double*>self.node.take(len(columns), sizeof(double))
        self.is_left_out = <uint8_t*>self.node.take(len(columns), 1)
        cdef Py_ssize_t k, most_edges = 0, n_rows = reader.n_rows
        for k, binned_column in enumerate(binned_columns):
            self.views[k], self.may_cut_bins[k] = view_of(binned_column), binned_column.is_sampled
            most_edges = max(most_edges, self.views[k].n_edges)
        self.values = <double*>self.node.take(n_rows, sizeof(double))
        self.open_rows = <int32_t*>self.node.take(n_rows, sizeof(int32_t))
        self.missing = self.new_sums(1)
        cdef Py_ssize_t n_sums = self.node.max_width + min(
            min(most_edges, <Py_ssize_t>MOST_GROUPS) * self.node.max_width, SUMS_PER_ROW * n_rows
        )
        self.histogram = <double*>self.node.take(2 * n_sums, sizeof(double))
        self.counts = <int32_t*>self.node.take(n_sums, sizeof(int32_t))

    def keep_to_edges(self, Py_ssize_t column):
        """From now on, try no threshold within the bins of this column."""
        cdef Py_ssize_t k
        for k in range(self.columns.shape[0]):
            self.may_cut_bins[k] &= self.columns[k] != column

    cdef int screen(self, bint is_sample) except -1 nogil:
        # A side of few rows may gain much by luck. So it can keep its own column in the
        # search, but cannot put another out.
        cdef Py_ssize_t k, n_columns = self.columns.shape[0]
        cdef double needed = 0
        memset(self.is_left_out, 0, n_columns)
        for k in range(n_columns if is_sample else 0):
            self.scores[k] = self._score(k, max(self.node.min_rows, <Py_ssize_t>FEW_IN_SAMPLE))
            needed = max(needed, self.scores[k] - ERRORS_BEHIND)
        for k in range(n_columns if is_sample else 0):
            self.is_left_out[k] = self.scores[k] < needed and self._score(k, 1) < needed
        return 0

    cdef double _score(self, Py_ssize_t k, Py_ssize_t min_rows) except -1 nogil:
        """The root of a column's best gain, in units that give it a standard error of 1."""
        cdef Py_ssize_t usual = self.node.min_rows
        self.node.floor, self.node.min_rows = 0, min_rows
        self._sweep_column(k)
        cdef double gain = max(self.node.cut.gain, 0.0)
        self.node.cut.gain, self.node.min_rows = -1, usual
        return sqrt(gain / self.node.chance_gain())

    cdef int search(self) except -1 nogil:
        cdef Py_ssize_t k, best = -1
        cdef double best_gain = -1, best_edge = 0
        for k in range(self.columns.shape[0]):
            if self.is_left_out[k]:
                continue
            self._sweep_column(k)
            if self.node.cut.gain > best_gain + self.node.tolerance:
                best_gain, best_edge = self.node.cut.gain, self.node.cut.threshold
                best = k if self.may_cut_bins[k] and self.n_groups else -1
            self.node.end_feature(2 * self.columns[k])
        if best >= 0 and best_edge < INFINITY:
            self._look_within_bins(best, best_edge, best_gain)
        return 0

    cdef int _sweep_column(self, Py_ssize_t k) except -1 nogil:
        if not self._group_bins(k):
            self.n_groups = 0
            return self._sweep_rows(k)
        self._fill_histogram(k)
        self._open_groups(k, 0, self.n_groups if self.shift else 0, False)
        return self._sweep_groups(k)

    cdef int _look_within_bins(self, Py_ssize_t k, double edge, double gain) except -1 nogil:
        """Offer a threshold near this edge, if it gains more than the edge does."""
        cdef Py_ssize_t group = 0
        cdef double floor = self.node.floor
        self.node.floor = max(floor, gain + 2 * self.node.tolerance)
        while self.views[k].edges[group] < edge:
            group += 1
        self._group_bins(k)
        group >>= self.shift
        self._fill_histogram(k)
        self._open_groups(k, group + 1 - NEARBY_BINS, group + 1 + NEARBY_BINS, True)
        self._sweep_groups(k)
        if self.node.cut.gain < 0:
            self.node.floor = floor
        self.node.end_feature(2 * self.columns[k])
        return 0

    cdef int _sweep_rows(self, Py_ssize_t k) except -1 nogil:
        cdef Py_ssize_t i, n = 0, variant
        self._read(k, self.node.rows, self.node.n_rows, self.may_cut_bins[k])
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
        self._name_missing_test(self.missing[COUNT])
        return 0

    cdef void _name_missing_test(self, double n_missing) noexcept nogil:
        """A cut with all the values on its left gets the threshold infinity."""
        cdef Cut* cut = &self.node.cut
        if not cut.variant and cut.n_left + n_missing == self.node.n_rows:
            cut.threshold = INFINITY

    cdef int _read(
        self, Py_ssize_t k, const int32_t* rows, Py_ssize_t n_rows, bint within_bins
    ) except -1 nogil:
        """Fill ``values`` with the rows' own values, or with the edges of their bins."""
        if within_bins:
            return self.reader.read(self.columns[k], 0, rows, n_rows, self.values)
        cdef const ColumnView* view = self.views + k
        cdef int32_t* bins = <int32_t*>self.spare
        cdef Py_ssize_t i
        list_bins(view, 0, rows, n_rows, bins)
        for i in range(n_rows):
            self.values[i] = view.edges[bins[i]] if bins[i] < view.n_edges else NAN
        return 0

    cdef bint _group_bins(self, Py_ssize_t k) noexcept nogil:
        """Choose the groups of a histogram. The result is false if sorting is faster."""
        cdef Py_ssize_t n_edges = self.views[k].n_edges, n_rows = self.node.n_rows
        # With this many groups, the bounds are tight enough even if the target is noise.
        cdef Py_ssize_t wanted = min(
            <Py_ssize_t>(4 * sqrt(n_rows)), n_rows // self.node.width, <Py_ssize_t>MOST_GROUPS
        )
        self.shift, self.n_groups = 0, n_edges
        if n_rows < ROWS_WORTH_BOUNDS and self.may_cut_bins[k]:
            return False
        if n_edges <= 256 and n_edges * self.node.width <= SUMS_PER_ROW * n_rows:
            return True
        if n_rows < ROWS_WORTH_BOUNDS or wanted < 64:
            return False
        while self.n_groups > wanted:
            self.shift += 1
            self.n_groups = ((n_edges - 1) >> self.shift) + 1
        return True

    cdef Py_ssize_t _list_groups(self, Py_ssize_t k, Py_ssize_t first, int32_t* out) noexcept nogil:
        """Write the groups of some of the node's rows from ``first`` on, and say how many."""
        cdef Py_ssize_t i, n = min(<Py_ssize_t>ROWS_AT_ONCE, self.node.n_rows - first)
        cdef int32_t missing = <int32_t>self.views[k].n_edges, n_groups = <int32_t>self.n_groups
        cdef int shift = self.shift
        list_bins(self.views + k, 0, self.node.rows + first, n, out)
        for i in range(n if shift else 0):
            out[i] = n_groups if out[i] == missing else out[i] >> shift
        return n

    cdef int _fill_histogram(self, Py_ssize_t k) except -1 nogil:
        cdef int32_t[ROWS_AT_ONCE] groups
        cdef Py_ssize_t n, first = 0, n_slots = self.node.width - SLOTS
        self.stride = self.node.width + self.node.n_amounts
        if self.node.is_counted:
            memset(self.counts, 0, (self.n_groups + 1) * n_slots * sizeof(int32_t))
        else:
            memset(self.histogram, 0, (self.n_groups + 1) * self.stride * sizeof(double))
        while first < self.node.n_rows:
            n = self._list_groups(k, first, groups)
            if self.node.is_counted:
                count_classes(groups, self.node.fields + first, n, n_slots, self.counts)
            else:
                self._sum_rows(groups, first, n)
            first += n
        if self.node.is_counted:
            self._sum_counts()
        return self.reader.clock.tick(2 * self.node.n_rows + 20 * self.n_groups * self.stride)

    cdef void _sum_counts(self) noexcept nogil:
        cdef Py_ssize_t group, slot, n_slots = self.node.width - SLOTS
        cdef double* sums
        for group in range(self.n_groups + 1):
            sums = self.histogram + group * self.stride
            sums[COUNT] = 0
            for slot in range(n_slots):
                sums[SLOTS + slot] = self.counts[group * n_slots + slot]
                sums[COUNT] += sums[SLOTS + slot]
            sums[WEIGHT] = sums[COUNT]

    cdef void _sum_rows(self, const int32_t* groups, Py_ssize_t first, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i, k, width = self.node.width, n_amounts = self.node.n_amounts
        cdef const double* weights = self.node.row_weights + first
        cdef const double* amounts = self.node.amounts + first * n_amounts
        cdef double* histogram = self.histogram
        cdef double* sums
        if n_amounts == 1:  # The loops over the slots below would double this case's time.
            for i in range(n):
                sums = histogram + groups[i] * (SLOTS + 2)
                sums[COUNT], sums[WEIGHT], sums[SLOTS], sums[SLOTS + 1] = (
                    sums[COUNT] + 1,
                    sums[WEIGHT] + weights[i],
                    sums[SLOTS] + amounts[i],
                    sums[SLOTS + 1] + fabs(amounts[i]),
                )
            return
        for i in range(n):
            sums = histogram + groups[i] * self.stride
            add_row(self.node, sums, first + i)
            for k in range(n_amounts):
                sums[width + k] += fabs(amounts[i * n_amounts + k])

    cdef void _bound_groups(self) noexcept nogil:
        """Bound the gain within each group, and raise the floor by the cuts between them."""
        cdef const double* missing = self.histogram + self.n_groups * self.stride
        cdef const double* sums
        cdef double* left = self.node.left
        cdef Py_ssize_t group, variant
        cdef double bound
        memset(self.bounds, 0, self.n_groups * sizeof(double))
        for variant in range(2 if missing[COUNT] else 1):
            self.node.begin_sweep(variant, missing if variant else NULL)
            for group in range(self.n_groups):
                sums = self.histogram + group * self.stride
                if not sums[COUNT]:
                    continue
                bound = self.node.bound(left, sums) + self.node.tolerance
                self.bounds[group] = max(self.bounds[group], bound)
                add_sums(left, sums, self.node.width)
                if bound >= self.node.floor:
                    self.node.floor = max(
                        self.node.floor, self.node.gain(left) - self.node.tolerance
                    )

    cdef int _open_groups(
        self, Py_ssize_t k, Py_ssize_t start, Py_ssize_t stop, bint within_bins
    ) except -1 nogil:
        """Of the groups in this range, sort the rows of those that may hold the best cut."""
        cdef Py_ssize_t i, group, size, first = 0, n = 0
        cdef int32_t[ROWS_AT_ONCE] groups
        cdef bint is_any_open = False
        memset(self.is_open, 0, self.n_groups + 1)
        if start < stop:
            self._bound_groups()
        for group in range(max(start, 0), min(stop, self.n_groups)):
            if self.bounds[group] >= self.node.floor and self._count_rows(group):
                self.is_open[group] = is_any_open = True
        while is_any_open and first < self.node.n_rows:
            size = self._list_groups(k, first, groups)
            for i in range(size):
                if self.is_open[groups[i]]:
                    self.items[n].position = <int32_t>(first + i)
                    self.open_rows[n] = self.node.rows[first + i]
                    n += 1
            first += size
        if n:
            self._read(k, self.open_rows, n, within_bins)
        for i in range(n):
            self.items[i].value = self.values[i]
        return sort_items(self.items, self.spare, n, self.reader.clock)

    cdef inline double _count_rows(self, Py_ssize_t group) noexcept nogil:
        return self.histogram[group * self.stride + COUNT]

    cdef int _sweep_groups(self, Py_ssize_t k) except -1 nogil:
        cdef const double* missing = self.histogram + self.n_groups * self.stride
        cdef const double* sums
        cdef const Item* items
        cdef Py_ssize_t group, variant
        for variant in range(2 if missing[COUNT] else 1):
            self.node.begin_sweep(variant, missing if variant else NULL)
            items = self.items
            for group in range(self.n_groups):
                sums = self.histogram + group * self.stride
                if self.is_open[group]:
                    self.node.move_items(items, <Py_ssize_t>sums[COUNT])
                    items += <Py_ssize_t>sums[COUNT]
                elif sums[COUNT] and not self.shift:
                    self.node.move_sums(sums, self.views[k].edges[group])
                else:
                    add_sums(self.node.left, sums, self.node.width)
        self._name_missing_test(missing[COUNT])
        return 0


cdef inline void count_classes(
    const int32_t* groups, const int32_t* fields, Py_ssize_t n, Py_ssize_t n_slots, int32_t* counts
) noexcept nogil:
    """With no weights, whole numbers will do, and they fit in the nearest cache."""
    cdef Py_ssize_t i
    for i in range(n):
        counts[groups[i] * n_slots + fields[i] - SLOTS] += 1

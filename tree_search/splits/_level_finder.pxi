"""The best set of levels of each categorical column at a node."""

cimport cython
from libc.math cimport log, rint
from libc.stdint cimport int32_t
from libc.string cimport memset

from skgrove.tree_search.splits._binning cimport ColumnView, list_bins, view_of
from skgrove.tree_search.splits._sorting cimport Item, sort_items

import numpy as np

cdef enum:
    # Levels are sorted by each class of at least one in this many, or this many coordinates.
    MOST_ORDERS = 16
    # The sweep that tries each group of levels alone.
    ALONE = 0
    # The group of the pooled levels, which no test names.
    POOL = 0

# Means are rounded to this share of their scale, so that rounding errors order no levels.
cdef double MEAN_STEP = 2.0 ** -40


cdef double price_of_set(Py_ssize_t n_named, Py_ssize_t n_groups) noexcept nogil:
    """What a simple set of so many groups must gain, in units of the average gain of one
    split that is unrelated to the target.

    The best of n such splits gains about 2 log n units, and no set gains more than parting
    all the groups does, which is a unit for each but one. As in Akaike's criterion, the
    price is twice that: what is gained by chance in training is lost again on new rows.
    """
    cdef double log_choices = 0
    cdef Py_ssize_t i
    for i in range(min(n_named, n_groups // 2)):
        log_choices += log(<double>(n_groups - i) / (i + 1))
    return 2 * min(2 * log_choices, n_groups - 1.0)


@cython.final
cdef class LevelFinder(Finder):
    """Tries each group of levels alone, then the cuts of the groups in the order of their
    means, which hold the best set for squared error and for two classes (Fisher 1958;
    Breiman et al. 1984). Such a sweep is named by the field that it sorts by, and has the
    negative of that name if it starts from the highest mean.
    """

    cdef public bint tries_sets
    cdef list binned_columns
    cdef ColumnView* views
    cdef const int32_t[::1] groups
    cdef const Py_ssize_t[::1] offsets
    cdef const Py_ssize_t[::1] most_named
    cdef int32_t[::1] places
    cdef int32_t* bins
    cdef double* sums
    # The node's groups in rising order, each with the place of its sums.
    cdef Item* present
    cdef Py_ssize_t n_present

    def __init__(self, node, reader, categories):
        """A category with a ``most_named`` gets only sets of up to that many groups, and
        ``price_of_set`` is taken off the gain of each."""
        groups = [category.groups for category in categories]
        n_groups = int(max(own.max() for own in groups)) + 1
        columns = np.array([category.column for category in categories], dtype=np.intp)
        super().__init__(node, reader, columns, n_groups)
        self.tries_sets, self.groups = True, np.concatenate(groups)
        self.offsets = np.cumsum([0, *map(len, groups)], dtype=np.intp)
        self.most_named = np.array([c.most_named or 0 for c in categories], dtype=np.intp)
        self.binned_columns = [category.binned_column for category in categories]
        self.views = <ColumnView*>self.node.take(len(columns), sizeof(ColumnView))
        cdef Py_ssize_t k
        for k in range(len(columns)):
            self.views[k] = view_of(self.binned_columns[k])
        self.places = np.full(n_groups, -1, dtype=np.int32)
        self.bins = <int32_t*>self.node.take(reader.n_rows, sizeof(int32_t))
        self.sums = self.new_sums(n_groups)
        self.present = <Item*>self.node.take(n_groups, sizeof(Item))

    cdef int search(self) except -1 nogil:
        cdef Py_ssize_t k, i, field, width = self.node.width
        cdef double handicap
        for k in range(self.columns.shape[0]):
            self._sum_groups(k)
            handicap = self._price(k, 1)
            for i in range(self.n_present):
                if self.present[i].value != POOL:
                    self.node.begin_sweep(ALONE, NULL)
                    self.node.handicap = handicap
                    self.node.move_sums(self._sums_of(i), i)
            for field in range(SLOTS, width if self.tries_sets and self.n_present > 2 else 0):
                if self._is_worth_sorting_by(field):
                    self._sweep(k, field)
                    if self.most_named[k]:
                        self._sweep(k, -field)
            self.node.end_feature(2 * self.columns[k] + 1)
        return 0

    cdef int _sweep(self, Py_ssize_t k, Py_ssize_t variant) except -1 nogil:
        cdef Py_ssize_t i, n_sets = self.n_present - 1
        self._sort(k, variant)
        self.node.begin_sweep(variant, NULL)
        if self.most_named[k]:
            # A test names the side without the pool or, if there is none, the smaller side.
            if self.present[0].value != POOL:
                n_sets = self.n_present // 2
            n_sets = min(n_sets, self.most_named[k])
        for i in range(n_sets):
            self.node.handicap = self._price(k, i + 1)
            self.node.move_sums(self._sums_of(self.items[i].position), i)
        return self.reader.clock.tick(10 * self.node.width * self.n_present)

    cdef double _price(self, Py_ssize_t k, Py_ssize_t n_named) noexcept nogil:
        if not self.most_named[k]:
            return 0
        return price_of_set(n_named, self.n_present) * self.node.chance_gain()

    def left_groups(self, Py_ssize_t k, Py_ssize_t variant, Py_ssize_t threshold):
        """The groups on each side of a cut of column k, at the node last searched."""
        self._sum_groups(k)
        groups = [<int>self.present[i].value for i in range(self.n_present)]
        if variant == ALONE:
            return [groups.pop(threshold)], groups
        self._sort(k, variant)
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
        cdef Py_ssize_t i, group, n = 0, width = self.node.width
        list_bins(self.views + k, 0, self.node.rows, self.node.n_rows, self.bins)
        for i in range(self.node.n_rows):
            group = groups[self.bins[i]]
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

    cdef int _sort(self, Py_ssize_t k, Py_ssize_t variant) except -1 nogil:
        """Fill ``items`` with the groups in the order of a sweep.

        A short set should not spend its few names on light groups, so then each mean is
        shrunk to the node's, and the pool comes last.
        """
        cdef Py_ssize_t i, field = variant if variant > 0 else -variant
        cdef const double* total = self.node.total
        cdef double mean, prior = total[WEIGHT] / self.n_present if self.most_named[k] else 0
        cdef double step = self.node.scale * (MEAN_STEP if variant > 0 else -MEAN_STEP)
        for i in range(self.n_present):
            mean = self._sums_of(i)[field] + prior / total[WEIGHT] * total[field]
            mean /= self._sums_of(i)[WEIGHT] + prior
            self.items[i] = Item(rint(mean / step), <int32_t>i, 0)
        if self.most_named[k] and self.present[0].value == POOL:
            self.items[0].value = 1e300
        return sort_items(self.items, self.spare, self.n_present, self.reader.clock)

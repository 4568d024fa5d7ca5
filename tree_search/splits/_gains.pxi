"""How much the cuts of one node lower its squared error or its entropy."""

cimport cython
from libc.math cimport INFINITY, fabs, ilogb, ldexp, log
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy, memset

from skgrove.tree_search.solver.runtime.clock cimport Clock
from skgrove.tree_search.splits._sorting cimport Item

import numpy as np

# A set of rows is summed up as its row count, its weight, then one sum per slot: the
# weight of a class, or the weighted deviation of a coordinate from the node's mean.
cdef enum:
    COUNT = 0
    WEIGHT = 1
    SLOTS = 2


cdef struct Cut:
    double gain  # negative if there is no cut
    Py_ssize_t feature  # twice the column, plus one for a set of levels
    Py_ssize_t variant  # which sweep of the feature found it
    double threshold
    double n_left


# Gains this close, as a share of the node's scale, are tied. Weighted rows and repeated
# rows round differently, and must still give the same tree.
cdef double ROUNDING = 1e-11
# A running sum over a sweep may drift by this many times that tolerance.
cdef double DRIFT = 100

# With more slots than this, scoring one cut is enough work to report to the clock.
cdef Py_ssize_t MANY_SLOTS = 16

# Sums are mostly small whole numbers, and a look-up is far cheaper than a logarithm.
cdef enum:
    N_TABULATED = 1 << 15
cdef double[N_TABULATED] tabulated
cdef int whole
for whole in range(1, N_TABULATED):
    tabulated[whole] = whole * log(whole)


cdef inline double x_log_x(double x) noexcept nogil:
    if x <= 0:
        return 0
    if x < N_TABULATED and x == <int>x:
        return tabulated[<int>x]
    return x * log(x)


cdef inline double entropy_of(const double* sums, Py_ssize_t width) noexcept nogil:
    cdef double result = x_log_x(sums[WEIGHT])
    cdef Py_ssize_t k
    for k in range(SLOTS, width):
        result -= x_log_x(sums[k])
    return result


@cython.final
cdef class NodeGains:
    """For classes, squared error is Gini impurity. Only a node's own classes get a slot."""

    cdef Clock clock
    cdef list buffers
    cdef const Py_ssize_t[::1] classes
    cdef const double[:, ::1] points
    cdef const double[::1] weights
    cdef bint has_classes
    cdef bint is_counted  # The target is a class, and every weight is 1.
    cdef Py_ssize_t max_width
    cdef bint entropy
    cdef Py_ssize_t min_rows

    # The current node. Its rows are known by their positions in `rows`. At each position,
    # `fields` says where in the sums the row's class is, or `amounts` has its deviations.
    cdef const int32_t* rows
    cdef Py_ssize_t n_rows, width, n_amounts
    cdef int32_t* fields
    cdef double* row_weights
    cdef double* amounts
    cdef double* total
    cdef int32_t* field_of_class
    cdef double impurity, scale, tolerance

    # The current sweep: the sums of the rows on the left so far, and the feature's best cut.
    cdef double* left
    cdef double* terms
    cdef Py_ssize_t variant
    cdef double handicap  # It is taken off the gain of each cut that is tried.
    cdef Cut cut

    # No cut whose gain is below the floor can be the node's best, or tie with it.
    cdef double floor
    cdef Cut* contenders
    cdef Py_ssize_t n_contenders

    def __init__(self, Clock clock, target, Py_ssize_t most_contenders, Py_ssize_t min_rows):
        cdef Py_ssize_t n_rows = len(target.weights)
        self.clock = clock
        self.buffers, self.weights, self.min_rows = [], target.weights, min_rows
        self.has_classes, self.max_width = target.has_classes, SLOTS + target.n_slots
        self.row_weights = <double*>self.take(n_rows, sizeof(double))
        if self.has_classes:
            self.classes = np.ascontiguousarray(target.targets, np.intp)
            self.is_counted = (target.weights == 1).all()
            self.fields = <int32_t*>self.take(n_rows, sizeof(int32_t))
            self.field_of_class = <int32_t*>self.take(target.n_slots, sizeof(int32_t))
        else:
            self.points = np.ascontiguousarray(target.targets, np.float64)
            self.n_amounts = target.n_slots
            self.amounts = <double*>self.take(n_rows * self.n_amounts, sizeof(double))
        self.total = <double*>self.take(3 * self.max_width, sizeof(double))
        self.left, self.terms = self.total + self.max_width, self.total + 2 * self.max_width
        self.contenders = <Cut*>self.take(most_contenders, sizeof(Cut))

    cdef void* take(self, Py_ssize_t count, size_t size) except NULL:
        """Memory that lives as long as this object. Pages cost nothing until written."""
        cdef uint8_t[::1] buffer = np.empty((count + 1) * size, dtype=np.uint8)
        self.buffers.append(buffer)
        return &buffer[0]

    cdef bint load(self, const int32_t* rows, Py_ssize_t n_rows) noexcept nogil:
        """Turn to a node. The result is false if all its rows have one target."""
        self.rows, self.n_rows = rows, n_rows
        self.floor, self.n_contenders, self.cut.gain = 0, 0, -1
        memset(self.total, 0, self.max_width * sizeof(double))
        self.total[COUNT] = n_rows
        return self._load_classes() if self.has_classes else self._load_points()

    cdef bint _load_classes(self) noexcept nogil:
        cdef Py_ssize_t i, k, n_rows = self.n_rows
        cdef const int32_t* rows = self.rows
        cdef double* total = self.total
        cdef double* row_weights = self.row_weights
        cdef int32_t* fields = self.fields
        for i in range(n_rows):
            row_weights[i] = 1 if self.is_counted else self.weights[rows[i]]
            fields[i] = <int32_t>self.classes[rows[i]]
            total[SLOTS + fields[i]] += row_weights[i]
        self.width = SLOTS
        for k in range(self.max_width - SLOTS):
            if total[SLOTS + k] > 0:
                total[WEIGHT] += total[SLOTS + k]
                total[self.width] = total[SLOTS + k]
                self.field_of_class[k] = <int32_t>self.width
                self.width += 1
        for i in range(n_rows):
            fields[i] = self.field_of_class[fields[i]]
        self.impurity = entropy_of(total, self.width) if self.entropy else 0
        self.scale, self.tolerance = 1, ROUNDING * total[WEIGHT]
        return self.width > SLOTS + 1

    cdef bint _load_points(self) noexcept nogil:
        cdef Py_ssize_t i, k, heaviest = 0, n_rows = self.n_rows, n_amounts = self.n_amounts
        cdef const int32_t* rows = self.rows
        cdef double* row_weights = self.row_weights
        cdef double* amounts
        cdef double origin, mean, deviation, total, weight = 0, most = 0, impurity = 0
        for i in range(n_rows):
            row_weights[i] = self.weights[rows[i]]
            weight += row_weights[i]
            if row_weights[i] > most:
                heaviest, most = i, row_weights[i]
        for k in range(n_amounts):
            # Sums start from the heaviest point, so that nothing is lost far from zero.
            origin, mean, total = self.points[rows[heaviest], k], 0, 0
            amounts = self.amounts + k
            for i in range(n_rows):
                amounts[i * n_amounts] = self.points[rows[i], k] - origin
                mean += amounts[i * n_amounts] * row_weights[i]
            mean /= weight
            for i in range(n_rows):
                deviation = amounts[i * n_amounts] - mean
                amounts[i * n_amounts] = deviation * row_weights[i]
                total += amounts[i * n_amounts]
                impurity += amounts[i * n_amounts] * deviation
            self.total[SLOTS + k] = total
        self.width, self.total[WEIGHT], self.impurity = self.max_width, weight, impurity
        self.scale = (self.impurity / self.total[WEIGHT]) ** 0.5
        self.tolerance = ROUNDING * self.impurity
        return 0 < self.scale < INFINITY

    cdef double chance_gain(self) noexcept nogil:
        """About what a split gains on average if it is unrelated to the target."""
        cdef double squares = 0, weight = self.total[WEIGHT]
        cdef Py_ssize_t k
        if not self.has_classes:
            return self.impurity / self.n_rows
        if self.entropy:
            return weight / self.n_rows / 2
        for k in range(SLOTS, self.width):
            squares += (self.total[k] / weight) ** 2
        return (1 - squares) * weight / self.n_rows / (self.width - SLOTS - 1)

    cdef double gain(self, const double* left) noexcept nogil:
        """The gain of sending these rows left; negative if a side has too few rows."""
        cdef const double* total = self.total
        cdef double right_weight = total[WEIGHT] - left[WEIGHT]
        cdef double share, excess, gain = 0
        cdef Py_ssize_t k
        if min(left[COUNT], total[COUNT] - left[COUNT]) < self.min_rows:
            return -1
        if right_weight <= 0 or left[WEIGHT] <= 0:  # Rounding has lost one side's weight.
            return 0
        if self.entropy:
            gain = self.impurity - x_log_x(left[WEIGHT]) - x_log_x(right_weight)
            for k in range(SLOTS, self.width):
                gain += x_log_x(left[k]) + x_log_x(total[k] - left[k])
            return max(gain, 0.0)
        share = left[WEIGHT] / total[WEIGHT]
        for k in range(SLOTS, self.width):
            excess = left[k] - share * total[k]
            gain += excess * (excess / right_weight)
        return gain / share if gain > 0 else 0

    cdef double bound(self, const double* before, const double* between) noexcept nogil:
        """At least the gain of sending left ``before`` and any rows of ``between``.

        For points, the sums of ``between`` are followed by those of the amounts' sizes.
        """
        # A gain is the squared excess of each slot on the left, over the product of the
        # sides' shares of the weight. Both are bounded on their own.
        cdef const double* total = self.total
        cdef double first = before[WEIGHT] / total[WEIGHT]
        cdef double last = first + between[WEIGHT] / total[WEIGHT]
        cdef double product = min(first * (1 - first), last * (1 - last))
        cdef double excess, rise, fall, rate = 1, result = 0, removed
        cdef Py_ssize_t k
        if product < ROUNDING:
            return INFINITY
        for k in range(SLOTS, self.width):
            excess = before[k] - first * total[k]
            if self.has_classes:
                rate = total[k] / total[WEIGHT]
                rise, fall = between[k] * (1 - rate), (between[WEIGHT] - between[k]) * rate
            else:
                rise = (between[self.n_amounts + k] + between[k]) / 2
                fall = rise - between[k]
            excess = max(fabs(excess + rise), fabs(excess - fall))
            # Divided by the rates, this is Pearson's statistic, which is above entropy's gain.
            result += excess * (excess / (total[k] if self.entropy else total[WEIGHT]))
        result /= product
        if not self.entropy or result < self.floor:
            return result
        # Nor do further rows lower a side's entropy, so leave out those between.
        for k in range(self.width):
            self.terms[k] = total[k] - before[k] - between[k]
        removed = entropy_of(before, self.width) + entropy_of(self.terms, self.width)
        return min(result, self.impurity - removed)

    cdef void begin_sweep(self, Py_ssize_t variant, const double* sums) noexcept nogil:
        """Start with these rows on the left, or with none."""
        self.variant, self.handicap = variant, 0
        if sums == NULL:
            memset(self.left, 0, self.width * sizeof(double))
        else:
            memcpy(self.left, sums, self.width * sizeof(double))

    cdef int move_sums(self, const double* sums, double value) except -1 nogil:
        """Move rows of one value to the left, and try the cut after them."""
        add_sums(self.left, sums, self.width)
        return self._try_cut(value)

    cdef int move_items(self, const Item* items, Py_ssize_t n) except -1 nogil:
        """Move sorted rows to the left, and try the cut after each value."""
        cdef Py_ssize_t i
        if self.has_classes and self.entropy:
            sweep_entropy(self, items, n)
        elif self.has_classes:
            sweep_gini(self, items, n)
        else:
            for i in range(n):
                add_row(self, self.left, items[i].position)
                if ends_value(items, i, n):
                    self._try_cut(items[i].value)
        return self.clock.tick(10 * n + 10 * self.width)

    cdef int _try_cut(self, double threshold) except -1 nogil:
        cdef double gain = self.gain(self.left) - self.handicap
        if gain >= self.floor and (self.cut.gain < 0 or gain > self.cut.gain + self.tolerance):
            self.cut = Cut(gain, 0, self.variant, threshold, self.left[COUNT])
            self.floor = max(self.floor, gain - self.tolerance)
        return self.clock.tick(5 * self.width) if self.width > MANY_SLOTS else 0

    cdef void end_feature(self, Py_ssize_t feature) noexcept nogil:
        if self.cut.gain >= 0:
            self.cut.feature = feature
            self.contenders[self.n_contenders] = self.cut
            self.n_contenders += 1
            self.cut.gain = -1


cdef inline void add_row(NodeGains node, double* sums, Py_ssize_t position) noexcept nogil:
    cdef Py_ssize_t k
    sums[COUNT] += 1
    sums[WEIGHT] += node.row_weights[position]
    if node.has_classes:
        sums[node.fields[position]] += node.row_weights[position]
    else:
        for k in range(node.n_amounts):
            sums[SLOTS + k] += node.amounts[position * node.n_amounts + k]


cdef inline void add_sums(double* sums, const double* more, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(width):
        sums[k] += more[k]


cdef inline bint ends_value(const Item* items, Py_ssize_t i, Py_ssize_t n) noexcept nogil:
    return i + 1 == n or items[i].value != items[i + 1].value


# The two sweeps below keep a running gain, so that a row costs the same however many
# classes there are. Only a cut that may be the best is scored afresh.

cdef int sweep_entropy(NodeGains node, const Item* items, Py_ssize_t n) except -1 nogil:
    cdef const double* total = node.total
    cdef double* left = node.left
    cdef double term, sides, running = node.impurity + DRIFT * node.tolerance
    cdef Py_ssize_t i, k
    for k in range(SLOTS, node.width):
        node.terms[k] = x_log_x(left[k]) + x_log_x(total[k] - left[k])
        running += node.terms[k]
    for i in range(n):
        k = node.fields[items[i].position]
        add_row(node, left, items[i].position)
        term = x_log_x(left[k]) + x_log_x(total[k] - left[k])
        running += term - node.terms[k]
        node.terms[k] = term
        if ends_value(items, i, n):
            sides = x_log_x(left[WEIGHT]) + x_log_x(total[WEIGHT] - left[WEIGHT])
            if not running - sides < node.floor:
                node._try_cut(items[i].value)
    return 0


cdef int sweep_gini(NodeGains node, const Item* items, Py_ssize_t n) except -1 nogil:
    cdef const double* total = node.total
    cdef double* left = node.left
    # The unit is a power of two, which keeps the squares in range and those of whole numbers exact.
    cdef double unit = ldexp(1, -max(ilogb(total[WEIGHT]), -1000))
    cdef double on_left = 0, on_right = 0, whole = 0, weight, x, y
    cdef Py_ssize_t i, k
    for k in range(SLOTS, node.width):
        on_left += (left[k] * unit) ** 2
        on_right += ((total[k] - left[k]) * unit) ** 2
        whole += (total[k] * unit) ** 2
    whole = whole / (total[WEIGHT] * unit) - DRIFT * node.tolerance * unit
    for i in range(n):
        k, weight = node.fields[items[i].position], node.row_weights[items[i].position] * unit
        on_left += weight * (2 * (left[k] * unit) + weight)
        on_right -= weight * (2 * ((total[k] - left[k]) * unit) - weight)
        add_row(node, left, items[i].position)
        x, y = left[WEIGHT] * unit, (total[WEIGHT] - left[WEIGHT]) * unit
        # The gain is on_left / x + on_right / y - whole.
        if not on_left * y + on_right * x < (node.floor * unit + whole) * x * y:
            if ends_value(items, i, n):
                node._try_cut(items[i].value)
    return 0

"""Sums by bin, and from them the most promising terms of each column in each node.

A histogram has a line for each bin of each column, and a column's last bin holds its
missing values. A line is the rows' total weight, and then their weighted residuals.
"""

cimport cython
from libc.math cimport INFINITY, log
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport qsort
from libc.string cimport memcpy, memset

import numpy as np

ctypedef fused Bin:
    uint8_t
    int32_t

cpdef enum:
    # The kinds of term that a column offers.
    SPLIT = 0
    LINE = 1
    HINGE = 2

cdef enum:
    TILE = 2048  # So many rows' statistics stay in the cache while the columns pass.
    KNOTS = 16  # A column offers hinges at about this many of its edges.
    FEW_LEVELS = 7  # Up to this many levels, missing included, every set is tried.
    MOST_NAMED = 12  # No set of levels is longer.

# Costs are in units of the noise's variance, as gains are. The best of m useless tests
# gains about CHOICE_COST * log(m) more than one alone, since the tests are correlated.
CHOICE_COST = 1.15

cdef double choice_cost = CHOICE_COST, hinge_cost = 0.5

# A later candidate must win by this factor, so that rounding errors break no ties.
cdef double TIE = 1 + 1e-9


cpdef double merit_of(double gain, double cost) noexcept nogil:
    """What a term is worth on new rows, if choosing it has had this cost."""
    return (gain - cost) / (1 + 0.1 * cost)


def fill_histogram(
    const Bin[:, ::1] bins,
    const Py_ssize_t[::1] starts,
    const double[:, ::1] statistics,
    const Py_ssize_t[::1] rows,
    double[:, ::1] histogram,
):
    """Add up the ``statistics`` of these rows, or of all. ``bins`` is column by row."""
    cdef Py_ssize_t width = statistics.shape[1], n_columns = bins.shape[0]
    cdef Py_ssize_t n_rows = statistics.shape[0] if rows is None else rows.shape[0]
    cdef Py_ssize_t tile, count, column, i, j, k, row
    cdef Py_ssize_t[TILE] listed
    cdef const Bin* codes[4]
    cdef double* lines[4]
    cdef double* line
    cdef const double* values
    cdef double weight, residual
    cdef bint has_all = rows is None
    with nogil:
        for tile in range((n_rows + TILE - 1) // TILE):
            count = min(<Py_ssize_t>TILE, n_rows - tile * TILE)
            for i in range(count):
                listed[i] = tile * TILE + i if has_all else rows[tile * TILE + i]
            # With one output, four columns at a time share each row's loads.
            column = 0
            for _ in range(n_columns // 4 if width == 2 else 0):
                for j in range(4):
                    codes[j] = &bins[column + j, 0]
                    lines[j] = &histogram[starts[column + j], 0]
                column += 4
                values = &statistics[0, 0]
                for i in range(count):
                    row = listed[i]
                    weight, residual = values[2 * row], values[2 * row + 1]
                    add_pair(lines[0] + 2 * codes[0][row], weight, residual)
                    add_pair(lines[1] + 2 * codes[1][row], weight, residual)
                    add_pair(lines[2] + 2 * codes[2][row], weight, residual)
                    add_pair(lines[3] + 2 * codes[3][row], weight, residual)
            for j in range(column, n_columns):
                for i in range(count):
                    line = &histogram[starts[j] + bins[j, listed[i]], 0]
                    values = &statistics[listed[i], 0]
                    for k in range(width):
                        line[k] += values[k]


cdef inline void add_pair(double* line, double first, double second) noexcept nogil:
    first, second = first + line[0], second + line[1]
    line[0], line[1] = first, second


cdef struct Ranked:
    double mean
    Py_ssize_t level


cdef int by_mean(const void* first, const void* second) noexcept nogil:
    cdef const Ranked* a = <const Ranked*>first
    cdef const Ranked* b = <const Ranked*>second
    if a.mean != b.mean:
        return -1 if a.mean < b.mean else 1
    return -1 if a.level < b.level else 1


@cython.final
cdef class Scan:
    """The best split, line and hinge of each column in each of some nodes.

    ``merits`` and ``costs`` are by node, column and kind of term; a merit of minus
    infinity means that there is no such term. ``goes_left`` has the splits by node and
    bin. A hinge slopes up to the edge of bin ``b`` if its entry in ``knots`` is
    ``2 * b``, and from there on if it is ``2 * b + 1``.

    Gains are estimates: they take a bin's rows to have its mean value, and allow for no
    other term of the sum than a slope on the same column. With ``is_exact``, there are
    only splits, and one costs nothing unless it is a set of many levels.
    """

    cdef readonly object merits, costs, goes_left, knots
    cdef double ridge, least_weight, dispersion, single_cost
    cdef Py_ssize_t width
    cdef double[:, ::1] lines_buffer
    cdef double[::1] left_buffer, offsets_buffer, ranked_buffer

    # The column in hand: its lines less their mean, and less their trend if it has a
    # slope already; its bins' values less their mean; and where its results go.
    cdef double* lines
    cdef double* offsets
    cdef double* left
    cdef Py_ssize_t n_bins
    cdef double weight, mean, spread, sign, node_cost
    cdef bint has_slope
    cdef double* merit
    cdef double* cost
    cdef uint8_t* sides

    def __init__(
        self,
        grid,
        const double[:, :, ::1] histograms,
        const uint8_t[:, ::1] has_slope,
        const double[::1] node_costs,
        double ridge,
        double least_weight,
        double dispersion,
        bint is_exact=False,
    ):
        """The first node is the root, which alone is offered hinges."""
        cdef const Py_ssize_t[::1] starts = grid.starts
        cdef const double[::1] bin_values = grid.bin_values, edge_values = grid.edge_values
        cdef const uint8_t[::1] is_unordered = grid.is_unordered
        cdef const Py_ssize_t[::1] signs = grid.signs
        cdef Py_ssize_t n_nodes = histograms.shape[0], n_columns = len(signs)
        cdef Py_ssize_t node, column, start, longest = np.diff(starts).max(initial=1)
        self.ridge, self.least_weight, self.dispersion = ridge, least_weight, dispersion
        self.single_cost = 0 if is_exact else choice_cost
        self.width = histograms.shape[2]
        self.lines_buffer = np.empty((longest, self.width))
        self.left_buffer, self.offsets_buffer = np.empty(self.width), np.empty(longest)
        self.ranked_buffer = np.empty(2 * longest)
        self.lines, self.left = &self.lines_buffer[0, 0], &self.left_buffer[0]
        self.offsets = &self.offsets_buffer[0]
        self.merits = np.full((n_nodes, n_columns, 3), -INFINITY)
        self.costs = np.zeros((n_nodes, n_columns, 3))
        self.goes_left = np.zeros((n_nodes, histograms.shape[1]), dtype=bool)
        self.knots = np.zeros(n_columns, dtype=np.intp)
        cdef double[:, :, ::1] merits = self.merits, costs = self.costs
        cdef uint8_t[:, ::1] goes_left = self.goes_left
        cdef Py_ssize_t[::1] knots = self.knots
        with nogil:
            for node in range(n_nodes):
                for column in range(n_columns):
                    start = starts[column]
                    self.n_bins, self.sign = starts[column + 1] - start, signs[column]
                    self.node_cost = node_costs[node]
                    self.has_slope = has_slope[node, column]
                    self.merit, self.cost = &merits[node, column, 0], &costs[node, column, 0]
                    self.sides = &goes_left[node, start]
                    if not self.load(&histograms[node, start, 0], &bin_values[start]):
                        continue
                    if is_unordered[column]:
                        self.try_levels()
                    else:
                        self.try_cuts()
                    if self.spread > 0 and not is_exact:
                        self.try_line()
                        if node == 0:
                            knots[column] = self.try_hinges(&edge_values[start])

    cdef bint load(self, const double* lines, const double* values) noexcept nogil:
        """Take a column in hand, unless the node is too light to be split."""
        cdef Py_ssize_t b, k, width = self.width
        cdef double weight = 0, mean = 0, spread = 0, level, trend
        for b in range(self.n_bins):
            weight += lines[b * width]
            mean += lines[b * width] * values[b]
        if not weight >= 2 * self.least_weight:
            return False
        mean /= weight
        for b in range(self.n_bins):
            self.offsets[b] = values[b] - mean
            spread += lines[b * width] * self.offsets[b] * self.offsets[b]
        self.weight, self.mean = weight, mean
        self.spread = spread if spread > 1e-10 * weight else 0
        self.has_slope &= self.spread > 0
        memcpy(self.lines, lines, self.n_bins * width * sizeof(double))
        for k in range(1, width):
            level = trend = 0
            for b in range(self.n_bins):
                level += lines[b * width + k]
                trend += lines[b * width + k] * self.offsets[b]
            level /= weight
            trend = trend / spread if self.has_slope else 0
            for b in range(self.n_bins):
                self.lines[b * width + k] -= lines[b * width] * (
                    level + trend * self.offsets[b]
                )
        return True

    cdef inline void empty_left(self) noexcept nogil:
        memset(self.left, 0, self.width * sizeof(double))

    cdef inline void add_left(self, Py_ssize_t b, double share) noexcept nogil:
        cdef Py_ssize_t k
        for k in range(self.width):
            self.left[k] += share * self.lines[b * self.width + k]

    cdef inline double gain(self, double variation) noexcept nogil:
        """Of a term whose products with the residuals are in ``left``."""
        cdef double total = 0
        cdef Py_ssize_t k
        for k in range(1, self.width):
            total += self.left[k] * self.left[k]
        return total / (variation * self.dispersion)

    cdef inline double split_gain(self, double explained) noexcept nogil:
        """Of setting ``left`` apart; negative if a side is too light."""
        cdef double weight = self.left[0]
        if min(weight, self.weight - weight) * TIE < self.least_weight:
            return -1
        return self.gain(max(weight * (1 - weight / self.weight) - explained, 0) + self.ridge)

    cdef inline bint offer(self, int kind, double gain, double cost) noexcept nogil:
        """Keep a term's merit if it is the best of its kind."""
        cdef double merit = merit_of(gain, cost + self.node_cost), best = self.merit[kind]
        if not (gain > 0 and merit > (best * TIE if best > 0 else best / TIE)):
            return False
        self.merit[kind], self.cost[kind] = merit, cost + self.node_cost
        return True

    cdef inline bint is_filled(self, Py_ssize_t b) noexcept nogil:
        # A histogram that is a difference of two may have rounding errors for zeros.
        return self.lines[b * self.width] > 1e-12 * self.weight

    cdef void try_cuts(self) noexcept nogil:
        cdef Py_ssize_t b, missing = self.n_bins - 1, best_cut = -1
        cdef int missing_left, best_side = 0
        cdef double moment, gain, best = 0
        cdef double per_spread = 1 / self.spread if self.has_slope else 0
        for missing_left in range(1 + self.is_filled(missing)):
            self.empty_left()
            self.add_left(missing, missing_left)
            moment = self.left[0] * self.offsets[missing]
            for b in range(missing):
                self.add_left(b, 1)
                moment += self.lines[b * self.width] * self.offsets[b]
                # The last cut sets the missing values apart, which breaks no order.
                if self.sign * self.left[1] > 0 and b < missing - 1:
                    continue
                gain = self.split_gain(moment * moment * per_spread)
                if gain > best * TIE:
                    best, best_cut, best_side = gain, b, missing_left
        if self.offer(SPLIT, best, self.single_cost * log(max(missing - 1, 1))):
            memset(self.sides, 1, best_cut + 1)
            self.sides[missing] = best_side

    cdef void try_levels(self) noexcept nogil:
        cdef Ranked* ranked = <Ranked*>&self.ranked_buffer[0]
        cdef Py_ssize_t b, k, count = 0, n_heavy = 0
        for b in range(self.n_bins):
            if self.is_filled(b):
                ranked[count].level = b
                count += 1
        if count <= FEW_LEVELS:
            self.try_every_set(ranked, count)
            return
        # Sorted by their means, rare levels would fit any target. So no set names them.
        for b in range(count):
            if self.lines[ranked[b].level * self.width] * TIE >= self.least_weight:
                ranked[n_heavy].level = ranked[b].level
                n_heavy += 1
        for k in range(1, self.width):
            for b in range(n_heavy):
                ranked[b].mean = self.lines[ranked[b].level * self.width + k] / (
                    self.lines[ranked[b].level * self.width] + self.ridge
                )
            qsort(ranked, n_heavy, sizeof(Ranked), by_mean)
            self.try_first_levels(ranked, 1, n_heavy)
            self.try_first_levels(ranked + n_heavy - 1, -1, n_heavy)
        for b in range(n_heavy):
            self.empty_left()
            self.add_left(ranked[b].level, 1)
            if self.offer(SPLIT, self.split_gain(0), self.single_cost * log(n_heavy)):
                memset(self.sides, 0, self.n_bins)
                self.sides[ranked[b].level] = 1

    cdef void try_first_levels(
        self, const Ranked* ranked, Py_ssize_t step, Py_ssize_t count
    ) noexcept nogil:
        """Sets from one end of an order. Each pays for the number of sets of its size."""
        cdef Py_ssize_t size, b
        cdef double log_sets = 0
        self.empty_left()
        for size in range(1, min(count // 2, <Py_ssize_t>MOST_NAMED) + 1):
            self.add_left(ranked[(size - 1) * step].level, 1)
            log_sets += log(<double>(count - size + 1) / size)
            if size > 1 and self.offer(SPLIT, self.split_gain(0), choice_cost * log_sets):
                memset(self.sides, 0, self.n_bins)
                for b in range(size):
                    self.sides[ranked[b * step].level] = 1

    cdef void try_every_set(self, const Ranked* ranked, Py_ssize_t count) noexcept nogil:
        """The left side is the one with fewer levels, or else the lighter one."""
        cdef Py_ssize_t members, b, size
        cdef double n_sets
        for members in range(1, 1 << count):
            self.empty_left()
            size, n_sets = 0, 1
            for b in range(count):
                if members >> b & 1:
                    self.add_left(ranked[b].level, 1)
                    size += 1
                    n_sets *= <double>(count - size + 1) / size
            if 2 * size == count:
                n_sets /= 2
            if 2 * size > count or (2 * size == count and 2 * self.left[0] > self.weight * TIE):
                continue
            if self.offer(SPLIT, self.split_gain(0), self.single_cost * log(n_sets)):
                for b in range(count):
                    self.sides[ranked[b].level] = members >> b & 1

    cdef void try_line(self) noexcept nogil:
        cdef Py_ssize_t b
        if self.has_slope:
            return
        self.empty_left()
        for b in range(self.n_bins):
            self.add_left(b, self.offsets[b])
        if self.sign * self.left[1] >= 0:
            self.offer(LINE, self.gain(self.spread), 0)

    cdef Py_ssize_t try_hinges(self, const double* edges) noexcept nogil:
        cdef Py_ssize_t step = max((self.n_bins - 1) // KNOTS, 1), number, knot, b, best = 0
        cdef int is_above
        cdef double edge, value, weighted, squares, moment, variation, length
        for number in range((self.n_bins - 2) // step):
            knot = (number + 1) * step - 1
            if not 0 < edges[knot] < 1:
                continue
            edge = edges[knot] - self.mean
            for is_above in range(2):
                self.empty_left()
                squares = moment = 0
                for b in range(self.n_bins):
                    value = self.offsets[b] - edge
                    if (value > 0) == is_above:
                        self.add_left(b, value)
                        weighted = self.lines[b * self.width] * value
                        squares += weighted * value
                        moment += weighted * self.offsets[b]
                variation = squares - self.left[0] * self.left[0] / self.weight
                if self.has_slope:
                    variation -= moment * moment / self.spread
                if variation > 1e-12 * self.weight and self.sign * self.left[1] >= 0:
                    length = 1 - edges[knot] if is_above else edges[knot]
                    variation += self.ridge * length * length
                    if self.offer(HINGE, self.gain(variation), hinge_cost):
                        best = 2 * knot + is_above
        return best

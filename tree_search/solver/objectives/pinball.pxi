"""The pinball loss of a leaf's targets about their quantile."""

cimport cython
from libc.float cimport DBL_EPSILON
from libc.stdint cimport int32_t, uint32_t, uint64_t

from skgrove.tree_search.solver.kernels.dispatch cimport LANES, Points, n_groups
from skgrove.tree_search.solver.objectives.loss cimport Cuts, RowLoss
from skgrove.tree_search.solver.objectives.statistics cimport Moments, Scratch
from skgrove.tree_search.solver.runtime.clock cimport Clock
from skgrove.tree_search.solver.runtime.row_sets cimport list_rows

import numpy as np

from skgrove.tree_search.solver.objectives.clustering_bounds import least_pinball_loss
from skgrove.tree_search.solver.objectives.exact_sums import normalized


# Some rows, linked by rising target, and their loss about the target of one of them.
cdef struct Leaf:
    const double* targets
    const double* weights
    double quantile
    int32_t* lower  # by row, its neighbour; -1 for none
    int32_t* higher
    int32_t pivot
    double below  # the weight up to the pivot, with its own
    double above
    double error
    double travel  # of the pivot, in all
    Py_ssize_t n_steps


@cython.final
cdef class Pinball(RowLoss):
    """A target costs ``quantile`` for each unit above the prediction, and the rest of 1 for
    each below it, times ``factor``. ``largest`` is the greatest error that matters.

    The solver holds the rows by rising target, so any set of them comes sorted.
    """

    cdef const double[::1] targets
    cdef const double[::1] weights
    cdef Points points
    cdef double quantile
    cdef double factor
    cdef Moments moments

    def __init__(self, targets, weights, double quantile, double factor=1, largest=None):
        order = np.argsort(targets, kind="stable")
        cdef Moments moments = Moments(targets[:, None], weights, order)
        self.moments = moments
        scaled, length = normalized(moments.points)
        self.targets, self.quantile, self.factor = scaled[order, 0], quantile, factor
        self.weights = moments.row_weights
        slope = np.ptp(scaled) * max(quantile, 1 - quantile) * (1 + 1e-6)
        if not moments.has_integer_weights:
            self.weights = np.maximum(weights[order] / moments.weight_unit, np.finfo(float).tiny)
        if moments.weight_rounding:  # The search's own weights are too rough for a slope.
            slope = np.inf
        super().__init__(moments, is_superadditive=True, slope=slope)
        self.points, self.work_per_row = Points(&self.targets[0], &self.weights[0], 1), 4
        self.n_floats, self.cuts_for_bits = 2 * moments.n_rows, 64
        self.unit = moments.weight_unit * length * factor
        self.set_scale((self.measure(order) if largest is None else largest) / self.unit)

    def measure(self, rows):
        targets, weights = self.moments.points[rows, 0], self.moments.given_weights[rows]
        return self.factor * fit_quantile(targets, weights, self.quantile)[1]

    def least_error(self, int n_leaves):
        targets, weights = self.moments.points[:, 0], self.moments.given_weights
        return self.factor * least_pinball_loss(targets, weights, self.quantile, n_leaves)

    def rescaled(self, double largest):
        targets, weights = self.moments.points[:, 0], self.moments.given_weights
        return Pinball(targets, weights, self.quantile, self.factor, largest)

    cdef double leaf_error(
        self, const uint64_t* rows, const double* sums, Scratch* scratch
    ) except -1 nogil:
        cdef Py_ssize_t n = list_rows(rows, NULL, 0, self.statistics.n_rows, scratch.rows)
        cdef const int32_t* listed = scratch.rows
        cdef const double* targets = self.points.coordinates
        cdef const double* weights = self.points.weights
        cdef Py_ssize_t low = 0, high = n - 1
        cdef double below = weights[listed[low]], above = weights[listed[high]], error = 0
        cdef double on_low, on_high
        # Each gap between neighbours is crossed by the rows on its cheaper side. Closing in
        # from both ends finds that side, and no sum has a negative term.
        while low < high:
            on_low, on_high = (1 - self.quantile) * below, self.quantile * above
            if on_low <= on_high:
                error += on_low * (targets[listed[low + 1]] - targets[listed[low]])
                low += 1
                below += weights[listed[low]]
            else:
                error += on_high * (targets[listed[high]] - targets[listed[high - 1]])
                high -= 1
                above += weights[listed[high]]
        return self.round_up(error)

    cdef int bound_leaves(
        self,
        const uint64_t* rows,
        const uint32_t* matrix,
        Py_ssize_t n_splits,
        double** out,
        Scratch* scratch,
        Clock clock,
    ) except -1 nogil:
        cdef Py_ssize_t k, strip, lane, side, n_strips = n_groups(n_splits, LANES)
        cdef Py_ssize_t n = list_rows(rows, NULL, 0, self.statistics.n_rows, scratch.rows)
        cdef double errors[2][32]
        cdef double weight = 0, bound
        for k in range(n):
            weight += self.weights[scratch.rows[k]]
        cdef double span = self.targets[scratch.rows[n - 1]] - self.targets[scratch.rows[0]]
        # The most that rounding does: to sums of weights, and to the sum over the gaps.
        cdef double noise = 4 * (n + 4) * DBL_EPSILON
        cdef double margin = 0 if self.statistics.has_integer_weights else noise * weight * span
        for strip in range(n_strips):
            self.kernels.pinball(
                &self.points, scratch.rows, n, self.quantile, matrix + strip, n_strips, errors
            )
            for side in range(2):
                for lane in range(min(LANES, n_splits - strip * LANES)):
                    bound = errors[side][lane] * (1 - noise) - margin
                    out[side][strip * LANES + lane] += min(max(bound, 0), 2 * self.scale)
            clock.tick(20 * n)
        return 0

    cdef void bound_cuts(
        self, const uint64_t* rows, const Cuts* cuts, Scratch* scratch
    ) noexcept nogil:
        # Each side starts as the whole node and loses its rows one by one, which moves its
        # quantile only a little each time.
        cdef Py_ssize_t n = list_rows(rows, NULL, 0, self.statistics.n_rows, scratch.rows)
        cdef double span = self.targets[scratch.rows[n - 1]] - self.targets[scratch.rows[0]]
        cdef Py_ssize_t side, k, cut, n_gone
        cdef double weight, rounding
        cdef Leaf leaf
        leaf.targets, leaf.weights = self.points.coordinates, self.points.weights
        leaf.quantile, leaf.lower = self.quantile, <int32_t*>scratch.floats
        leaf.higher = leaf.lower + self.statistics.n_rows
        for side in range(2):
            link(&leaf, scratch.rows, n)
            weight, n_gone = leaf.below + leaf.above, 0
            for k in range(cuts.n_cuts):
                cut = k if side else cuts.n_cuts - 1 - k
                while n_gone < (cuts.n_left[cut] if side else n - cuts.n_left[cut]):
                    remove(&leaf, cuts.sorted_rows[n_gone if side else n - 1 - n_gone])
                    n_gone += 1
                settle(&leaf)
                rounding = 8 * DBL_EPSILON * leaf.n_steps * weight * (span + leaf.travel)
                cuts.bounds[side][cut] += min(max(leaf.error - rounding, 0), 2 * self.scale)


cdef void link(Leaf* leaf, const int32_t* rows, Py_ssize_t n) noexcept nogil:
    cdef double above = 0, excess = 0
    cdef Py_ssize_t k
    for k in range(1, n):
        leaf.lower[rows[k]], leaf.higher[rows[k - 1]] = rows[k - 1], rows[k]
        above += leaf.weights[rows[k]]
        excess += leaf.weights[rows[k]] * (leaf.targets[rows[k]] - leaf.targets[rows[0]])
    leaf.lower[rows[0]] = leaf.higher[rows[n - 1]] = -1
    leaf.pivot, leaf.below, leaf.above = rows[0], leaf.weights[rows[0]], above
    leaf.error, leaf.travel, leaf.n_steps = leaf.quantile * excess, 0, n


cdef inline void remove(Leaf* leaf, int32_t row) noexcept nogil:
    """It must not be the only row."""
    cdef int32_t lower = leaf.lower[row], higher = leaf.higher[row]
    if row == leaf.pivot:
        move(leaf, higher >= 0)
    cdef double excess = leaf.targets[row] - leaf.targets[leaf.pivot], weight = leaf.weights[row]
    cdef bint is_below = row < leaf.pivot
    leaf.error -= weight * (leaf.quantile - is_below) * excess
    leaf.below -= weight * is_below
    leaf.above -= weight * (not is_below)
    if lower >= 0:
        leaf.higher[lower] = higher
    if higher >= 0:
        leaf.lower[higher] = lower
    leaf.n_steps += 1


cdef inline void settle(Leaf* leaf) noexcept nogil:
    """Move the pivot to the quantile."""
    while leaf.higher[leaf.pivot] >= 0 and slope_above(leaf) < 0:
        move(leaf, True)
    while leaf.lower[leaf.pivot] >= 0 and slope_above(leaf) > leaf.weights[leaf.pivot]:
        move(leaf, False)


cdef inline double slope_above(const Leaf* leaf) noexcept nogil:
    """Of the error, just above the pivot. Just below, it is less by the pivot's weight."""
    return (1 - leaf.quantile) * leaf.below - leaf.quantile * leaf.above


cdef inline void move(Leaf* leaf, bint upwards) noexcept nogil:
    cdef int32_t old = leaf.pivot, new = leaf.higher[old] if upwards else leaf.lower[old]
    cdef double step = leaf.targets[new] - leaf.targets[old]
    cdef double passed = leaf.weights[new] if upwards else -leaf.weights[old]
    leaf.error += step * (slope_above(leaf) + min(passed, 0))
    leaf.below += passed
    leaf.above -= passed
    leaf.pivot, leaf.travel, leaf.n_steps = new, leaf.travel + abs(step), leaf.n_steps + 1


def fit_quantile(targets, weights, double quantile):
    """The weighted quantile and its loss. Of a range of best values, it is the middle."""
    order = np.argsort(targets, kind="stable")
    targets, weights = targets[order], weights[order]
    # For each gap between neighbours, what it costs to predict above it and below it.
    on_low = (1 - quantile) * weights.cumsum()[:len(weights) - 1]
    on_high = quantile * weights[::-1].cumsum()[::-1][1:]
    low = targets[np.count_nonzero(on_low < on_high * (1 - 1e-12))]
    high = targets[np.count_nonzero(on_low <= on_high * (1 + 1e-12))]
    error = np.minimum(on_low, on_high) @ np.diff(targets)
    return float(low + (high - low) / 2), float(error)

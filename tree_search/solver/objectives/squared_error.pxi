"""The weighted squared distance of points to their leaf's mean."""

cimport cython
from libc.math cimport sqrt

from skgrove.tree_search.solver.kernels.dispatch cimport SQUARED
from skgrove.tree_search.solver.objectives.loss cimport Loss
from skgrove.tree_search.solver.objectives.statistics cimport Moments, TablePlan

import numpy as np

from skgrove.tree_search.solver.objectives.clustering_bounds import least_squared_error
from skgrove.tree_search.solver.objectives.exact_sums import center, narrow_gaps


@cython.final
cdef class SquaredError(Loss):
    cdef Moments moments

    def __init__(self, Moments moments):
        by_row = np.asarray(moments.moments)[:, :moments.n_rows]
        weights = np.asarray(moments.row_weights)[:moments.n_rows]
        ranges = [np.ptp(values / weights) for values in by_row[:moments.n_values]]
        slope = np.square(ranges).sum() * (1 + 1e-9)
        super().__init__(moments, from_sums=True, is_superadditive=True, slope=slope)
        self.moments, self.row_bases = moments, moments.moments[moments.n_values]
        self.unit = moments.weight_unit * moments.length * moments.length
        self.set_scale(by_row[moments.n_values].sum())

    def measure(self, rows):
        weights = self.moments.given_weights[rows]
        _, deviations = center(self.moments.points[rows], weights)
        return float(np.einsum("ij,ij,i->", deviations, deviations, weights))

    def least_error(self, int n_leaves):
        weights = self.moments.given_weights
        return sum([least_squared_error(axis, weights, n_leaves) for axis in self.moments.points.T])

    def rescaled(self, double largest):
        # No tree that matters has a leaf across a gap of this width, so wider gaps can be
        # narrowed. That keeps the depth-two solver, if it makes the grid fine enough.
        weights = self.moments.given_weights
        gap = 3 * sqrt(largest) / sqrt(weights.min())
        narrowed = SquaredError(Moments(narrow_gaps(self.moments.points, gap), weights))
        if narrowed.unit > 0 and narrowed.resolves(largest / narrowed.unit):
            return narrowed
        return Scatter(self.moments, True, largest)

    cdef double error(self, const double* sums) noexcept nogil:
        return self.on_grid(Moments.variation(self.moments, sums))

    cdef void tune_table(
        self, const double* sums, bint has_minimum, TablePlan* plan
    ) noexcept nogil:
        cdef int n_values = self.moments.n_values
        # The squares add up to the same under any split.
        plan.channel[n_values + 1] = plan.channel[n_values + 2] = -1
        plan.layout.formula, plan.base_share = SQUARED, 1
        plan.layout.n_channels = n_values + 1
        plan.layout.first_value, plan.layout.n_values = 1, n_values
        plan.layout.largest_value = sqrt(sums[0] * (sums[n_values + 1] + sums[n_values + 2]))

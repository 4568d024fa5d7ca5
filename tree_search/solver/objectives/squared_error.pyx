"""The weighted squared distance of points to their leaf's mean."""

cimport cython
from libc.math cimport rint, sqrt

from skgrove.tree_search.solver.kernels.dispatch cimport FLOAT64, SQUARED
from skgrove.tree_search.solver.objectives.objective cimport Additive, Heuristic, Part, Plan

import numpy as np

from skgrove.tree_search.solver.objectives.exact_sums import (
    grid_step,
    moments_on_grid,
    narrow_gaps,
    normalized,
    weights_on_grid,
)
from skgrove.tree_search.solver.objectives.row_errors import Scatter

# In quanta: what rounding can leave of an error of zero, and can add to a tree's.
cdef double NOISE = 8, SLACK = 256


@cython.final
cdef class SquaredError(Additive):
    """The sums are those of ``moments_on_grid``, then the row count."""

    cdef object points
    cdef object given_weights
    cdef const double[:, ::1] moments
    cdef int n_axes
    cdef readonly double length  # the user's distance for a distance of 1

    def __init__(self, points, weights):
        self.points, self.given_weights = points, weights
        self.n_rows, self.n_axes = points.shape
        gridded = weights_on_grid(weights)
        scaled, self.length = normalized(points)
        moments = moments_on_grid(scaled, gridded)
        self.moments = np.pad(moments, [(0, 0), (0, 1)])
        self.row_weights, self.row_bases = self.moments[0], self.moments[self.n_axes + 1]
        self.weight_unit = gridded.unit
        self.unit = gridded.unit * self.length * self.length
        self.scale = moments[self.n_axes + 1].sum()
        self.quantum = grid_step(self.scale)
        self.slack = SLACK * self.quantum
        ranges = np.ptp(moments[1:self.n_axes + 1] / moments[0], axis=1)
        self.slope = np.square(ranges).sum() * (1 + 1e-9)
        self.weight_rounding = gridded.rounding * self.slope

        self.cuts_for_bits = 8
        self.order = np.arange(self.n_rows)
        self.n_strata = 1
        self.stratum_starts = np.array([0, self.n_rows], dtype=np.intp)
        self.n_weights, self.n_sums = 1, self.n_axes + 4
        self._allocate_parts(self.n_sums)
        for k in range(self.n_sums - 1):
            self.parts[k] = Part(0, k, 1, &self.moments[k, 0])
        if moments[0].min() == moments[0].max():
            self.parts[0] = Part(0, 0, self.row_weights[0], NULL)
        self.parts[self.n_sums - 1] = Part(0, self.n_sums - 1, 1, NULL)

    def finer(self, double cost, n_nodes):
        # The true cost may be above the rounded one.
        largest = 2 * (cost + self.weight_rounding) + n_nodes * self.slack
        # No tree that matters has a leaf across a gap of this width, so wider gaps can be
        # narrowed. That keeps the depth-two solver, if it makes the grid much finer.
        lightest = self.given_weights.min() / self.weight_unit
        gap = 2 * self.length * sqrt(largest / lightest)
        if gap > 0:
            narrowed = SquaredError(narrow_gaps(self.points, gap), self.given_weights)
            if narrowed.scale * (narrowed.length / self.length) ** 2 < self.scale / 16:
                return narrowed
        return Scatter(self, self.points, self.given_weights, True, largest)

    def unavoidable_errors(self, groups):
        moments = np.asarray(self.moments)[:, :self.n_rows]
        weights, errors = moments[0], np.zeros(self.n_rows)
        totals = np.bincount(groups, weights)
        for sums in moments[1:self.n_axes + 1]:
            means = np.bincount(groups, sums) / totals
            errors += weights * (sums / weights - means[groups]) ** 2
        return np.floor(errors / self.quantum) * self.quantum

    cdef inline double _explained(self, const double* sums) noexcept nogil:
        cdef double total = 0
        cdef int k
        for k in range(1, self.n_axes + 1):
            total += sums[k] * sums[k]
        return total / sums[0]

    cdef double error(self, const double* sums) noexcept nogil:
        cdef double quanta = rint(
            (sums[self.n_axes + 1] - self._explained(sums) + sums[self.n_axes + 2])
            / self.quantum
        )
        return quanta * self.quantum if quanta > NOISE else 0

    cdef double score(
        self, const double* left, const double* right, Heuristic heuristic
    ) noexcept nogil:
        cdef double cross, removed = 0, explained = 0, weight = left[0] + right[0]
        cdef int k, high = self.n_axes + 1, low = self.n_axes + 2
        for k in range(1, self.n_axes + 1):
            cross = left[k] * right[0] - right[k] * left[0]
            removed += cross * cross
            explained += (left[k] + right[k]) * (left[k] + right[k])
        removed /= left[0] * right[0] * weight
        cdef double error = (
            (left[high] + right[high]) - explained / weight + (left[low] + right[low])
        )
        return 1 - removed / error if removed < error else 0

    cdef double purity(self, double node, double root, double unit) noexcept nogil:
        return 1 - node / root if root > 0 else 1

    cdef void plan_table(self, const double* sums, int min_sup, Plan* plan) noexcept nogil:
        cdef int k
        for k in range(self.n_sums):
            plan.channel[k] = k if k <= self.n_axes else -1
            plan.sign[k] = 1
        if min_sup > 1:
            plan.channel[self.n_sums - 1] = self.n_axes + 1
        plan.layout.type = FLOAT64
        plan.layout.formula = SQUARED
        plan.layout.n_channels = self.n_axes + 1 + (min_sup > 1)
        plan.layout.counts_rows = min_sup > 1
        plan.layout.min_sup = min_sup

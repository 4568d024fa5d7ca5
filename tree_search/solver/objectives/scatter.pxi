"""The weighted distances, or their squares, of points to their leaf's centroid."""

cimport cython
from libc.stdint cimport int32_t, uint32_t, uint64_t

from skgrove.tree_search.solver.kernels.dispatch cimport (
    LANES,
    POINT_BLOCK,
    TILE,
    Cloud,
    Points,
    n_groups,
)
from skgrove.tree_search.solver.objectives.loss cimport RowLoss
from skgrove.tree_search.solver.objectives.statistics cimport Moments, Scratch
from skgrove.tree_search.solver.runtime.clock cimport Clock
from skgrove.tree_search.solver.runtime.row_sets cimport list_rows

import numpy as np

from skgrove.tree_search.solver.objectives.clustering_bounds import least_pinball_loss
from skgrove.tree_search.solver.objectives.exact_sums import normalized


@cython.final
cdef class Scatter(RowLoss):
    """``largest`` is the greatest error that matters; by default, the root's.

    A further row never lowers the distances: if it moves the centroid by d, the others, of
    weight w, come nearer by w * d at most, and its own weighted distance is just w * d. By the
    same token it adds at most twice that.
    """

    cdef const double[:, ::1] coordinates
    cdef const double[::1] weights
    cdef Points points
    cdef bint squared

    def __init__(self, Moments moments, bint squared, largest=None):
        scaled, length = normalized(moments.points)
        slope = 2 * np.linalg.norm(np.ptp(scaled, axis=0)) * (1 + 1e-6)
        if squared or moments.weight_rounding:
            slope = np.inf
        super().__init__(moments, is_monotone=True, slope=slope)
        self.squared = squared
        self.n_numbers = n_groups(moments.n_values, POINT_BLOCK) * POINT_BLOCK
        if moments.n_values <= TILE:
            self.n_numbers = TILE
        self.n_floats = (moments.n_rows + TILE + LANES) * self.n_numbers + 2 * moments.n_rows
        self.work_per_row = self.n_numbers
        padded = np.zeros((moments.n_rows, self.n_numbers))
        padded[:, :moments.n_values] = scaled
        self.coordinates = padded
        self.weights = np.maximum(
            moments.given_weights / moments.weight_unit, np.finfo(float).tiny
        )
        self.points = Points(&self.coordinates[0, 0], &self.weights[0], self.n_numbers)
        self.unit = moments.weight_unit * length * (length if squared else 1)
        self.set_scale(self._scatter(moments.order) if largest is None else largest / self.unit)

    def measure(self, rows):
        return self._scatter(rows) * self.unit

    def least_error(self, int n_leaves):
        if self.squared:
            return 0.0
        # A distance is no less than its part along the widest axis.
        points, weights = self.statistics.points, self.statistics.given_weights
        widest = points[:, np.ptp(points, axis=0).argmax()]
        return 2 * least_pinball_loss(widest, weights, 0.5, n_leaves)

    def rescaled(self, double largest):
        return Scatter(self.statistics, self.squared, largest)

    cdef double _scatter(self, rows) except -1:
        cdef int32_t[::1] listed = rows.astype(np.int32)
        cdef double[::1] centroid = np.empty(self.n_numbers)
        return self.kernels.scatter(&self.points, &listed[0], len(rows), self.squared, &centroid[0])

    cdef double leaf_error(
        self, const uint64_t* rows, const double* sums, Scratch* scratch
    ) except -1 nogil:
        cdef Py_ssize_t n = list_rows(rows, NULL, 0, self.statistics.n_rows, scratch.rows)
        return self.round_up(
            self.kernels.scatter(&self.points, scratch.rows, n, self.squared, scratch.numbers)
        )

    cdef int bound_leaves(
        self,
        const uint64_t* rows,
        const uint32_t* matrix,
        Py_ssize_t n_splits,
        double** out,
        Scratch* scratch,
        Clock clock,
    ) except -1 nogil:
        if self.squared:
            return 0
        cdef Py_ssize_t strip, lane, side, n_strips = n_groups(n_splits, LANES)
        cdef double bounds[2][32]
        cdef Cloud cloud
        cloud.rows = scratch.rows
        cloud.n_rows = list_rows(rows, NULL, 0, self.statistics.n_rows, scratch.rows)
        cloud.sums = scratch.floats
        cloud.offsets = cloud.sums + LANES * self.points.width
        cloud.squares = cloud.offsets + (cloud.n_rows + TILE) * self.points.width
        cloud.shares = cloud.squares + cloud.n_rows
        self.kernels.center(&self.points, scratch.numbers, &cloud)
        for strip in range(n_strips):
            self.kernels.bound_scatter(&cloud, matrix + strip, n_strips, bounds)
            for side in range(2):
                for lane in range(min(LANES, n_splits - strip * LANES)):
                    out[side][strip * LANES + lane] += min(bounds[side][lane], 2 * self.scale)
            clock.tick(2 * cloud.n_rows * self.points.width)
        return 0

"""Objectives that need a leaf's rows. They obey no bound but that errors are positive."""

cimport cython
from libc.math cimport ceil
from libc.stdint cimport int32_t, uint32_t, uint64_t

from skgrove.tree_search.solver.runtime.clock cimport Clock
from skgrove.tree_search.solver.kernels.dispatch cimport (
    LANES, POINT_BLOCK, TILE, Cloud, Points, n_groups
)
from skgrove.tree_search.solver.objectives.objective cimport Additive, Objective, Scratch
from skgrove.tree_search.solver.runtime.row_sets cimport list_rows

import numpy as np

from skgrove.tree_search.solver.objectives.exact_sums import grid_step, normalized


cdef class RowError(Objective):
    def __cinit__(self):
        self.cuts_for_bits = 256

    def resolves(self, double cost):
        return cost == 0 or Objective.resolves(self, cost)

    cdef void _set_scale(self, double scale) noexcept:
        self.scale = scale
        self.quantum = grid_step(scale)
        self.slack = 256 * self.quantum

    cdef inline double _on_grid(self, double error) noexcept nogil:
        # Upwards, so that only an error of zero costs nothing.
        return ceil(min(error, 2 * self.scale) / self.quantum) * self.quantum


@cython.final
cdef class Scatter(RowError):
    """The weighted distances, or their squares, of points to their leaf's centroid.

    ``largest`` is the greatest cost that matters; by default, the root's.
    """

    cdef tuple arguments
    cdef const double[:, ::1] coordinates
    cdef const double[::1] weights
    cdef Points points
    cdef bint squared

    def __init__(self, Additive guide, points, weights, bint squared, largest=None):
        self.arguments = guide, points, weights, squared
        self.guide, self.squared, self.ignores_sums = guide, squared, True
        n_rows, n_axes = points.shape
        self.n_numbers = n_groups(n_axes, POINT_BLOCK) * POINT_BLOCK
        self.n_floats = (n_rows + TILE + LANES) * self.n_numbers + 2 * n_rows
        padded = np.zeros((n_rows, self.n_numbers))
        padded[:, :n_axes], length = normalized(points)
        self.coordinates = padded
        self.weights = np.maximum(weights / guide.weight_unit, np.finfo(float).tiny)
        self.points = Points(&self.coordinates[0, 0], &self.weights[0], self.n_numbers)
        self.unit = guide.weight_unit * length * (length if squared else 1)

        cdef int32_t[::1] rows = np.arange(n_rows, dtype=np.int32)
        cdef double[::1] centroid = np.empty(self.n_numbers)
        if largest is None:
            self._set_scale(
                self.kernels.scatter(&self.points, &rows[0], n_rows, squared, &centroid[0])
            )
        else:
            self._set_scale(largest)

    def finer(self, double cost, n_nodes):
        return Scatter(*self.arguments, cost)

    cdef double leaf_error(
        self, const uint64_t* rows, const double* sums, Scratch* scratch
    ) except -1 nogil:
        cdef Py_ssize_t n = list_rows(rows, NULL, 0, self.guide.n_rows, scratch.rows)
        return self._on_grid(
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
        cloud.n_rows = list_rows(rows, NULL, 0, self.guide.n_rows, scratch.rows)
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


@cython.final
cdef class UserError(RowError):
    """``function`` of a leaf's class weights, or of its sorted row numbers.

    The function must check that its result is finite and not negative.
    """

    cdef object function
    cdef bint takes_counts

    def __init__(self, function, Additive guide, bint takes_counts, largest=None):
        self.function, self.guide, self.takes_counts = function, guide, takes_counts
        self.needs_gil = True
        cdef double[::1] sums = np.empty(guide.n_sums)
        cdef int32_t[::1] listed = np.empty(guide.n_rows, dtype=np.int32)
        cdef uint64_t[::1] rows = ~np.zeros(n_groups(guide.n_rows, 64), dtype=np.uint64)
        cdef Scratch scratch = Scratch(&listed[0], NULL, NULL)
        if largest is None:
            guide.sum_rows(&rows[0], &sums[0], &scratch)
            largest = self._ask(&rows[0], &sums[0], &scratch)
        self.unit = 2.0 ** (np.frexp(largest)[1] - 1)
        self._set_scale(largest / self.unit)

    def finer(self, double cost, n_nodes):
        return UserError(self.function, self.guide, self.takes_counts, cost * self.unit)

    cdef double _ask(
        self, const uint64_t* rows, const double* sums, Scratch* scratch
    ) except -1 with gil:
        cdef Py_ssize_t k, n
        if self.takes_counts:
            counts = [sums[k] * self.guide.unit for k in range(self.guide.n_weights)]
            return self.function(np.array(counts))
        n = list_rows(rows, NULL, 0, self.guide.n_rows, scratch.rows)
        listed = np.asarray(<int32_t[:n]>scratch.rows)
        return self.function(np.sort(self.guide.order[listed]))

    cdef double leaf_error(
        self, const uint64_t* rows, const double* sums, Scratch* scratch
    ) except -1 nogil:
        cdef double error = self._ask(rows, sums, scratch)
        return self._on_grid(max(error / self.unit, self.quantum)) if error else 0

"""The sums that losses and rankings read; statistics.pxd has the interface."""

from libc.stdint cimport INT16_MAX, int16_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from skgrove.tree_search.solver.kernels.dispatch cimport (
    FLOAT64,
    INT16,
    INT32,
    LANES,
    cell_size,
    chosen_kernels,
)
from skgrove.tree_search.solver.runtime.row_sets cimport range_mask

import numpy as np

from skgrove.tree_search.solver.objectives.exact_sums import (
    moments_on_grid,
    normalized,
    weights_on_grid,
)

# Beyond this many strata to a class, their padding costs more than counting saves.
cdef int STRATA_PER_CLASS = 4
cdef double MAX_TABULATED_WEIGHT = 1 << 17


cdef class Statistics:
    """``weights`` are the result of ``weights_on_grid``."""

    def __init__(self, weights):
        values, self.weight_unit, self.has_integer_weights, self.weight_rounding = weights
        self.kernels = chosen_kernels()
        self.n_rows, self.total_weight = len(values), values.sum()
        self.common_weight = values[0] if values.min() == values.max() else 0
        self.x_log_x_table = np.empty(0)

    def __dealloc__(self):
        free(self.parts)

    @property
    def order(self):
        """The caller's number of each row."""
        if self.wide_order is None:
            own = self.reordering
            self.wide_order = np.arange(self.n_rows) if own is None else own.astype(np.intp)
        return self.wide_order

    def _keep_row_weights(self, weights, order):
        """Equal weights are counted, so they need no order, and no zero to pad words."""
        if self.common_weight:
            self.row_weights = np.ascontiguousarray(weights)
        else:
            self.row_weights = np.append(weights if order is None else weights[order], 0)

    cdef int _allocate_parts(self, int n_parts) except -1:
        self.parts = <Part*>calloc(n_parts, sizeof(Part))
        if self.parts == NULL:
            raise MemoryError()
        self.n_parts = n_parts
        return 0

    cdef void sum_rows(
        self, const uint64_t* rows, double* sums, Scratch* scratch
    ) noexcept nogil:
        cdef Py_ssize_t start, end, stop, k, n, stratum
        cdef Py_ssize_t n_parts = self.n_parts // self.n_strata
        cdef const Part* part
        for k in range(self.n_sums):
            sums[k] = 0
        for stratum in range(self.n_strata):
            start, end = self.stratum_starts[stratum], self.stratum_starts[stratum + 1]
            while start < end:
                # Rows are listed a stretch at a time, so that the list stays in the first cache.
                stop = min(start + STRETCH_ROWS, end) if self.has_values else end
                if self.has_values:
                    n = self.kernels.list_rows(rows, NULL, start, stop, scratch.rows)
                else:
                    n = count_rows(self.kernels, rows, start, stop)
                for k in range(n_parts if n else 0):
                    part = self.parts + k * self.n_strata + stratum
                    sums[part.sum] += part.weight * (
                        sum_values(part.values, scratch.rows, n) if part.values else n
                    )
                start = stop

    cdef double variation(self, const double* sums) noexcept nogil:
        return self.weight(sums)

    cdef double purity(self, const double* sums, double node, double root) noexcept nogil:
        return 1 - node / root if root > 0 else 1

    cdef CellType cell_type(self, const double* sums) noexcept nogil:
        return FLOAT64

    cdef void write_totals(
        self, const TablePlan* plan, const double* sums, void* out
    ) noexcept nogil:
        cdef int k, lane, first
        cdef double value
        memset(out, 0, plan.layout.n_channels * LANES * cell_size(plan.layout.type))
        for k in range(self.n_sums):
            if plan.channel[k] < 0:
                continue
            first, value = plan.channel[k] * LANES, plan.sign[k] * sums[k]
            if plan.layout.type == INT16:
                for lane in range(LANES):
                    (<int16_t*>out + first)[lane] += <int16_t>value
            elif plan.layout.type == INT32:
                for lane in range(LANES):
                    (<int32_t*>out + first)[lane] += <int32_t>value
            else:
                for lane in range(LANES):
                    (<double*>out + first)[lane] += value


cdef class ClassWeights(Statistics):
    def __init__(self, labels, int n_classes, weights):
        gridded = weights_on_grid(weights)
        super().__init__(gridded)
        self.labels, self.given_weights, self.is_one_hot = labels, weights, True
        self.n_weights, self.n_sums = n_classes, n_classes + 1
        self._stratify(gridded.values)
        if self.has_integer_weights and self.total_weight <= MAX_TABULATED_WEIGHT:
            self.x_log_x_table = tabulate_x_log_x(<Py_ssize_t>self.total_weight + 1)

    def measure(self, rows):
        """The weight of each class in the caller's rows, with nothing rounded to a grid."""
        return np.bincount(self.labels[rows], self.given_weights[rows], self.n_weights)

    def weight_left_out(self, int n_leaves):
        """That of the classes which so many leaves cannot predict. No loss of classes is less."""
        return float(np.sort(self.measure(slice(None)))[::-1][n_leaves:].sum())

    def _stratify(self, weights):
        """Strata of one class and weight if there are few, else of one class."""
        cdef Py_ssize_t row, stratum
        keys = self.labels
        self.is_counted = True
        if not self.common_weight:
            distinct, ranks = np.unique(weights, return_inverse=True)
            pairs = np.unique(keys * len(distinct) + ranks, return_inverse=True)[1]
            self.is_counted = pairs.max() < STRATA_PER_CLASS * self.n_weights
            keys = pairs if self.is_counted else keys
        # Narrow integers are sorted by radix.
        narrow = keys.astype(np.min_scalar_type(keys.max()))
        self.reordering = np.argsort(narrow, kind="stable").astype(np.int32)
        sizes = np.bincount(keys)
        self.stratum_starts = np.append(0, sizes[sizes > 0].cumsum()).astype(np.intp)
        self.n_strata = len(self.stratum_starts) - 1
        self._keep_row_weights(weights, self.reordering)

        self.has_values = not self.is_counted
        self._allocate_parts(2 * self.n_strata)
        for stratum in range(self.n_strata):
            row = self.stratum_starts[stratum]
            label = self.labels[self.reordering[row]]
            if self.is_counted:
                self.parts[stratum] = Part(stratum, label, self.row_weights[row], NULL)
            else:
                self.parts[stratum] = Part(stratum, label, 1, &self.row_weights[0])
            self.parts[self.n_strata + stratum] = Part(stratum, self.n_weights, 1, NULL)

    cdef double purity(self, const double* sums, double node, double root) noexcept nogil:
        cdef double most = 0
        cdef int k
        for k in range(self.n_weights):
            most = max(most, sums[k])
        return 1 - (self.weight(sums) - most) / self.weight(sums)

    cdef CellType cell_type(self, const double* sums) noexcept nogil:
        if not (self.has_integer_weights and self.is_counted):
            return FLOAT64
        return INT16 if self.weight(sums) <= INT16_MAX else INT32

    cdef void plan_classes(self, const double* sums, TablePlan* plan) noexcept nogil:
        cdef int k, n_present = 0
        for k in range(self.n_weights):
            plan.channel[k] = n_present if sums[k] > 0 else -1
            n_present += sums[k] > 0
        plan.layout.n_channels = plan.layout.n_weights = plan.layout.n_values = n_present
        plan.layout.first_value = 0


cdef class Moments(Statistics):
    """``order`` is that in which the solver holds the rows; by default, the caller's."""

    def __init__(self, points, weights, order=None):
        gridded = weights_on_grid(weights)
        super().__init__(gridded)
        self.points, self.given_weights = points, weights
        scaled, self.length = normalized(points)
        self.n_weights, self.n_values = 1, points.shape[1]
        self.n_sums = self.n_values + 4
        if order is not None:
            order = order.astype(np.int32)
            scaled, gridded = scaled[order], gridded._replace(values=gridded.values[order])
        self.moments, self.reordering = moments_on_grid(scaled, gridded), order
        self._keep_row_weights(gridded.values, None)
        self.n_strata = 1
        self.stratum_starts = np.array([0, self.n_rows], dtype=np.intp)
        self.has_values = True
        self._allocate_parts(self.n_sums)
        self.parts[0] = Part(0, 0, 1, &self.row_weights[0])
        for k in range(1, self.n_sums - 1):
            self.parts[k] = Part(0, k, 1, &self.moments[k - 1, 0])
        if self.common_weight:
            self.parts[0] = Part(0, 0, self.common_weight, NULL)
        self.parts[self.n_sums - 1] = Part(0, self.n_sums - 1, 1, NULL)

    cdef double variation(self, const double* sums) noexcept nogil:
        cdef double explained = 0
        cdef int k
        for k in range(1, self.n_values + 1):
            explained += sums[k] * sums[k]
        return sums[self.n_values + 1] - explained / sums[0] + sums[self.n_values + 2]


cdef object tabulate_x_log_x(Py_ssize_t size):
    table = np.zeros(size)
    cdef double[::1] cells = table
    cdef Py_ssize_t x
    for x in range(1, size):
        cells[x] = x * log(x)
    return table


cdef inline double sum_values(
    const double* values, const int32_t* rows, Py_ssize_t n
) noexcept nogil:
    # Four sums, so that the additions overlap.
    cdef double a = 0, b = 0, c = 0, d = 0
    cdef Py_ssize_t k
    for k in range(0, n - 3, 4):
        a += values[rows[k]]
        b += values[rows[k + 1]]
        c += values[rows[k + 2]]
        d += values[rows[k + 3]]
    for k in range(n - n % 4, n):
        a += values[rows[k]]
    return a + b + c + d


cdef inline Py_ssize_t count_rows(
    const Kernels* kernels, const uint64_t* rows, Py_ssize_t start, Py_ssize_t end
) noexcept nogil:
    cdef Py_ssize_t first = start >> 6, last = (end - 1) >> 6
    cdef uint64_t edges[2]
    edges[0] = rows[first] & range_mask(first, start, end)
    edges[1] = rows[last] & range_mask(last, start, end) if last > first else 0
    return kernels.count_bits(edges, NULL, 2) + kernels.count_bits(
        rows + first + 1, NULL, last - first - 1
    )


include "channels.pxi"
include "rankings.pxi"

"""The weight of the misclassified rows."""

cimport cython
from libc.math cimport log2
from libc.stdint cimport INT16_MAX

from skgrove.tree_search.solver.kernels.dispatch cimport CLASSES, FLOAT64, INT16, INT32, SIGNED
from skgrove.tree_search.solver.objectives.objective cimport GINI, Additive, Heuristic, Part, Plan

import numpy as np

from skgrove.tree_search.solver.objectives.exact_sums import grid_step, weights_on_grid

# Beyond this many strata to a class, their padding costs more than counting saves.
cdef int STRATA_PER_CLASS = 4
cdef double MAX_TABULATED_WEIGHT = 1 << 17


@cython.final
cdef class Misclassification(Additive):
    """The sums are the weight of each class, then the row count."""

    cdef object labels
    cdef object given_weights
    cdef bint has_integer_weights
    cdef bint is_counted
    cdef const double[::1] x_log_x

    def __init__(self, labels, int n_classes, weights):
        self.labels, self.given_weights = labels, weights
        values, self.unit, self.has_integer_weights, self.weight_rounding = (
            weights_on_grid(weights)
        )
        self.weight_unit = self.unit
        self.n_rows = len(labels)
        self.n_weights, self.n_sums = n_classes, n_classes + 1
        self.scale = values.sum()
        self.quantum = grid_step(self.scale)
        self.slope = 1
        self._stratify(values)
        self.cuts_for_bits = 48 if self.is_counted else 8
        tabulated = self.has_integer_weights and self.scale <= MAX_TABULATED_WEIGHT
        table = np.empty(int(self.scale) + 1 if tabulated else 0)
        cdef double[::1] cells = table
        cdef Py_ssize_t x
        for x in range(len(cells)):
            cells[x] = x_log_x(x)
        self.x_log_x = table

    def _stratify(self, weights):
        """Strata of one class and weight if there are few, else of one class."""
        cdef Py_ssize_t row, stratum
        keys = self.labels
        self.is_counted = True
        if weights.min() < weights.max():
            distinct, ranks = np.unique(weights, return_inverse=True)
            pairs = np.unique(keys * len(distinct) + ranks, return_inverse=True)[1]
            self.is_counted = pairs.max() < STRATA_PER_CLASS * self.n_weights
            keys = pairs if self.is_counted else keys
        # Narrow integers are sorted by radix.
        narrow = keys.astype(np.min_scalar_type(keys.max()))
        self.order = np.argsort(narrow, kind="stable")
        sizes = np.bincount(keys)
        self.stratum_starts = np.append(0, sizes[sizes > 0].cumsum()).astype(np.intp)
        self.n_strata = len(self.stratum_starts) - 1
        self.row_weights = np.append(weights[self.order], 0)
        self.row_bases = self.row_weights

        self._allocate_parts(2 * self.n_strata)
        for stratum in range(self.n_strata):
            row = self.stratum_starts[stratum]
            label = self.labels[self.order[row]]
            if self.is_counted:
                self.parts[stratum] = Part(stratum, label, self.row_weights[row], NULL)
            else:
                self.parts[stratum] = Part(stratum, label, 1, &self.row_weights[0])
            self.parts[self.n_strata + stratum] = Part(stratum, self.n_weights, 1, NULL)

    def resolves(self, double cost):
        return (
            self.has_integer_weights
            or Additive.resolves(self, cost)
            or not 0 < cost < np.max(self.row_weights) / 4 - self.weight_rounding
        )

    def finer(self, double cost, n_nodes):
        # No tree that matters misclassifies a row that outweighs the cost.
        capped = np.minimum(self.given_weights, 2 * (cost + self.weight_rounding) * self.unit)
        return Misclassification(self.labels, self.n_weights, capped)

    def unavoidable_errors(self, groups):
        weights = np.asarray(self.row_weights)[:self.n_rows]
        pairs, pair_of_row = np.unique(
            groups * self.n_weights + self.labels[self.order], return_inverse=True
        )
        group_of_pair = pairs // self.n_weights
        by_weight = np.lexsort((-np.bincount(pair_of_row, weights), group_of_pair))
        heaviest = by_weight[np.unique(group_of_pair, return_index=True)[1]]
        return np.where(heaviest[groups] == pair_of_row, 0.0, weights)

    cdef double error(self, const double* sums) noexcept nogil:
        cdef double total = 0, most = 0
        cdef int k
        for k in range(self.n_weights):
            total += sums[k]
            most = max(most, sums[k])
        return total - most

    cdef double score(
        self, const double* left, const double* right, Heuristic heuristic
    ) noexcept nogil:
        cdef double on_left = self.weight(left), on_right = self.weight(right)
        return (
            self._impurity(left, on_left, heuristic)
            + self._impurity(right, on_right, heuristic)
        ) / (on_left + on_right)

    cdef inline double _impurity(
        self, const double* sums, double weight, Heuristic heuristic
    ) noexcept nogil:
        """Gini impurity or entropy in bits, times the weight."""
        cdef double total = 0
        cdef int k
        if heuristic == GINI:
            for k in range(self.n_weights):
                total += sums[k] * sums[k]
            return weight - total / weight
        if self.x_log_x.shape[0]:
            for k in range(self.n_weights):
                total += self.x_log_x[<Py_ssize_t>sums[k]]
            return self.x_log_x[<Py_ssize_t>weight] - total
        for k in range(self.n_weights):
            total += x_log_x(sums[k])
        return x_log_x(weight) - total

    cdef double purity(self, double node, double root, double unit) noexcept nogil:
        return 1 - node * (unit / self.unit)

    cdef void plan_table(self, const double* sums, int min_sup, Plan* plan) noexcept nogil:
        cdef int k, n_present = 0
        for k in range(self.n_weights):
            plan.channel[k] = n_present if sums[k] > 0 else -1
            plan.sign[k] = 1
            n_present += sums[k] > 0
        plan.channel[self.n_weights] = n_present if min_sup > 1 else -1
        plan.sign[self.n_weights] = 1
        plan.layout.formula = CLASSES
        plan.layout.n_channels = n_present + (min_sup > 1)
        plan.layout.counts_rows = min_sup > 1
        plan.layout.min_sup = min_sup
        if not (self.has_integer_weights and self.is_counted):
            plan.layout.type = FLOAT64
        else:
            plan.layout.type = INT16 if self.weight(sums) <= INT16_MAX else INT32
        if n_present == 2 and min_sup == 1:
            plan.layout.formula = SIGNED
            plan.layout.n_channels = 1
            for k in range(self.n_weights):
                if plan.channel[k] == 1:
                    plan.channel[k], plan.sign[k] = 0, -1


cdef inline double x_log_x(double x) noexcept nogil:
    return x * log2(x) if x > 0 else 0

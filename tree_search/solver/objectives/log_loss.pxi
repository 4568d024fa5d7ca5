"""Minus the logarithm of the share that each row's class has in its leaf."""

cimport cython
from libc.math cimport log

from skgrove.tree_search.solver.kernels.dispatch cimport LOG_RATIO
from skgrove.tree_search.solver.objectives.loss cimport Loss
from skgrove.tree_search.solver.objectives.statistics cimport ClassWeights, TablePlan

import numpy as np
from scipy.special import xlog1py


@cython.final
cdef class LogLoss(Loss):
    cdef ClassWeights classes

    def __init__(self, ClassWeights classes):
        # The worst that a row can do is to be the only one of its class among all others.
        slope = 1 + log(classes.total_weight / np.min(classes.row_weights[:classes.n_rows]))
        super().__init__(classes, from_sums=True, is_superadditive=True, slope=slope)
        self.classes = classes
        # The terms of `leaf_score` are this large, and it is they that are rounded.
        self.set_scale(classes.total_weight * log(classes.total_weight + classes.n_weights + 2))

    def measure(self, rows):
        return float(log_loss(self.classes.measure(rows)))

    def least_error(self, int n_leaves):
        return self.classes.weight_left_out(n_leaves)

    def resolves(self, double cost):
        return (cost == 0 and self.classes.has_integer_weights) or Loss.resolves(self, cost)

    cdef double leaf_score(self, const double* sums) noexcept nogil:
        cdef double total = 0
        cdef int k
        for k in range(self.classes.n_weights):
            total += self.classes.weight_log_weight(sums[k])
        return total - self.classes.weight_log_weight(self.classes.weight(sums))

    cdef double error(self, const double* sums) noexcept nogil:
        return self.on_grid(-self.leaf_score(sums))

    cdef void tune_table(
        self, const double* sums, bint has_minimum, TablePlan* plan
    ) noexcept nogil:
        self.classes.plan_classes(sums, plan)
        plan.layout.formula = LOG_RATIO


def log_loss(weights):
    """The error of leaves whose class weights are along the last axis."""
    # From the weight of the other classes, which a subtraction could lose.
    before = np.cumsum(np.insert(weights, 0, 0, axis=-1), axis=-1)
    after = np.flip(np.cumsum(np.insert(np.flip(weights, -1), 0, 0, axis=-1), axis=-1), -1)
    others = np.delete(before, -1, axis=-1) + after[..., 1:]
    return xlog1py(weights, others / np.where(weights > 0, weights, 1)).sum(axis=-1)

"""A leaf's weight times its Gini impurity: the squared error of its one-hot classes."""

cimport cython

from skgrove.tree_search.solver.kernels.dispatch cimport SQUARED
from skgrove.tree_search.solver.objectives.loss cimport Loss
from skgrove.tree_search.solver.objectives.statistics cimport ClassWeights, TablePlan

import numpy as np


@cython.final
cdef class Gini(Loss):
    cdef ClassWeights classes

    def __init__(self, ClassWeights classes):
        super().__init__(classes, from_sums=True, is_superadditive=True, slope=2)
        self.classes = classes
        self.set_scale(classes.total_weight)

    def measure(self, rows):
        return float(gini(self.classes.measure(rows)))

    def least_error(self, int n_leaves):
        return self.classes.weight_left_out(n_leaves)

    def resolves(self, double cost):
        return (cost == 0 and self.classes.has_integer_weights) or Loss.resolves(self, cost)

    cdef double error(self, const double* sums) noexcept nogil:
        cdef double weight = 0, products = 0
        cdef int k
        for k in range(self.classes.n_weights):
            products += weight * sums[k]
            weight += sums[k]
        return self.on_grid(2 * products / weight)

    cdef void tune_table(
        self, const double* sums, bint has_minimum, TablePlan* plan
    ) noexcept nogil:
        self.classes.plan_classes(sums, plan)
        plan.layout.formula, plan.base_share = SQUARED, 1
        plan.layout.largest_value = self.classes.weight(sums)


def gini(weights):
    """The error of leaves whose class weights are along the last axis."""
    # From products of different classes, since a difference would lose a light class.
    so_far = np.cumsum(weights, axis=-1)
    last = weights.shape[weights.ndim - 1] - 1
    return 2 * (so_far[..., :last] / so_far[..., last:] * weights[..., 1:]).sum(axis=-1)

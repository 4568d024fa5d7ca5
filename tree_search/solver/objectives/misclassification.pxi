"""The weight of the misclassified rows."""

cimport cython

from skgrove.tree_search.solver.kernels.dispatch cimport LARGEST, SIGNED
from skgrove.tree_search.solver.objectives.loss cimport Loss
from skgrove.tree_search.solver.objectives.statistics cimport ClassWeights, TablePlan

import numpy as np


@cython.final
cdef class Misclassification(Loss):
    cdef ClassWeights classes

    def __init__(self, ClassWeights classes):
        super().__init__(classes, from_sums=True, is_superadditive=True, slope=1)
        self.classes, self.has_tight_slope = classes, True
        self.set_scale(classes.total_weight)
        self.slack = 0  # Nothing is divided.

    def measure(self, rows):
        return float(misclassified(self.classes.measure(rows)))

    def least_error(self, int n_leaves):
        return self.classes.weight_left_out(n_leaves)

    def resolves(self, double cost):
        return self.classes.has_integer_weights or cost == 0 or Loss.resolves(self, cost)

    def rescaled(self, double largest):
        # No tree that matters misclassifies a row that outweighs the cost.
        capped = np.minimum(self.classes.given_weights, 2 * largest)
        return Misclassification(ClassWeights(self.classes.labels, self.classes.n_weights, capped))

    cdef double error(self, const double* sums) noexcept nogil:
        cdef double total = 0, most = 0
        cdef int k
        for k in range(self.classes.n_weights):
            total += sums[k]
            most = max(most, sums[k])
        return total - most

    cdef void tune_table(
        self, const double* sums, bint has_minimum, TablePlan* plan
    ) noexcept nogil:
        cdef int k
        self.classes.plan_classes(sums, plan)
        plan.layout.formula, plan.base_share = LARGEST, 1
        if plan.layout.n_channels == 2 and not has_minimum:
            plan.layout.formula, plan.layout.n_channels, plan.base_share = SIGNED, 1, 0.5
            for k in range(self.classes.n_weights):
                if plan.channel[k] == 1:
                    plan.channel[k], plan.sign[k] = 0, -1


def misclassified(weights):
    """The error of leaves whose class weights are along the last axis."""
    # Without a subtraction, which would lose the light classes beside a heavy one.
    others = weights.copy()
    np.put_along_axis(others, weights.argmax(axis=-1, keepdims=True), 0, axis=-1)
    return others.sum(axis=-1)

"""The total cost of the one action that is cheapest for a leaf's rows."""

cimport cython

from skgrove.tree_search.solver.kernels.dispatch cimport LARGEST, SIGNED
from skgrove.tree_search.solver.objectives.statistics cimport Channels
from skgrove.tree_search.solver.objectives.loss cimport Loss
from skgrove.tree_search.solver.objectives.statistics cimport TablePlan

import numpy as np

from skgrove.tree_search.solver.objectives.exact_sums import (
    amounts_on_grid,
    grid_step,
    weights_on_grid,
)


@cython.final
cdef class LeastCost(Loss):
    """``costs`` has shape (rows, actions). They are not negative, and already weighted.

    A row's base is its mean cost, rounded up. The channels are what each action saves of
    the base, and then the base. So some action always saves at least nothing.
    """

    cdef Channels channels
    cdef object costs
    cdef object weights
    cdef int n_actions
    cdef bint has_integer_costs

    def __init__(self, costs, weights):
        self.costs, self.weights, self.n_actions = costs, weights, costs.shape[1]
        gridded = weights_on_grid(weights)
        amounts, unit, self.has_integer_costs, rounding = amounts_on_grid(costs.T)
        if self.n_actions == 2:  # So that the mean is on the grid, and the savings are opposite.
            amounts, unit = 2 * amounts, unit / 2
        step = 1.0 if self.has_integer_costs else grid_step(1.0)
        base = np.ceil(amounts.mean(axis=0) / step) * step
        self.channels = Channels(gridded, np.vstack([base - amounts, base]), self.n_actions)

        slopes = amounts.max(axis=0) / gridded.values
        slope = slopes.max()
        is_exact = self.has_integer_costs and gridded.are_integers and slope.is_integer()
        slope *= 1 if is_exact else 1 + 1e-9
        super().__init__(self.channels, from_sums=True, is_superadditive=True, slope=slope)
        self.has_tight_slope = slopes.mean() > slope / 4
        self.unit, self.row_bases = unit, self.channels.values[self.n_actions + 1]
        self.weight_rounding = rounding
        self.set_scale(max(amounts.max(axis=0).sum(), 1))
        self.quantum = min(self.quantum, step)
        if is_exact:  # Even the bounds are whole numbers.
            self.slack = 0

    def measure(self, rows):
        return float(self.costs[rows].sum(axis=0).min())

    def resolves(self, double cost):
        return self.has_integer_costs or cost == 0 or Loss.resolves(self, cost)

    def rescaled(self, double largest):
        # No tree that matters pays for one row more than the whole cost.
        return LeastCost(np.minimum(self.costs, 2 * largest), self.weights)

    cdef double error(self, const double* sums) noexcept nogil:
        cdef double most = 0
        cdef int k
        for k in range(1, self.n_actions + 1):
            most = max(most, sums[k])
        return sums[self.n_actions + 1] - most

    cdef void tune_table(
        self, const double* sums, bint has_minimum, TablePlan* plan
    ) noexcept nogil:
        cdef int k, first = has_minimum  # The weight is needed only to size the leaves.
        for k in range(self.n_actions + 1):
            plan.channel[k] = k - 1 + first
        plan.channel[self.n_actions + 1] = -1
        plan.holds_weight, plan.base_share = has_minimum, 1
        plan.layout.formula, plan.layout.n_values = LARGEST, self.n_actions
        if self.n_actions == 2 and not has_minimum:
            plan.layout.formula, plan.layout.n_values = SIGNED, 1
            plan.channel[2], plan.sign[1] = -1, 2
        plan.layout.n_weights = plan.layout.first_value = first
        plan.layout.n_channels = first + plan.layout.n_values
        self.channels.narrow_cells(sums, plan)

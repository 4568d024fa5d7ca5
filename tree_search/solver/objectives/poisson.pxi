"""The Poisson deviance of counts, at the one rate per exposure that suits a leaf best.

With an event for a count and the baseline hazard for an exposure, it is the deviance of
LeBlanc and Crowley, "Relative Risk Trees for Censored Survival Data", Biometrics 1992.
"""

cimport cython
from libc.math cimport log

from skgrove.tree_search.solver.kernels.dispatch cimport LOG_RATIO
from skgrove.tree_search.solver.objectives.statistics cimport Channels
from skgrove.tree_search.solver.objectives.loss cimport Loss
from skgrove.tree_search.solver.objectives.statistics cimport TablePlan

import numpy as np
from scipy.special import xlog1py, xlogy

from skgrove.tree_search.solver.objectives.clustering_bounds import least_deviance
from skgrove.tree_search.solver.objectives.exact_sums import (
    amounts_on_grid,
    in_two_parts,
    rounded,
    weights_on_grid,
)

# The sums. A row's base is count * log(count / exposure), and is held in two parts.
cdef enum:
    WEIGHT, RESIDUAL, EXPOSURE, COUNT, BASE, REST_OF_BASE


@cython.final
cdef class Poisson(Loss):
    """``counts`` and ``exposures`` are already weighted. A count needs some exposure.

    With ``needs_count``, no leaf may have a rate of zero.
    """

    cdef Channels channels
    cdef object counts
    cdef object exposures
    cdef bint is_weight_exposure

    def __init__(self, counts, exposures, weights, bint needs_count):
        self.counts, self.exposures = counts, exposures
        self.is_weight_exposure = np.array_equal(exposures, weights)
        gridded = weights_on_grid(weights)
        count, unit, _, count_rounding = amounts_on_grid(counts)
        exposure, _, _, exposure_rounding = amounts_on_grid(exposures)
        rates = count / np.where(count > 0, exposure, 1)
        total = max(exposure.sum(), 1)
        residual = count - exposure * (count.sum() / total)
        base = xlogy(count, rates)
        # The terms of `leaf_score` are this large, and it is they that are rounded.
        scale = np.abs(base).sum() + max(count.sum(), 1) * (1 + log(total / smallest(count)))
        values = [rounded(residual, np.abs(residual).sum()), exposure, count]
        values += in_two_parts(base, scale, len(base))
        self.channels = Channels(gridded, np.vstack(values), 1)

        # The worst that a row can do is to bring the only count, or exposure at the top rate.
        rises = xlogy(count, total / np.where(count > 0, exposure, 1)) + rates.max() * exposure
        slope = (rises / gridded.values).max() * (1 + 1e-9)
        super().__init__(self.channels, from_sums=True, is_superadditive=True, slope=slope)
        self.unit, self.row_bases = 2 * unit, self.channels.values[<int>BASE]
        self.weight_rounding = 64 * count_rounding + rates.max() * exposure_rounding
        self.set_scale(scale)
        if needs_count and not count.all():
            self.needed_sum = COUNT

    def measure(self, rows):
        if self.needed_sum >= 0 and not self.counts[rows].any():
            return np.inf
        return deviance(self.counts[rows], self.exposures[rows])

    def least_error(self, int n_leaves):
        return least_deviance(self.counts, self.exposures, n_leaves)

    cdef double leaf_score(self, const double* sums) noexcept nogil:
        cdef double exposure = sums[<int>(WEIGHT if self.is_weight_exposure else EXPOSURE)]
        cdef double count = sums[<int>COUNT]
        return count * log(count / exposure) if count > 0 else 0

    cdef double error(self, const double* sums) noexcept nogil:
        return self.on_grid(sums[<int>BASE] - self.leaf_score(sums) + sums[<int>REST_OF_BASE])

    cdef void tune_table(
        self, const double* sums, bint has_minimum, TablePlan* plan
    ) noexcept nogil:
        cdef int k
        for k in range(REST_OF_BASE + 1):
            plan.channel[k] = -1
        plan.channel[<int>(WEIGHT if self.is_weight_exposure else EXPOSURE)] = 0
        plan.channel[<int>COUNT] = 1
        plan.holds_weight, plan.base_share = self.is_weight_exposure, 1
        plan.layout.formula, plan.layout.n_channels = LOG_RATIO, 2
        plan.layout.first_value = plan.layout.n_values = 1
        self.channels.narrow_cells(sums, plan)


def smallest(amounts):
    return amounts.min(where=amounts > 0, initial=1)


def deviance(counts, exposures):
    """The error of one leaf."""
    if not counts.any():
        return 0.0
    return float(deviance_terms(counts, exposures * (counts.sum() / exposures.sum())).sum())


def deviance_terms(counts, expected):
    # Term by term and from the difference, so that a close fit loses no digits.
    excess = counts - expected
    ratios = excess / np.where(counts > 0, expected, 1)
    is_close = np.abs(ratios) < 0.5
    logs = np.where(
        is_close,
        xlog1py(counts, np.where(is_close, ratios, 0)),
        xlogy(counts, counts / np.where(counts > 0, expected, 1)),
    )
    # A rate that all the rows share comes out within rounding of itself.
    terms = np.where(np.abs(excess) > 1e-14 * counts, logs - excess, 0)
    return 2 * np.maximum(terms, 0)

"""Bounds that need no search: a tree of k leaves is no better than the best k clusters.

On one axis the best clusters are intervals. The rows are put into bins, and a dynamic
programme finds the best intervals of whole bins, leaving out each bin that a border may
cut. After Bellman, "A Note on Cluster Analysis and Dynamic Programming", 1973.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

Floats = NDArray[np.float64]

_N_BINS = 128
_MOST_ROWS = 1 << 18
"""A bound from some of the rows holds for all of them, and comes sooner."""

_ROUNDING = 1e-9
"""The share of the largest sum that is taken off, for what differences of sums lose."""


class _Bins:
    """Some rows in the order of their keys, in bins of about equal size."""

    def __init__(self, keys: Floats) -> None:
        step = -(-len(keys) // _MOST_ROWS)
        self.rows = np.argsort(keys[::step]) * step
        self.keys = keys[self.rows]
        starts = np.flatnonzero(np.append(True, self.keys[1:] > self.keys[:-1]))
        if len(starts) > _N_BINS:
            even = np.arange(_N_BINS) * len(self.rows) // _N_BINS
            starts = np.unique(starts[starts.searchsorted(even, "right") - 1])
        self._starts = starts
        self.lows = self.keys[starts]
        self.highs = self.keys[np.append(starts[1:], len(self.rows)) - 1]

    def sums(self, values: Floats) -> Floats:
        """By bin, of values in the order of ``rows``."""
        return np.add.reduceat(values, self._starts)

    def least_total(self, errors: Floats, n_clusters: int) -> float:
        """``errors[i, j]`` bounds that of one cluster of the bins from i up to j."""
        if n_clusters >= len(self.lows):
            return 0.0
        errors = np.triu(errors, 1)
        errors[np.tril_indices_from(errors, -1)] = np.inf
        least = errors[0]
        for _ in range(n_clusters - 1):
            after_cut = np.append(
                0, np.where(self.lows < self.highs, least[:-1], np.inf)
            )
            least = (np.minimum(least, after_cut)[:, None] + errors).min(axis=0)
        return float(least[-1])


def _over_intervals(by_bin: Floats) -> Floats:
    """[i, j] is the sum of the bins from i up to j, or zero if there are none."""
    so_far = np.append(0, by_bin.cumsum())
    return np.triu(so_far - so_far[:, None])


def _ratio(above: Floats, below: Floats) -> Floats:
    return np.divide(above, below, out=np.zeros_like(above), where=below > 0)


def least_squared_error(targets: Floats, weights: Floats, n_clusters: int) -> float:
    bins = _Bins(targets)
    weights = weights[bins.rows]
    offsets = bins.keys - np.average(bins.keys, weights=weights)
    weight, total, squares = (
        _over_intervals(bins.sums(weights * offsets**power)) for power in range(3)
    )
    # A light interval's weight is a difference too, so it is taken at its least.
    weight -= _ROUNDING * weight[0, -1]
    errors = np.where(weight > 0, squares - _ratio(total * total, weight), 0)
    least = bins.least_total(np.maximum(errors, 0), n_clusters)
    return max(least - _ROUNDING * float(squares[0, -1]), 0)


def least_deviance(counts: Floats, exposures: Floats, n_clusters: int) -> float:
    rates = _ratio(counts, exposures)
    bins = _Bins(rates)
    bases = xlogy(counts[bins.rows], bins.keys)
    count, exposure, base = (
        _over_intervals(bins.sums(values))
        for values in (counts[bins.rows], exposures[bins.rows], bases)
    )
    exposure -= _ROUNDING * exposure[0, -1]
    is_sound = (exposure > 0) & (count > 0)
    errors = base - xlogy(count, np.where(is_sound, _ratio(count, exposure), 1))
    least = bins.least_total(np.maximum(errors, 0) * is_sound, n_clusters)
    return 2 * max(least - _ROUNDING * float(np.abs(bases).sum() + count[0, -1]), 0)


def least_pinball_loss(
    targets: Floats, weights: Floats, quantile: float, n_clusters: int
) -> float:
    """Each row is put at the edge of its bin that is nearest the prediction."""
    bins = _Bins(targets)
    weights = bins.sums(weights[bins.rows])
    errors = np.full((len(weights) + 1,) * 2, np.inf)
    for prediction in np.union1d(bins.lows, bins.highs):
        above = np.maximum(bins.lows - prediction, 0)
        below = np.maximum(prediction - bins.highs, 0)
        own = _over_intervals(weights * (quantile * above + (1 - quantile) * below))
        np.minimum(errors, own - _ROUNDING * own[0, -1], out=errors)
    return bins.least_total(np.maximum(errors, 0), n_clusters)

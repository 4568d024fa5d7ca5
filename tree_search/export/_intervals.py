"""Estimates from weighted rows, with their confidence intervals.

Weights say how much each row counts, and not how many rows there are: their scale does
not matter, and unequal ones widen an interval. There is at least one row.
"""

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import stats

Vector: TypeAlias = NDArray[np.float64]


class Estimate(NamedTuple):
    observed: float
    low: float
    high: float


UNKNOWN = Estimate(math.nan, math.nan, math.nan)


def proportion(hits: Vector, weights: Vector, confidence: float) -> Estimate:
    """Clopper and Pearson's interval, on an effective size (Korn and Graubard)."""
    rate, variance, size = _moments(hits, weights)
    rate = float(hits[0]) if hits.min() == hits.max() else rate
    if 0 < rate < 1 and variance > 0:  # The weights may depend on the outcome.
        size = min(size, rate * (1 - rate) / variance)
    tail, yes, no = (1 - confidence) / 2, size * rate, size * (1 - rate)
    low = stats.beta.ppf(tail, yes, no + 1) if yes else 0.0
    high = stats.beta.isf(tail, yes + 1, no) if no else 1.0
    return Estimate(rate, low, high)


def mean(values: Vector, weights: Vector, confidence: float) -> Estimate:
    """Student's interval. A single row says nothing of the spread."""
    centre, variance, size = _moments(values, weights)
    if size <= 1:
        return Estimate(centre, -math.inf, math.inf)
    error = math.sqrt(variance * size / (size - 1))
    margin = error * stats.t.isf((1 - confidence) / 2, size - 1)
    return Estimate(centre, centre - margin, centre + margin)


def quantile(
    values: Vector, weights: Vector, confidence: float, level: float
) -> Estimate:
    """The interval between two order statistics; infinite if there are too few."""
    order = np.argsort(values)
    values, shares = values[order], weights[order].cumsum() / weights.sum()
    size = round(_moments(values, weights)[2])

    def at(share: float) -> float:
        if not 0 < share <= 1:
            return math.inf if share > 1 else -math.inf
        return float(values[min(shares.searchsorted(share - 1e-12), len(values) - 1)])

    tail = (1 - confidence) / 2
    first, last = stats.binom.ppf([tail, 1 - tail], size, level)
    # Where a whole range of values is that quantile, its middle is taken.
    middle = at(level) / 2 + at(min(level + 2e-12, 1)) / 2
    low, high = at(first / size), at((last + 1) / size)
    return Estimate(middle, min(low, middle), max(high, middle))


def count_ratio(
    counts: Vector, exposures: Vector, step: float, confidence: float
) -> Estimate:
    """Events per exposure, with the gamma interval of Fay and Feuer.

    ``step`` is what one event adds to ``counts``. With a step of one, and counts that
    vary no more than Poisson's, this is the exact interval of a Poisson count.
    """
    total, exposure = counts.sum(), exposures.sum()
    if not exposure > 0:
        return UNKNOWN
    if total > 0:
        step = max(step, np.square(counts - exposures * total / exposure).sum() / total)
    tail, events = (1 - confidence) / 2, total / step
    low = stats.gamma.ppf(tail, events) if events else 0.0
    high = stats.gamma.isf(tail, events + 1)
    return Estimate(total / exposure, low * step / exposure, high * step / exposure)


def _moments(values: Vector, weights: Vector) -> tuple[float, float, float]:
    """The mean, the variance of that mean, and Kish's effective number of rows."""
    shares = weights / weights.sum()
    centre = float(shares @ values)
    variance = float(np.square(shares * (values - centre)).sum())
    return centre, variance, 1 / float(shares @ shares)

"""Rounding weights and targets so that every sum the solver makes is exact.

Exact sums do not depend on their order. So kernels, threads and tables updated from
other tables all give the same bits, and ties are real ties.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

TOLERANCE = 1e-7
"""A grid suits a cost of which it blurs no more than about this share."""

_FEW_WEIGHTS = 64
_MAX_INTEGER_TOTAL = 2**30


def grid_step(total: float) -> float:
    """The power of two whose multiples add exactly, up to eight times ``total``."""
    return math.ldexp(1.0, max(math.frexp(total)[1] - 50, -1074))


class Weights(NamedTuple):
    """Positive weights on a grid. Times ``unit``, they are the user's."""

    values: Floats
    unit: float
    are_integers: bool
    rounding: float = 0.0
    """How far the grid has moved, in all, the weights that it moves notably."""


def weights_on_grid(weights: Floats) -> Weights:
    total = float(weights.sum())
    if total < _MAX_INTEGER_TOTAL and np.array_equal(weights, np.rint(weights)):
        return Weights(weights, 1.0, True)
    if (integers := _as_small_integers(weights)) is not None:
        return integers
    exponent = math.frexp(total)[1] - 1
    step = grid_step(1.0)
    values = np.maximum(np.rint(np.ldexp(weights, -exponent) / step), 1) * step
    n_light = np.count_nonzero(values * TOLERANCE < step)
    return Weights(values, math.ldexp(1.0, exponent), False, step * n_light)


def amounts_on_grid(amounts: Floats) -> Weights:
    """The same for an array of any shape. Zeros stay zero, and nothing else does."""
    values, is_positive = np.zeros(amounts.shape), amounts > 0
    if not is_positive.any():
        return Weights(values, 1.0, True)
    gridded = weights_on_grid(amounts[is_positive])
    values[is_positive] = gridded.values
    return gridded._replace(values=values)


def _as_small_integers(weights: Floats) -> Weights | None:
    """Class weights mostly have simple ratios, and integers make narrower tables."""
    distinct = np.unique(weights).tolist()
    if len(distinct) > _FEW_WEIGHTS or distinct[-1] > distinct[0] * _MAX_INTEGER_TOTAL:
        return None
    denominator = 1
    for weight in distinct[1:]:
        ratio = weight / distinct[0]
        simple = Fraction(ratio).limit_denominator(len(weights) + 1000)
        denominator = math.lcm(denominator, simple.denominator)
        if abs(simple - ratio) > 1e-15 * ratio or denominator > _MAX_INTEGER_TOTAL:
            return None
    values = np.rint(weights / distinct[0] * denominator)
    if values.sum() >= _MAX_INTEGER_TOTAL:
        return None
    return Weights(values, distinct[0] / denominator, True)


def normalized(points: Floats) -> tuple[Floats, float]:
    """The points over a power of two near their widest range, and that power."""
    low, high = points.min(axis=0), points.max(axis=0)
    exponent = math.frexp(float((high / 2 - low / 2).max()))[1]
    varying = np.where(low < high, points, 0.0)
    return np.ldexp(varying, -exponent, out=varying), math.ldexp(1.0, exponent)


def center(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weighted mean of the points, and their deviations from it.

    Sums start from the heaviest point, so they lose nothing far from zero, and equal
    points have exactly their own value as their mean.
    """
    origin = points[weights.argmax()]
    deviations = points - origin
    shift = np.einsum("i,ij->j", weights, deviations) / weights.sum()
    deviations -= shift
    return origin + shift, deviations


def narrow_gaps(points: Floats, gap: float) -> Floats:
    """Slide groups of points along each axis, until no gap is wider than ``gap``."""
    narrowed = np.empty_like(points)
    for axis, values in enumerate(points.T):
        distinct = np.unique(values)
        is_wide = np.diff(distinct) > gap
        lows = distinct[np.append(True, is_wide)]
        highs = distinct[np.append(is_wide, True)]
        starts = np.append(0, np.cumsum(highs - lows + gap))
        group = np.searchsorted(lows, values, side="right") - 1
        narrowed[:, axis] = values - lows[group] + starts[group]
    return narrowed


def moments_on_grid(points: Floats, weights: Weights) -> Floats:
    """A row for each weighted coordinate, and two for the weighted square.

    The first part of the square is rounded down and the second holds the rest, so that
    a leaf's squared error is right to a few steps however many rows it has. An integer
    weight gives exactly the sums of repeated rows. A last column of zeros is added.

    All is done in place, as a long table has little room for temporary arrays.
    """
    w, (n_rows, n_axes) = weights.values, points.shape
    padded = np.zeros((n_axes + 2, n_rows + 1))
    moments = padded[:, :n_rows]
    sums, high, rest = moments[:-2], moments[-2], moments[-1]
    # A row stands for so many repeats of a row of this weight.
    repeats = w if weights.are_integers else None
    count = n_rows if repeats is None else float(repeats.sum())

    def total(values: Floats) -> float:
        return float(values.sum() if repeats is None else np.einsum("i,i", values, w))

    low = points.min(axis=0)[:, None]
    np.subtract(points.T, low, out=sums)
    # The mean is rounded, so that the order of the rows has no say in it.
    mean = np.rint(np.einsum("ji,i->j", sums, w) / w.sum() * 2**30) / 2**30
    np.subtract(points.T, low + mean[:, None], out=sums)
    if repeats is None:
        sums *= w
    rounded(sums, max(total(np.abs(axis, out=high)) for axis in sums), out=sums)
    np.einsum("ji,ji->i", sums, sums, out=rest)
    if repeats is None:
        rest /= w
    in_two_parts(rest, total(rest), count, out=(high, rest))
    if repeats is not None and count > n_rows:
        moments *= repeats
    return padded


def in_two_parts(
    values: Floats,
    total: float,
    count: float,
    out: tuple[Floats, Floats] | tuple[None, None] = (None, None),
) -> tuple[Floats, Floats]:
    """Values rounded down to the grid of ``total``, and the rest on a finer grid.

    Up to ``count`` of each add exactly.
    """
    step = grid_step(total)
    high = np.divide(values, step, out=out[0])
    np.floor(high, out=high)
    high *= step
    rest = np.subtract(values, high, out=out[1])
    return high, rounded(rest, step * count, out=rest)


def rounded(values: Floats, total: float, out: Floats | None = None) -> Floats:
    """To the nearest step of the grid of ``total``."""
    step = grid_step(total)
    result: Floats = np.divide(values, step, out=out)
    np.rint(result, out=result)
    result *= step
    return result

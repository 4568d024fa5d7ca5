"""Thresholds that a person would write."""

import math

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import TEMPORAL, Columns
from skgrove.tree_search.splits.edges import BYTE_EDGES

_STEPS_ACROSS = 10
"""Two significant digits are enough if the bulk of a column spans so many of their
steps. Years and heights need more."""


def round_cuts(
    values: NDArray[np.float64], columns: Columns, column: int
) -> NDArray[np.float64]:
    """Round thresholds between a column's rising, distinct values.

    The values are parted into at most 254 stretches, and each gives its roundest number
    if that is round enough. Two values always give one threshold.
    """
    if len(values) < 2:
        return np.empty(0)
    count = min(len(values), BYTE_EDGES)
    ends = values[np.arange(count) * (len(values) - 1) // (count - 1)]
    if columns.kinds.item(column) in TEMPORAL:
        pairs = zip(ends[:-1].tolist(), ends[1:].tolist(), strict=True)
        return np.array([columns.temporal_threshold(column, *pair) for pair in pairs])
    with np.errstate(all="ignore"):
        written = _as_written(ends)
        cuts = _roundest(written[:-1], written[1:], _finest_exponent(written))
    cuts = with_float32_ties(cuts, values)
    cuts = cuts[(values[0] <= cuts) & (cuts < values[-1])]
    return cuts if len(cuts) else values[:1]


def with_float32_ties(
    cuts: NDArray[np.float64], values: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The distinct cuts, each raised to its float32 if that is one of the values.

    The float32 0.2 is just above 0.2, but a reader expects it to pass ``x <= 0.2``.
    """
    with np.errstate(over="ignore"):
        narrow = cuts.astype(np.float32).astype(np.float64)
        is_tied = np.isin(narrow, values) & (narrow > cuts) & _are_float32(values)
    return np.unique(np.where(is_tied & (np.abs(cuts) < 2**23), narrow, cuts))


def _are_float32(values: NDArray[np.float64]) -> bool:
    return bool((values.astype(np.float32) == values).all())


def _as_written(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Float32 values become the decimals that they print as."""
    if _are_float32(values) and (values != np.rint(values)).any():
        return values.astype(np.float32).astype(str).astype(np.float64)
    return values


def _finest_exponent(values: NDArray[np.float64]) -> float:
    """The power of ten whose multiples count as round besides the numbers of two
    significant digits; infinite if those are enough."""
    margin = len(values) // 20
    spread = values[-1 - margin] / _STEPS_ACROSS - values[margin] / _STEPS_ACROSS
    exponent = np.floor(np.log10(spread))
    typical = np.floor(np.log10(np.abs(values[len(values) // 2]))) - 1
    return float(exponent) if -math.inf < exponent < typical else math.inf


def _roundest(
    lows: NDArray[np.float64], highs: NDArray[np.float64], finest: float
) -> NDArray[np.float64]:
    """Of each stretch, the roundest number from its low to below its high, if any.
    Of several that are equally round, the one nearest the middle."""
    found = np.where((lows <= 0) & (highs > 0), 0.0, np.nan)
    middles = lows / 2 + highs / 2
    exponents = np.floor(np.log10(np.maximum(np.abs(lows), np.abs(highs))))
    last = np.minimum(exponents - 1, finest)
    for multiple in (1, *(5, 1) * 17):
        exponents -= multiple == 5
        if not (is_open := np.isnan(found) & (exponents >= last)).any():
            break
        # Whole powers of ten are exact up to 10 ** 22, and their inverses are not.
        up, down = 10 ** np.maximum(exponents, 0), 10 ** np.maximum(-exponents, 0)
        steps = middles * down / up / multiple
        nearest = np.ceil(steps - 0.5)
        for count in nearest + np.where(nearest > steps, -1, 1), nearest:
            number = count * multiple * up / down
            for k in np.flatnonzero(np.abs(exponents) > 22).tolist():
                number[k] = float(f"{number[k]:.15g}")
            np.copyto(
                found, number, where=is_open & (lows <= number) & (number < highs)
            )
    return found[~np.isnan(found)] + 0.0  # Adding zero turns -0.0 into 0.0.

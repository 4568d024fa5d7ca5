"""Where in the gap between two training values a threshold goes."""

import math
from ctypes import c_float
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from skgrove.tree_search._columns import TEMPORAL, Columns

# About every second decimal is at least its float32, so few tries are needed.
_MAX_NUDGES = 16


class Threshold(NamedTuple):
    """A node's ``threshold``, ``threshold_float32`` and ``threshold_decimals``."""

    value: float
    as_float32: float
    decimals: float


@lru_cache(maxsize=1)  # Two-valued columns mostly share one pair.
def place_threshold(below: float, above: float) -> Threshold:
    """Halfway, to five digits of the gap so that it reads well; never ``above``."""
    value = above if math.isinf(above) else _midpoint(below, above)
    as_float32 = _for_float32(value, below, above)
    return Threshold(value, as_float32, _fewest_decimals(value, below, above))


def place_in_column(
    columns: Columns, column: int, below: float, above: float
) -> Threshold:
    """Whichever of the two ways suits the column."""
    if columns.kinds.item(column) in TEMPORAL and above < math.inf:
        return place_time_threshold(columns, column, below, above)
    return place_threshold(below, above)


def place_time_threshold(
    columns: Columns, column: int, below: float, above: float
) -> Threshold:
    """A round time near halfway, which is never printed with fewer digits."""
    value = columns.temporal_threshold(column, below, above)
    return Threshold(value, _for_float32(value, below, above), math.inf)


def _midpoint(below: float, above: float) -> float:
    middle, half_gap = below / 2 + above / 2, above / 2 - below / 2
    if half_gap > 0:
        decimals = 4 - math.floor(math.log10(half_gap))
        middle = round(middle, decimals) + 0.0  # Not -0.0.
        if _as_float32(below) == below and _as_float32(above) == above:
            middle = _not_below_its_float32(middle, decimals, above)
    return middle if below <= middle < above else below


def _not_below_its_float32(threshold: float, decimals: int, above: float) -> float:
    """Raise the last digit until a float32 that prints as the threshold goes left.

    The float32 0.2 is above 0.2, so it would go right here, but left for a reader and
    for every tool that compares in float32.
    """
    for nudge in range(_MAX_NUDGES):
        nudged = round(threshold + nudge * 10.0**-decimals, decimals)
        if _as_float32(nudged) <= nudged:
            return nudged
    return _as_float32(threshold) if _as_float32(threshold) < above else threshold


def _as_float32(value: float) -> float:
    return c_float(value).value  # Unlike NumPy, silent on overflow and quick.


def _for_float32(threshold: float, below: float, above: float) -> float:
    """The float32 that parts the two values once they are rounded; NaN if none does."""
    if math.isinf(threshold):
        return threshold
    rounded, above = _as_float32(threshold), _as_float32(above)
    if rounded >= above:
        with np.errstate(over="ignore"):
            rounded = float(np.nextafter(np.float32(above), np.float32(-np.inf)))
    return rounded if _as_float32(below) <= rounded else math.nan


def _fewest_decimals(threshold: float, below: float, above: float) -> float:
    """Rounded to these decimals or more, the threshold stays well inside its gap."""
    # The margin keeps it off values, such as float32 ones, that only print alike.
    room = 0.9 * min(threshold - below, above - threshold)
    if not room > 0:
        return math.inf
    decimals = 0
    while abs(round(threshold, decimals) - threshold) > room:
        decimals += 1
    return decimals

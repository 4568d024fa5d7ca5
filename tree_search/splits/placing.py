"""Where in the gap between two training values a threshold goes."""

import math
from ctypes import c_float
from decimal import Decimal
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


NO_THRESHOLD = Threshold(math.nan, math.nan, math.inf)
"""What a test of a category has."""


def place_in_column(
    columns: Columns, column: int, below: float, above: float
) -> Threshold:
    """Near halfway between two codes. A time is round, and is printed in full."""
    if columns.kinds.item(column) not in TEMPORAL or above == math.inf:
        return _place_number(below, above)
    value = columns.temporal_threshold(column, below, above)
    return Threshold(value, _for_float32(value, below, above), math.inf)


def keep_threshold(value: float, below: float, above: float) -> Threshold:
    """A threshold that stays where it is in its gap, and is printed in full."""
    is_float32 = _as_float32(value) == value and not value.is_integer()
    written = float(str(np.float32(value))) if is_float32 else value
    # A float32 that stands for a short decimal may be printed as that decimal.
    decimals = math.inf if written == value else -Decimal(repr(written)).as_tuple()[2]  # type: ignore[operator]
    return Threshold(value, _for_float32(value, below, above), decimals)


@lru_cache(maxsize=1)  # Two-valued columns mostly share one pair.
def _place_number(below: float, above: float) -> Threshold:
    """Halfway, to five digits of the gap so that it reads well; never ``above``."""
    value = above if math.isinf(above) else _midpoint(below, above)
    as_float32 = _for_float32(value, below, above)
    return Threshold(value, as_float32, _fewest_decimals(value, below, above))


def _midpoint(below: float, above: float) -> float:
    middle, half_gap = below / 2 + above / 2, above / 2 - below / 2
    if half_gap > 0:
        decimals = 4 - math.floor(math.log10(half_gap))
        middle = round(middle, decimals) + 0.0  # Adding zero turns -0.0 into 0.0.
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
    return c_float(value).value  # This is quicker than NumPy, and silent on overflow.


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

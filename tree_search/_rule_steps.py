"""The step strategies of the rules."""

import math
from collections.abc import Callable

from skgrove.tree_search.solver.strategies.additive.relaxation import (
    LAST_STEP,
    first_step,
)


def _monotonic(index: int, base: int) -> int:
    return index * base


def _exponential(index: int, base: int) -> int:
    return int(max(base, 2) ** min(index, 64))


def _luby(index: int, base: int) -> int:
    """The first 2**k - 1 terms sum to k * 2**(k - 1); the sequence then starts over."""
    n_terms, total = index + 1, 0
    while n_terms:
        k = (n_terms + 1).bit_length() - 1
        total += k << (k - 1)
        n_terms -= (1 << k) - 1
    return total * base


STRATEGIES: dict[str, Callable[[int, int], int]] = {
    "monotonic": _monotonic,
    "exponential": _exponential,
    "luby": _luby,
}


class Steps:
    """``start``, then the steps of a strategy that are above it; at last, infinity."""

    def __init__(self, strategy: str, base: int, start: int) -> None:
        self._value, self._base, self._start = STRATEGIES[strategy], base, start
        above = first_step(lambda index: self._value(index, base) > start, -1)
        self._skipped = LAST_STEP if above is None else above

    def __getitem__(self, step: int) -> float:
        value = (
            self._value(self._skipped + step - 1, self._base) if step else self._start
        )
        return float(value) if value < LAST_STEP else math.inf

"""The chains of splits that one numeric or categorical column offers."""

import math
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.splits.guide import Guide
from skgrove.tree_search.table.table import level_groups

MAX_SUBSET_LEVELS = 6
"""Up to this many levels, every subset is tried: 31 tests, like a numeric column."""

MAX_SINGLE_LEVELS = 64
"""The most levels of a column that are each tried against the rest."""


class Condition(NamedTuple):
    """When a row goes left, in the terms of ``Tree``."""

    column: int
    threshold: float
    missing_left: bool = False
    level_goes_left: NDArray[np.bool_] | None = None


@dataclass(frozen=True)
class ThresholdChain:
    """Cut ``t`` sends left ``order[:ends[t]]``: the values up to ``values[t]``, and
    the missing ones if ``missing_left``."""

    column: int
    order: NDArray[np.int32]
    ends: NDArray[np.intp]
    values: NDArray[np.float64]
    missing_left: bool

    @property
    def n_cuts(self) -> int:
        return len(self.ends)

    def codes(self) -> NDArray[np.int32]:
        codes = np.empty(len(self.order), dtype=np.int32)
        sizes = np.diff(self.ends, prepend=0, append=len(codes))
        codes[self.order] = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        return codes

    def condition(self, cut: int) -> Condition:
        return Condition(self.column, float(self.values[cut]), self.missing_left)

    def keeping(self, cuts: NDArray[np.intp]) -> "ThresholdChain":
        return replace(self, ends=self.ends[cuts], values=self.values[cuts])


@dataclass(frozen=True)
class LevelChain:
    """One test of a category, whose rows are given as ``level_groups``."""

    column: int
    groups: NDArray[np.intp]
    n_levels: int
    left_levels: tuple[int, ...] | None
    """None for every level, seen or not: the test of whether the value is missing."""
    missing_left: bool

    n_cuts = 1

    def codes(self) -> NDArray[np.bool_]:
        goes_right = ~self._level_goes_left()
        goes_right[-1] = not self.missing_left
        return goes_right[self.groups]

    def condition(self, cut: int) -> Condition:
        goes_left = self._level_goes_left()
        return Condition(self.column, math.nan, self.missing_left, goes_left)

    def _level_goes_left(self) -> NDArray[np.bool_]:
        goes_left = np.full(self.n_levels + 1, self.left_levels is None)
        goes_left[list(self.left_levels or ())] = True
        return goes_left


Chain = ThresholdChain | LevelChain


def threshold_chains(column: int, values: NDArray[np.float64]) -> list[ThresholdChain]:
    """Every threshold of a column, with missing values right and then left.

    Cut ``t`` has the same threshold in both chains. With missing values, the first
    has one more cut, at infinity, which sets them against all others.
    """
    order = np.argsort(values).astype(np.int32)
    n_missing = np.count_nonzero(np.isnan(values))
    present = values[order[: len(values) - n_missing]]
    ends = np.flatnonzero(present[1:] != present[:-1]) + 1
    limits = present[ends - 1]
    if n_missing and len(present):
        all_ends, all_limits = np.append(ends, len(present)), np.append(limits, np.inf)
        missing_first = np.roll(order, n_missing)
        chains = [
            ThresholdChain(column, order, all_ends, all_limits, False),
            ThresholdChain(column, missing_first, ends + n_missing, limits, True),
        ]
    else:
        chains = [ThresholdChain(column, order, ends, limits, False)]
    return [chain for chain in chains if chain.n_cuts]


def level_chains(
    column: int, codes: NDArray[np.float64], n_levels: int, guide: Guide
) -> tuple[list[LevelChain], bool]:
    """The tests of a categorical column, and whether none had to be left out."""
    groups = level_groups(codes, n_levels)
    weights = np.bincount(groups, guide.weights, minlength=n_levels + 1)
    levels = np.flatnonzero(weights[:-1])
    has_missing = weights[-1] > 0
    exhaustive = len(levels) <= MAX_SINGLE_LEVELS
    if len(levels) <= MAX_SUBSET_LEVELS:
        subsets = _smaller_sides(levels.tolist(), weights)
    else:
        if not exhaustive:
            levels = _most_telling(levels, groups, n_levels + 1, guide)
        subsets = [(level,) for level in levels.tolist()]

    chains = [
        LevelChain(column, groups, n_levels, subset, missing_left)
        for missing_left in ((False, True) if has_missing else (False,))
        for subset in subsets
    ]
    if has_missing and len(levels):
        # First, so that it wins where another test would split the rows alike.
        chains.insert(0, LevelChain(column, groups, n_levels, None, False))
    return chains, exhaustive


def _smaller_sides(levels: list[int], weights: NDArray[Any]) -> list[tuple[int, ...]]:
    """Of each way to part the levels in two, the side with fewer, else the lighter."""

    def size(side: tuple[int, ...]) -> tuple[int, float, tuple[int, ...]]:
        return len(side), weights[list(side)].sum(), side

    return [
        side
        for n_left in range(1, len(levels) // 2 + 1)
        for side in combinations(levels, n_left)
        if size(side) < size(tuple(level for level in levels if level not in side))
    ]


def _most_telling(
    levels: NDArray[np.intp], groups: NDArray[np.intp], n_groups: int, guide: Guide
) -> NDArray[np.intp]:
    """The levels that best split all the rows; ties go to the lower level."""
    scorer, tolerance = guide.gains(np.arange(len(groups), dtype=np.int32))
    gains = scorer.of_groups(groups, n_groups)[levels]
    last = np.sort(gains)[-MAX_SINGLE_LEVELS]
    gains[np.abs(gains - last) <= tolerance] = last
    return np.sort(levels[np.argsort(-gains, kind="stable")[:MAX_SINGLE_LEVELS]])

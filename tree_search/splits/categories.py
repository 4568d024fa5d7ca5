"""Which sets of levels a categorical column offers."""

from itertools import combinations

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.splits._binning import even_cuts
from skgrove.tree_search.splits.binned_table import BinnedTable
from skgrove.tree_search.splits.chains import LevelChain
from skgrove.tree_search.splits.questions import Question
from skgrove.tree_search.splits.target import SplitTarget

MAX_SUBSET_LEVELS = 6
"""Up to this many levels, every subset is tried: 31 tests, like a numeric column."""

MAX_SINGLE_LEVELS = 64
"""The most levels of a column that are each tried against the rest."""

CHANCE_MULTIPLE = 1.0

_RARE_ROWS = 50
"""Levels with fewer rows may be identifiers."""

_FEW_RARE_LEVELS = 20
"""So few are never taken for identifiers, even with a row each."""

_ROWS_TO_STAND_ALONE = 5
"""An identifier with fewer rows is not even tried against the rest."""

_POOL = 0
"""The group of the identifiers. They go right, like the levels that were never seen."""


class Category:
    """A column's levels in the training rows. The arrays have an entry for each level,
    and a last one for the missing values.

    Sets are made of ``groups``: a level's is its code plus one, or the pool.
    """

    def __init__(
        self, binned: BinnedTable, column: int, target: SplitTarget, is_simple: bool
    ) -> None:
        self.column, self.binned_column = column, binned.binned_columns[column]
        self.n_levels = n_levels = len(self.binned_column.edges)
        self._reader = reader = binned.reader
        self.most_named: int | None = None
        codes = self.binned_column.bins.astype(np.intp)
        self._weights = np.bincount(codes, target.weights, n_levels + 1)
        self._levels = np.flatnonzero(self._weights[:-1])
        self.has_missing = bool(self._weights[-1])
        self.has_every_set = len(self._levels) <= MAX_SUBSET_LEVELS
        self.groups = np.arange(1, n_levels + 2, dtype=np.int32)
        reader.spend(10 * len(codes))
        if not self.has_every_set:
            self._weigh_levels(codes, target)

    def _weigh_levels(self, codes: NDArray[np.intp], target: SplitTarget) -> None:
        """Pool the identifiers, and find the levels that tell most and their order."""
        weights, counts = self._weights, np.bincount(codes, None, self.n_levels + 1)
        is_rare = (counts > 0) & (counts < _RARE_ROWS)
        is_rare[-1] = False
        n_rare, n_rows = int(is_rare.sum()), int(counts[is_rare].sum())
        effects, most = np.zeros(len(weights)), -1.0
        between = within = 0.0
        for signal in target.numeric_columns():
            sums = np.bincount(codes, signal * target.weights, len(weights))
            means = sums / np.where(weights, weights, 1)
            own = weights * np.square(means - sums.sum() / weights.sum())
            effects += own
            if own.sum() > most * (1 + 1e-9):
                most, self._sums = own.sum(), sums
            if n_rare > MAX_SINGLE_LEVELS:
                rare_mean = sums[is_rare].sum() / weights[is_rare].sum()
                between += np.square(means - rare_mean)[is_rare] @ weights[is_rare]
                squares = np.square(signal - means[codes]) * target.weights
                within += np.bincount(codes, squares, len(weights))[is_rare].sum()
            self._reader.spend(30 * len(codes))

        # Sorted by their means, identifiers would fit any target. They seldom repeat,
        # or chance explains over half of their differences (an F ratio below 2).
        seldom_repeat = n_rare > _FEW_RARE_LEVELS and n_rows < 1.5 * n_rare
        if seldom_repeat or between * (n_rows - n_rare) < 2 * within * (n_rare - 1):
            self.groups[is_rare] = _POOL
        levels = self._levels
        levels = levels[
            (self.groups[levels] != _POOL) | (counts[levels] >= _ROWS_TO_STAND_ALONE)
        ]
        if len(levels) > MAX_SINGLE_LEVELS:
            rest = np.maximum(1 - weights[levels] / weights.sum(), 1e-16)
            telling = _rising(-effects[levels] / rest)[:MAX_SINGLE_LEVELS]
            levels = np.sort(levels[telling])
        self._singles: list[int] = levels.tolist()
        self._is_share = target.has_classes

    def question(self, first: list[int], second: list[int]) -> Question:
        """The test that parts these groups. It names the smaller side."""
        sides = [[g - 1 for g in side] for side in (first, second) if _POOL not in side]
        return Question.among(self.column, min(sides, key=self._size), self.n_levels)

    def _size(self, side: list[int]) -> tuple[int, float, list[int]]:
        levels = sorted(code for code in side if code < self.n_levels)
        return len(levels), self._weights[levels].sum(), levels

    def chains(self, limit: int | None) -> list[LevelChain]:
        """The sets that any node may use. Up to ``limit`` are cuts of the levels in
        the order of their means."""
        subsets = (
            self._smaller_sides()
            if self.has_every_set
            else [[level] for level in self._singles]
        )
        if self.has_missing:
            subsets += [[*subset, self.n_levels] for subset in subsets]
        chains = [LevelChain(self.column, self.n_levels, s, [len(s)]) for s in subsets]
        return chains if self.has_every_set else chains + self._sorted_chains(limit)

    def _smaller_sides(self) -> list[list[int]]:
        """Of each way to part the levels, the side with fewer, else the lighter."""
        levels = self._levels.tolist()
        return [
            side
            for n_left in range(1, len(levels) // 2 + 1)
            for side in map(list, combinations(levels, n_left))
            if 2 * n_left < len(levels)
            or self._size(side) < self._size([x for x in levels if x not in side])
        ]

    def _sorted_chains(self, limit: int | None) -> list[LevelChain]:
        """A chain from each end of the order, so that the left side is the smaller."""
        weights = np.bincount(self.groups, self._weights).astype(np.float64)
        groups = np.flatnonzero(weights)
        means = np.bincount(self.groups, self._sums)[groups] / weights[groups]
        groups = groups[_rising(means)]
        n_groups = len(groups)
        sizes = np.arange(1, n_groups)
        if limit is not None and len(sizes) > limit:
            sizes = even_cuts(self._reader.clock, weights[groups], limit) + 1
            if self._is_share:  # The fewest errors are where the majority changes.
                n_below = np.count_nonzero(means < 0.5)
                sizes = np.union1d(sizes, np.clip(n_below, 1, n_groups - 1))
        order = (groups - 1).tolist()
        middle = order.index(_POOL - 1) if weights[_POOL] else n_groups // 2
        chains = []
        for codes, ends in (
            (order, sizes[sizes <= middle].tolist()),
            (order[::-1], (n_groups - sizes[sizes > middle][::-1]).tolist()),
        ):
            if ends[:1] == [1] and codes[0] in (*self._singles, self.n_levels):
                del ends[0]
            if ends:
                chains.append(
                    LevelChain(self.column, self.n_levels, codes[: ends[-1]], ends)
                )
        return chains


def _rising(values: NDArray[np.float64]) -> NDArray[np.intp]:
    """A stable order in which rounding errors break no ties."""
    return np.argsort(
        np.rint(values / (np.abs(values).max() or 1) * 2**40), kind="stable"
    )

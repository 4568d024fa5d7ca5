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

MAX_NAMED_LEVELS = 12
"""The most levels in a simple set, so that its test can be read on a line or two."""

_COMMON_SHARE = 1 / 16
"""Among simple sets, a level of this share of the weight may stand alone for free."""

_RARE_ROWS = 50
"""Levels with fewer rows may be identifiers."""

_FEW_RARE_LEVELS = 20
"""So few rare levels are never taken for identifiers, even with a row each."""

_ROWS_TO_STAND_ALONE = 5
"""An identifier with fewer rows is not even tried against the rest."""

_POOL = 0
"""The group of the identifiers. They go right, like the levels that were never seen."""


class Category:
    """A column's levels in the training rows. The arrays have an entry for each level,
    and a last one for the missing values.

    Sets are made of ``groups``: a level's is its code plus one, or the pool.
    """

    def __init__(self, binned: BinnedTable, column: int, target: SplitTarget) -> None:
        self.column, self.binned_column = column, binned.binned_columns[column]
        self.n_levels = n_levels = len(self.binned_column.edges)
        self._reader = binned.reader
        self.most_named: int | None = None
        """The most groups that a set may name, if sets must be simple."""
        codes = self.binned_column.bins.astype(np.intp)
        self._weights = np.bincount(codes, target.weights, n_levels + 1).astype(float)
        self._levels = np.flatnonzero(self._weights[:-1])
        self.has_missing = bool(self._weights[-1])
        self.has_every_set = len(self._levels) <= MAX_SUBSET_LEVELS
        self.groups = np.arange(1, n_levels + 2, dtype=np.int32)
        self._reader.spend(10 * len(codes))
        if not self.has_every_set:
            self._weigh_levels(codes, target)

    def _weigh_levels(self, codes: NDArray[np.intp], target: SplitTarget) -> None:
        """Pool the identifiers, and find what each level alone gains."""
        weights = self._weights
        counts = self._counts = np.bincount(codes, None, self.n_levels + 1)
        is_rare = (counts > 0) & (counts < _RARE_ROWS)
        is_rare[-1] = False
        n_rare, n_rows = int(is_rare.sum()), int(counts[is_rare].sum())
        effects, most = np.zeros(len(weights)), -1.0
        between = within = 0.0
        for values in target.numeric_columns():
            weighted = values * target.weights
            sums = np.bincount(codes, weighted, len(weights))
            means = sums / np.where(weights, weights, 1)
            mean = sums.sum() / weights.sum()
            own = weights * np.square(means - mean)
            effects += own
            if own.sum() > most * (1 + 1e-9):  # This column of the target sorts them.
                most, self._sums = own.sum(), sums
            if n_rare > MAX_SINGLE_LEVELS:
                rare_mean = sums[is_rare].sum() / weights[is_rare].sum()
                between += np.square(means - rare_mean)[is_rare] @ weights[is_rare]
                squares = np.square(values - means[codes]) * target.weights
                within += np.bincount(codes, squares, len(weights))[is_rare].sum()
            self._reader.spend(30 * len(codes))

        # Sorted by their means, identifiers would fit any target. They seldom repeat,
        # or chance explains over half of their differences (an F ratio below 2).
        seldom_repeat = n_rare > _FEW_RARE_LEVELS and n_rows < 1.5 * n_rare
        if seldom_repeat or between * (n_rows - n_rare) < 2 * within * (n_rare - 1):
            self.groups[is_rare] = _POOL
        self._gains = effects / np.maximum(1 - weights / weights.sum(), 1e-16)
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
        if self.has_every_set:
            return self._alone(self._smaller_sides())
        singles = self._singles()
        if len(singles) > MAX_SINGLE_LEVELS:
            # Of levels that gain the same, the heavier come first.
            singles = singles[_rising(-self._weights[singles])]
            best = _rising(-self._gains[singles])[:MAX_SINGLE_LEVELS]
            singles = np.sort(singles[best])
        chains = self._alone([[level] for level in singles.tolist()])
        for codes, ends in self._sorted_sets(limit):
            if ends[:1] == [1] and (codes[0] in singles or codes[0] == self.n_levels):
                del ends[0]
            if ends:
                chains.append(
                    LevelChain(self.column, self.n_levels, codes[: ends[-1]], ends)
                )
        return chains

    def _alone(self, subsets: list[list[int]]) -> list[LevelChain]:
        """A chain for each set, and another for each with the missing values."""
        if self.has_missing:
            subsets = subsets + [[*subset, self.n_levels] for subset in subsets]
        return [LevelChain(self.column, self.n_levels, s, [len(s)]) for s in subsets]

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

    def _singles(self) -> NDArray[np.intp]:
        """The levels that may be tried against the rest."""
        levels = self._levels
        is_large = self._counts[levels] >= _ROWS_TO_STAND_ALONE
        return levels[(self.groups[levels] != _POOL) | is_large]

    def _sorted_sets(self, limit: int | None) -> list[tuple[list[int], list[int]]]:
        """The levels' order from each end, and the sizes of the sets that start there.
        So the left side is always the smaller."""
        weights = np.bincount(self.groups, self._weights).astype(float)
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
        return [
            (order, sizes[sizes <= middle].tolist()),
            (order[::-1], (n_groups - sizes[sizes > middle][::-1]).tolist()),
        ]


class SimpleCategory(Category):
    """Of many levels, it offers only the common ones alone.

    A set comes from a greedy tree, where it must pay ``price_of_set`` and still beat
    the other splits. One that merely repeats another column would add only noise.
    """

    def __init__(self, binned: BinnedTable, column: int, target: SplitTarget) -> None:
        super().__init__(binned, column, target)
        if not self.has_every_set:
            self.most_named = MAX_NAMED_LEVELS

    def _singles(self) -> NDArray[np.intp]:
        levels, weights = super()._singles(), self._weights
        return levels[weights[levels] >= _COMMON_SHARE * weights.sum()]

    def _sorted_sets(self, limit: int | None) -> list[tuple[list[int], list[int]]]:
        return []


def _rising(values: NDArray[np.float64]) -> NDArray[np.intp]:
    """A stable order in which rounding errors break no ties."""
    return np.argsort(
        np.rint(values / (np.abs(values).max() or 1) * 2**40), kind="stable"
    )

"""Good trees early: re-solving the subtrees of the best tree with growing effort.

A depth-first proof can spend hours under its first split. So it is preceded by short
searches, each of one subtree and with a budget of discrepancies. Their order does not
depend on the clock, so a finished search still gives the same tree every time.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.problem import LEAF

Path = tuple[tuple[int, int], ...]

_GROWTH = 4
# Scouting ends when the whole proof has under this many times the paths of a round.
_PROOF_PER_ROUND = 8
# Bounds leave about this many of a chain's cuts to be tried, however long it is.
_CUTS_TRIED = 32


class Rung(NamedTuple):
    """Re-solve each subtree this far below the root, with this budget."""

    level: int
    budget: float


class Subtree(NamedTuple):
    path: Path
    start: int
    end: int


class Ladder:
    """The rungs, in order: round by round, and in each round from the top down."""

    def __init__(self, n_cuts: NDArray[np.int32], n_levels: int, levels: range) -> None:
        """The search branches on ``n_levels`` levels; rungs are on ``levels``."""
        self._width = int(np.minimum(n_cuts, _CUTS_TRIED).sum())
        self._n_levels = n_levels
        self._levels = levels

    def rung(self, number: int, root_budget: float) -> Rung | None:
        """None past the last, or if it is more work than this budget at the root."""
        if self._n_levels < 2 or not self._levels:
            return None
        round_number, position = divmod(number, len(self._levels))
        n_paths = _GROWTH**round_number
        if n_paths * _PROOF_PER_ROUND > self._width**self._n_levels:
            return None
        if root_budget <= self._budget(self._n_levels, n_paths) < math.inf:
            return None
        level = self._levels[position]
        return Rung(level, self._budget(self._n_levels - level, n_paths))

    def _budget(self, n_levels: int, n_paths: int) -> float:
        """The largest budget that allows no more paths than this."""
        if self._width**n_levels <= n_paths:
            return math.inf
        budget = max(
            0, int((n_paths * math.factorial(n_levels)) ** (1 / n_levels)) - n_levels
        )
        while math.comb(budget + 1 + n_levels, n_levels) <= n_paths:
            budget += 1
        return budget


def subtrees_at(level: int, splits: list[int]) -> Iterator[Subtree]:
    """The subtrees of a tree in preorder whose top is this far below the root."""
    waiting: list[Path] = [()]
    node = 0
    while waiting:
        path, start = waiting.pop(), node
        if len(path) == level:
            n_open = 1
            while n_open:
                n_open += -1 if splits[node] == LEAF else 1
                node += 1
            yield Subtree(path, start, node)
            continue
        if splits[node] != LEAF:
            waiting += [(*path, (splits[node], side)) for side in (1, 0)]
        node += 1

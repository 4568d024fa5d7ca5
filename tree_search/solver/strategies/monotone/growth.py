"""Good monotone trees, by solving shallow subtrees exactly while the rest stays."""

import math
from collections.abc import Callable, Iterator

from skgrove.tree_search.solver.jobs import ANY, LEAF
from skgrove.tree_search.solver.strategies.monotone.subtrees import (
    Priced,
    SubtreeSearch,
)


class Grower:
    """Its trees are monotone and within the limits; ``offer`` hears of each."""

    def __init__(
        self,
        subtrees: SubtreeSearch,
        depth: int,
        leaves: int,
        offer: Callable[[Priced], None],
    ) -> None:
        self._subtrees, self._depth, self._leaves = subtrees, depth, leaves
        self._offer = offer

    def grow(self, tree: Priced, n_levels: int) -> None:
        """Replace subtrees by ones of at most ``n_levels`` levels, until none gains."""
        # Leaves are handed out one at a time, or the first node would take them all.
        last = 0 if self._leaves == ANY else self._leaves
        for leaves in range(count_leaves(tree) + 1, last + 1):
            if leaves > count_leaves(tree) + 2**n_levels:
                break
            nodes = range(len(tree.splits))
            found = [self._improve(tree, at, n_levels, leaves) for at in nodes]
            tree = min(filter(None, found), default=tree)
        at, n_unchanged = 0, 0
        while n_unchanged < len(tree.splits):
            better = self._improve(tree, at, n_levels, self._leaves)
            tree, n_unchanged = better or tree, 1 if better else n_unchanged + 1
            at = (at + 1) % len(tree.splits)

    def mended(self, splits: tuple[int, ...], kept: set[int]) -> Priced:
        """Of any tree's tests, those that are to be ``kept``, and from the top down
        those that keep it monotone."""
        levels = list(_levels(splits))

        def with_tests(tests: set[int], at: int = 0) -> tuple[int, ...]:
            if at not in tests:
                return (LEAF,)
            right = levels.index(levels[at] + 1, at + 2)
            return splits[at], *with_tests(tests, at + 1), *with_tests(tests, right)

        for at in sorted(range(len(splits)), key=levels.__getitem__):
            tests = kept if splits[at] == LEAF else kept | {at}
            if self._subtrees.price(with_tests(tests)).cost < math.inf:
                kept = tests
        whole = self._subtrees.price(splits)
        self._offer(tree := min(whole, self._subtrees.price(with_tests(kept))))
        return tree

    def pruned(self, tree: Priced) -> Priced:
        """Prune each subtree that gains nothing, unless the order needs it."""
        upper, at = tree.cost + self._subtrees.least_gain, 0
        while at < len(tree.splits):
            smaller = None
            if tree.splits[at] != LEAF:
                smaller = self._subtrees.improve(tree.splits, at, 0, 1, upper)
            tree, at = smaller or tree, 0 if smaller else at + 1
        return tree

    def _improve(
        self, tree: Priced, at: int, n_levels: int, leaves: int
    ) -> Priced | None:
        level, n_under = _describe(tree.splits, at)
        if leaves != ANY:
            leaves -= count_leaves(tree) - n_under
        depth, upper = (
            min(n_levels, self._depth - level),
            tree.cost - self._subtrees.margin,
        )
        if depth == 0:
            return None
        found = self._subtrees.improve(
            tree.splits, at, depth, leaves, upper, self._offer
        )
        if found:
            self._offer(found)
        return found


def count_leaves(tree: Priced) -> int:
    return (len(tree.splits) + 1) // 2


def _levels(splits: tuple[int, ...]) -> Iterator[int]:
    waiting = [0]
    for split in splits:
        level = waiting.pop()
        yield level
        if split != LEAF:
            waiting += [level + 1] * 2


def _describe(splits: tuple[int, ...], at: int) -> tuple[int, int]:
    """A node's level, and the leaves under it."""
    levels = [*_levels(splits), 0]
    end = next(k for k in range(at + 1, len(levels)) if levels[k] <= levels[at])
    return levels[at], (end - at + 1) // 2

"""Good monotone trees, by solving shallow subtrees exactly while the rest stays."""

from collections.abc import Callable, Iterator

from skgrove.tree_search.solver.monotone.subtrees import Priced, SubtreeSearch
from skgrove.tree_search.solver.problem import ANY, LEAF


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

    def grow(self, tree: Priced, reach: int) -> None:
        """Replace subtrees by ones of at most ``reach`` levels, until none gains."""
        # Leaves are handed out one at a time, or the first node would take them all.
        last = 0 if self._leaves == ANY else self._leaves
        for leaves in range(count_leaves(tree) + 1, last + 1):
            if leaves > count_leaves(tree) + 2**reach:
                break
            nodes = range(len(tree.splits))
            found = [self._improve(tree, at, reach, leaves) for at in nodes]
            tree = min(filter(None, found), default=tree)
        at, n_unchanged = 0, 0
        while n_unchanged < len(tree.splits):
            better = self._improve(tree, at, reach, self._leaves)
            tree, n_unchanged = better or tree, 1 if better else n_unchanged + 1
            at = (at + 1) % len(tree.splits)

    def pruned(self, tree: Priced) -> Priced:
        """With a leaf for each subtree that neither gains nor keeps the order."""
        upper, at = tree.cost + self._subtrees.least_gain, 0
        while at < len(tree.splits):
            smaller = None
            if tree.splits[at] != LEAF:
                smaller = self._subtrees.improve(tree.splits, at, 0, 1, upper)
            tree, at = smaller or tree, 0 if smaller else at + 1
        return tree

    def _improve(self, tree: Priced, at: int, reach: int, leaves: int) -> Priced | None:
        level, n_under = _describe(tree.splits, at)
        if leaves != ANY:
            leaves -= count_leaves(tree) - n_under
        depth, upper = (
            min(reach, self._depth - level),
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

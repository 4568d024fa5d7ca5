"""A set of trees that share their subtrees."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.strategies.listing.passes import (
    find_regrets,
    find_slacks,
)

LARGEST_COST = 1 << 56


class Pick(NamedTuple):
    """One tree of a graph."""

    nodes: list[int]
    options: list[int]
    """In preorder, as ``nodes``."""


@dataclass(frozen=True, eq=False)
class Graph:
    """A tree takes one option at the root, and one at each node that this leads to.

    An option is a leaf, or a test with a node on each side. Its *regret* is how much
    more its best tree costs than the node's best. So a tree costs ``least`` plus the
    regrets of its options, and is in the set if those are within ``slack``.

    Children have lower numbers than their parents, and the root is last. A node's
    options are sorted by regret, and each is part of some tree of the set.
    """

    first: NDArray[np.int64]
    """Each node's first option, and the number of options."""
    origin: NDArray[np.int32]
    """By node, a number of the caller's."""
    test: NDArray[np.int32]
    """By option, a number of the caller's."""
    left: NDArray[np.int32]
    right: NDArray[np.int32]
    """By option; -1 for a leaf."""
    regret: NDArray[np.int64]
    least: int
    slack: int

    @classmethod
    def of_options(
        cls,
        origin: NDArray[np.int32],
        options: NDArray[np.int32],
        costs: NDArray[np.int64],
        bound: int,
    ) -> "Graph":
        """The trees that cost at most ``bound``, given what each option adds.

        ``options`` has four rows: node, test, left and right.
        """
        order = options[0].argsort(kind="stable")
        node, test, left, right = options.take(order, axis=1)
        first = _starts(node, len(origin))
        return cls(first, origin, test, left, right, costs[order], 0, bound)._tidied()

    @property
    def root(self) -> int:
        return len(self.origin) - 1

    @property
    def is_empty(self) -> bool:
        return not len(self.test)

    @property
    def node_of_option(self) -> NDArray[np.int32]:
        nodes = np.arange(len(self.origin), dtype=np.int32)
        return nodes.repeat(np.diff(self.first))

    def without(self, is_barred: NDArray[np.bool_]) -> "Graph":
        """The trees that take none of these options."""
        regret = np.where(is_barred, self.slack + 1, self.regret)
        return replace(self, regret=regret)._tidied()

    def regret_of(self, pick: Pick) -> int:
        return int(self.regret[pick.options].sum())

    def is_sound(self) -> bool:
        """Whether compiled loops can walk these arrays, say from a pickle."""
        n_options = len(self.test)
        if not (
            len(self.first) == len(self.origin) + 1 > 1
            and len(self.left) == len(self.right) == len(self.regret) == n_options
            and (self.first[0], self.first[-1]) == (0, n_options)
            and (np.diff(self.first) >= 0).all()
            and self.slack <= LARGEST_COST
        ):
            return False
        return bool(
            (np.maximum(self.left, self.right) < self.node_of_option).all()
            and ((self.left < 0) == (self.right < 0)).all()
            and np.count_nonzero(self.left < 0) == len(set(self._leaf_nodes()))
            and ((self.regret >= 0) & (self.regret <= self.slack)).all()
        )

    def _leaf_nodes(self) -> list[int]:
        return self.node_of_option[self.left < 0].tolist()

    def _tidied(self) -> "Graph":
        """Take ``regret`` for each option's own cost, and restore the invariants."""
        regret, least = find_regrets(self, self.regret)
        slacks = find_slacks(self, regret, self.slack - least)
        node = self.node_of_option
        kept = np.flatnonzero(regret <= slacks[node])
        kept = kept[np.lexsort((regret[kept], node[kept]))]
        is_reached = slacks >= 0
        is_reached[-1] = True
        # The last entry keeps -1 as it is.
        number = np.append(is_reached.cumsum() - 1, -1).astype(np.int32)
        origin = self.origin[is_reached]
        return Graph(
            _starts(number[node[kept]], len(origin)),
            origin,
            self.test[kept],
            number[self.left[kept]],
            number[self.right[kept]],
            regret[kept],
            self.least + least,
            max(self.slack - least, -1),
        )


def _starts(node_of_option: NDArray[np.int32], n_nodes: int) -> NDArray[np.int64]:
    sizes = np.bincount(node_of_option, minlength=n_nodes)
    return np.append(0, sizes.cumsum()).astype(np.int64)

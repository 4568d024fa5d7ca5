"""A tree of split numbers with the cost of each node, to be cut and joined."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.jobs import LEAF, Path


class ScoredTree(NamedTuple):
    """Arrays in preorder. Costs are in the loss's units, and include the penalties."""

    splits: NDArray[np.int32]
    sizes: NDArray[np.int32]
    """The nodes of each node's subtree."""
    costs: NDArray[np.float64]
    """Of each node's subtree."""
    leaf_costs: NDArray[np.float64]
    """Of each node as a leaf."""

    @property
    def cost(self) -> float:
        return float(self.costs[0])

    @property
    def n_leaves(self) -> int:
        return self.leaves_under(0)

    def leaves_under(self, node: int) -> int:
        return (int(self.sizes[node]) + 1) // 2

    def children(self, node: int) -> tuple[int, int]:
        return node + 1, node + 1 + int(self.sizes[node + 1])

    def follow(self, path: Path) -> list[int] | None:
        """The nodes from the root to the end of a path; None if there is none."""
        nodes = [0]
        for split, side in path:
            if self.splits[nodes[-1]] != split:
                return None
            nodes.append(self.children(nodes[-1])[side])
        return nodes

    def paths_at(self, level: int) -> list[Path]:
        """The paths to the nodes this far below the root, from the left."""
        splits = self.splits.tolist()
        ends: list[tuple[Path, int]] = [((), 0)]
        for _ in range(level):
            ends = [
                ((*path, (splits[node], side)), child)
                for path, node in ends
                if splits[node] != LEAF
                for side, child in enumerate(self.children(node))
            ]
        return [path for path, _ in ends]

    def grafted(self, nodes: list[int], subtree: "ScoredTree") -> "ScoredTree":
        """This tree with another subtree at the last of the nodes from ``follow``."""
        *above, start = nodes
        if not above:
            return subtree
        end = start + int(self.sizes[start])
        splits, sizes, costs, leaf_costs = (
            np.concatenate([old[:start], new, old[end:]])  # type: ignore[index, list-item]
            for old, new in zip(self, subtree, strict=True)
        )
        sizes[above] += subtree.sizes[0] - self.sizes[start]
        costs[above] += subtree.costs[0] - self.costs[start]
        return ScoredTree(splits, sizes, costs, leaf_costs)

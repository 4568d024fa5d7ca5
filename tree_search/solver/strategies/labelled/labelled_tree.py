"""Trees whose leaves carry their own labels, which need not be their majorities."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.jobs import LEAF
from skgrove.tree_search.solver.problem import Found
from skgrove.tree_search.solver.splits import Splits
from skgrove.tree_search.solver.strategies.labelled.rows import Floats, Rows

Nodes = NDArray[np.int32]
"""Split numbers in preorder, with ``NEGATIVE`` or ``POSITIVE`` at the leaves."""

NEGATIVE, POSITIVE, PADDING = LEAF, -2, -3

ROUNDING = 1e-12
"""Costs that differ by less than this share are equal."""


class LabelledTree(NamedTuple):
    """A tree that meets the goal's constraint, scored in the user's units."""

    nodes: Nodes
    error: float
    cost: float
    """The error with the penalties."""

    @classmethod
    def of(cls, found: Found) -> "LabelledTree":
        assert found.labels is not None
        nodes = found.tree.copy()
        nodes[nodes == LEAF] = np.where(found.labels, POSITIVE, NEGATIVE)
        return cls(nodes, found.error, found.objective)

    def as_found(self) -> Found:
        labels = (self.nodes[self.nodes < 0] == POSITIVE).astype(np.intp)
        return Found(np.maximum(self.nodes, LEAF), self.error, self.cost, labels)

    @property
    def n_leaves(self) -> int:
        return (len(self.nodes) + 1) // 2

    def beats(self, other: "LabelledTree") -> bool:
        return self.cost < other.cost * (1 - ROUNDING)


class Front(NamedTuple):
    """The subtrees of one node that may be part of the best tree, by rising rate.

    fronts.pxd says when a subtree is left out because others dominate it.
    """

    measures: Floats
    """Shape (trees, 3): cost, rate and excess."""
    trees: NDArray[np.int32]
    """Each row is ``Nodes``, filled up with ``PADDING``."""

    def tree(self, position: int) -> Nodes:
        return self.trees[position][self.trees[position] != PADDING]

    @property
    def least_excess(self) -> float:
        return float(self.measures[:, 2].min(initial=np.inf))


NO_TREES = Front(np.empty((0, 3)), np.empty((0, 1), dtype=np.int32))


class SummedTree:
    """A tree's splits, with the sum of each kind of amount at each node."""

    def __init__(self, nodes: Nodes, sums: Floats, rights: list[int]) -> None:
        """The leaves' ``sums`` must be set. Those of the tests are filled in."""
        self.nodes, self.leaves = nodes, np.flatnonzero(nodes < 0)
        self.sums, self.rights = sums, rights
        """The right child of each test; the left one follows it."""
        for node in np.flatnonzero(nodes >= 0)[::-1].tolist():
            sums[node] = sums[node + 1] + sums[rights[node]]

    @classmethod
    def of_splits(cls, nodes: Nodes, splits: Splits, rows: Rows) -> "SummedTree":
        sums, rights = np.empty((len(nodes), rows.n_kinds)), [0] * len(nodes)
        waiting = [(np.arange(splits.n_rows), -1)]
        for node, split in enumerate(nodes.tolist()):
            here, parent = waiting.pop()
            if parent >= 0:
                rights[parent] = node
            if split < 0:
                sums[node] = rows.take(here).totals()
            else:
                goes_left = splits.goes_left(split, here)
                waiting.append((here.compress(~goes_left), node))
                waiting.append((here.compress(goes_left), -1))
        return cls(nodes, sums, rights)

    @classmethod
    def of_leaves(
        cls, leaves: NDArray[np.intp], ends: NDArray[np.intp], rows: Rows
    ) -> "SummedTree":
        """From each row's leaf, and the number after each node's last descendant."""
        following = np.arange(1, len(ends) + 1)
        nodes = np.where(ends == following, LEAF, 0).astype(np.int32)
        rights = ends.take(following, mode="clip").tolist()
        return cls(nodes, rows.sums_by(leaves, len(ends)), rights)

    def labelled(self, is_positive: NDArray[np.bool_]) -> Nodes:
        """The tree with these labels on its leaves."""
        nodes = self.nodes.copy()
        nodes[self.leaves] = np.where(is_positive, POSITIVE, NEGATIVE)
        return nodes

    def confusion(self, nodes: Nodes) -> Floats:
        """For a labelling of this tree, the sums by label and kind."""
        is_positive, sums = nodes[self.leaves] == POSITIVE, self.sums[self.leaves]
        return np.array([sums[~is_positive].sum(axis=0), sums[is_positive].sum(axis=0)])

    def pruned(
        self,
        nodes: Nodes,
        error_of: Callable[[Floats], float],
        penalty: float,
        forced: set[int],
    ) -> LabelledTree:
        """Label this tree, and make a leaf of each subtree that gains nothing.

        ``error_of(confusion)`` is infinite where the constraint is broken. The nodes
        that are ``forced`` stay.
        """
        codes = nodes.tolist()
        # By node, the confusion of its subtree and the number of its leaves.
        inside = np.zeros((len(codes), 2, self.sums.shape[1]))
        sizes = [1] * len(codes)
        for node in reversed(range(len(codes))):
            if codes[node] < 0:
                inside[node, int(codes[node] == POSITIVE)] = self.sums[node]
            else:
                inside[node] = inside[node + 1] + inside[self.rights[node]]
                sizes[node] = sizes[node + 1] + sizes[self.rights[node]]
        n_leaves = sizes[0]
        cost = error_of(inside[0]) + penalty * n_leaves

        def try_as_leaf(node: int, outside: Floats) -> None:
            nonlocal cost, n_leaves
            remaining = n_leaves - sizes[node] + 1
            for label, code in enumerate(
                () if node in forced else (NEGATIVE, POSITIVE)
            ):
                leaf = np.zeros_like(outside)
                leaf[label] = self.sums[node]
                new_cost = error_of(outside + leaf) + penalty * remaining
                if new_cost <= cost * (1 + ROUNDING / 100):
                    codes[node], inside[node], sizes[node] = code, leaf, 1
                    cost, n_leaves = new_cost, remaining
                    return

        # Each pruning changes what the other subtrees can afford.
        before = None
        while before != n_leaves:
            before, kept = n_leaves, []
            waiting = [(0, np.zeros_like(inside[0]), 0)]
            while waiting:
                node, outside, n_sides_done = waiting.pop()
                left, right = node + 1, self.rights[node]
                if n_sides_done == 2:
                    inside[node] = inside[left] + inside[right]
                    sizes[node] = sizes[left] + sizes[right]
                elif n_sides_done == 1:
                    waiting += (node, outside, 2), (right, outside + inside[left], 0)
                else:
                    if codes[node] >= 0:
                        try_as_leaf(node, outside)
                    kept.append(codes[node])
                    if codes[node] >= 0:
                        left_outside = outside + inside[right]
                        waiting += (node, outside, 1), (left, left_outside, 0)
        error = error_of(inside[0])
        return LabelledTree(np.array(kept, np.int32), error, error + penalty * n_leaves)

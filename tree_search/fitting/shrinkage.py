"""Hierarchical shrinkage (Agarwal, Tan, Ronen, Singh and Yu, ICML 2022)."""

from dataclasses import replace

import numpy as np
from skgrove.tree_search._tree import Tree
from skgrove.tree_search.fitting.monotonicity import Monotonicity
from skgrove.tree_search.fitting.targets import Target


def shrink(
    tree: Tree, amount: float, target: Target, monotonicity: Monotonicity | None = None
) -> Tree:
    """The same tests, with each node's value drawn towards those of its ancestors.

    The step from a node of weight ``w`` to its child is divided by ``1 + amount / w``.
    The steps are always those of the training values, so a new amount replaces an
    earlier one. No row is read: ``target`` only says which label a value stands for.
    """
    if amount == 0 and tree.unshrunk_value is None:
        return tree
    unshrunk = tree.training_value
    # The sum of the steps is regrouped as a mean of the values along the path, whose
    # coefficients are not negative. So rounding gives no probability below zero.
    own_share = np.ones(tree.node_count)
    inherited = np.zeros_like(unshrunk)
    for node in np.flatnonzero(~tree.is_leaf).tolist():
        children = [tree.children_left[node], tree.children_right[node]]
        weight = float(tree.weighted_n_node_samples[node])
        share = 1 / (1 + float(amount) / weight) if weight else 0.0
        inherited[children] = (
            inherited[node] + (own_share[node] - share) * unshrunk[node]
        )
        own_share[children] = share
    value = inherited + own_share[:, None, None] * unshrunk
    if monotonicity is not None:
        value = monotonicity.in_order(tree, value)
    return replace(
        tree,
        value=value,
        label=target.label_of(value, tree.label),
        unshrunk_value=unshrunk if amount else None,
    )

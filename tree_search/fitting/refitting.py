"""New values for a tree's nodes, from other rows than it was searched on."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._tree import Tree
from skgrove.tree_search.fitting.assembly import subtree_ends
from skgrove.tree_search.fitting.monotonicity import Monotonicity
from skgrove.tree_search.fitting.shrinkage import shrink
from skgrove.tree_search.fitting.targets import Partition, Target


def refit_tree(
    tree: Tree,
    leaves: NDArray[np.intp],
    target: Target,
    shrinkage: float,
    monotonicity: Monotonicity | None,
    labels: NDArray[np.intp] | None = None,
) -> Tree:
    """The same tests, summarising the target's rows, which reach these leaves.

    A node that no row reaches takes the values of the nearest one above it that has
    any. ``labels``, by node, stand in for those that the target would choose.
    """
    counts = Partition(leaves, subtree_ends(tree.is_leaf)).counts
    # A target can only summarise nodes that have rows. So it sees a smaller tree, which
    # lacks every test that sends all of its rows one way.
    left, right = tree.children_left, tree.children_right
    parts_rows = ~tree.is_leaf & (counts[left] > 0) & (counts[right] > 0)
    is_kept = parts_rows | (tree.is_leaf & (counts > 0))
    # In preorder, the next node that is kept has the same rows as one that is not.
    places = is_kept.cumsum() - is_kept
    for node in np.flatnonzero(~tree.is_leaf).tolist():
        for child in left[node], right[node]:
            places[child] = places[child] if counts[child] else places[node]
    partition = Partition(places[leaves], subtree_ends(tree.is_leaf[is_kept]))
    if labels is None:
        partition.labels = target.choose_labels(partition)
    else:
        partition.labels = labels[is_kept & tree.is_leaf]
    value, label, error = target.summarize(partition)
    tree = replace(
        tree,
        value=value[places],
        label=label[places],
        error=error[places] * (counts > 0),
        n_node_samples=counts,
        weighted_n_node_samples=partition.totals(target.weights)[places] * (counts > 0),
        unshrunk_value=None,
    )
    observed, tree = tree.value, shrink(tree, shrinkage, target)
    if monotonicity is None:
        return tree
    ordered = monotonicity.nearest_in_order(tree)
    if ordered is tree.value:
        return tree
    label = target.label_of(ordered, tree.label)
    return replace(tree, value=ordered, label=label, unshrunk_value=observed)

"""The fitted tree, and what follows from it alone."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

# Pickles of format 1 look for Columns in this module.
from skgrove.tree_search._columns import Columns  # noqa: F401
from skgrove.tree_search._format import PlainPickle
from sklearn import get_config

NO_CHILD = -1
"""Both children of a leaf, as in scikit-learn."""

NO_TEST = -2
"""The feature and the threshold of a leaf, as in scikit-learn."""


@dataclass(frozen=True, eq=False)
class Tree(PlainPickle):
    """A binary decision tree as flat arrays, under scikit-learn's names.

    Nodes are numbered in preorder: the root is 0, and a node comes before its left
    subtree, which comes before its right one. At a node, a row whose code in column
    ``feature[node]`` is the float64 ``x`` goes left

    1. if ``x`` is NaN: when ``missing_go_to_left[node]``;
    2. else, if the node tests a category, that is if
       ``level_offsets[node + 1] > level_offsets[node]``:
       when ``level_goes_left[level_offsets[node] + int(x)]``;
    3. else: when ``x <= threshold[node]``, compared in float64.

    A number is its own code and a boolean is 0 or 1. A category's code is its position
    among the column's levels; one that training never saw comes after the last.

    Attributes
    ----------
    children_left, children_right : ndarray of intp, shape (node_count,)
        The children's numbers; -1 at a leaf.
    feature : ndarray of intp, shape (node_count,)
        The column tested; -2 at a leaf.
    threshold : ndarray of float64, shape (node_count,)
        0.5 for a boolean, NaN for a category, -2 at a leaf. A test of whether a number
        or a boolean is missing has ``inf``, and sends the missing values right.
    threshold_float32 : ndarray of float32, shape (node_count,)
        For tools that round their input to float32, the threshold that splits the
        node's training rows in the same way; NaN if there is none.
    threshold_decimals : ndarray of float64, shape (node_count,)
        The fewest decimals to which the threshold can be rounded, and still split the
        node's training rows in the same way; ``inf`` if it must not be rounded.
    missing_go_to_left : ndarray of uint8, shape (node_count,)
        The side that missing values take; 0 at a leaf.
    level_offsets : ndarray of intp, shape (node_count + 1,)
        Where each node's entries start in ``level_goes_left``.
    level_goes_left : ndarray of uint8
        For each node that tests a category, one entry for each level of the column,
        then one for the levels that training never saw. Other nodes have none.
        Unseen levels go right, except in a test of whether the category is missing,
        which sends every level left.
    value : ndarray of float64
        For a classifier, the weighted class shares, shape (node_count, 1, n_classes).
        Otherwise the weighted mean target or the centroid, shape (node_count, k, 1).
    label : ndarray of intp, shape (node_count,)
        For a classifier, the position in ``classes_`` of the class that the node
        predicts, or would as a leaf. For a clusterer, a leaf's cluster. Else -1.
    error : ndarray of float64, shape (node_count,)
        The weighted training error that the node makes, or would as a leaf.
    n_node_samples : ndarray of intp, shape (node_count,)
        The training rows of non-zero weight that reach the node.
    weighted_n_node_samples : ndarray of float64, shape (node_count,)
        Their total weight.
    unshrunk_value : ndarray of float64 or None
        With ``shrinkage``, what ``value`` was before it. ``value`` and ``label`` are
        then the shrunk ones; ``error`` and ``impurity`` are not.
    """

    children_left: NDArray[np.intp]
    children_right: NDArray[np.intp]
    feature: NDArray[np.intp]
    threshold: NDArray[np.float64]
    threshold_float32: NDArray[np.float32]
    threshold_decimals: NDArray[np.float64]
    missing_go_to_left: NDArray[np.uint8]
    level_offsets: NDArray[np.intp]
    level_goes_left: NDArray[np.uint8]
    value: NDArray[np.float64]
    label: NDArray[np.intp]
    error: NDArray[np.float64]
    n_node_samples: NDArray[np.intp]
    weighted_n_node_samples: NDArray[np.float64]
    unshrunk_value: NDArray[np.float64] | None = None

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Format 1 did not record the gaps around its thresholds.
        unrounded = np.full(np.shape(state["threshold"]), np.inf)
        super().__setstate__({"threshold_decimals": unrounded} | state)

    def __repr__(self) -> str:
        return f"Tree(n_leaves={self.n_leaves}, max_depth={self.max_depth})"

    @property
    def node_count(self) -> int:
        """The number of nodes, leaves included."""
        return len(self.feature)

    @property
    def is_leaf(self) -> NDArray[np.bool_]:
        """Whether each node is a leaf."""
        return self.children_left == NO_CHILD

    @property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return (self.node_count + 1) // 2

    @property
    def max_depth(self) -> int:
        """The most tests on any path."""
        return int(self._depths().max())

    @property
    def training_value(self) -> NDArray[np.float64]:
        """Each node's value on its own training rows, whatever the shrinkage."""
        return self.value if self.unshrunk_value is None else self.unshrunk_value

    @property
    def impurity(self) -> NDArray[np.float64]:
        """Each node's Gini impurity or, without classes, its error per unit weight."""
        if self.value.shape[2] > 1:
            return 1.0 - np.square(self.training_value[:, 0]).sum(axis=1)
        # After refit_leaves a node may have no rows, and then has no error.
        weights = self.weighted_n_node_samples
        return self.error / np.where(weights > 0, weights, 1)

    def _depths(self) -> NDArray[np.intp]:
        depths = [0] * self.node_count
        for node, right in enumerate(self.children_right.tolist()):
            if right != NO_CHILD:
                depths[node + 1] = depths[right] = depths[node] + 1
        return np.array(depths, dtype=np.intp)


def feature_importances(tree: Tree, n_columns: int) -> NDArray[np.float64]:
    """Each column's share of the impurity that the tests remove; zeros if none."""
    tests = ~tree.is_leaf
    total = tree.impurity * tree.weighted_n_node_samples
    left, right = tree.children_left[tests], tree.children_right[tests]
    importances = np.zeros(n_columns)
    # Distances to centroids, and a user's error, can rise at a split.
    removed = np.maximum(total[tests] - total[left] - total[right], 0.0)
    np.add.at(importances, tree.feature[tests], removed)
    return importances / importances.sum() if importances.any() else importances


def decision_paths(
    tree: Tree, leaves: NDArray[np.intp]
) -> sparse.csr_matrix | sparse.csr_array:
    """Mark, in one row for each entry of ``leaves``, the nodes from the root to it."""
    paths = [[0]] * tree.node_count
    for node in np.flatnonzero(~tree.is_leaf):
        for child in tree.children_left[node], tree.children_right[node]:
            paths[child] = [*paths[node], child]
    nodes = np.concatenate(paths)
    starts = np.cumsum([0, *map(len, paths)])
    shape = (tree.node_count, tree.node_count)
    # scikit-learn 1.6 has no such setting.
    as_array = get_config().get("sparse_interface") == "sparray"
    container = sparse.csr_array if as_array else sparse.csr_matrix
    by_end = container((np.ones(len(nodes), np.intp), nodes, starts), shape)
    return by_end[leaves]

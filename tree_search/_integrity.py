"""Checks of a tree that was loaded from a file.

The compiled walk checks no index, so a damaged tree would crash the interpreter.
"""

import numpy as np
from skgrove.tree_search._columns import CATEGORICAL, Columns
from skgrove.tree_search._tree import NO_CHILD, NO_TEST, Tree

_ONE_PER_NODE = (
    "children_left",
    "children_right",
    "feature",
    "threshold",
    "threshold_float32",
    "threshold_decimals",
    "missing_go_to_left",
    "label",
    "error",
    "n_node_samples",
    "weighted_n_node_samples",
)


def check_loaded_tree(tree: Tree, columns: Columns, n_features: int) -> None:
    """Raise ValueError unless every row of such columns can walk down the tree."""
    n_nodes = np.size(tree.children_left)
    for name in _ONE_PER_NODE:
        _require(np.shape(getattr(tree, name)) == (n_nodes,), name)
    _require(np.ndim(tree.value) == 3 and len(tree.value) == n_nodes, "value")
    _require(_is_in_preorder(tree), "children_left or tree_.children_right")

    tested = tree.feature[~tree.is_leaf]
    _require((tree.feature[tree.is_leaf] == NO_TEST).all(), "feature")
    _require(len(columns) == n_features, "feature")
    _require(((tested >= 0) & (tested < n_features)).all(), "feature")

    for name in "missing_go_to_left", "level_goes_left":
        _require(np.isin(getattr(tree, name), (0, 1)).all(), name)
    n_codes = {
        column: len(levels) + 1
        for column, levels in columns.levels.items()
        if columns.kinds[column] == CATEGORICAL
    }
    offsets = np.cumsum([0, *(n_codes.get(c, 0) for c in tree.feature.tolist())])
    _require(np.array_equal(tree.level_offsets, offsets), "level_offsets")
    _require(np.shape(tree.level_goes_left) == (offsets[-1],), "level_goes_left")


def _is_in_preorder(tree: Tree) -> bool:
    pending = [0]
    children = zip(tree.children_left, tree.children_right, strict=True)
    for node, (left, right) in enumerate(children):
        if not pending or pending.pop() != node:
            return False
        if (left, right) != (NO_CHILD, NO_CHILD):
            pending += [right, left]
    return not pending


def _require(holds: bool | np.bool_, array: str) -> None:
    if not holds:
        raise ValueError(
            f"This saved model is damaged: tree_.{array} does not fit the rest of it."
        )

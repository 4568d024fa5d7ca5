"""Conversion to a scikit-learn tree. The only module that uses its private state."""

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._tree import Tree
from skgrove.tree_search.export._leaves import LabelLeaves
from skgrove.tree_search.export._model import Model
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor


def to_sklearn(model: Model) -> DecisionTreeClassifier | DecisionTreeRegressor:
    _check_expressible(model)
    tree, leaves = model.tree, model.leaves
    value, impurity = tree.value, tree.impurity
    max_depth = max(tree.max_depth, 1)
    if isinstance(leaves, LabelLeaves):
        if leaves.probabilities is None:
            value = _cluster_shares(tree)
            impurity = 1.0 - np.square(value[:, 0]).sum(axis=1)
        converted = DecisionTreeClassifier(max_depth=max_depth)
        y = np.repeat(leaves.classes, 3)  # all-distinct labels would draw a warning
    else:
        converted = DecisionTreeRegressor(max_depth=max_depth)
        y = np.zeros(1)
    converted.fit(np.zeros((len(y), len(model.columns)), dtype=np.float32), y)
    if model.columns.names is not None:
        converted.feature_names_in_ = np.array(model.columns.names, dtype=object)

    tree_type, arguments, state = converted.tree_.__reduce__()
    # A real stump's test and leaf supply any further fields that this version has.
    stump = DecisionTreeRegressor().fit([[0], [1]], [0, 1]).tree_
    nodes = stump.__getstate__()["nodes"][tree.is_leaf.astype(np.intp)]
    nodes["left_child"] = tree.children_left
    nodes["right_child"] = tree.children_right
    nodes["feature"] = tree.feature
    nodes["threshold"] = tree.threshold_float32
    nodes["missing_go_to_left"] = tree.missing_go_to_left
    nodes["impurity"] = impurity
    nodes["n_node_samples"] = tree.n_node_samples
    nodes["weighted_n_node_samples"] = tree.weighted_n_node_samples
    state.update(
        nodes=nodes,
        values=np.ascontiguousarray(value),
        node_count=tree.node_count,
        max_depth=tree.max_depth,
    )
    # Only an empty tree allocates in __setstate__; a fitted one overruns its arrays.
    converted.tree_ = tree_type(*arguments)
    converted.tree_.__setstate__(state)
    return converted


def _check_expressible(model: Model) -> None:
    tree = model.tree
    for node in np.flatnonzero(~tree.is_leaf):
        column = tree.feature[node]
        name = model.feature_names[column]
        if column in model.columns.levels:
            raise ValueError(
                f"This tree tests the categorical column {name!r}, and the converted "
                "tree could only compare numbers. Encode the column, for example "
                "with OneHotEncoder, and fit again."
            )
        if np.isnan(tree.threshold_float32[node]):
            raise ValueError(
                "scikit-learn's trees round their input to float32, which cannot tell "
                f"apart the values of column {name!r} around {tree.threshold[node]}. "
                "Centre or rescale the column, and fit again."
            )
    if model.leaves.probabilities is not None:
        leaves = tree.is_leaf
        if (tree.value[leaves, 0].argmax(axis=1) != tree.label[leaves]).any():
            raise ValueError(
                "A scikit-learn tree predicts each leaf's most frequent class, but the "
                "error_function chose another. Use class_weight for unequal costs."
            )


def _cluster_shares(tree: Tree) -> NDArray[np.float64]:
    """Each cluster's share of each node's weight, shaped like a classifier's value."""
    weights = np.zeros((tree.node_count, tree.n_leaves))
    is_leaf = tree.is_leaf
    for node in reversed(range(tree.node_count)):
        if is_leaf[node]:
            weights[node, tree.label[node]] = tree.weighted_n_node_samples[node]
        else:
            left, right = tree.children_left[node], tree.children_right[node]
            weights[node] = weights[left] + weights[right]
    return (weights / weights.sum(axis=1, keepdims=True))[:, np.newaxis]

"""Conversion to a scikit-learn tree. The only module that uses its private state."""

from copy import copy
from dataclasses import dataclass, fields
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import BOOLEAN, CATEGORICAL, NUMERIC
from skgrove.tree_search._tree import NO_CHILD, NO_TEST, Tree
from skgrove.tree_search.export._encoding import Bins, NumberBins, find_bins, to_bins
from skgrove.tree_search.export._leaves import NO_PROBABILITIES, LabelLeaves, Leaves
from skgrove.tree_search.export._model import Model
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.metaestimators import available_if

SklearnTree: TypeAlias = DecisionTreeClassifier | DecisionTreeRegressor

_MAX_NODES = 500_000


@dataclass
class _Node:
    """A node of the new tree, which stands for ``share`` of the node ``source``."""

    source: int
    share: float = 1.0
    threshold: float = NO_TEST
    left_child: int = NO_CHILD
    right_child: int = NO_CHILD


def to_sklearn(model: Model, output: str) -> SklearnTree:
    """The same nodes, on the same columns."""
    _check_thresholds(model)
    tree = model.tree
    # skl2onnx never ends on an infinite threshold.
    thresholds = np.minimum(tree.threshold_float32, np.finfo(np.float32).max)
    tests = zip(thresholds, tree.children_left, tree.children_right, strict=True)
    nodes = [_Node(source, 1.0, *test) for source, test in enumerate(tests)]
    converted = _build(model, nodes, output)
    if model.columns.names is not None:
        converted.feature_names_in_ = np.array(model.columns.names, dtype=object)
    return converted


def to_pipeline(estimator: Any, output: str) -> Pipeline:
    """A step that gives each cell its bin, and a tree that tests the bins."""
    model = Model.of(estimator)
    bins = find_bins(model.tree, model.columns)
    # A copy, so that a later fit of the estimator does not change the pipeline.
    arguments = {"estimator": copy(estimator), "bins": bins}
    encoder = FunctionTransformer(
        to_bins, kw_args=arguments, feature_names_out=_encoded_names
    )
    converted = _build(model, _nodes_on_bins(model.tree, bins), output)
    if get_config()["transform_output"] != "default":
        converted.feature_names_in_ = encoder.get_feature_names_out()
    return EncodedTree([("encode", encoder), ("tree", converted)])


def _encoded_names(encoder: FunctionTransformer, _: Any) -> list[str]:
    return Model.of(encoder.kw_args["estimator"]).feature_names


class EncodedTree(Pipeline):
    """A pipeline that predicts without a warning, whether it encodes to frames or not.

    scikit-learn warns unless a tree gets the container that it was fitted on, and
    ``transform_output`` may change after the conversion.
    """

    def predict(self, X: Any) -> NDArray[Any]:
        return self._call("predict", X)

    @available_if(lambda self: hasattr(self[-1], "predict_proba"))
    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        return self._call("predict_proba", X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        return self._call("score", X, y, sample_weight)

    def _call(self, method: str, X: Any, *arguments: Any) -> Any:
        tree = copy(self[-1])
        vars(tree).pop("feature_names_in_", None)
        return getattr(tree, method)(np.asarray(self[:-1].transform(X)), *arguments)


def _nodes_on_bins(tree: Tree, bins: Bins) -> list[_Node]:
    """Spell each test as thresholds between the runs of bins that go the same way.

    A side with several runs gets a copy of its subtree for each. The copies share its
    weight, so SHAP values are those of the original tree.
    """
    nodes: list[_Node] = []

    def add(node: _Node) -> int:
        if len(nodes) == _MAX_NODES:
            raise ValueError(
                "This tree tests so many different sets of levels that a scikit-learn "
                f"tree would need more than {_MAX_NODES} nodes. Fit a smaller tree."
            )
        nodes.append(node)
        return len(nodes) - 1

    def subtree(source: int, share: float, reaching: dict[int, NDArray[Any]]) -> int:
        column = int(tree.feature[source])
        if column == NO_TEST:
            return add(_Node(source, share))
        goes_left = bins[column].goes_left(tree, source)
        children = tree.children_right[source], tree.children_left[source]
        if isinstance(bins[column], NumberBins):
            at = add(_Node(source, share, goes_left.sum() - 0.5))
            nodes[at].left_child = subtree(children[True], share, reaching)
            nodes[at].right_child = subtree(children[False], share, reaching)
            return at

        present = reaching.get(column, np.arange(len(goes_left)))
        runs = np.split(present, np.flatnonzero(np.diff(goes_left[present])) + 1)
        sides = [bool(goes_left[run[0]]) for run in runs]

        def choose(start: int, stop: int) -> int:
            if stop - start == 1:
                side = sides[start]
                # Every copy keeps all the bins of its side, and so all of its tests.
                on_side = reaching | {column: present[goes_left[present] == side]}
                return subtree(children[side], share / sides.count(side), on_side)
            middle = (start + stop) // 2
            weights = tree.weighted_n_node_samples
            weight = sum(
                weights[children[s]] / sides.count(s) for s in sides[start:stop]
            )
            part = weight / weights[source] if weight else 0.0
            at = add(_Node(source, share * part, runs[middle][0] - 0.5))
            nodes[at].left_child = choose(start, middle)
            nodes[at].right_child = choose(middle, stop)
            return at

        return choose(0, len(runs))

    subtree(0, 1.0, {})
    return nodes


def _build(model: Model, nodes: list[_Node], output: str) -> SklearnTree:
    tree = model.tree
    converted, y, value, impurity = _choose_kind(model.leaves, output)
    new = {f.name: np.array([getattr(n, f.name) for n in nodes]) for f in fields(_Node)}
    source, share = new.pop("source"), new.pop("share")
    depths = np.zeros(len(nodes), dtype=np.intp)
    for at, node in enumerate(nodes):
        if node.left_child != NO_CHILD:
            depths[[node.left_child, node.right_child]] = depths[at] + 1

    # A fit on placeholder rows sets the attributes that this scikit-learn expects.
    converted.set_params(max_depth=max(int(depths.max()), 1))
    converted.fit(np.zeros((len(y), len(model.columns)), dtype=np.float32), y)

    tree_type, arguments, state = converted.tree_.__reduce__()
    # A real stump's test and leaf supply any further fields that this version has.
    stump = DecisionTreeRegressor().fit([[0], [1]], [0, 1]).tree_
    records = stump.__getstate__()["nodes"][tree.is_leaf[source].astype(np.intp)]
    for name, entries in new.items():
        records[name] = entries
    records["feature"] = tree.feature[source]
    records["missing_go_to_left"] = tree.missing_go_to_left[source]
    records["impurity"] = impurity[source]
    records["n_node_samples"] = np.ceil(tree.n_node_samples[source] * share - 1e-9)
    records["weighted_n_node_samples"] = tree.weighted_n_node_samples[source] * share
    state.update(
        nodes=records,
        values=np.ascontiguousarray(value[source]),
        node_count=len(nodes),
        max_depth=depths.max(),
    )
    # Only an empty tree allocates in __setstate__; a fitted one overruns its arrays.
    converted.tree_ = tree_type(*arguments)
    converted.tree_.__setstate__(state)
    if model.leaves.output_names is not None:
        converted.output_names_ = np.array(model.leaves.output_names, dtype=object)
    return converted


def _choose_kind(
    leaves: Leaves, output: str
) -> tuple[SklearnTree, NDArray[Any], NDArray[np.float64], NDArray[np.float64]]:
    """The estimator, placeholder targets for it, and each node's value and impurity."""
    tree, shares = leaves.tree, leaves.probabilities
    if output not in ("prediction", "proba"):
        raise ValueError(f"output must be 'prediction' or 'proba'; got {output!r}.")
    if output == "proba":
        if shares is None:
            raise ValueError(NO_PROBABILITIES)
        return DecisionTreeRegressor(), shares[:1], shares[:, :, None], tree.impurity
    if not isinstance(leaves, LabelLeaves):
        return DecisionTreeRegressor(), tree.value[:1, :, 0], tree.value, tree.impurity
    impurity = tree.impurity
    if shares is None:
        shares = leaves.label_shares
        impurity = 1.0 - np.square(shares).sum(axis=1)
    elif (shares.argmax(axis=1) != tree.label)[tree.is_leaf].any():
        raise ValueError(
            "A scikit-learn tree predicts each leaf's most frequent class, but a leaf "
            "of this one predicts another. Pass output='proba' to convert its "
            "probabilities, or use to_onnx."
        )
    y = np.repeat(leaves.classes, 3)  # all-distinct labels would draw a warning
    # scikit-learn sorts its classes.
    by_class = shares[:, None, np.argsort(leaves.classes)]
    return DecisionTreeClassifier(), y, by_class, impurity


def _check_thresholds(model: Model) -> None:
    tree = model.tree
    remedy = "Pass encode=True for a pipeline that reads the table as this tree does."
    for node in np.flatnonzero(~tree.is_leaf):
        column = tree.feature[node]
        name, kind = model.feature_names[column], model.columns.kinds[column]
        if kind not in (NUMERIC, BOOLEAN):
            words = "categorical" if kind == CATEGORICAL else "temporal"
            raise ValueError(
                f"This tree tests the {words} column {name!r}, and a scikit-learn "
                f"tree can only compare numbers. {remedy}"
            )
        if np.isnan(tree.threshold_float32[node]):
            raise ValueError(
                "scikit-learn's trees round their input to float32, which cannot tell "
                f"apart the values of column {name!r} around {tree.threshold[node]}. "
                f"{remedy}"
            )

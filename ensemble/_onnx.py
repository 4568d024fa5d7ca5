"""A sum as an ONNX graph. onnx is optional, so this module is imported on demand."""

from typing import Any

import numpy as np
import onnx
from skgrove.tree_search.export._onnx import Graph, label_array

from ._sum import NO_TREE, Slope, Sum


def to_onnx(total: Sum, missing_text: str, rates: Sum | None = None) -> onnx.ModelProto:
    """``rates`` has the same trees, and gives probabilities where ``total`` cannot."""
    graph = Graph(total.feature_names, missing_text)
    leaves = [graph.leaf(tree.model) for tree in total.trees]
    scores = _scores(graph, total, leaves)
    vector = np.zeros(1)
    outputs: dict[str, tuple[str, Any]] = {}
    if total.classes is None:
        score = _only_column(graph, scores)
        is_linked = total.link == "log"
        outputs["prediction"] = (
            graph.apply("Exp", score) if is_linked else score,
            vector,
        )
    else:
        matrix, labels = np.zeros((1, len(total.classes))), label_array(total.classes)
        if total.link == "logit":
            scores = graph.apply("Mul", scores, graph.constant([0.0, 1.0]))
        best = graph.apply("ArgMax", scores, axis=1, keepdims=0)
        outputs["prediction"] = graph.lookup(labels, best), labels
        if total.link != "identity":
            outputs["proba"] = graph.apply("Softmax", scores, axis=1), matrix
        else:
            outputs["proba"] = (
                _scores(graph, rates, leaves) if rates else scores,
                matrix,
            )
    return graph.finish(outputs)


def _scores(graph: Graph, total: Sum, leaves: list[str]) -> str:
    """Shape (rows, scores)."""
    parts = [] if total.intercept is None else [graph.constant(total.intercept)]
    for tree, leaf in zip(total.trees, leaves, strict=True):
        parts.append(graph.lookup(tree.points, leaf))
    for slope in total.slopes:
        if slope.tree == NO_TREE:
            rates = graph.constant(slope.rates)
        else:
            by_node = slope.rates_by_node(total.trees[slope.tree].model.tree)
            rates = graph.lookup(by_node, leaves[slope.tree])
        distances = _distances(graph, slope, total.feature_names[slope.column])
        parts.append(graph.apply("Mul", rates, distances))
    return graph.combine("Add", parts)


def _distances(graph: Graph, slope: Slope, name: str) -> str:
    """Shape (rows, 1)."""
    x = graph.number(name)
    x = graph.apply("Where", graph.apply("IsNaN", x), graph.constant(slope.fill), x)
    x = graph.apply("Clip", x, graph.constant(slope.low), graph.constant(slope.high))
    x = graph.apply("Sub", x, graph.constant(slope.center))
    return graph.apply("Unsqueeze", x, graph.constant(np.array([1], dtype=np.int64)))


def _only_column(graph: Graph, matrix: str) -> str:
    return graph.apply("Gather", matrix, graph.constant(np.int64(0)), axis=1)

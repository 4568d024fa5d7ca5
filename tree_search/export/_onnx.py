"""A tree as an ONNX graph. onnx is optional: this module is imported on demand.

The graph is made of plain operators, in double precision. ONNX's tree operators take
one matrix of numbers, so they could not read text.
"""

from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from skgrove.tree_search._columns import BOOLEAN
from skgrove.tree_search.export._conditions import Condition, listed_levels
from skgrove.tree_search.export._model import Model

# The first that compares strings, and the file format that came with it.
_OPSET, _IR_VERSION = 19, 9
_ROWS = "rows"


class _Graph:
    """Collects nodes. Its methods return the name of the tensor that they add."""

    def __init__(self, taken_names: list[str]) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []
        taken = set(taken_names)
        self._names = (name for i in count() if (name := f"t{i}") not in taken)

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(object) if array.dtype.kind in "UT" else array
        self.constants.append(numpy_helper.from_array(array, next(self._names)))
        return self.constants[-1].name

    def apply(self, operator: str, *inputs: str, name: str = "", **options: Any) -> str:
        name = name or next(self._names)
        self.nodes.append(helper.make_node(operator, inputs, [name], **options))
        return name


def to_onnx(model: Model, missing_text: str) -> onnx.ModelProto:
    tree, leaves = model.tree, model.leaves
    tables = {"prediction": _plain_array(leaves.predictions)}
    if leaves.probabilities is not None:
        tables["proba"] = leaves.probabilities
    tables["leaf"] = np.arange(tree.node_count, dtype=np.int64)
    tested = np.unique(tree.feature[~tree.is_leaf]).tolist()
    # A single leaf still needs a column, to count the rows.
    names = [model.feature_names[column] for column in tested or [0]]
    if not all(names) or len({*names, *tables}) < len(names) + len(tables):
        raise ValueError(
            f"ONNX needs distinct names for the inputs {names} and the outputs "
            f"{list(tables)}, none of them empty. Pass other feature_names."
        )
    graph = _Graph(names)

    def leaf_reached(node: int) -> str:
        question = model.question(node)
        if question is None:
            return graph.constant(np.int64(node))
        holds = _holds(graph, model, question.if_yes, missing_text)
        yes, no = leaf_reached(question.yes), leaf_reached(question.no)
        return graph.apply("Where", holds, yes, no)

    leaf = leaf_reached(0)
    if not tested:
        leaf = graph.apply("Expand", leaf, graph.apply("Shape", names[0]))
    outputs = []
    for name, table in tables.items():
        graph.apply("Gather", graph.constant(table), leaf, name=name)
        kind, shape = graph.constants[-1].data_type, [_ROWS, *table.shape[1:]]
        outputs.append(helper.make_tensor_value_info(name, kind, shape))
    inputs = []
    for name, column in zip(names, tested or [0], strict=True):
        kind = TensorProto.STRING if _is_text(model, column) else TensorProto.DOUBLE
        inputs.append(helper.make_tensor_value_info(name, kind, [_ROWS]))
    return helper.make_model(
        helper.make_graph(graph.nodes, "tree", inputs, outputs, graph.constants),
        producer_name="skgrove",
        opset_imports=[helper.make_opsetid("", _OPSET)],
        ir_version=_IR_VERSION,
    )


def _holds(graph: _Graph, model: Model, condition: Condition, missing_text: str) -> str:
    column = model.feature_names[condition.column]
    levels = model.columns.levels.get(condition.column, ())
    is_text = _is_text(model, condition.column)
    if is_text and missing_text in levels:
        raise ValueError(
            f"missing_text={missing_text!r} is a level of column {column!r}, so it "
            "cannot stand for a missing value too. Pass another."
        )
    tests = []
    if condition.missing and is_text:
        tests.append(graph.apply("Equal", column, graph.constant(missing_text)))
    elif condition.missing:
        tests.append(graph.apply("IsNaN", column))
    if condition.codes is not None:
        for level in listed_levels(condition, model.columns):
            value = graph.constant(str(level) if is_text else float(level))
            tests.append(graph.apply("Equal", column, value))
    elif model.columns.kinds[condition.column] == BOOLEAN:
        tests.append(graph.apply("Greater", column, graph.constant(condition.low)))
    elif not condition.is_only_missing:
        tests.append(graph.apply("LessOrEqual", column, graph.constant(condition.high)))
    holds, *others = tests
    for test in others:
        holds = graph.apply("Or", holds, test)
    return holds


def _is_text(model: Model, column: int) -> bool:
    """Whether a column has a level that no double can stand for."""
    levels = model.columns.levels.get(column, ())
    return any(isinstance(level, str) or float(level) != level for level in levels)


def _plain_array(predictions: np.ndarray) -> np.ndarray:
    plain = np.array(predictions.tolist())
    if predictions.dtype.kind in "mM" or plain.dtype.kind not in "biufU":
        raise ValueError(
            f"ONNX has no type for {predictions[0]!r}, a class label. Convert such "
            "values to strings or numbers before fitting."
        )
    return plain

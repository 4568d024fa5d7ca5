"""Trees as an ONNX graph. onnx is optional: this module is imported on demand.

The graph is made of plain operators, in double precision. ONNX's tree operators take
one matrix of numbers, so they could not read text.
"""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto
from skgrove.tree_search._columns import BOOLEAN, TEMPORAL
from skgrove.tree_search.export._conditions import Condition
from skgrove.tree_search.export._levels import Levels, stored_numbers
from skgrove.tree_search.export._model import Model
from skgrove.tree_search.export._onnx_graph import GraphBuilder, check_distinct
from skgrove.tree_search.export._onnx_text import TextInput
from sklearn.utils import check_scalar


class Graph(GraphBuilder):
    """A graph that any number of trees share, with an input for each tested column."""

    def __init__(self, feature_names: Sequence[str], missing_text: str) -> None:
        super().__init__(feature_names)
        self._feature_names = list(feature_names)
        self._missing_text = check_scalar(missing_text, "missing_text", str)
        self._texts: dict[str, TextInput] = {}
        self._times: dict[str, str] = {}

    def number(self, name: str) -> str:
        """A column of doubles, with NaN for a missing value."""
        return self.input(name, TensorProto.DOUBLE)

    def input(self, name: str, kind: int) -> str:
        if self._feature_names.count(name) > 1:
            raise ValueError(
                f"ONNX needs distinct names, but several columns are called {name!r}. "
                "Pass other feature_names."
            )
        return super().input(name, kind)

    def leaf(self, model: Model) -> str:
        """The number of the leaf that each row reaches."""
        # A single leaf still needs a column, to count the rows.
        columns = model.tested_columns or [0]
        kinds = [TensorProto.DOUBLE, TensorProto.STRING]
        inputs = [
            self.input(model.feature_names[c], kinds[_is_text(model, c)])
            for c in columns
        ]

        def reached(node: int) -> str:
            question = model.question(node, is_exact=True)
            if question is None:
                return self.constant(np.int64(node))
            holds = self._holds(model, question.if_yes)
            return self.apply(
                "Where", holds, reached(question.yes), reached(question.no)
            )

        if model.tested_columns:
            return reached(0)
        return self.apply("Expand", reached(0), self.apply("Shape", inputs[0]))

    def _holds(self, model: Model, condition: Condition) -> str:
        columns, column = model.columns, condition.column
        name, kind = model.feature_names[column], int(columns.kinds[column])
        if condition.codes is None:
            values = name
            if _is_text(model, column):
                values = self._time_codes(name, kind, column in columns.time_zones)
            comparisons = [("LessOrEqual", condition.high)]
            if kind == BOOLEAN:
                comparisons = [("Greater", condition.low)]
        else:
            levels, codes = Levels.of(columns, column), sorted(condition.codes)
            if moments := levels.moments:
                values = self._time_codes(name, moments[0].kind, bool(moments[0].zone))
                listed = [moments[code].code for code in codes]
            elif _is_text(model, column):
                return self._has_level(name, levels, condition)
            else:
                values = name
                listed = stored_numbers(
                    (levels.values[c] for c in codes), levels.values
                )
            comparisons = [("Equal", number) for number in listed]
        tests = [self.apply("IsNaN", values)] if condition.missing else []
        for operator, number in [] if condition.is_only_missing else comparisons:
            tests.append(self.apply(operator, values, self.constant(float(number))))
        return self.combine("Or", tests)

    def _has_level(self, name: str, levels: Levels, condition: Condition) -> str:
        if self._missing_text in map(str, levels.values):
            raise ValueError(
                f"missing_text={self._missing_text!r} is a level of column {name!r}, "
                "so it cannot stand for a missing value too. Pass another."
            )
        exact, spellings = [], []
        for code in sorted(condition.codes or ()):
            if len(levels.lookalikes(code)) > 1:
                exact.append(str(levels.values[code]))
            else:
                spellings += levels.spellings(code)
        text = self._text(name)
        if condition.missing:
            exact.append(self._missing_text)
            return text.is_among(exact, spellings + levels.missing_marks)
        is_present = self.apply("Not", text.is_among([self._missing_text], []))
        return self.apply("And", is_present, text.is_among(exact, spellings))

    def _text(self, name: str) -> TextInput:
        if name not in self._texts:
            self._texts[name] = TextInput(self, name, self._missing_text)
        return self._texts[name]

    def _time_codes(self, name: str, kind: int, is_zoned: bool) -> str:
        if name not in self._times:
            self._times[name] = self._text(name).time_codes(kind, is_zoned)
        return self._times[name]


def to_onnx(model: Model, missing_text: str) -> onnx.ModelProto:
    leaves, graph = model.leaves, Graph(model.feature_names, missing_text)
    tables = {"prediction": label_array(leaves.predictions)}
    if leaves.probabilities is not None:
        tables["proba"] = leaves.probabilities
    tables["leaf"] = np.arange(model.tree.node_count, dtype=np.int64)
    check_distinct([model.feature_names[c] for c in model.tested_columns], list(tables))
    leaf = graph.leaf(model)
    outputs = {
        name: (graph.lookup(table, leaf), table) for name, table in tables.items()
    }
    if leaves.output_names is None:
        return graph.finish(outputs)
    names = json.dumps(list(map(str, leaves.output_names)), ensure_ascii=False)
    return graph.finish(outputs, output_names=names)


def label_array(labels: NDArray[Any]) -> NDArray[Any]:
    """Labels or predictions in a dtype that ONNX has."""
    plain = np.array(labels.tolist())
    if labels.dtype.kind in "mM" or plain.dtype.kind not in "biufU":
        raise ValueError(
            f"ONNX has no type for {labels[0]!r}, a class label. Convert such "
            "values to strings or numbers before fitting."
        )
    return plain


def _is_text(model: Model, column: int) -> bool:
    """Whether a column held times as text, or has a level that is no double."""
    if model.columns.kinds[column] in TEMPORAL:
        return column in model.columns.text_forms
    levels = model.columns.levels.get(column, ())
    return any(isinstance(level, str) or float(level) != level for level in levels)

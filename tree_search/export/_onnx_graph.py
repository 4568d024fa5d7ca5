"""Building an ONNX graph. onnx is optional: this module is imported on demand."""

from collections.abc import Iterable, Mapping
from functools import reduce
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

# The first that has regular expressions, and the file format that came with it.
_OPSET, _IR_VERSION = 20, 9
_ROWS = "rows"


class GraphBuilder:
    """Collects nodes. Its methods return the name of the tensor that they add."""

    def __init__(self, taken_names: Iterable[str]) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: dict[str, int] = {}
        taken = set(taken_names)
        self._names = (name for i in count() if (name := f"t{i}") not in taken)

    def input(self, name: str, kind: int) -> str:
        """Declare a vector of a ``TensorProto`` type, which may be declared already."""
        if self._inputs.setdefault(name, kind) != kind:
            raise ValueError(
                f"ONNX needs one type for column {name!r}, but it is read both as text "
                "and as numbers."
            )
        return name

    def constant(self, value: Any) -> str:
        array = np.asarray(value)
        array = array.astype(object) if array.dtype.kind in "UT" else array
        self._constants.append(numpy_helper.from_array(array, next(self._names)))
        return self._constants[-1].name

    def apply(self, operator: str, *inputs: str, **attributes: Any) -> str:
        """``name=`` names the node in the errors of a runtime."""
        output = next(self._names)
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def combine(self, operator: str, tensors: Iterable[str]) -> str:
        """Join one or more tensors by an operator of two arguments."""
        return reduce(lambda a, b: self.apply(operator, a, b), tensors)

    def lookup(self, table: Any, positions: str) -> str:
        return self.apply("Gather", self.constant(table), positions)

    def distinct(self, vector: str) -> tuple[str, str]:
        """The different values of a vector, and each entry's position among them."""
        outputs = [next(self._names) for _ in range(3)]
        self._nodes.append(helper.make_node("Unique", [vector], outputs))
        return outputs[0], outputs[2]

    def finish(
        self, outputs: Mapping[str, tuple[str, Any]], **metadata: str
    ) -> onnx.ModelProto:
        """Each output is a tensor, and an array whose rows have its dtype and shape."""
        check_distinct(list(self._inputs), list(outputs))
        nodes, results = list(self._nodes), []
        for name, (tensor, example) in outputs.items():
            nodes.append(helper.make_node("Identity", [tensor], [name]))
            example = np.asarray(example)
            dtype = np.dtype(object) if example.dtype.kind in "UT" else example.dtype
            kind, shape = helper.np_dtype_to_tensor_dtype(dtype), example.shape[1:]
            results.append(helper.make_tensor_value_info(name, kind, [_ROWS, *shape]))
        inputs = [
            helper.make_tensor_value_info(name, kind, [_ROWS])
            for name, kind in self._inputs.items()
        ]
        model = helper.make_model(
            helper.make_graph(nodes, "tree", inputs, results, self._constants),
            producer_name="skgrove",
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
        )
        helper.set_model_props(model, metadata)
        return model


def check_distinct(inputs: list[str], outputs: list[str]) -> None:
    names = inputs + outputs
    if not all(names) or len(set(names)) < len(names):
        raise ValueError(
            f"ONNX needs distinct names for the inputs {inputs} and the outputs "
            f"{outputs}, none of them empty. Pass other feature_names."
        )

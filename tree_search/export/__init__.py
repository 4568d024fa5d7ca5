"""Fitted trees as text, rules, DOT, SQL, ONNX, pictures and scikit-learn trees."""

from skgrove.tree_search.export._leaves import (
    ClassLeaves,
    LabelLeaves,
    Leaves,
    MeanLeaves,
    NumberLeaves,
)
from skgrove.tree_search.export._mixin import ExportMixin

__all__ = [
    "ClassLeaves",
    "ExportMixin",
    "LabelLeaves",
    "Leaves",
    "MeanLeaves",
    "NumberLeaves",
]

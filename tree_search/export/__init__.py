"""Fitted trees as text, pictures, SQL, ONNX and scikit-learn trees; their checks."""

from skgrove.tree_search.export._leaves import (
    ClassLeaves,
    LabelLeaves,
    Leaves,
    MeanLeaves,
    NumberLeaves,
)
from skgrove.tree_search.export._mixin import ExportMixin
from skgrove.tree_search.export._task_leaves import (
    ActionLeaves,
    ClusterLeaves,
    RiskLeaves,
)

__all__ = [
    "ActionLeaves",
    "ClassLeaves",
    "ClusterLeaves",
    "ExportMixin",
    "LabelLeaves",
    "Leaves",
    "MeanLeaves",
    "NumberLeaves",
    "RiskLeaves",
]

"""What the exports know of a fitted estimator."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
from skgrove.tree_search._columns import Columns
from skgrove.tree_search._tree import NO_CHILD, Tree
from skgrove.tree_search.export._conditions import Question, ask
from skgrove.tree_search.export._leaves import LabelLeaves, Leaves
from sklearn.utils import check_scalar


@dataclass(frozen=True)
class Model:
    """A fitted tree, with the names and the precision to show it with."""

    leaves: Leaves
    columns: Columns
    feature_names: list[str]
    precision: int | None

    @classmethod
    def of(
        cls,
        estimator: Any,
        feature_names: Iterable[str] | None = None,
        class_names: Iterable[str] | None = None,
        precision: int | None = None,
    ) -> "Model":
        """The model of an estimator with ``ExportMixin``."""
        fitted = estimator._exported_tree()
        leaves, columns = fitted._export_leaves(), fitted._columns
        if feature_names is None:
            feature_names = columns.names or [f"x{i}" for i in range(len(columns))]
        names = _as_names(feature_names, "feature_names", len(columns))
        if class_names is not None:
            if not isinstance(leaves, LabelLeaves):
                raise ValueError(
                    f"class_names must be None: {type(estimator).__name__} predicts "
                    "numbers."
                )
            classes = _as_names(class_names, "class_names", len(leaves.classes))
            leaves = replace(leaves, classes=np.array(classes))
        if precision is not None:
            precision = int(check_scalar(precision, "precision", Integral, min_val=0))
        return cls(leaves, columns, names, precision)

    @property
    def tree(self) -> Tree:
        return self.leaves.tree

    def question(self, node: int) -> Question | None:
        """The question that a node asks; None at a leaf."""
        if self.tree.children_left[node] == NO_CHILD:
            return None
        return ask(self.tree, self.columns, node, self.precision)


def _as_names(names: Iterable[str], parameter: str, count: int) -> list[str]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise TypeError(f"{parameter} must be a list of names, got {names!r}.")
    listed = [str(name) for name in names]
    if len(listed) != count:
        raise ValueError(f"{parameter} must hold {count} names, got {len(listed)}.")
    return listed

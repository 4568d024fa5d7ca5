"""What the exports know of a fitted estimator, and each node's test as a question."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import BOOLEAN, CATEGORICAL, Columns
from skgrove.tree_search._tree import Tree
from sklearn.base import is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted


@dataclass(frozen=True)
class Question:
    """A node's test, turned so that it is short to state, and where each answer leads.

    Of a value that is not missing, it asks whether it is at most ``threshold``, true,
    or among ``levels``. A question of the kind "missing" says no to all of them.
    """

    kind: Literal["at_most", "true", "among", "missing"]
    column: int
    yes: int
    no: int
    missing_is_yes: bool
    threshold: float
    levels: tuple[Any, ...]


@dataclass(frozen=True)
class Model:
    """A fitted tree with the names to show it under."""

    task: Literal["classification", "regression", "clustering"]
    tree: Tree
    columns: Columns
    feature_names: list[str]
    classes: NDArray[Any]
    """What ``tree.label`` points into; empty for regression."""

    @classmethod
    def of(
        cls,
        estimator: Any,
        feature_names: Iterable[str] | None = None,
        class_names: Iterable[str] | None = None,
    ) -> "Model":
        check_is_fitted(estimator, "tree_")
        tree, columns = estimator.tree_, estimator._columns
        if feature_names is None:
            feature_names = columns.names or [f"x{i}" for i in range(len(columns))]
        names = _as_names(feature_names, "feature_names", len(columns))
        if is_regressor(estimator):
            if class_names is not None:
                raise ValueError("class_names must be None for a regressor.")
            return cls("regression", tree, columns, names, np.empty(0))
        labelled = is_classifier(estimator)
        classes = estimator.classes_ if labelled else np.arange(tree.n_leaves)
        if class_names is not None:
            classes = np.array(_as_names(class_names, "class_names", len(classes)))
        return cls(
            "classification" if labelled else "clustering",
            tree,
            columns,
            names,
            classes,
        )

    def question(self, node: int) -> Question | None:
        """The question that a node asks; None at a leaf."""
        tree = self.tree
        column, threshold = int(tree.feature[node]), float(tree.threshold[node])
        if column < 0:
            return None

        def ask(kind: Any, yes_is_left: bool, *levels: Any) -> Question:
            left, right = int(tree.children_left[node]), int(tree.children_right[node])
            yes, no = (left, right) if yes_is_left else (right, left)
            missing_is_yes = bool(tree.missing_go_to_left[node]) == yes_is_left
            return Question(kind, column, yes, no, missing_is_yes, threshold, levels)

        if threshold == np.inf:
            return ask("missing", False)
        if self.columns.kinds[column] == BOOLEAN:
            return ask("true", False)
        if self.columns.kinds[column] != CATEGORICAL:
            return ask("at_most", True)

        start, stop = tree.level_offsets[node : node + 2]
        *goes_left, unseen_left = tree.level_goes_left[start:stop]
        if unseen_left:
            return ask("missing", False)
        return ask("among", True, *compress(self.columns.levels[column], goes_left))


def _as_names(names: Iterable[str], parameter: str, count: int) -> list[str]:
    if isinstance(names, str) or not isinstance(names, Iterable):
        raise TypeError(f"{parameter} must be a list of names, got {names!r}.")
    listed = [str(name) for name in names]
    if len(listed) != count:
        raise ValueError(f"{parameter} must hold {count} names, got {len(listed)}.")
    return listed

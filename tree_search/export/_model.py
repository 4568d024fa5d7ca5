"""What the exports know of a fitted estimator."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, TypeAlias

import numpy as np
from skgrove.tree_search._columns import Columns
from skgrove.tree_search._tree import NO_CHILD, Tree
from skgrove.tree_search.export._conditions import Condition, Question, ask
from skgrove.tree_search.export._leaves import Figures, LabelLeaves, Leaves
from sklearn.utils import check_scalar

Names: TypeAlias = Iterable[str] | Mapping[Any, str]


@dataclass(frozen=True)
class Model:
    """A fitted tree, with the names and the precision to show it with."""

    leaves: Leaves
    columns: Columns
    feature_names: list[str]
    precision: int | None
    report: Mapping[int, Figures] | None = None
    """By leaf, the figures of held-out rows."""

    @classmethod
    def of(
        cls,
        estimator: Any,
        feature_names: Names | None = None,
        class_names: Names | None = None,
        precision: int | None = None,
    ) -> "Model":
        """The model of an estimator with ``ExportMixin``."""
        fitted = estimator._exported_tree()
        leaves, columns = fitted._export_leaves(), fitted._columns
        names = list(columns.names or (f"x{i}" for i in range(len(columns))))
        if feature_names is not None:
            names = read_names(
                feature_names, "feature_names", names, columns.other_names
            )
        if class_names is not None:
            if not isinstance(leaves, LabelLeaves):
                raise ValueError(
                    f"class_names must be None: {type(estimator).__name__} predicts "
                    "numbers."
                )
            classes = read_names(class_names, "class_names", leaves.classes.tolist())
            leaves = replace(leaves, classes=np.array(classes))
        if precision is not None:
            precision = int(check_scalar(precision, "precision", Integral, min_val=0))
        return cls(leaves, columns, names, precision)

    @property
    def tree(self) -> Tree:
        return self.leaves.tree

    @property
    def tested_columns(self) -> list[int]:
        return np.unique(self.tree.feature[~self.tree.is_leaf]).tolist()

    def question(self, node: int, is_exact: bool = False) -> Question | None:
        """The question that a node asks; None at a leaf. See ``ask``."""
        if self.tree.children_left[node] == NO_CHILD:
            return None
        return ask(self.tree, self.columns, node, self.precision, is_exact)

    def paths(self) -> Iterator[tuple[int, list[Condition]]]:
        """Each leaf, with one condition for each column on its path; yes before no."""
        pending: list[tuple[int, dict[int, Condition]]] = [(0, {})]
        while pending:
            node, path = pending.pop()
            if (question := self.question(node)) is None:
                yield node, list(path.values())
                continue
            for child, condition in reversed(question.answers):
                merged = path.get(condition.column, condition) & condition
                pending.append((child, path | {condition.column: merged}))


def read_names(
    names: Any,
    parameter: str,
    keys: Sequence[Any],
    other_keys: Sequence[str] | None = None,
) -> list[str]:
    """A name for each of ``keys``, which are classes or the names of columns."""
    given = read_by_key(names, parameter, keys, other_keys)
    return [str(given.get(position, key)) for position, key in enumerate(keys)]


def read_by_key(
    values: Any,
    parameter: str,
    keys: Sequence[Any],
    other_keys: Sequence[str] | None = None,
) -> dict[int, Any]:
    """By position in ``keys``, the entries of a list, a dict or a labelled Series.

    A list has them all, in order. ``other_keys`` are headers that were not strings.
    Whole numbers are positions if no key is a number.
    """
    if isinstance(values, str | set | frozenset) or not isinstance(values, Iterable):
        raise TypeError(f"{parameter} must be a list or a dict, got {values!r}.")
    if not hasattr(values, "items"):
        listed = list(values)
        if len(listed) != len(keys):
            noun = parameter.rpartition("_")[2]
            raise ValueError(
                f"{parameter} must hold {len(keys)} {noun}, got {len(listed)}."
            )
        return dict(enumerate(listed))
    positions: dict[Any, int] = {}
    if other_keys is None and all(isinstance(key, str) for key in keys):
        positions |= {k: k for k in range(len(keys))}
    for known in other_keys or (), map(str, keys), keys:
        positions |= {key: k for k, key in enumerate(known)}
    found = {}
    for key, value in values.items():
        position = positions.get(str(key), positions.get(key))
        if position is None:
            raise ValueError(
                f"{parameter} has the key {key!r}, which is not among "
                f"{reprlib.repr(list(other_keys or keys))}."
            )
        found[position] = value
    return found

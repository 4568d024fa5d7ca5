"""An ensemble's members as the trees that the exports read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.export import ExportMixin
from skgrove.tree_search.export._model import Model, read_names
from sklearn.frozen import FrozenEstimator

from ._column_subset import ColumnSubset, unwrap
from ._decision import negated_costs
from ._inputs import columns_of
from ._sum import ScoringTree, Sum


class NotATreeError(ValueError, AttributeError):
    """An AttributeError too, for ``hasattr`` of ``feature_importances_``."""


@dataclass(frozen=True)
class TreeMember:
    number: int
    weight: float
    model: Model  # It has the names that the whole ensemble is shown with.
    rates: NDArray | None  # Its probabilities, by node and class of the ensemble.

    @property
    def title(self) -> str:
        return f"Tree {self.number}, weight {self.weight:.3g}"

    def terms(self, costs: NDArray | None = None) -> NDArray:
        """By node, what it adds to the prediction, or to each class's score."""
        if self.rates is None:
            return self.model.leaves.predictions * self.weight
        return negated_costs(self.rates, costs) * self.weight


def require_trees(ensemble: Any, names: Sequence[str], export: str) -> None:
    """``names`` are those of ``ensemble.models``."""
    for j in np.flatnonzero(ensemble.weights).tolist():
        model = unwrap(ensemble.models[j])
        if not isinstance(model, ExportMixin):
            raise NotATreeError(
                f"{export} needs every member to be a skgrove tree, but member "
                f"{names[j]} is a {type(model).__name__}."
            )


def tree_members(
    ensemble: Any,
    feature_names: Iterable[str] | None = None,
    class_names: Iterable[str] | None = None,
    precision: int | None = None,
) -> list[TreeMember]:
    """List the members of a `GreedyEnsemble` of trees, heaviest first."""
    classes = ensemble.classes_
    if class_names is not None:
        if classes is None:
            raise ValueError("class_names must be None for a regression ensemble.")
        class_names = read_names(class_names, "class_names", classes.tolist())
    names = _table_names(ensemble, feature_names)
    members = []
    for number, (weight, member) in enumerate(ensemble.members_, 1):
        tree = unwrap(member)
        columns, own_class_names = None, None
        if classes is not None:
            columns = columns_of(tree.classes_, classes, type(tree).__name__)
            own_class_names = class_names and [class_names[c] for c in columns]
        own_names = _column_names(member, names)
        model = Model.of(tree, own_names, own_class_names, precision)
        rates = None
        if columns is not None:
            rates = np.zeros((model.tree.node_count, len(classes)))
            rates[:, columns] = model.leaves.probabilities
        members.append(TreeMember(number, weight, model, rates))
    return members


def as_sum(
    ensemble: Any, feature_names: Iterable[str] | None, costs: NDArray | None
) -> Sum:
    """The ensemble's prediction, or each class's score under ``costs``."""
    trees = [
        ScoringTree(m.model, m.terms(costs).reshape(m.model.tree.node_count, -1))
        for m in tree_members(ensemble, feature_names)
    ]
    return Sum(_table_names(ensemble, feature_names), trees, classes=ensemble.classes_)


def _table_names(ensemble: Any, given: Iterable[str] | None) -> list[str]:
    """A name for each column of the whole table."""
    member = ensemble.members_[0][1]
    default = (f"x{column}" for column in range(member.n_features_in_))
    names = list(getattr(member, "feature_names_in_", default))
    return names if given is None else read_names(given, "feature_names", names)


def _column_names(member: Any, names: list[str]) -> list[str]:
    """A subset's tree numbers its own columns, not those of the whole table."""
    if isinstance(member, FrozenEstimator):
        member = member.estimator
    if not isinstance(member, ColumnSubset):
        return names
    return [names[column] for column in np.asarray(member.columns)]

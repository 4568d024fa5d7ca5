"""An ensemble's members as the trees that the exports read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.export import ExportMixin
from skgrove.tree_search.export._model import Model, _as_names
from sklearn.frozen import FrozenEstimator

from ._column_subset import ColumnSubset, unwrap
from ._decision import negated_costs
from ._inputs import columns_of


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
        class_names = _as_names(class_names, "class_names", len(classes))
    if feature_names is not None:
        width = ensemble.members_[0][1].n_features_in_
        feature_names = _as_names(feature_names, "feature_names", width)
    members = []
    for number, (weight, member) in enumerate(ensemble.members_, 1):
        tree = unwrap(member)
        columns, own_class_names = None, None
        if classes is not None:
            columns = columns_of(tree.classes_, classes, type(tree).__name__)
            own_class_names = class_names and [class_names[c] for c in columns]
        own_names = _column_names(member, feature_names)
        model = Model.of(tree, own_names, own_class_names, precision)
        rates = None
        if columns is not None:
            rates = np.zeros((model.tree.node_count, len(classes)))
            rates[:, columns] = model.leaves.probabilities
        members.append(TreeMember(number, weight, model, rates))
    return members


def _column_names(member: Any, names: list[str] | None) -> list[str] | None:
    """A subset's tree numbers its own columns, not those of the whole table."""
    if isinstance(member, FrozenEstimator):
        member = member.estimator
    if not isinstance(member, ColumnSubset):
        return names
    if names is None and hasattr(member, "feature_names_in_"):
        return None
    return [names[c] if names else f"x{c}" for c in np.asarray(member.columns)]

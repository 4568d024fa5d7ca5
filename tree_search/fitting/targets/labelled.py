"""Two classes under a goal that ties the leaves together, so the search labels them."""

import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.constraints import RateConstraint
from skgrove.tree_search.fitting.targets.base import Partition, Summary
from skgrove.tree_search.fitting.targets.classes import Classes
from skgrove.tree_search.solver import Settings
from skgrove.tree_search.solver.constrained.f1_search import F1Search
from skgrove.tree_search.solver.constrained.labelled_search import LabelledSearch
from skgrove.tree_search.solver.constrained.labelled_tree import Rows
from skgrove.tree_search.solver.constrained.rate_problem import RateProblem
from skgrove.tree_search.solver.constrained.rate_search import RateSearch
from skgrove.tree_search.solver.splits import Splits


class LabelledClasses(Classes):
    """``name`` says in errors what asks for this target."""

    def __init__(
        self,
        labels: NDArray[np.intp],
        n_classes: int,
        weights: NDArray[np.float64],
        name: str,
    ) -> None:
        super().__init__(labels, n_classes, weights, "misclassification", None, True, 0)
        if n_classes != 2:
            raise ValueError(
                f"Only binary classification is supported with {name}, but y has "
                f"{n_classes} class{'es' * (n_classes != 1)}."
            )
        if self.targets.min() == self.targets.max():
            raise ValueError(
                f"{name} needs both classes, but all rows of one have weight zero."
            )
        self._leaf_labels: NDArray[np.intp] | None = None
        self._predicted = self.targets
        """Each row's label, once the tree with ``_leaf_labels`` has been summarized."""

    def with_labels(self, leaf_labels: NDArray[np.intp]) -> Self:
        """The target of the one tree whose leaves have these labels."""
        other = copy.copy(self)
        other._leaf_labels = leaf_labels
        return other

    def summarize(self, partition: Partition) -> Summary:
        value, label, error = super().summarize(partition)
        if self._leaf_labels is not None:
            label[partition.is_leaf] = self._leaf_labels
            self._predicted = label.take(partition.leaves)
            wrong = partition.totals(self.weights * (self._predicted != self.targets))
            error[partition.is_leaf] = wrong[partition.is_leaf]
        return value, label, error


class F1Classes(LabelledClasses):
    """The errors of the leaves add up to 1 - F1."""

    def own_search(self, *arguments: Any) -> LabelledSearch:
        return F1Search(Rows(self.targets, 2, self.weights), *arguments)

    def summarize(self, partition: Partition) -> Summary:
        value, label, error = super().summarize(partition)
        # F1's denominator: the positive rows, and those predicted to be.
        half = float(self.weights @ ((self.targets + self._predicted) / 2))
        return value, label, error / 2 / half


class RateClasses(LabelledClasses):
    """``class_factors`` weigh the errors, but not the rate.

    ``groups`` has each row's sensitive feature, if the constraint compares groups.
    """

    def __init__(
        self,
        labels: NDArray[np.intp],
        class_factors: NDArray[np.float64],
        weights: NDArray[np.float64],
        constraint: RateConstraint,
        groups: NDArray[Any] | None,
    ) -> None:
        name = type(constraint).__name__
        weighted = weights * class_factors.take(labels)
        super().__init__(labels, len(class_factors), weighted, name)
        self._class_factors, self._window = class_factors, constraint._window()
        kinds, self._counted = self.targets, np.array([-1, -1])
        if groups is not None:
            groups = groups[self.kept]
            kinds, self._counted = kinds + 2 * _is_second(groups), np.repeat([1, -1], 2)
        self._counted[::2] *= constraint._counts_negatives
        self._rows = Rows(kinds, len(self._counted), weights.take(self.kept))
        if groups is not None and not constraint._counts_negatives:
            for group in 0, 1:
                if not (kinds == 2 * group + 1).any():
                    raise ValueError(
                        f"{name} compares recalls, but the group "
                        f"{groups[kinds // 2 == group][:1].tolist()[0]!r} of "
                        "sensitive_features has no row of the positive class."
                    )

    @property
    def data(self) -> tuple[Any, ...]:
        return *super().data, self._rows.kinds, self._rows.weights

    def own_search(
        self, splits: Splits, settings: Settings, *arguments: Any
    ) -> LabelledSearch:
        problem = RateProblem.of(
            self._rows,
            self._class_factors,
            self._counted,
            self._window,
            settings.leaf_penalty,
        )
        return RateSearch(problem, splits, settings, *arguments)

    def rate(self) -> float:
        """The recall, or the gap between the groups, of the summarized tree."""
        kinds, n_kinds, weights = self._rows
        totals = self._rows.totals()
        positives = np.bincount(kinds, weights * self._predicted, n_kinds)
        first, second = (
            positives[own].sum() / totals[own].sum() if own.any() else 0.0
            for own in (self._counted == 1, self._counted == -1)
        )
        return abs(float(first - second))


def _is_second(groups: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each row is of another group than the first row."""
    is_second: NDArray[np.bool_] = groups != groups[0]
    others = groups[is_second]
    if not len(others) or (others != others[0]).any():
        distinct = np.unique(groups).tolist()
        listed = ", ".join(map(repr, distinct[:5])) + ", ..." * (len(distinct) > 5)
        raise ValueError(
            "sensitive_features must have exactly two groups among the rows of "
            f"positive weight; it has {len(distinct)}: {listed}."
        )
    return is_second

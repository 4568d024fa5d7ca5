"""Two classes under a goal that ties the leaves together, so the search labels them."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.constraints import RateConstraint
from skgrove.tree_search.fitting.targets.base import Partition, Summary
from skgrove.tree_search.fitting.targets.classes import Classes
from skgrove.tree_search.fitting.targets.rate_goal import RateGoal
from skgrove.tree_search.solver import Settings
from skgrove.tree_search.solver.strategies.labelled.f1 import F1, f1_error, f1_labels
from skgrove.tree_search.solver.strategies.labelled.labelled_tree import (
    POSITIVE,
    SummedTree,
)
from skgrove.tree_search.solver.strategies.labelled.rows import Rows

Groups = tuple[NDArray[Any], NDArray[np.intp]]
"""The different values of ``sensitive_features``, and each row's place among them."""


class LabelledClasses(Classes):
    """``positive`` is the number of the positive class; ``name`` is for errors.

    The solver's rows and labels say 1 for the positive class, whichever that is.
    """

    is_squared = False

    def __init__(
        self,
        labels: NDArray[np.intp],
        weights: NDArray[np.float64],
        min_weight_share: float,
        positive: int,
        name: str,
    ) -> None:
        super().__init__(labels, 2, weights, min_weight_share=min_weight_share)
        if self.targets.min() == self.targets.max():
            raise ValueError(f"{name} needs rows of both classes, with weight.")
        self.flip = 1 - positive
        """A class number ``^ flip`` is the solver's label, and the reverse."""

    def label_of(
        self, value: NDArray[np.float64], label: NDArray[np.intp]
    ) -> NDArray[np.intp]:
        return label

    def _confusions(
        self, partition: Partition
    ) -> tuple[NDArray[np.float64], NDArray[np.intp], NDArray[np.float64]]:
        """Each node's class shares, its label, and its weight of each class."""
        value, label, _ = super().summarize(partition)
        if partition.labels is not None:
            label[partition.is_leaf] = partition.labels ^ self.flip
        return value, label, self.class_weights(partition)


class F1Classes(LabelledClasses):
    """The errors of the leaves add up to 1 - F1."""

    def strategy(self, settings: Settings) -> Callable[..., Any]:
        return partial(F1, self._rows())

    def summarize(self, partition: Partition) -> Summary:
        value, label, counts = self._confusions(partition)
        # F1's denominator is the positive rows, and those that are predicted to be.
        is_flagged = partition.is_leaf & (label ^ self.flip == 1)
        half = counts[0, 1 - self.flip] / 2 + counts[is_flagged].sum() / 2
        return value, label, counts[np.arange(len(label)), 1 - label] / 2 / half

    def mean_loss(self, value: Any, label: Any, leaves: NDArray[np.intp]) -> float:
        confusion = self._rows().sums_by((label ^ self.flip)[leaves], 2)
        # Rows with nothing to find and nothing flagged score 0, as in scikit-learn.
        return (f1_error(confusion) if confusion.ravel()[1:].any() else 1.0) - 1

    def choose_labels(self, partition: Partition) -> NDArray[np.intp]:
        tree = SummedTree.of_leaves(partition.leaves, partition.ends, self._rows())
        return (f1_labels(tree)[partition.is_leaf] == POSITIVE).astype(np.intp)

    def _rows(self) -> Rows:
        return Rows.of_kinds(self.targets ^ self.flip, self.weights, np.ones(2))


class RateClasses(LabelledClasses):
    """``class_factors`` and ``costs[true, predicted]`` weigh only the errors.

    A row's kind in the ``goal`` is its label, plus two if it is of the second group.
    """

    certification: Any = None
    """The ``Certification`` that labels the leaves, if rows were held out for one."""

    def __init__(
        self,
        labels: NDArray[np.intp],
        weights: NDArray[np.float64],
        min_weight_share: float,
        positive: int,
        class_factors: NDArray[np.float64],
        costs: NDArray[np.float64],
        constraint: RateConstraint,
        groups: Groups | None,
    ) -> None:
        name = type(constraint).__name__
        weighted = weights * class_factors.take(labels)
        super().__init__(labels, weighted, min_weight_share, positive, name)
        self._costs, self.group_names = costs, []
        kinds, counted = self.targets ^ self.flip, np.array([-1, -1])
        if groups is not None:
            names, is_second = _two_groups(groups[0], groups[1][self.kept])
            kinds, counted = kinds + 2 * is_second, np.repeat([1, -1], 2)
            self.group_names = names
            for group in () if constraint.counts_negatives else (0, 1):
                if not (kinds == 2 * group + 1).any():
                    raise ValueError(
                        f"{name} compares recalls, but the group {names[group]!r} of "
                        "sensitive_features has no row of the positive class."
                    )
        counted[::2] *= constraint.counts_negatives
        classes = np.arange(len(counted)) % 2 ^ self.flip
        errors = (class_factors[:, None] * costs)[classes][:, classes[:2]].T
        rows = Rows.of_kinds(kinds, weights.take(self.kept), class_factors[classes])
        self.goal = RateGoal(rows, errors, counted, constraint.window())

    @property
    def data(self) -> tuple[Any, ...]:
        return *super().data, self.goal

    def of_rows(self, rows: NDArray[np.intp]) -> Self:
        other = super().of_rows(rows)
        other.goal = self.goal.of_rows(rows)
        return other

    def strategy(self, settings: Settings) -> Callable[..., Any]:
        return self.goal.strategy(settings.leaf_penalty)

    def choose_labels(self, partition: Partition) -> NDArray[np.intp]:
        return self.goal.choose_labels(partition)

    def summarize(self, partition: Partition) -> Summary:
        value, label, counts = self._confusions(partition)
        costs = counts @ self._costs
        label = np.where(partition.is_leaf, label, costs.argmin(axis=1))
        return value, label, costs[np.arange(len(label)), label]

    def rate(self, predicted: NDArray[np.intp]) -> float:
        """The recall, or the gap between the groups, if the rows get these classes."""
        return abs(self.goal.rate(predicted ^ self.flip))

    def mean_loss(self, value: Any, label: Any, leaves: NDArray[np.intp]) -> float:
        error = self.goal.held_out_error((label ^ self.flip)[leaves])
        return error / float(self.weights.sum())


def _two_groups(
    names: NDArray[Any], places: NDArray[np.intp]
) -> tuple[list[Any], NDArray[np.bool_]]:
    """The first row's group and the other one, and whether each row is of the other."""
    present = np.flatnonzero(np.bincount(places))
    if len(present) != 2:
        listed = ", ".join(map(repr, names[present[:5]].tolist()))
        raise ValueError(
            "sensitive_features must have exactly two groups among the rows of "
            f"positive weight; it has {len(present)}: {listed}"
            f"{', ...' * (len(present) > 5)}."
        )
    order = present if present[0] == places[0] else present[::-1]
    return names[order].tolist(), places != places[0]

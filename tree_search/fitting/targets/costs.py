"""Targets where each leaf takes its cheapest action: costs by class, or rewards."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.fitting.targets.base import (
    Partition,
    Summary,
    Target,
    check_range,
)
from skgrove.tree_search.fitting.targets.classes import Classes
from skgrove.tree_search.fitting.targets.rate_goal import RateGoal
from skgrove.tree_search.solver import Settings
from skgrove.tree_search.solver.objectives.leaf_losses import (
    LeastCost,
    Misclassification,
)
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.solver.objectives.statistics import ClassWeights
from skgrove.tree_search.solver.strategies.labelled.rows import Rows
from skgrove.tree_search.splits import SplitTarget

_HANDICAP = 0.7
"""In standard errors of a difference in mean reward. Chosen on simulated trials."""


class CostedClasses(Classes):
    """Classes with ``costs[true, predicted]``. A leaf predicts its cheapest class.

    Under a criterion other than misclassification, the costs choose only the labels.
    """

    is_squared = False

    def __init__(
        self,
        labels: NDArray[np.intp],
        costs: NDArray[np.float64],
        weights: NDArray[np.float64],
        criterion: str,
        min_weight_share: float,
    ) -> None:
        super().__init__(
            labels, len(costs), weights, criterion, min_weight_share=min_weight_share
        )
        self.costs, self._minimises_costs = costs, criterion == "misclassification"
        check_range(costs[self.targets], self.weights, "cost_matrix")
        stakes = self._stakes()
        # If all mistakes on a class cost the same, the costs are class weights.
        self._are_class_weights = (
            np.array_equal(costs, costs.max(axis=1)[:, None] * (1 - np.eye(len(costs))))
            and stakes.all()
            and not self.min_weight
        )
        if self._minimises_costs and self._are_class_weights:
            self.for_splits, self.loss_sums_weights = (
                SplitTarget(self.targets, stakes),
                False,
            )
        elif self._minimises_costs:
            self.for_splits = _for_splits(costs[self.targets], self.weights)

    def loss(self) -> Loss:
        if not self._minimises_costs:
            return super().loss()
        if self._are_class_weights:
            return Misclassification(
                ClassWeights(self.targets, self.n_classes, self._stakes())
            )
        return LeastCost(self.costs[self.targets] * self.weights[:, None], self.weights)

    def summarize(self, partition: Partition) -> Summary:
        shares, label, error = super().summarize(partition)
        if self._minimises_costs:
            error = self._mean_costs(shares).min(axis=1)
            error *= partition.totals(self.weights)
        return shares, self.label_of(shares, label), error

    def label_of(
        self, value: NDArray[np.float64], label: NDArray[np.intp]
    ) -> NDArray[np.intp]:
        means = self._mean_costs(value)
        # The first of the cheapest classes wins, however the shares were rounded.
        return (means <= means.min(axis=1, keepdims=True) * (1 + 1e-14)).argmax(axis=1)

    def mean_loss(self, value: Any, label: Any, leaves: NDArray[np.intp]) -> float:
        return self._mean(self.costs[self.targets, label[leaves]])

    def _stakes(self) -> Any:
        """The most that each row can cost."""
        return self.weights * self.costs.max(axis=1)[self.targets]

    def _mean_costs(self, shares: NDArray[np.float64]) -> Any:
        return np.einsum("nt,tp->np", shares[:, 0], self.costs)


class Rewards(Target):
    """A reward for each row and action. The error is the regret: what the rows get less
    than if each had its own best action."""

    can_pool = True

    def __init__(
        self, rewards: NDArray[np.float64], weights: NDArray[np.float64]
    ) -> None:
        super().__init__(rewards, weights)
        with np.errstate(over="ignore"):
            regrets = self._regrets()
        for amounts in regrets, np.abs(self.targets):
            check_range(amounts, self.weights, "the rewards")
        self.for_splits = _for_splits(regrets, self.weights)

    def loss(self) -> Loss:
        return LeastCost(self._regrets() * self.weights[:, None], self.weights)

    def pooled_loss(self, groups: NDArray[np.intp]) -> Callable[[], Loss]:
        costs = np.column_stack([self.by_group(groups, x) for x in self._regrets().T])
        costs -= costs.min(axis=1, keepdims=True)
        return partial(LeastCost, costs, self.by_group(groups, 1.0))

    def summarize(self, partition: Partition) -> Summary:
        regrets, totals = (
            np.column_stack([partition.totals(x * self.weights) for x in amounts.T])
            for amounts in (self._regrets(), self.targets)
        )
        means = totals / partition.totals(self.weights)[:, None]
        label = regrets.argmin(axis=1)
        if partition.labels is not None:
            label[partition.is_leaf] = self._actions_of(partition.labels)
        return means[:, :, None], label, regrets[np.arange(len(label)), label]

    def label_of(
        self, value: NDArray[np.float64], label: NDArray[np.intp]
    ) -> NDArray[np.intp]:
        return value[:, :, 0].argmax(axis=1)

    def mean_loss(self, value: Any, label: Any, leaves: NDArray[np.intp]) -> float:
        return -self._mean(self.targets[np.arange(len(leaves)), label[leaves]])

    def handicaps(self, sizes: NDArray[np.intp], n_rows: float) -> NDArray[np.float64]:
        """On noise, the luck of a policy grows as the root of its number of tests."""
        regrets = self._regrets()
        scale = regrets.max() or 1.0
        centered = (regrets - regrets.mean(axis=1, keepdims=True)) / scale
        centered -= np.average(centered, 0, self.weights)
        # This is the variance of the difference between two actions, on average.
        variance = (
            2 * self._mean(np.square(centered).sum(axis=1)) / (len(regrets.T) - 1)
        )
        return _HANDICAP * scale * np.sqrt(variance * (sizes - 1) / n_rows)

    def _actions_of(self, labels: NDArray[np.intp]) -> NDArray[np.intp]:
        """The actions that a search's labels stand for."""
        return labels

    def _regrets(self) -> Any:
        return self.targets.max(axis=1, keepdims=True) - self.targets


class LimitedRewards(Rewards):
    """Two actions, of which one may go to at most a ``share`` of the weight."""

    def __init__(
        self,
        rewards: NDArray[np.float64],
        action: int,
        share: float,
        weights: NDArray[np.float64],
    ) -> None:
        super().__init__(rewards, weights)
        self._flip = 1 - action
        # A row's amounts are its weight, its regret without the action, and with it.
        regrets = self._regrets().T[[self._flip, action]] * self.weights
        rows = Rows(np.vstack([self.weights, regrets]), np.array([1.0, 0, 0]))
        errors = np.array([[0.0, 1, 0], [0, 0, 1]])
        self._goal = RateGoal(rows, errors, np.array([1, 0, 0]), (-math.inf, share))

    def of_rows(self, rows: NDArray[np.intp]) -> Self:
        other = super().of_rows(rows)
        other._goal = self._goal.of_rows(rows)
        return other

    def strategy(self, settings: Settings) -> Callable[..., Any]:
        return self._goal.strategy(settings.leaf_penalty)

    def choose_labels(self, partition: Partition) -> NDArray[np.intp]:
        return self._goal.choose_labels(partition)

    def label_of(
        self, value: NDArray[np.float64], label: NDArray[np.intp]
    ) -> NDArray[np.intp]:
        return label

    def mean_loss(self, value: Any, label: Any, leaves: NDArray[np.intp]) -> float:
        regret = self._goal.held_out_error((label ^ self._flip)[leaves])
        return regret / float(self.weights.sum()) - self._mean(self.targets.max(axis=1))

    def _actions_of(self, labels: NDArray[np.intp]) -> NDArray[np.intp]:
        return labels ^ self._flip


def _for_splits(
    costs: NDArray[np.float64], weights: NDArray[np.float64]
) -> SplitTarget:
    """What all the actions cost a row alike says nothing of where to split."""
    scaled = costs / (costs.max() or 1)
    points = scaled - scaled.mean(axis=1, keepdims=True)
    # Of two actions, the second only mirrors the first.
    return SplitTarget(points[:, :1] if costs.shape[1] == 2 else points, weights)

"""Points as a target: each leaf predicts their mean."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.fitting import _nodes
from skgrove.tree_search.fitting.targets.base import (
    Partition,
    Summary,
    Target,
    call_error_function,
)
from skgrove.tree_search.solver.objectives.exact_sums import center
from skgrove.tree_search.solver.objectives.leaf_losses import (
    Scatter,
    SquaredError,
    UserError,
)
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.solver.objectives.statistics import Moments


class Values(Target):
    """Points of shape (rows, k), under squared error. ``name`` is for errors."""

    can_pool = is_squared = True

    def __init__(
        self, points: NDArray[np.float64], weights: NDArray[np.float64], name: str
    ) -> None:
        super().__init__(np.asarray(points, dtype=np.float64), weights)
        with np.errstate(over="ignore", invalid="ignore"):
            # The range shows at once that an ordinary target cannot overflow.
            if np.ptp(self.targets) ** 2 * self.weights.sum() < 1e290:
                return
            _, deviations = center(self.targets, self.weights)
            if not math.isfinite(total_error(deviations, self.weights, squared=True)):
                raise ValueError(
                    f"The squared error of {name} overflows float64. Scale it down."
                )

    def loss(self) -> Loss:
        return _squared_error(self.targets, self.weights)

    def pooled_loss(self, groups: NDArray[np.intp]) -> Callable[[], Loss]:
        weights = self.by_group(groups, 1.0)
        _, deviations = center(self.targets, self.weights)
        means = [self.by_group(groups, axis) / weights for axis in deviations.T]
        return partial(_squared_error, np.column_stack(means), weights)

    def summarize(self, partition: Partition) -> Summary:
        means, error = _nodes.moments(
            self.targets, self.weights, partition.leaves, partition.ends
        )
        return means[:, :, None], partition.no_labels, error

    def mean_loss(self, value: Any, label: Any, leaves: NDArray[np.intp]) -> float:
        deviations = value[:, :, 0].take(leaves, axis=0) - self.targets
        return self._mean(np.square(deviations).mean(axis=1))


class Clusters(Values):
    """Points under either clustering criterion, or the user's error."""

    def __init__(
        self,
        points: NDArray[np.float64],
        weights: NDArray[np.float64],
        name: str,
        squared: bool,
        error_function: Callable[..., Any] | None,
    ) -> None:
        super().__init__(points, weights, name)
        self.squared = self.can_pool = squared
        self.error_function = error_function
        self.for_splits.is_from_sums = squared and error_function is None

    def loss(self) -> Loss:
        moments = Moments(self.targets, self.weights)
        if self.error_function is not None:
            return UserError(self._ask, moments, False)
        return SquaredError(moments) if self.squared else Scatter(moments, False)

    def summarize(self, partition: Partition) -> Summary:
        value, label, error = super().summarize(partition)
        if self.error_function is not None or not self.squared:
            error[:] = [self._error(partition.rows(n)) for n in range(len(error))]
        return value, label, error

    def _error(self, rows: NDArray[np.intp]) -> float:
        if self.error_function is not None:
            return self._ask(np.sort(rows))
        _, deviations = center(self.targets[rows], self.weights[rows])
        return total_error(deviations, self.weights[rows], squared=False)

    def _ask(self, rows: NDArray[np.intp]) -> float:
        return call_error_function(self.error_function, self.kept[rows])[0]


def _squared_error(points: NDArray[np.float64], weights: NDArray[np.float64]) -> Loss:
    return SquaredError(Moments(points, weights))


def total_error(
    deviations: NDArray[np.float64], weights: NDArray[np.float64], squared: bool
) -> float:
    """The weighted sum of the deviations' lengths, or of their squares."""
    squares = np.einsum("ij,ij->i", deviations, deviations)
    return float(((squares if squared else np.sqrt(squares)) * weights).sum())

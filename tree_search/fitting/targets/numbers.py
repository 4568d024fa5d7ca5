"""One number for each row, under an error other than the squared one."""

import math
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.fitting.targets.base import (
    Partition,
    Summary,
    call_error_function,
    check_range,
)
from skgrove.tree_search.fitting.targets.points import Values
from skgrove.tree_search.solver.objectives.leaf_losses import (
    Pinball,
    Poisson,
    UserError,
    deviance,
    deviance_terms,
    fit_quantile,
)
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.solver.objectives.statistics import Moments


class Numbers(Values):
    """A subclass gives the loss, and fits each node from its rows."""

    can_pool = is_squared = False

    def __init__(self, y: NDArray[np.float64], weights: NDArray[np.float64]) -> None:
        super().__init__(y[:, None], weights, "y")
        check_range(self.targets - self.y.min(), self.weights, "y")

    @property
    def y(self) -> NDArray[np.float64]:
        return self.targets[:, 0]

    def fit_leaf(self, rows: NDArray[np.intp]) -> tuple[float, float]:
        """The prediction for these rows, and its error."""
        raise NotImplementedError

    def summarize(self, partition: Partition) -> Summary:
        fits = [self.fit_leaf(partition.rows(n)) for n in range(partition.n_nodes)]
        value, error = map(np.array, zip(*fits, strict=True))
        return value[:, None, None], partition.no_labels, error


class Quantiles(Numbers):
    """The pinball loss times ``factor``. Twice the median's is the absolute error."""

    def __init__(
        self,
        y: NDArray[np.float64],
        weights: NDArray[np.float64],
        quantile: float,
        factor: float = 1,
    ) -> None:
        super().__init__(y, weights)
        self.quantile, self.factor = quantile, factor
        self.for_splits.is_from_sums = False

    def loss(self) -> Loss:
        return Pinball(self.y, self.weights, self.quantile, self.factor)

    def fit_leaf(self, rows: NDArray[np.intp]) -> tuple[float, float]:
        value, error = fit_quantile(self.y[rows], self.weights[rows], self.quantile)
        return value, self.factor * error

    def mean_loss(self, value: Any, label: Any, leaves: NDArray[np.intp]) -> float:
        above = self.y - value[:, 0, 0].take(leaves)
        losses = np.maximum(self.quantile * above, (self.quantile - 1) * above)
        return self.factor * self._mean(losses)


class Rates(Numbers):
    """The Poisson deviance. A row's weight is its exposure, and no leaf predicts 0."""

    can_pool = True

    def __init__(self, y: NDArray[np.float64], weights: NDArray[np.float64]) -> None:
        super().__init__(y, weights)
        if self.y.min() < 0:
            raise ValueError(
                "criterion='poisson' needs counts or rates, but y has a negative "
                f"value: {self.y.min():g}."
            )
        if not (self.y * self.weights).any():
            raise ValueError(
                "criterion='poisson' needs a count above zero, but y is zero in every "
                "row that has weight."
            )

    def loss(self) -> Loss:
        counts = self.y * self.weights
        return Poisson(counts, self.weights, self.weights, needs_count=True)

    def pooled_loss(self, groups: NDArray[np.intp]) -> Callable[[], Loss]:
        counts, exposures = self.by_group(groups, self.y), self.by_group(groups, 1.0)
        return partial(Poisson, counts, exposures, exposures, needs_count=True)

    def fit_leaf(self, rows: NDArray[np.intp]) -> tuple[float, float]:
        exposures = self.weights[rows]
        counts = self.y[rows] * exposures
        return counts.sum() / exposures.sum(), deviance(counts, exposures)

    def mean_loss(self, value: Any, label: Any, leaves: NDArray[np.intp]) -> float:
        return self._mean(deviance_terms(self.y, value[:, 0, 0].take(leaves)))


class UserNumbers(Numbers):
    """The user's function gives each leaf's error and its prediction."""

    def __init__(
        self,
        y: NDArray[np.float64],
        weights: NDArray[np.float64],
        error_function: Callable[..., Any],
    ) -> None:
        super().__init__(y, weights)
        self.error_function = error_function
        self.for_splits.is_from_sums = False

    def loss(self) -> Loss:
        moments = Moments(self.targets, self.weights)
        return UserError(lambda rows: self.fit_leaf(rows)[1], moments, False)

    def fit_leaf(self, rows: NDArray[np.intp]) -> tuple[float, float]:
        numbers = self.kept[np.sort(rows)]
        error, value = call_error_function(self.error_function, numbers)
        if not isinstance(value, Real) or not math.isfinite(value):
            raise ValueError(
                "The prediction that error_function returns must be a finite number; "
                f"got {value!r}."
            )
        return float(value), error

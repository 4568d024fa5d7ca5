from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.objectives.loss import Loss, RowLoss
from skgrove.tree_search.solver.objectives.statistics import (
    ClassWeights,
    Moments,
    Statistics,
)

class Gini(Loss):
    def __init__(self, classes: ClassWeights) -> None: ...

def gini(weights: NDArray[np.float64]) -> NDArray[np.float64]: ...

class LeastCost(Loss):
    def __init__(
        self, costs: NDArray[np.float64], weights: NDArray[np.float64]
    ) -> None: ...

class LogLoss(Loss):
    def __init__(self, classes: ClassWeights) -> None: ...

def log_loss(weights: NDArray[np.float64]) -> NDArray[np.float64]: ...

class Misclassification(Loss):
    def __init__(self, classes: ClassWeights) -> None: ...

def misclassified(weights: NDArray[np.float64]) -> NDArray[np.float64]: ...

class Pinball(RowLoss):
    def __init__(
        self,
        targets: NDArray[np.float64],
        weights: NDArray[np.float64],
        quantile: float,
        factor: float = 1,
        largest: float | None = None,
    ) -> None: ...

def fit_quantile(
    targets: NDArray[np.float64], weights: NDArray[np.float64], quantile: float
) -> tuple[float, float]: ...

class Poisson(Loss):
    def __init__(
        self,
        counts: NDArray[np.float64],
        exposures: NDArray[np.float64],
        weights: NDArray[np.float64],
        needs_count: bool,
    ) -> None: ...

def deviance(counts: NDArray[np.float64], exposures: NDArray[np.float64]) -> float: ...
def deviance_terms(
    counts: NDArray[np.float64], expected: NDArray[np.float64]
) -> NDArray[np.float64]: ...

class Scatter(RowLoss):
    def __init__(
        self, moments: Moments, squared: bool, largest: float | None = None
    ) -> None: ...

class SquaredError(Loss):
    def __init__(self, moments: Moments) -> None: ...

class UserError(RowLoss):
    def __init__(
        self,
        function: Callable[[NDArray[Any]], float],
        statistics: Statistics,
        takes_counts: bool,
        largest: float | None = None,
    ) -> None: ...

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.objectives.exact_sums import Weights

class Statistics:
    order: NDArray[np.intp]
    n_rows: int
    is_one_hot: bool
    is_counted: bool
    has_integer_weights: bool
    total_weight: float
    weight_unit: float
    weight_rounding: float

class ClassWeights(Statistics):
    given_weights: NDArray[np.float64]
    def __init__(
        self, labels: NDArray[np.intp], n_classes: int, weights: NDArray[np.float64]
    ) -> None: ...
    def measure(self, rows: NDArray[np.intp]) -> NDArray[np.float64]: ...

class Channels(Statistics):
    def __init__(
        self, weights: Weights, values: NDArray[np.float64], n_ranked: int
    ) -> None: ...

class Moments(Statistics):
    def __init__(
        self,
        points: NDArray[np.float64],
        weights: NDArray[np.float64],
        order: NDArray[np.intp] | None = None,
    ) -> None: ...

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.objectives.loss import Loss

class LeastCost(Loss):
    def __init__(
        self, costs: NDArray[np.float64], weights: NDArray[np.float64]
    ) -> None: ...

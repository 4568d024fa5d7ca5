import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.objectives.objective import Additive

class SquaredError(Additive):
    def __init__(
        self, points: NDArray[np.float64], weights: NDArray[np.float64]
    ) -> None: ...

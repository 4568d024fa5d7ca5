import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.objectives.objective import Additive

class Misclassification(Additive):
    def __init__(
        self, labels: NDArray[np.intp], n_classes: int, weights: NDArray[np.float64]
    ) -> None: ...

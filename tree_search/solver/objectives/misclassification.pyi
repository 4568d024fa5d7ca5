import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.solver.objectives.statistics import ClassWeights

class Misclassification(Loss):
    def __init__(self, classes: ClassWeights) -> None: ...

def misclassified(weights: NDArray[np.float64]) -> NDArray[np.float64]: ...

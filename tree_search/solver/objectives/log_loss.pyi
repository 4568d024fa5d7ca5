import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.solver.objectives.statistics import ClassWeights

class LogLoss(Loss):
    def __init__(self, classes: ClassWeights) -> None: ...

def log_loss(weights: NDArray[np.float64]) -> NDArray[np.float64]: ...

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.objectives.loss import Loss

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

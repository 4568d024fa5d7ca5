import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.objectives.loss import RowLoss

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

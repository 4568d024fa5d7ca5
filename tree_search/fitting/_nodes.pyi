import numpy as np
from numpy.typing import NDArray

def add_up(sums: NDArray[np.float64], ends: NDArray[np.intp]) -> None: ...
def moments(
    points: NDArray[np.float64],
    weights: NDArray[np.float64],
    leaves: NDArray[np.intp],
    ends: NDArray[np.intp],
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...

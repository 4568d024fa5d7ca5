from typing import Any

import numpy as np
from numpy.typing import NDArray

SPLIT: int
LINE: int
HINGE: int
CHOICE_COST: float

def merit_of(gain: float, cost: float) -> float: ...
def fill_histogram(
    bins: NDArray[Any],
    starts: NDArray[np.intp],
    statistics: NDArray[np.float64],
    rows: NDArray[np.intp] | None,
    histogram: NDArray[np.float64],
) -> None: ...

class Scan:
    merits: NDArray[np.float64]
    costs: NDArray[np.float64]
    goes_left: NDArray[np.bool_]
    knots: NDArray[np.intp]
    def __init__(
        self,
        grid: Any,
        histograms: NDArray[np.float64],
        has_slope: NDArray[np.bool_],
        node_costs: NDArray[np.float64],
        ridge: float,
        least_weight: float,
        dispersion: float,
        is_exact: bool = False,
    ) -> None: ...

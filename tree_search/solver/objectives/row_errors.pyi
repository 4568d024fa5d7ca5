from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.objectives.objective import Additive, Objective

class RowError(Objective): ...

class Scatter(RowError):
    def __init__(
        self,
        guide: Additive,
        points: NDArray[np.float64],
        weights: NDArray[np.float64],
        squared: bool,
        largest: float | None = None,
    ) -> None: ...

class UserError(RowError):
    def __init__(
        self,
        function: Callable[[NDArray[Any]], float],
        guide: Additive,
        takes_counts: bool,
        largest: float | None = None,
    ) -> None: ...

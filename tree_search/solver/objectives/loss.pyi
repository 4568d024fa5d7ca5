from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.objectives.statistics import Statistics

class Loss:
    statistics: Statistics
    laws: dict[str, Any]
    unit: float
    scale: float
    quantum: float
    slack: float
    needs_gil: bool
    cuts_for_bits: int
    is_tuned: bool
    def __init__(self, statistics: Statistics, *, from_sums: bool) -> None: ...
    @property
    def kernel(self) -> str: ...
    def measure(self, rows: NDArray[np.intp]) -> float: ...
    def least_error(self, n_leaves: int) -> float: ...
    def resolves(self, cost: float) -> bool: ...
    def rescaled(self, largest: float) -> Loss | None: ...

class RowLoss(Loss): ...

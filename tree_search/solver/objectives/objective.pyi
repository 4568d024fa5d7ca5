import numpy as np
from numpy.typing import NDArray

class Objective:
    guide: Additive | None
    unit: float
    scale: float
    quantum: float
    slack: float
    needs_gil: bool
    cuts_for_bits: int
    @property
    def kernel(self) -> str: ...
    def resolves(self, cost: float) -> bool: ...
    def finer(self, cost: float, n_nodes: int) -> Objective: ...

class Additive(Objective):
    order: NDArray[np.intp]
    n_rows: int
    def unavoidable_errors(self, groups: NDArray[np.intp]) -> NDArray[np.float64]: ...

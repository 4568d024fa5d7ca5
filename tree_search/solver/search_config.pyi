from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.jobs import Settings
from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.solver.runtime.memory import Memory
from skgrove.tree_search.solver.splits import Splits

class SearchConfig:
    memory: Memory
    loss: Loss
    keeps_left_sums: bool
    max_depth: int
    max_leaves: int
    free_levels: int
    has_depth_two: bool
    penalty: float
    prunes_by_penalty: bool
    def __init__(
        self,
        splits: Splits,
        loss: Loss,
        settings: Settings,
        has_rules: bool,
        memory: Memory,
    ) -> None: ...
    def describe_tables(self) -> dict[str, Any]: ...
    def price_groups(
        self, rows: NDArray[np.intp], starts: NDArray[np.intp]
    ) -> NDArray[np.float64]: ...
    def keep_forced_errors(self, errors: NDArray[np.float64]) -> None: ...

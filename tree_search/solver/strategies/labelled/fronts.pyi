import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.jobs import Path
from skgrove.tree_search.solver.runtime.clock import Clock
from skgrove.tree_search.solver.search_config import SearchConfig
from skgrove.tree_search.solver.splits import Splits
from skgrove.tree_search.solver.strategies.labelled.labelled_tree import Front

class Frontier:
    def __init__(self, width: float, room: float) -> None: ...
    def join(
        self,
        front: Front,
        split: int,
        left: Front,
        right: Front,
        bound: float,
        clock: Clock,
    ) -> Front: ...

def cheapest_pair(
    left: Front, right: Front, low: float, high: float
) -> tuple[float, int, int]: ...

class ShallowFronts:
    def __init__(
        self,
        splits: Splits,
        config: SearchConfig,
        clock: Clock,
        prices: NDArray[np.float64],
        sizes: NDArray[np.float64],
        penalty: float,
        width: float,
        room: float,
    ) -> None: ...
    def splits_at(self, path: Path) -> list[int]: ...
    def front(self, path: Path, max_leaves: int, bound: float) -> Front: ...

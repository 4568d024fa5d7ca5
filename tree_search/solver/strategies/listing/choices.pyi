from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.core.worker import Worker
from skgrove.tree_search.solver.runtime.clock import Clock
from skgrove.tree_search.solver.search_config import SearchConfig
from skgrove.tree_search.solver.splits import Splits

class ChoiceLister:
    config: SearchConfig
    clock: Clock
    margin: float
    def __init__(
        self,
        worker: Worker,
        splits: Splits,
        most_shares: int,
        columns: NDArray[np.intp] | None = None,
    ) -> None: ...

class Explorer:
    n_nodes: int
    def __init__(self, lister: ChoiceLister, room: float, skips_pure: bool) -> None: ...
    def explore(self, depth: int, sizes: Sequence[int], budget: float) -> None: ...
    def describe_nodes(self) -> tuple[NDArray[np.int32], NDArray[np.bool_]]: ...
    def take_edges(self) -> NDArray[np.int32]: ...
    def sums(self, start: int, end: int) -> NDArray[np.float64]: ...
    def list_rows(self, start: int, end: int, total: int) -> NDArray[np.intp]: ...
    def ranges(
        self, nodes: NDArray[np.int32], column: NDArray[np.float64]
    ) -> NDArray[np.float64]: ...

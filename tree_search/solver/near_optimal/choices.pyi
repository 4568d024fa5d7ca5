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

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.core.cache import Cache
from skgrove.tree_search.solver.problem import Job, Outcome
from skgrove.tree_search.solver.runtime.clock import Clock, Signals
from skgrove.tree_search.solver.search_rules import SearchRule
from skgrove.tree_search.solver.views.view import DepthTwo, View

class Worker:
    clock: Clock
    nodes: int
    cache_hits: int
    depth_two_solves: int
    bound_prunes: int
    frame_bytes: float
    def __init__(
        self,
        source: View,
        depth_two_type: type[DepthTwo],
        cache: Cache,
        signals: Signals,
        rules: Sequence[SearchRule],
    ) -> None: ...
    def run(
        self, job: Job, on_tree: Callable[[NDArray[np.int32]], None]
    ) -> Outcome: ...
    def bound_on_splitting(self, depth: int, leaves: int) -> float: ...

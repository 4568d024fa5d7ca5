from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.core.cache import Cache
from skgrove.tree_search.solver.jobs import Job, Lead, Outcome, Part, PartialTree
from skgrove.tree_search.solver.runtime.clock import Clock, Signals, Stopped
from skgrove.tree_search.solver.search_config import SearchConfig
from skgrove.tree_search.solver.search_rules import SearchRule
from skgrove.tree_search.solver.views.screen import Screening
from skgrove.tree_search.solver.views.view import View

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
        screening: Screening | None,
        cache: Cache,
        signals: Signals,
        rules: Sequence[SearchRule],
    ) -> None: ...
    def run(
        self, job: Job, on_tree: Callable[[NDArray[np.int32]], None]
    ) -> Outcome: ...
    def share_done(self, depth: int, leaves: int) -> float: ...
    def bound_on_splitting(self, depth: int, leaves: int) -> float: ...

class Restart(Stopped): ...

class RuleBudgets:
    def __init__(self, config: SearchConfig, rules: Sequence[SearchRule]) -> None: ...

class PartWorker:
    clock: Clock
    is_open: bool
    is_settled: NDArray[np.bool_] | bool
    lead: Lead
    tree: PartialTree
    def __init__(self, worker: Worker) -> None: ...
    def open(self, job: Job, even_if_solved: bool = False) -> bool: ...
    def run(self, part: Part, on_tree: Callable[[PartialTree], None]) -> None: ...
    def could_beat(self, lead: Lead) -> NDArray[np.bool_]: ...
    def bounds(self) -> NDArray[np.float64]: ...
    def raise_bounds(self, bounds: NDArray[np.float64]) -> None: ...
    def note_progress(self) -> None: ...

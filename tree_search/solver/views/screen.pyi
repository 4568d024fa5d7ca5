from skgrove.tree_search.solver.costs import NodeWork
from skgrove.tree_search.solver.runtime.clock import Clock
from skgrove.tree_search.solver.search_config import SearchConfig
from skgrove.tree_search.solver.splits import Splits

class Bundles:
    size: int
    n_merged_bins: int
    def __init__(
        self, config: SearchConfig, splits: Splits, most_joint_bins: int, clock: Clock
    ) -> None: ...

class Screening:
    has_triples: bool
    shared_bytes: float
    def __init__(
        self,
        bundles: Bundles,
        screen_work: NodeWork | None,
        split_work: NodeWork,
        room: float,
    ) -> None: ...
    def share(self) -> None: ...
    def begin_job(self, has_threads: bool) -> None: ...

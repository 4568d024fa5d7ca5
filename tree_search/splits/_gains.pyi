from skgrove.tree_search.solver.runtime.clock import Clock
from skgrove.tree_search.splits.guide import Guide

class NodeGains:
    def __init__(
        self, clock: Clock, guide: Guide, n_columns: int, min_rows: int
    ) -> None: ...

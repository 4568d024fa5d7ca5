from collections.abc import Sequence

from skgrove.tree_search.solver.runtime.clock import Stopped
from skgrove.tree_search.solver.search_config import SearchConfig
from skgrove.tree_search.solver.search_rules import SearchRule

class Restart(Stopped): ...

class RuleBudgets:
    def __init__(self, config: SearchConfig, rules: Sequence[SearchRule]) -> None: ...

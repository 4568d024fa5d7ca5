from skgrove.tree_search.solver.objectives.objective import Additive, Objective
from skgrove.tree_search.solver.problem import Settings, Splits
from skgrove.tree_search.solver.runtime.memory import Memory

class SearchConfig:
    memory: Memory
    objective: Objective
    guide: Additive
    is_additive: bool
    max_depth: int
    free_levels: int
    has_depth_two: bool
    penalty: float
    def __init__(
        self,
        splits: Splits,
        objective: Objective,
        settings: Settings,
        has_rules: bool,
        memory: Memory,
    ) -> None: ...
    def find_equal_rows(self, splits: Splits) -> None: ...

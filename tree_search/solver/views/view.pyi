from skgrove.tree_search.solver.runtime.clock import Clock
from skgrove.tree_search.solver.search_config import SearchConfig
from skgrove.tree_search.solver.splits import Splits

class View:
    def __init__(self, config: SearchConfig) -> None: ...
    def become_source(self) -> None:
        """Take the memory for the whole table."""
    def fill(self, splits: Splits, clock: Clock) -> None:
        """Write the whole table into a source."""
    def new_view(self, clock: Clock) -> View:
        """A view for one node at a time, of this source's table."""
    def new_depth_two(self, clock: Clock, screen: object, room: float) -> DepthTwo:
        """The solver that suits this source. It may use ``room`` bytes for speed."""

class DepthTwo: ...

from skgrove.tree_search.solver.runtime.clock import Clock
from skgrove.tree_search.solver.views.sorted_view import SortedView
from skgrove.tree_search.solver.views.view import DepthTwo

class Sweep(DepthTwo):
    def __init__(self, source: SortedView, clock: Clock, room: float) -> None: ...

from skgrove.tree_search.solver.runtime.clock import Clock
from skgrove.tree_search.solver.views.bit_view import BitView
from skgrove.tree_search.solver.views.view import DepthTwo

class PairTable(DepthTwo):
    def __init__(self, source: BitView, clock: Clock, room: float) -> None: ...

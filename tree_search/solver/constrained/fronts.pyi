from skgrove.tree_search.solver.constrained.labelled_tree import Front
from skgrove.tree_search.solver.runtime.clock import Clock

class Frontier:
    def __init__(self, width: float, room: float) -> None: ...
    def join(
        self,
        front: Front,
        split: int,
        left: Front,
        right: Front,
        bound: float,
        clock: Clock,
    ) -> Front: ...

def cheapest_pair(
    left: Front, right: Front, low: float, high: float
) -> tuple[float, int, int]: ...

from skgrove.tree_search.solver.objectives.loss import Loss
from skgrove.tree_search.solver.objectives.statistics import Moments

class SquaredError(Loss):
    def __init__(self, moments: Moments) -> None: ...

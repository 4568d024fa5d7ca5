from skgrove.tree_search.solver.objectives.loss import RowLoss
from skgrove.tree_search.solver.objectives.statistics import Moments

class Scatter(RowLoss):
    def __init__(
        self, moments: Moments, squared: bool, largest: float | None = None
    ) -> None: ...

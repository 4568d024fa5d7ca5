from collections.abc import Callable
from typing import Any

from numpy.typing import NDArray
from skgrove.tree_search.solver.objectives.loss import RowLoss
from skgrove.tree_search.solver.objectives.statistics import Statistics

class UserError(RowLoss):
    def __init__(
        self,
        function: Callable[[NDArray[Any]], float],
        statistics: Statistics,
        takes_counts: bool,
        largest: float | None = None,
    ) -> None: ...

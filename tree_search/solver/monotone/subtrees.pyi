from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.monotone.leaf_order import LeafOrder
from skgrove.tree_search.solver.near_optimal.choices import ChoiceLister

class Priced(NamedTuple):
    cost: float
    splits: tuple[int, ...]

class SubtreeSearch:
    margin: float
    least_gain: float
    n_visits: int
    def __init__(
        self,
        lister: ChoiceLister,
        order: LeafOrder,
        values: NDArray[np.float64],
        weights: NDArray[np.float64],
        value_of: Callable[[NDArray[np.intp]], float] | None,
        room: float,
    ) -> None: ...
    def price(self, splits: tuple[int, ...]) -> Priced: ...
    def improve(
        self,
        splits: tuple[int, ...],
        at: int,
        depth: int,
        leaves: int,
        upper: float,
        on_tree: Callable[[Priced], None] | None = None,
    ) -> Priced | None: ...

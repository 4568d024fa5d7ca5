from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.splits import Splits
from skgrove.tree_search.solver.strategies.listing.choices import ChoiceLister
from skgrove.tree_search.solver.strategies.steered.branching import SteeredSearch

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
        splits: Splits,
        ordering: Any,
        steered: SteeredSearch | None,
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

class LeafOrder:
    def __init__(
        self, tests: Any, signs: NDArray[np.intp], may_be_missing: NDArray[np.bool_]
    ) -> None: ...
    def pairs(self, routes: list[list[int]]) -> NDArray[np.intp]: ...

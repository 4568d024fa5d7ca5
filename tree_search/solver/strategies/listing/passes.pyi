from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.strategies.listing.graph import Graph

_Integers = NDArray[np.int64]

def find_regrets(graph: Graph, costs: _Integers) -> tuple[_Integers, int]: ...
def find_slacks(graph: Graph, regrets: _Integers, slack: int) -> _Integers: ...
def make_histograms(
    graph: Graph,
    regrets: _Integers,
    slack: int,
    counts: NDArray[Any],
    most_entries: float,
    most_work: float,
) -> tuple[_Integers, _Integers, NDArray[Any]] | None: ...
def count_options(
    graph: Graph,
    regrets: _Integers,
    starts: _Integers,
    keys: _Integers,
    counts: NDArray[Any],
    node: int,
    low: int,
    high: int,
) -> NDArray[Any]: ...

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.strategies.listing.graph import Graph
from skgrove.tree_search.tree_sets.parts import Nodes, PlacedTests

class Reach:
    def __init__(
        self, graph: Graph, nodes: Nodes, tests: PlacedTests, shrinkage: float
    ) -> None: ...
    def ranges(
        self, matrix: NDArray[np.float64], positions: NDArray[np.intp]
    ) -> NDArray[np.float64]: ...

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.jobs import Path
from skgrove.tree_search.solver.scored_tree import ScoredTree
from skgrove.tree_search.solver.views.view import View

class TreeBuilder:
    def __init__(self, source: View) -> None: ...
    def keep_root_scores(self) -> None: ...
    def complete(
        self, partial_tree: NDArray[np.int32], depth: int, path: Path = ()
    ) -> ScoredTree: ...

def pruned_splits(tree: ScoredTree, max_leaves: int) -> NDArray[np.int32]: ...

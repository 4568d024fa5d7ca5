from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._tree import Tree

def walk(
    matrix: NDArray[Any],
    columns: NDArray[np.intp],
    tree: Tree,
    leaves: NDArray[np.intp],
    sums_cells: bool,
) -> bool: ...

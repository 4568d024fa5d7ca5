import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.splits import Splits

def number_equal_rows(
    splits: Splits, further: NDArray[np.uint8], most: int
) -> tuple[NDArray[np.intp], NDArray[np.intp]] | None: ...

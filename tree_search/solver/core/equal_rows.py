"""Rows that no split tells apart. They share a leaf, which forces some error."""

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.runtime.equal_rows import number_equal_rows
from skgrove.tree_search.solver.splits import Splits


def group_equal_rows(
    splits: Splits, order: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The groups of two or more, as positions in ``order``, and where each starts."""
    nothing = np.empty((splits.n_rows, 0), dtype=np.uint8)
    found = number_equal_rows(splits, nothing, splits.n_rows)
    assert found is not None
    group = found[0][order]
    sizes = np.bincount(group)
    rows = np.flatnonzero(sizes[group] > 1)
    starts = np.append(0, sizes[sizes > 1].cumsum()).astype(np.intp)
    return rows[np.argsort(group[rows], kind="stable")], starts

"""Rows that no split tells apart. They share a leaf, which forces some error."""

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.solver.problem import Splits


def seconds_to_group(splits: Splits) -> float:
    """A rough figure for grouping the rows and pricing the groups."""
    row_bytes = splits.bits.shape[1] + 4 * len(splits.codes)
    return splits.n_rows * (1e-6 + 5e-9 * row_bytes + 1e-11 * splits.n_rows)


def group_equal_rows(
    splits: Splits, order: NDArray[np.intp]
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The groups of two or more, as positions in ``order``, and where each starts."""
    codes = np.ascontiguousarray(splits.codes.T).view(np.uint8)
    cells = np.ascontiguousarray(np.hstack([splits.bits, codes])[order])
    _, group, sizes = np.unique(
        cells.view(f"V{cells.shape[1]}").ravel(),
        return_inverse=True,
        return_counts=True,
    )
    rows = np.flatnonzero(sizes[group] > 1)
    starts = np.append(0, sizes[sizes > 1].cumsum()).astype(np.intp)
    return rows[np.argsort(group[rows], kind="stable")], starts

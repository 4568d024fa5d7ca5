"""Any tree as threshold tests on small whole numbers, one for each original column.

A cell becomes the number of its *bin*: the values that the tree cannot tell apart.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import Columns
from skgrove.tree_search._tree import Tree
from skgrove.tree_search.table import encode_table
from skgrove.tree_search.table.table import level_groups


@dataclass(frozen=True)
class NumberBins:
    """The intervals between a column's thresholds. A missing value stays NaN."""

    thresholds: NDArray[np.float64]

    def __call__(self, codes: NDArray[np.float64]) -> NDArray[Any]:
        return np.where(np.isnan(codes), np.nan, self.thresholds.searchsorted(codes))

    def goes_left(self, tree: Tree, node: int) -> NDArray[np.bool_]:
        """The side of each bin."""
        return np.append(self.thresholds, np.inf) <= tree.threshold[node]


@dataclass(frozen=True)
class LevelBins:
    """Groups of levels. Unseen levels and missing values count as two more levels."""

    bin_of_level: NDArray[np.intp]

    def __call__(self, codes: NDArray[np.float64]) -> NDArray[Any]:
        return self.bin_of_level[level_groups(codes, len(self.bin_of_level) - 1)]

    def goes_left(self, tree: Tree, node: int) -> NDArray[np.bool_]:
        """The side of each bin."""
        sides = np.empty(self.bin_of_level.max() + 1, dtype=bool)
        sides[self.bin_of_level] = _level_sides(tree, node)
        return sides


Bins = dict[int, NumberBins | LevelBins]


def find_bins(tree: Tree, columns: Columns) -> Bins:
    """The bins of each column that the tree tests."""
    bins: Bins = {}
    for column in np.unique(tree.feature[~tree.is_leaf]).tolist():
        nodes = np.flatnonzero(tree.feature == column).tolist()
        if column in columns.levels:
            # Sorted by their sides from the root down, so that a test mostly sends
            # one run of bins left.
            goes_right = np.column_stack([~_level_sides(tree, node) for node in nodes])
            _, bin_of_level = np.unique(goes_right, axis=0, return_inverse=True)
            bins[column] = LevelBins(bin_of_level.ravel())
        else:
            thresholds = np.unique(tree.threshold[nodes])
            bins[column] = NumberBins(thresholds[thresholds < np.inf])
    return bins


def to_bins(X: Any, estimator: Any, bins: Bins) -> NDArray[np.float32]:
    """Read rows as the estimator does. A column that is not tested becomes zero."""
    table = encode_table(estimator, X, estimator._columns, estimator.tree_.feature)
    if table.pending_check is not None:
        table.pending_check()
    encoded = np.zeros((table.n_rows, table.n_columns), dtype=np.float32)
    for column, bin_of in bins.items():
        encoded[:, column] = bin_of(table.column(column))
    return encoded


def _level_sides(tree: Tree, node: int) -> NDArray[np.bool_]:
    start, stop = tree.level_offsets[node : node + 2]
    sides = np.append(tree.level_goes_left[start:stop], tree.missing_go_to_left[node])
    return sides.astype(bool)

"""A table's rows as points, between which a clusterer can measure distances."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import TEMPORAL, Columns
from skgrove.tree_search.table.table import Table, level_groups

_MAX_LEVEL_AXES = 64

Axes = dict[str, NDArray[Any]]
"""For each dimension: its ``column``; the ``level`` that it marks with 1, or -1 if it
is the column's own number; and the ``fill`` that stands for a missing number.
Fitted models pickle this."""


def choose_axes(table: Table, columns: Columns, weights: NDArray[np.float64]) -> Axes:
    """One dimension for each number, and one for each of a category's main levels."""
    for column in np.flatnonzero(np.isin(columns.kinds, TEMPORAL))[:1].tolist():
        name = (columns.names or columns.other_names or range(len(columns)))[column]
        raise ValueError(
            f"Column {name!r} holds dates, times or durations, which have no unit in "
            "which to measure distances. Pass X_error with the numbers that should "
            "decide the clusters, or convert the column to a number, such as of years."
        )
    levels = [np.array([-1])] * table.n_columns
    for column, names in columns.levels.items():
        groups = level_groups(table.column(column), len(names))
        totals = np.bincount(groups, weights, len(names) + 1)[:-1]
        heaviest = np.argsort(-totals, kind="stable")[:_MAX_LEVEL_AXES]
        # With no level at all, the one for unseen levels keeps the column a dimension.
        present = heaviest[totals[heaviest] > 0]
        levels[column] = np.sort(present) if len(present) else np.array([len(names)])

    means = np.zeros(table.n_columns)
    shares = weights / (weights.sum() or 1.0)
    for start, block, _ in table.row_blocks(np.arange(table.n_columns)):
        present = np.nan_to_num(block) if columns.has_missing.any() else block
        means += np.einsum("i,ij->j", shares[start : start + len(block)], present)
    for column in np.flatnonzero(columns.has_missing).tolist():
        means[column] /= shares[~np.isnan(table.column(column))].sum() or 1.0

    sources = np.repeat(np.arange(table.n_columns), list(map(len, levels)))
    return {"column": sources, "level": np.concatenate(levels), "fill": means[sources]}


def to_points(table: Table, axes: Axes) -> NDArray[np.float64]:
    """A new dense array with a row for each of the table's."""
    points = np.empty((table.n_rows, len(axes["column"])))
    for start, block, positions in table.row_blocks(axes["column"]):
        points[start : start + len(block)] = block.take(positions, axis=1)
    marks = np.flatnonzero(axes["level"] >= 0)
    points[:, marks] = points[:, marks] == axes["level"][marks]
    np.copyto(points, axes["fill"], where=np.isnan(points))
    return points

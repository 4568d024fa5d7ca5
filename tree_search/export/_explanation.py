"""Reason codes: what each condition adds to a row's prediction or score."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search.export import _text
from skgrove.tree_search.export._model import Model
from skgrove.tree_search.table import Table

BASE_REASON = "base value"


def explanation(
    outputs: Sequence[Any] | NDArray[Any],
    base: Any,
    reasons: NDArray[np.object_],
    points: NDArray[np.float64],
) -> dict[str, NDArray[Any]]:
    """The form of every ``explain``: an entry for each row, output and reason.

    ``reasons`` has shape (n_rows, n_parts), with None where a row has no such part.
    ``points`` has shape (n_rows, n_parts, n_outputs). ``outputs`` and ``base`` have
    shape (n_outputs,), or (n_rows, n_outputs) if they differ between rows.
    """
    n_rows, _, n_outputs = points.shape
    points = points.transpose(0, 2, 1)
    is_given = np.not_equal(reasons, np.array(None))[:, None]
    order = np.argsort(np.where(is_given, -np.abs(points), 1), axis=2, kind="stable")

    def ranked(first: Any, parts: NDArray[Any]) -> NDArray[Any]:
        heads = np.broadcast_to(np.asarray(first, parts.dtype), (n_rows, n_outputs))
        return np.dstack([heads, np.take_along_axis(parts, order, axis=2)])

    entries = row, output, rank = np.nonzero(ranked(True, is_given))
    return {
        "row": row,
        "output": np.broadcast_to(np.asarray(outputs), (n_rows, n_outputs))[
            row, output
        ],
        "rank": rank,
        "reason": ranked(BASE_REASON, reasons[:, None])[entries],
        "points": ranked(base, points)[entries],
    }


def explain_tree(
    model: Model, table: Table, leaves: NDArray[np.intp]
) -> dict[str, NDArray[Any]]:
    """A test adds the step from its node's value to its child's (Saabas, 2014).

    The steps of the tests on one column are added up, under their merged condition.
    """
    tree, paths = model.tree, dict(model.paths())
    parents = np.zeros(tree.node_count, dtype=np.intp)
    for children in tree.children_left, tree.children_right:
        parents[children[~tree.is_leaf]] = np.flatnonzero(~tree.is_leaf)
    n_parts, n_outputs = (
        max(map(len, paths.values())),
        len(model.leaves.explained(0)[0]),
    )
    words = np.full((tree.node_count, n_parts), None, dtype=object)
    points = np.zeros((tree.node_count, n_parts, n_outputs))
    base, outputs = np.zeros((tree.node_count, n_outputs)), {}
    for leaf, conditions in paths.items():
        outputs[leaf], values = model.leaves.explained(leaf)
        base[leaf], node = values[0], leaf
        words[leaf, : len(conditions)] = [_text.statement(model, c) for c in conditions]
        columns = [condition.column for condition in conditions]
        while node:
            parent = parents[node]
            part = columns.index(tree.feature[parent])
            points[leaf, part] += values[node] - values[parent]
            node = parent

    reasons = words[leaves]
    # The words leave out missing values if training had none, but a new row may.
    with_gaps = replace(model.columns, has_missing=np.ones(len(model.columns), bool))
    for column in model.tested_columns:
        if model.columns.has_missing[column]:
            continue
        rows = np.flatnonzero(np.isnan(table.column(column)))
        for leaf in np.unique(leaves[rows]).tolist():
            for part, condition in enumerate(paths[leaf]):
                if condition.column == column:
                    text = _text.statement(replace(model, columns=with_gaps), condition)
                    reasons[rows[leaves[rows] == leaf], part] = text
    any_leaf = next(iter(outputs.values()))
    names = np.array([outputs.get(node, any_leaf) for node in range(tree.node_count)])
    return explanation(names[leaves], base[leaves], reasons, points[leaves])

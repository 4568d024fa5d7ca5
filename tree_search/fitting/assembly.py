"""From the solver's split numbers to a ``Tree``, scored afresh on the training rows."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._columns import Columns
from skgrove.tree_search._tree import NO_CHILD, NO_TEST, Tree
from skgrove.tree_search.fitting.monotonicity import route_missing_as_typical
from skgrove.tree_search.fitting.targets import Partition, Target
from skgrove.tree_search.fitting.thresholds import place_in_column
from skgrove.tree_search.solver.problem import LEAF
from skgrove.tree_search.splits import Candidates, ColumnReader
from skgrove.tree_search.table import Table
from skgrove.tree_search.table.walk import walk


def find_leaves(tree: Tree, table: Table) -> NDArray[np.intp]:
    """The leaf that each row reaches."""
    leaves, check = np.zeros(table.n_rows, dtype=np.intp), table.pending_check
    is_finite = tree.node_count > 1  # Unless a walk finds otherwise.
    if tree.node_count > 1:
        columns = np.where(tree.is_leaf, tree.feature[0], tree.feature)
        for start, block, positions in table.row_blocks(columns):
            is_finite &= walk(block, positions, tree, leaves[start:], check is not None)
    if check is not None and not is_finite:
        check()
    return leaves


def assemble_tree(
    preorder: NDArray[np.int32],
    candidates: Candidates,
    table: Table,
    columns: Columns,
    target: Target,
) -> Tree:
    """Build the tree whose nodes use the splits in ``preorder``."""
    ends = _subtree_ends(preorder.tolist())
    tree = _bare_tree(preorder, ends, candidates)
    partition = Partition(find_leaves(tree, table), ends)
    value, label, error = target.summarize(partition)
    tree = replace(
        tree,
        value=value,
        label=label,
        error=error,
        n_node_samples=partition.counts,
        weighted_n_node_samples=partition.totals(target.weights),
    )
    if target.monotonicity is None:
        _generalize_tests(tree, partition.rows, candidates, table, columns)
        return tree
    # The order was checked on the candidates, so no node may move its test.
    _generalize_tests(tree, lambda _: partition.rows(0), candidates, table, columns)
    route_missing_as_typical(tree, table, columns)
    value = target.monotonicity.in_order(tree, value)
    if value is tree.value:
        return tree
    return replace(tree, value=value, label=target.label_of(value))


def _subtree_ends(preorder: list[int]) -> NDArray[np.intp]:
    """The number after each node's last descendant."""
    ends = list(range(1, len(preorder) + 1))
    for node in reversed(range(len(preorder))):
        if preorder[node] != LEAF:
            ends[node] = ends[ends[node + 1]]
    return np.array(ends, dtype=np.intp)


def _bare_tree(
    preorder: NDArray[np.int32], ends: NDArray[np.intp], candidates: Candidates
) -> Tree:
    """A tree that routes the training rows rightly, and knows nothing of them yet."""
    n_nodes = len(preorder)
    tests = (preorder != LEAF).nonzero()[0]
    left = np.full(n_nodes, NO_CHILD, dtype=np.intp)
    right, feature = left.copy(), np.full(n_nodes, NO_TEST, dtype=np.intp)
    left[tests], right[tests] = tests + 1, ends[tests + 1]
    threshold = np.full(n_nodes, float(NO_TEST))
    missing_left = np.zeros(n_nodes, dtype=np.uint8)
    level_offsets = np.zeros(n_nodes + 1, dtype=np.intp)
    entries = [missing_left[:0]]
    conditions = candidates.conditions(preorder[tests])
    for node, condition in zip(tests.tolist(), conditions, strict=True):
        feature[node], threshold[node], missing_left[node], levels = condition
        if levels is not None:
            level_offsets[node + 1] = len(levels)
            entries.append(levels.view(np.uint8))
    return Tree(
        children_left=left,
        children_right=right,
        feature=feature,
        threshold=threshold,
        threshold_float32=np.where(np.isnan(threshold), np.nan, NO_TEST).astype("f4"),
        threshold_decimals=np.full(n_nodes, np.inf),
        missing_go_to_left=missing_left,
        level_offsets=level_offsets.cumsum(),
        level_goes_left=np.concatenate(entries),
        value=np.empty(0),
        label=np.empty(0, dtype=np.intp),
        error=np.empty(0),
        n_node_samples=np.empty(0, dtype=np.intp),
        weighted_n_node_samples=np.empty(0),
    )


def _generalize_tests(
    tree: Tree,
    rows_of: Callable[[int], NDArray[np.intp]],
    candidates: Candidates,
    table: Table,
    columns: Columns,
) -> None:
    """Settle, in place, what the training rows leave open: where in its gap a
    threshold lies, and where missing values go at a node that saw none."""
    weights, reader = tree.weighted_n_node_samples.tolist(), None
    arrays = tree.feature, tree.threshold, tree.children_right
    for node, (column, below, right) in enumerate(
        zip(*(array.tolist() for array in arrays), strict=True)
    ):
        if right == NO_CHILD:
            continue
        above, has_missing = candidates.high.item(column), False
        if math.isnan(candidates.low.item(column)):
            reader = reader or ColumnReader(table)
            last, above, has_missing = reader.gap(column, rows_of(node), below)
            below = last if last > -math.inf else below
        if not math.isnan(below):
            placed = place_in_column(columns, column, below, above)
            tree.threshold[node] = placed.value
            tree.threshold_float32[node] = placed.as_float32
            tree.threshold_decimals[node] = placed.decimals
        if not has_missing:
            tree.missing_go_to_left[node] = weights[node + 1] > weights[right]

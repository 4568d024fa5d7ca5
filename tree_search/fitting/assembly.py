"""From the solver's split numbers to a ``Tree``, scored afresh on the training rows."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from skgrove.tree_search._tree import NO_CHILD, NO_TEST, Tree
from skgrove.tree_search.fitting.monotonicity import (
    Monotonicity,
    route_missing_as_typical,
)
from skgrove.tree_search.fitting.targets import Partition, Target
from skgrove.tree_search.solver import LEAF, Found
from skgrove.tree_search.splits import BinnedTable, Candidates
from skgrove.tree_search.table import Table
from skgrove.tree_search.table.walk import walk


def find_leaves(tree: Tree, table: Table) -> NDArray[np.intp]:
    """The leaf that each row reaches."""
    leaves, check = np.zeros(table.n_rows, dtype=np.intp), table.pending_check
    # The walk also checks that the cells are finite, if there is a test to walk.
    is_finite = tree.node_count > 1
    if tree.node_count > 1:
        columns = np.where(tree.is_leaf, tree.feature[0], tree.feature)
        for start, block, positions in table.row_blocks(columns):
            is_finite &= walk(block, positions, tree, leaves[start:], check is not None)
    if check is not None and not is_finite:
        check()
    return leaves


def assemble_tree(
    found: Found,
    candidates: Candidates,
    target: Target,
    monotonicity: Monotonicity | None = None,
) -> tuple[Tree, NDArray[np.intp]]:
    """The tree that a search found, and the leaf of each of the target's rows."""
    is_leaf = found.tree == LEAF
    ends = subtree_ends(is_leaf)
    leaves, rows = candidates.route(found.tree)
    partition = Partition(leaves, ends, found.labels)
    value, label, error = target.summarize(partition)
    tests, following = candidates.tests(found.tree), np.arange(1, len(ends) + 1)
    tree = Tree(
        children_left=np.where(is_leaf, NO_CHILD, following),
        children_right=np.where(is_leaf, NO_CHILD, ends.take(following, mode="clip")),
        **tests._asdict(),
        threshold_float32=np.full(len(ends), NO_TEST, dtype=np.float32),
        threshold_decimals=np.full(len(ends), np.inf),
        value=value,
        label=label,
        error=error,
        n_node_samples=partition.counts,
        weighted_n_node_samples=partition.totals(target.weights),
    )
    # The order of a monotone tree was checked on the candidate splits. So its tests are
    # placed among all the rows, and one split is the same test at every node.
    _place_tests(tree, candidates.binned, rows if monotonicity is None else None)
    if monotonicity is not None:
        route_missing_as_typical(tree, candidates.binned)
        if (ordered := monotonicity.in_order(tree, value)) is not value:
            tree = replace(tree, value=ordered, label=target.label_of(ordered, label))
    return tree, leaves


def subtree_ends(is_leaf: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For each node of a tree in preorder, the number after its last descendant."""
    ends = list(range(1, len(is_leaf) + 1))
    for node in (~is_leaf).nonzero()[0][::-1].tolist():
        ends[node] = ends[ends[node + 1]]
    return np.array(ends, dtype=np.intp)


def _place_tests(
    tree: Tree, binned: BinnedTable, rows_by_leaf: NDArray[np.int32] | None
) -> None:
    """Settle, in place, what a node's training rows leave open: where in its gap the
    threshold lies, and where missing values go if the node saw none."""
    weights, start = tree.weighted_n_node_samples.tolist(), 0
    arrays = tree.feature, tree.threshold, tree.children_right, tree.n_node_samples
    for node, (column, threshold, right, n_rows) in enumerate(
        zip(*(array.tolist() for array in arrays), strict=True)
    ):
        if right == NO_CHILD:
            start += n_rows
            continue
        rows = None if rows_by_leaf is None else rows_by_leaf[start : start + n_rows]
        placed, has_missing = binned.place(column, threshold, rows)
        tree.threshold[node] = placed.value
        tree.threshold_float32[node] = placed.as_float32
        tree.threshold_decimals[node] = placed.decimals
        if not has_missing:
            tree.missing_go_to_left[node] = weights[node + 1] > weights[right]

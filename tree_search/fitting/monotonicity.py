"""``monotonic_cst``: predictions that only rise, or only fall, with some columns."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import nnls
from skgrove.tree_search._columns import Columns
from skgrove.tree_search._tree import Tree
from skgrove.tree_search.fitting.targets import Partition, Target
from skgrove.tree_search.solver.strategies.monotone.strategy import Monotone, Ordering
from skgrove.tree_search.solver.strategies.monotone.subtrees import LeafOrder
from skgrove.tree_search.splits import BinnedTable, Candidates
from skgrove.tree_search.table import find_level, per_column


@dataclass(frozen=True)
class Monotonicity:
    """For each column, 1 if a leaf's last value must rise with it, -1 if it must fall,
    and 0 for neither."""

    signs: NDArray[np.intp]

    def strategy(self, candidates: Candidates, target: Target) -> Callable[..., Any]:
        ordering = Ordering(
            candidates.tests(),
            self.signs,
            np.asarray(candidates.binned.has_missing),
            target.targets.ravel().astype(np.float64),
            target.weights,
            partial(_leaf_value, target),
        )
        return partial(Monotone, ordering)

    def in_order(self, tree: Tree, value: NDArray[np.float64]) -> NDArray[np.float64]:
        """Mend values that shrinkage or rounding has put out of order.

        A leaf gets the middle of the highest value that it must not be below, and the
        lowest that it must not be above. So one that is in order keeps its own.
        """
        lesser, greater = self._ordered_pairs(tree)
        rises = value[greater, 0] - value[lesser, 0]
        if (rises[:, -1] >= 0).all() and (rises[:, :-1] <= 0).all():
            return value
        high, low = value[:, 0, -1].copy(), value[:, 0, -1].copy()
        while (high[lesser] > high[greater]).any() or (
            low[lesser] > low[greater]
        ).any():
            np.maximum.at(high, greater, high[lesser])
            np.minimum.at(low, lesser, low[greater])
        return _with_last(value, low / 2 + high / 2)

    def nearest_in_order(self, tree: Tree) -> NDArray[np.float64]:
        """The values in order that are nearest to the tree's, by its leaves' weights.

        Leaves that break the order are pooled, as in isotonic regression.
        """
        if self.in_order(tree, tree.value) is tree.value:
            return tree.value
        lesser, greater = self._ordered_pairs(tree)
        own, weights = tree.value[:, 0, -1], tree.weighted_n_node_samples
        # A leaf with no rows gives way to all others.
        roots = np.sqrt(np.maximum(weights, 1e-9 * weights[weights > 0].min()))
        # The dual problem asks how hard each pair of leaves pushes the other apart.
        pushes = np.zeros((tree.node_count, len(lesser)))
        pairs = np.arange(len(lesser))
        pushes[greater, pairs], pushes[lesser, pairs] = 1, -1
        pushes /= roots[:, None]
        strengths, _ = nnls(pushes, roots * (own[0] - own), maxiter=100 * len(pairs))
        moved = (own + pushes @ strengths / roots).clip(own.min(), own.max())
        return self.in_order(tree, _with_last(tree.value, moved))

    def _ordered_pairs(self, tree: Tree) -> NDArray[np.intp]:
        """Two rows of leaves: the first's values must not be above the second's."""
        routes: list[list[int]] = [[]] * tree.node_count
        for node in np.flatnonzero(~tree.is_leaf).tolist():
            routes[node + 1] = [*routes[node], 2 * node]
            routes[tree.children_right[node]] = [*routes[node], 2 * node + 1]
        leaves = np.flatnonzero(tree.is_leaf)
        order = LeafOrder(tree, self.signs, np.ones(len(self.signs), dtype=bool))
        return leaves[order.pairs([routes[leaf] for leaf in leaves])]


def _with_last(
    value: NDArray[np.float64], last: NDArray[np.float64]
) -> NDArray[np.float64]:
    """These predictions, or these probabilities of the second class."""
    value = value.copy()
    value[:, 0, -1] = last
    if value.shape[2] == 2:
        value[:, 0, 0] = 1 - last
    return value


def _leaf_value(target: Target, rows: NDArray[np.intp]) -> float:
    leaf = Partition(np.zeros_like(rows), np.ones(1, dtype=np.intp))
    return target.of_rows(rows).summarize(leaf)[0].item()


def route_missing_as_typical(tree: Tree, binned: BinnedTable) -> None:
    """Where training had no missing value, send one as a typical value goes.

    Were each node to choose for itself, missing values would join leaves that no other
    input joins, and those would have to be in order too.
    """
    for column in np.unique(tree.feature[~tree.is_leaf]).tolist():
        if binned.has_missing[column]:
            continue
        values, nodes = binned.values(column), np.flatnonzero(tree.feature == column)
        if column in binned.columns.levels:
            commonest = np.bincount(values.astype(np.intp)).argmax()
            goes_left = tree.level_goes_left[tree.level_offsets[nodes] + commonest]
        else:
            median = np.quantile(values, 0.5, method="lower")
            goes_left = median <= tree.threshold[nodes]
        tree.missing_go_to_left[nodes] = goes_left


def read_monotonicity(estimator: Any, columns: Columns) -> Monotonicity | None:
    """None if the estimator constrains no column. It must have read its target."""
    given = getattr(estimator, "monotonic_cst", None)
    if given is None:
        return None
    listed = per_column(given, columns, "monotonic_cst", 0)
    for sign in listed:
        if not (np.isscalar(sign) and sign in (-1, 0, 1)):
            raise ValueError(f"monotonic_cst must hold only -1, 0 and 1; got {sign!r}.")
    signs = np.array(listed, dtype=np.intp)
    if not signs.any():
        return None
    if getattr(estimator, "n_classes_", 2) > 2:
        raise ValueError(
            f"monotonic_cst needs two classes, but y has {estimator.n_classes_}."
        )
    for column in sorted(columns.levels.keys() - columns.ordered):
        if signs[column]:
            which = columns.names[column] if columns.names else column
            raise ValueError(
                f"monotonic_cst constrains column {which!r}, a category with no order. "
                "Give it an ordered dtype, or make it a number."
            )
    if getattr(estimator, "pos_label", None) is not None:
        positive = find_level(estimator.pos_label, estimator.classes_, "pos_label")
        signs = signs if positive else -signs
    return Monotonicity(signs)
